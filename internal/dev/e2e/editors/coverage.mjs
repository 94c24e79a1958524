// What the table, Restamp All and the line on use do and do not cover. The workspace begins empty.
import assert from "node:assert/strict";
import { homedir } from "node:os";
import { join, resolve } from "node:path";
import { address, check, command, find, open, page, patience, play, preview, read, until, workspace, write } from "./workbench.mjs";

const stale = (name) => `---\nname: ${name}\ndescription: Does it.\nmetadata:\n  measured_tokens: "1"\n---\n\n# About ${name}\n`;
const lens = (text) => find(".codelens-decoration:visible", text);

await play({
  async "the table of an empty root says that there are no skills"() {
    await page.goto(`http://${address}/?${new URLSearchParams({ workspace })}`);
    await page.locator(".statusbar").waitFor({ timeout: 3 * patience });
    await command("tokenstamp: Show Token Table");
    await preview.locator("p", { hasText: "no skills" }).waitFor();
    assert.equal(await preview.locator("table").count(), 0);
    await command("View: Close All Editors");
  },

  async "the table and Restamp All name an open skill that they leave out"() {
    write("skills/a/SKILL.md", stale("a"));
    write(".claude/skills/b/SKILL.md", stale("b"));
    await open(resolve(".claude/skills/b/SKILL.md"), /name:\sb/);
    await command("tokenstamp: Show Token Table");
    await preview.locator("p", { hasText: /Left out 1 skill.*\.claude\/skills\/b/ }).waitFor();
    await command("tokenstamp: Restamp All Skills");
    await find(".notification-list-item", /restamped 1 skill.*\.claude\/skills\/b\/SKILL\.md was left out/).waitFor();
    await until("a current stamp", () => check().status === 0);
    assert.equal(read(".claude/skills/b/SKILL.md"), stale("b"));
    await command("View: Close All Editors");
  },

  async "a personal skill does not get the use of a plugin's with its name"() {
    const [review, plan] = ["review", "plan"].map((name) => join(homedir(), ".claude/skills", name, "SKILL.md"));
    write(review, stale("review"));
    write(plan, stale("plan"));
    await open(review, /name:\sreview/);
    await lens(/offered\sin\s1\ssession,\snever\sused/).waitFor();
    await command("View: Close All Editors");
    await open(plan, /name:\splan/);
    await lens(/Restamp\swith/).waitFor();
    assert.equal(await lens(/used/).count(), 0);
  },
});

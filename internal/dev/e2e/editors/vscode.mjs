// What an author does in VS Code, in the project that is the working folder.
import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { appendFileSync, rmSync } from "node:fs";
import { resolve } from "node:path";
import {
  address, check, command, configure, find, line, open, page, patience, play, press, preview, problem,
  read, statusBar, summon, takePicture, until, workspace, write,
} from "./workbench.mjs";

const skill = resolve("skills/release-notes/SKILL.md");
const otherSkill = resolve("skills/commit-message/SKILL.md");

const usageLens = find(".codelens-decoration", /used\sonce\sin\s30\sdays/);
const savedCount = () => JSON.parse(check("--format", "json", skill).stdout).skills[0].tokens;

async function typeAtEnd(text) {
  await line(/license:/).click();
  await press("Control+End");
  await page.keyboard.insertText(text);
  await press("Control+Home");
  await problem("release-notes: stale stamp").waitFor();
}

async function saveAndExpectCurrent() {
  const before = read(skill);
  await press("Control+s");
  await until("a saved skill that passes --check", () => read(skill) !== before && check(skill).status === 0);
  await statusBar(`${savedCount()} tokens`).waitFor();
}

await play({
  async "hints and status bar"() {
    const payload = JSON.stringify([["openFile", `vscode-remote://${address}${skill}`]]);
    await page.goto(`http://${address}/?${new URLSearchParams({ workspace, payload })}`);
    await line(new RegExp(`measured_tokens:.*${savedCount()}\\stokens`)).waitFor({ timeout: 3 * patience });
    await line(/Collect\s*\d+\stokens/).waitFor();
    await statusBar(`${savedCount()} tokens`).waitFor();
    await usageLens.waitFor();
  },

  async "diagnostic and hover"() {
    await press("Control+b", "Control+Shift+m");
    await typeAtEnd("Ask before you publish.\n");
    await find(".codelens-decoration", /Restamp\swith/).waitFor();
    await press("Control+j");
    await summon(find(".monaco-hover", "Always loaded"), async () => {
      await line(/measured_tokens/).click({ position: { x: 100, y: 8 } });
      await press("Control+k", "Control+i");
    });
    await press("Escape");
  },

  async "the start-up context beside the skill, as the manual pictures it"() {
    await command("tokenstamp: Show Start-up Context");
    await preview.locator("tr", { hasText: "release-notes" }).first().waitFor();
    write(".claude/settings.json", '{"skillListingMaxDescChars": 80}');
    await line(/to\sreach\s80/).waitFor();
    await preview.locator("li", { hasText: "shortened" }).first().waitFor();
    await line(/##\sSort/).click({ position: { x: 40, y: 8 } });
    await usageLens.waitFor();
    await statusBar().waitFor();
    await summon(find(".action-widget .monaco-list-row", "references/sort.md"), () => press("Escape", "Control+."));
    await takePicture();
    await press("Escape");
    rmSync(".claude", { recursive: true });
    await preview.locator("h1", { hasText: "Start-up context" }).waitFor(); // it has not turned to the skill
    await command("View: Close Editors in Other Groups");
    await press("Control+Shift+m");
  },

  async "restamp this skill"() {
    await typeAtEnd("S’il vous plaît 👋\n");
    await command("tokenstamp: Restamp This Skill");
    await problem("stale stamp").waitFor({ state: "hidden" });
    await saveAndExpectCurrent();
  },

  async "settings hide a hint and the usage"() {
    await configure({ "tokenstamp.usage": false, "tokenstamp.hints.body": false });
    await line(/body:\s\d+/).waitFor({ state: "hidden" });
    await usageLens.waitFor({ state: "hidden" });
  },

  async "a wrong binary, and restart"() {
    await configure({ "tokenstamp.path": "no-such-binary" });
    await find(".notification-list-item", "cannot run no-such-binary").waitFor();
    await statusBar().waitFor({ state: "hidden" });
    assert.equal(await page.locator(".notification-list-item").count(), 1);
    await configure({ "tokenstamp.path": "" });
    await statusBar().waitFor();

    const serverId = () => spawnSync("pgrep", ["-f", "bin/tokenstamp lsp"], { encoding: "utf8" }).stdout;
    const first = serverId();
    await command("tokenstamp: Restart Server");
    await until("one new server", () => /^\d+\n$/.test(serverId()) && serverId() !== first);
    await statusBar().waitFor();
  },

  async "restamp all, with unsaved changes"() {
    appendFileSync(otherSkill, "Sign nothing.\n");
    await problem("commit-message: stale stamp").waitFor();
    await typeAtEnd("Thank those who helped.\n");
    await command("tokenstamp: Restamp All Skills");
    await until("both skills to be saved", () => check().status === 0);
  },

  async "an instruction file, and the start-up context"() {
    write("style.md", "one two three");
    write("CLAUDE.md", "# Rules\n\nFollow @style.md here.\n");
    await open(resolve("CLAUDE.md"), /Follow/);
    await line(/Rules.*file:\s\d+\stokens/).waitFor();
    await line(/@style\.md\s*3\stokens/).waitFor();
    await statusBar().click();
    await preview.locator("tr", { hasText: "style.md" }).waitFor();
    await command("View: Close All Editors");
  },

  async table() {
    await command("tokenstamp: Show Token Table");
    await preview.locator("tr", { hasText: new RegExp(`release-notes\\s+${savedCount()}`) }).waitFor();
  },
});

// An author makes a catalogue fit: from each finding to its fix.
import assert from "node:assert/strict";
import { appendFileSync, existsSync, rmSync } from "node:fs";
import { resolve } from "node:path";
import {
  act, address, check, command, configure, find, line, open, page, patience, play, press, preview, read, statusBar, until, workspace, write,
} from "./workbench.mjs";

const skill = resolve(".claude/skills/large/SKILL.md");
const moved = resolve(".claude/skills/large/references/step-3.md");
const original = read(skill);
const tabs = (label) => page.locator(".tab", { hasText: label });

await play({
  async "Restamp All reloads a tab whose file VS Code does not watch"() {
    const payload = JSON.stringify([["openFile", `vscode-remote://${address}${skill}`]]);
    await page.goto(`http://${address}/?${new URLSearchParams({ workspace, payload })}`);
    await statusBar().waitFor({ timeout: 3 * patience });
    await command("tokenstamp: Restamp All Skills");
    await until("current stamps", () => check().status === 0);
    await line(new RegExp(read(skill).match(/measured_tokens: ("\d+")/)[1])).waitFor();
    await statusBar().locator(".codicon-warning").waitFor({ state: "hidden" });
    assert.equal(await page.locator(".tab.dirty").count(), 0);
  },

  async "the fix for a large body moves a section, and one Undo takes that back"() {
    const before = read(skill);
    await line(/About\slarge/).click({ position: { x: 30, y: 8 } });
    await act("step-3.md, saving");
    await until("the move", () => existsSync(moved) && read(skill) !== before);
    assert.equal(read(moved), original.slice(original.indexOf("## Step 3\r\n"), original.indexOf("\r\n## Step 4\r\n")));
    assert.match(read(skill), /## Step 3\r\n\r\nSee \[references\/step-3.md\]\(references\/step-3.md\).\r\n\r\n## Step 4/);
    await until("a current stamp", () => check().status === 0);

    await press("Control+z");
    await until("the new file to go", () => !existsSync(moved));
    await press("Control+s");
    await until("the old text", () => read(skill) === before);
  },

  async "a move takes a file that has its section already"() {
    const before = read(skill);
    const section = original.slice(original.indexOf("## Step 3\r\n"), original.indexOf("\r\n## Step 4\r\n"));
    write(moved, section);
    await line(/About\slarge/).click({ position: { x: 30, y: 8 } });
    await act("step-3.md, saving");
    await find(".tab.dirty").waitFor();
    await press("Control+s");
    await until("the link", () => read(skill).includes("See [references/step-3.md]") && check().status === 0);
    assert.equal(read(moved), section);
    await press("Control+z", "Control+s");
    await until("the old text", () => read(skill) === before);
  },

  async "a move adjusts the link of a closed file, and Undo takes that back too"() {
    const before = read(skill);
    const link = (file) => `\ufeff[it](../.claude/skills/large/${file}#details)\r\n`;
    rmSync(moved);
    write("docs/guide.md", link("SKILL.md"));
    await line(/About\slarge/).click({ position: { x: 30, y: 8 } });
    await act("step-3.md, saving");
    await until("the new link", () => read("docs/guide.md") === link("references/step-3.md"));
    // An Undo in the midst of VS Code's save leaves the old text marked as saved.
    await until("the move to be saved", () => read(skill) !== before && check().status === 0);
    await find(".tab.dirty").waitFor({ state: "hidden" });
    await press("Control+z");
    await until("the new file to go", () => !existsSync(moved));
    await find(".tab.dirty", "guide.md").waitFor(); // it opens a moment later, and Save All goes by the tabs
    await command("File: Save All");
    await until("the old texts", () => read(skill) === before && read("docs/guide.md") === link("SKILL.md"));
  },

  async "a description counts down to its target"() {
    await open(resolve(".claude/skills/wordy/SKILL.md"), /name:\swordy/);
    const hint = line(/cut\s[\d,]+\sto\sreach\s\d+\schars/);
    const toCut = async () => Number((await hint.innerText()).match(/cut\s([\d,]+)/)[1].replace(",", ""));
    const first = await toCut();
    await line(/name:\swordy/).click();
    await press("End", "ArrowRight", "Control+ArrowRight", "ArrowRight", "ArrowRight", "ArrowRight", "Delete", "Delete", "Delete");
    await until("the count to follow", async () => (await toCut()) === first - 3);
    await command("File: Revert File");
  },

  async "a double click opens one table, with every column in view"() {
    await statusBar().locator(".codicon-warning").waitFor({ state: "hidden" });
    await statusBar().dblclick();
    const last = preview.locator("th", { hasText: "Budgets used" });
    await last.waitFor();
    await command("tokenstamp: Show Token Table");
    assert(await last.evaluate((cell) => cell.getBoundingClientRect().right <= cell.ownerDocument.documentElement.clientWidth));
    assert.equal(await tabs("Token table").count(), 1);
    await command("View: Close All Editors");
  },

  async "the start-up view follows a setting and an import, and marks unused skills"() {
    await configure({ "editor.autoClosingBrackets": "never", "editor.autoClosingQuotes": "never" });
    await open(resolve(".claude/settings.json"), /model/);
    await command("tokenstamp: Show Start-up Context");
    await preview.locator("tr", { hasText: /wordy.*unused/s }).first().waitFor();
    await line(/model/).click();
    await press("Control+Home", "ArrowRight");
    await page.keyboard.insertText('"skillOverrides": {"large": "off"}, ');
    await press("Control+s");
    await preview.locator("li", { hasText: /large is not listed/ }).waitFor();

    write("docs/on-disk.md", "One.\n");
    write("docs/unsaved.md", "Two.\n");
    appendFileSync("docs/style.md", "@on-disk.md\n");
    await preview.locator("tr", { hasText: "on-disk.md" }).first().waitFor();
    await open(resolve("docs/style.md"), /brief/);
    await press("Control+End");
    await page.keyboard.insertText("@unsaved.md\n");
    await preview.locator("tr", { hasText: "unsaved.md" }).first().waitFor();
    await find(".tab.dirty", "style.md").waitFor();
  },
});

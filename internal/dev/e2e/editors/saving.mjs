// Each ordinary way of saving must leave a current stamp, although VS Code trims the file as it saves.
import assert from "node:assert/strict";
import { appendFileSync, mkdirSync } from "node:fs";
import { dirname } from "node:path";
import { expectSaved, openSkill, skill, type, typeAtEnd, untilSaved } from "./skills.mjs";
import { check, command, configure, find, line, page, press, quickFix, read, statusBar, write } from "./workbench.mjs";

const staleWarning = statusBar().locator(".codicon-warning");
const confirm = (name) => page.locator(".monaco-dialog-box").getByRole("button", { name, exact: true }).click();

/** Words that come at once share one restamp, so Undo and Redo stop between them at a stale stamp. It must stay, or Redo would be lost. */
async function pressAndExpectStale(key, ending) {
  await press(key);
  await untilSaved(`${key} to save a stale stamp`, () => read(skill(6)).endsWith(ending) && check(skill(6)).status === 1);
  await staleWarning.waitFor();
}

/** The steps go in order: first without restampOnSave, then with it, then with auto save as well. */
export const waysOfSaving = {
  async "the quick fix, then a save"() {
    await openSkill(6);
    await typeAtEnd("Trailing spaces   \nand no final newline");
    await quickFix();
    await staleWarning.waitFor({ state: "hidden" });
    await press("Control+s");
    await expectSaved(6, "spaces\nand no final newline\n");
  },

  async "the quick fix for a conflict of stamps, then a save"() {
    const stamp = (tokens) => `  measured_tokens: "${tokens}"\n`;
    const conflict = `<<<<<<< HEAD\n${stamp(2)}||||||| base\n${stamp(1)}=======\n${stamp(3)}>>>>>>> other\n`;
    write(skill(24), read(skill(24)).replace(/^ {2}measured_tokens.*\n/m, conflict));
    await openSkill(24);
    await quickFix();
    await line(/<<<<<<</).waitFor({ state: "hidden" });
    await press("Control+s");
    await expectSaved(24, "The end.\n");
    assert.match(read(skill(24)), /\nmetadata:\n {2}measured_tokens: "\d+"\n---\n/);
  },

  async "fix all as an action on save"() {
    await configure({ "editor.codeActionsOnSave": { "source.fixAll": "explicit" } });
    await openSkill(27);
    await typeAtEnd("Fixed on the way   ");
    await press("Control+s");
    await expectSaved(27, "Fixed on the way\n");
  },

  async "restamp on save, with CRLF and a byte order mark"() {
    await configure({ "editor.codeActionsOnSave": {}, "tokenstamp.restampOnSave": true });
    write(skill(30), `\ufeff${read(skill(30)).replaceAll("\n", "\r\n")}`);
    await openSkill(30);
    await typeAtEnd("From Windows   ");
    await press("Control+s");
    await expectSaved(30, "The end.\r\nFrom Windows\r\n");
    assert(read(skill(30)).startsWith("\ufeff---\r\n"));
  },

  async "saving as the tab closes"() {
    const tabs = await page.locator(".tab").count();
    await openSkill(9);
    await typeAtEnd("Closed at once   ");
    await command("View: Close Editor");
    await confirm("Save");
    await expectSaved(9, "Closed at once\n");
    assert.equal(await page.locator(".tab").count(), tabs);
  },

  async "Save All, with a tab in the background"() {
    for (const n of [12, 15]) {
      await openSkill(n);
      await typeAtEnd("Saved together   ");
    }
    await command("File: Save All Files");
    await expectSaved(12, "Saved together\n");
    await expectSaved(15, "Saved together\n");
  },

  async "Save without Formatting"() {
    await typeAtEnd("Left as it is   ");
    await command("File: Save without Formatting");
    await expectSaved(15, "Left as it is   ");
  },

  async "Save As"() {
    mkdirSync(dirname(skill(333)));
    await openSkill(33);
    await typeAtEnd("Saved elsewhere   ");
    await command("File: Save As...");
    await find(".quick-input-title", "Save As").waitFor();
    await find(".quick-input-list .monaco-list-row", "SKILL.md").waitFor();
    await page.locator(".quick-input-box input").fill(skill(333));
    await find(".quick-input-list .monaco-list-row", "SKILL.md").waitFor({ state: "hidden" });
    await press("Enter");
    await expectSaved(333, "Saved elsewhere\n");
  },

  async "Replace in Files, which saves skills that have no tab"() {
    const closed = [36, 39, 42];
    closed.forEach((n) => appendFileSync(skill(n), "Placeholder\n"));
    await press("Control+Shift+h");
    await page.locator(".search-container textarea").fill("Placeholder");
    await press("Enter");
    await page.locator(".replace-container textarea").fill("What took its place");
    await find(".search-view .message", "3 results in 3 files").waitFor();
    await press("Control+Alt+Enter");
    await confirm("Replace");
    for (const n of closed) {
      await expectSaved(n, "What took its place\n");
    }
    await press("Control+b");
  },

  async "auto save on a change of focus"() {
    await configure({ "files.autoSave": "onFocusChange" });
    await openSkill(21);
    await typeAtEnd("Looked away");
    await openSkill(6);
    await expectSaved(21, "Looked away\n");
  },

  async "auto save as the tab closes, also after an Undo"() {
    let n = 45;
    for (const autoSave of ["afterDelay", "onFocusChange"]) {
      await configure({ "files.autoSave": autoSave });
      for (const undoes of [false, true]) {
        await openSkill((n += 3));
        await press("Control+End");
        await page.keyboard.type("Typed and closed   ");
        await press(...(undoes ? ["Control+z"] : []));
        await page.locator(".tab.active .tab-actions a").click();
        await untilSaved("a current stamp", () => read(skill(n)).includes("Typed and") && check(skill(n)).status === 0);
      }
    }
    await openSkill(6);
  },

  async "delayed auto save keeps Undo and Redo"() {
    // A save that came before the restamp, as on a busy machine, would make that an undo step of its own.
    await configure({ "files.autoSave": "afterDelay", "files.autoSaveDelay": 3_600_000 });
    await line(/name:/).click();
    await press("Control+End", "ArrowLeft");
    for (const words of [" first", " second third"]) {
      await type(words);
      await staleWarning.waitFor({ state: "hidden" });
    }
    // With a delay of a second or less, a tab would not show when its save has ended.
    await configure({ "files.autoSaveDelay": 1001 });
    await expectSaved(6, " third\n");

    await pressAndExpectStale("Control+z", " second\n");
    await press("Control+z");
    await expectSaved(6, " first\n");
    await pressAndExpectStale("Control+y", " second\n");
    await press("Control+y");
    await expectSaved(6, " third\n");
  },

  async "a save, typing or closing mends the stamp that an Undo left stale"() {
    await pressAndExpectStale("Control+z", " second\n");
    await press("Control+s");
    await expectSaved(6, " second\n");

    await pressAndExpectStale("Control+z", " second\n");
    await type(" fourth fifth");
    await expectSaved(6, " fifth\n");

    await pressAndExpectStale("Control+z", "\n");
    await command("View: Close All Editors");
    await expectSaved(6, "\n");
  },
};

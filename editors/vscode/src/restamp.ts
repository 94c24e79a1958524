import { setTimeout as sleep } from "node:timers/promises";
import * as vscode from "vscode";
import { isSkill } from "./files";
import type { Server } from "./server";

/** How long VS Code is given to reload a file by itself, in milliseconds. */
const reloadTime = 700;

/**
 * Restamps the workspace, and returns what to tell the user. The server writes every skill on disk
 * but those with unsaved changes, which it edits. They are saved as after a refactoring.
 */
export async function restampAll(server: Server): Promise<string> {
  await server.start(); // the user may type meanwhile
  const skills = vscode.workspace.textDocuments.filter(isSkill).map((document) => ({ document, version: document.version }));
  const unsaved = skills.filter(({ document }) => document.isDirty);
  const saved = skills.filter(({ document }) => !document.isDirty).map(({ document }) => document);

  const changed = await server.execute<number>("tokenstamp.restampAll", undefined, { reloaded: saved.map(({ uri }) => uri.toString()) });
  if (vscode.workspace.getConfiguration("files").get("refactoring.autoSave")) {
    const edited = unsaved.filter(({ document, version }) => document.version !== version);
    await Promise.all(edited.map(({ document }) => document.save()));
  }
  if (changed === 0) {
    return "restamped nothing";
  }
  await reload(saved);
  return `restamped ${changed}`;
}

/** VS Code misses a change on disk in a window's first seconds, and in a folder that it does not watch. */
async function reload(documents: vscode.TextDocument[]): Promise<void> {
  await sleep(reloadTime);
  const active = vscode.window.activeTextEditor;
  for (const document of documents) {
    const tab = vscode.window.tabGroups.all
      .flatMap((group) => group.tabs)
      .find(({ input }) => input instanceof vscode.TabInputText && input.uri.toString() === document.uri.toString());
    if (tab && (await lagsBehindItsFile(document))) {
      await vscode.window.showTextDocument(document, tab.group.viewColumn);
      // The command takes no file, and would discard what has been typed.
      if (vscode.window.activeTextEditor?.document === document && !document.isDirty) {
        await vscode.commands.executeCommand("workbench.action.files.revert");
      }
    }
  }
  if (active && active.document !== vscode.window.activeTextEditor?.document && !active.document.isClosed) {
    await vscode.window.showTextDocument(active.document, active.viewColumn);
  }
}

async function lagsBehindItsFile(document: vscode.TextDocument): Promise<boolean> {
  const withLF = (text: string) => text.replace(/\r\n?/g, "\n");
  const onDisk = await vscode.workspace.fs.readFile(document.uri).then((bytes) => new TextDecoder().decode(bytes), () => undefined);
  return onDisk !== undefined && !document.isDirty && withLF(onDisk) !== withLF(document.getText());
}

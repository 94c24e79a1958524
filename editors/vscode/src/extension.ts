// The extension starts the language server and carries its messages. The server makes every decision.
import * as vscode from "vscode";
import { isAgentFile, skillPattern, workspaceHasSkills } from "./files";
import { Preview } from "./preview";
import { restampAll } from "./restamp";
import { Server } from "./server";
import { StatusBar } from "./status";

let server: Server | undefined;

export async function activate(context: vscode.ExtensionContext): Promise<void> {
  const status = new StatusBar();
  const { Active, Beside } = vscode.ViewColumn;
  // The table has too many columns for half a window.
  const table = new Preview("tokenstamp", "Token table", Active, (about) => running.execute("tokenstamp.table", about));
  const startup = new Preview("tokenstamp-context", "Start-up context", Beside, (about) => running.execute("tokenstamp.context", about));
  const previews = [table, startup];
  const running: Server = new Server(context, status, () => previews.forEach((preview) => preview.changed()));
  const start = () => running.start().catch(showError);
  const newSkills = vscode.workspace.createFileSystemWatcher(skillPattern, false, true, true);
  server = running;

  context.subscriptions.push(
    status,
    ...previews,
    command("tokenstamp.restampFile", async () => {
      const changed = await running.execute<number>("tokenstamp.restamp", vscode.window.activeTextEditor?.document.uri);
      say(changed > 0 ? "restamped" : "the stamp needs no change");
    }),
    command("tokenstamp.restampWorkspace", async () => say(await restampAll(running))),
    command("tokenstamp.showTable", () => table.show()),
    command("tokenstamp.showContext", () => startup.show()),
    command("tokenstamp.restart", () => running.restart()),
    vscode.workspace.onDidChangeConfiguration((change) => running.didChangeConfiguration(change).catch(showError)),
    vscode.workspace.onDidOpenTextDocument((document) => isAgentFile(document) && start()),
    newSkills,
    newSkills.onDidCreate(start),
  );

  if (vscode.workspace.textDocuments.some(isAgentFile) || (await workspaceHasSkills())) {
    await start();
  }
}

export async function deactivate(): Promise<void> {
  await server?.stop();
}

function command(name: string, run: () => Promise<unknown>): vscode.Disposable {
  return vscode.commands.registerCommand(name, () => run().catch(showError));
}

function say(message: string): void {
  vscode.window.setStatusBarMessage(`tokenstamp: ${message}`, 5000);
}

function showError(error: unknown): void {
  void vscode.window.showErrorMessage(`tokenstamp: ${error instanceof Error ? error.message : String(error)}`);
}

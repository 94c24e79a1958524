// The extension starts the language server and carries its messages. The server makes every decision.
import * as vscode from "vscode";
import { restampSaved } from "./save";
import { Server, skills } from "./server";
import { StatusBar } from "./status";
import { TablePreview } from "./table";

let server: Server | undefined;

export async function activate(context: vscode.ExtensionContext): Promise<void> {
  const status = new StatusBar();
  const table = new TablePreview();
  const running = (server = new Server(context, status));
  const isSkill = (document: vscode.TextDocument) => vscode.languages.match(skills, document) > 0;

  context.subscriptions.push(
    status,
    table,
    command("tokenstamp.restampFile", async () => {
      const changed = await running.execute<number>("tokenstamp.restamp");
      say(changed > 0 ? "restamped" : "the stamp needs no change");
    }),
    command("tokenstamp.restampWorkspace", async () => {
      const changed = await running.execute<number>("tokenstamp.restampAll");
      say(changed > 0 ? `restamped ${changed}` : "nothing to restamp");
    }),
    command("tokenstamp.showTable", async () => table.show(await running.execute<string>("tokenstamp.table"))),
    command("tokenstamp.restart", () => running.restart()),
    vscode.workspace.onDidChangeConfiguration((change) => {
      if (change.affectsConfiguration("tokenstamp.path")) {
        running.restart().catch(showError);
      }
    }),
    vscode.workspace.onDidOpenTextDocument((document) => {
      if (isSkill(document)) {
        running.start().catch(showError);
      }
    }),
    vscode.workspace.onDidSaveTextDocument((document) => {
      if (isSkill(document) && vscode.workspace.getConfiguration("tokenstamp").get("restampOnSave")) {
        running.start().then((client) => restampSaved(client, document)).catch(showError);
      }
    }),
  );

  // Any Markdown file activates the extension, and most workspaces have no use for the server.
  const hasSkills = async () => (await vscode.workspace.findFiles(skills.pattern, "**/node_modules/**", 1)).length > 0;
  if (vscode.workspace.textDocuments.some(isSkill) || (await hasSkills())) {
    await running.start().catch(showError);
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

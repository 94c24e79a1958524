import * as vscode from "vscode";
import { type LanguageClient, TextDocumentSaveReason, WillSaveTextDocumentWaitUntilRequest } from "vscode-languageclient/node";

const savingAgain = new WeakSet<vscode.TextDocument>();

/**
 * Finishes a restamp on save. VS Code may trim spaces or add a final newline after the server has
 * answered, and it drops a slow answer. So the server is asked again about the text that was saved.
 */
export async function restampSaved(client: LanguageClient, document: vscode.TextDocument): Promise<void> {
  if (savingAgain.has(document)) {
    return;
  }
  const { version } = document;
  const answer = await client.sendRequest(WillSaveTextDocumentWaitUntilRequest.type, {
    textDocument: client.code2ProtocolConverter.asTextDocumentIdentifier(document),
    reason: TextDocumentSaveReason.Manual,
  });
  const edits = await client.protocol2CodeConverter.asTextEdits(answer);
  if (!edits?.length || document.version !== version || document.isDirty) {
    return;
  }
  const edit = new vscode.WorkspaceEdit();
  edit.set(document.uri, edits);
  savingAgain.add(document);
  try {
    if (await vscode.workspace.applyEdit(edit)) {
      await document.save();
    }
  } finally {
    savingAgain.delete(document);
  }
}

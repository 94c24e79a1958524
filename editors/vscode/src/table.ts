import * as vscode from "vscode";

const uri = vscode.Uri.parse("tokenstamp:/Token table.md");

/** Shows the server's Markdown table in a preview, with no file behind it to save or discard. */
export class TablePreview implements vscode.Disposable {
  private markdown = "";
  private readonly changes = new vscode.EventEmitter<vscode.Uri>();
  private readonly provider = vscode.workspace.registerTextDocumentContentProvider(uri.scheme, {
    onDidChange: this.changes.event,
    provideTextDocumentContent: () => this.markdown,
  });

  async show(markdown: string): Promise<void> {
    this.markdown = markdown;
    this.changes.fire(uri);
    await vscode.commands.executeCommand("markdown.showPreview", uri);
  }

  dispose(): void {
    this.provider.dispose();
    this.changes.dispose();
  }
}

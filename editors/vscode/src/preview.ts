import * as vscode from "vscode";

/** How long changes must pause before a preview is renewed, in milliseconds. */
const pause = 300;

/** Shows a page of the server's Markdown, with no file behind it to save or discard, and keeps it up to date. */
export class Preview implements vscode.Disposable {
  private readonly uri: vscode.Uri;
  private readonly changes = new vscode.EventEmitter<vscode.Uri>();
  private readonly provider: vscode.Disposable;
  private about?: vscode.Uri;
  private text?: string;
  private showing?: Promise<void>;
  private timer?: NodeJS.Timeout;

  /**
   * @param column is where a new tab opens.
   * @param fetch returns the page, given the file that was active when the user asked for it.
   */
  constructor(
    scheme: string,
    title: string,
    private readonly column: vscode.ViewColumn,
    private readonly fetch: (about?: vscode.Uri) => Promise<string>,
  ) {
    this.uri = vscode.Uri.from({ scheme, path: `/${title}.md` });
    this.provider = vscode.workspace.registerTextDocumentContentProvider(scheme, {
      onDidChange: this.changes.event,
      provideTextDocumentContent: () => this.text ?? fetch(), // a restored window asks before any command has run
    });
  }

  /** Opens the page, or brings its tab to the front. The second click of a double click joins the first. */
  show(): Promise<void> {
    return (this.showing ??= this.open().finally(() => (this.showing = undefined)));
  }

  /** Renews the page soon, if it is in a tab. */
  changed(): void {
    clearTimeout(this.timer);
    this.timer = setTimeout(() => {
      if (this.tab()) {
        this.renew().catch(() => {}); // the page stays as it is until the next change
      }
    }, pause);
  }

  dispose(): void {
    clearTimeout(this.timer);
    this.provider.dispose();
    this.changes.dispose();
  }

  private async open(): Promise<void> {
    this.about = vscode.window.activeTextEditor?.document.uri;
    await this.renew();
    // Unlike the usual preview, this one does not turn to the next Markdown file that gets the focus.
    await vscode.commands.executeCommand("vscode.openWith", this.uri, "vscode.markdown.preview.editor", {
      viewColumn: this.tab()?.group.viewColumn ?? this.column,
      preview: false,
    });
  }

  private tab(): vscode.Tab | undefined {
    const tabs = vscode.window.tabGroups.all.flatMap((group) => group.tabs);
    return tabs.find(({ input }) => input instanceof vscode.TabInputCustom && input.uri.scheme === this.uri.scheme);
  }

  /**
   * Ends when the document has the new text, since a preview that is still opening would miss the change.
   * VS Code closes a document that only a preview shows after a few minutes, so it may need opening again.
   */
  private async renew(): Promise<void> {
    this.text = await this.fetch(this.about);
    const document = await vscode.workspace.openTextDocument(this.uri);
    if (document.getText() !== this.text) {
      const changed = nextChangeOf(document);
      this.changes.fire(this.uri);
      await changed;
    }
  }
}

function nextChangeOf(document: vscode.TextDocument): Promise<void> {
  return new Promise((resolve) => {
    const listener = vscode.workspace.onDidChangeTextDocument((change) => {
      if (change.document === document) {
        listener.dispose();
        resolve();
      }
    });
  });
}

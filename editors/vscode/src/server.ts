import { execFile } from "node:child_process";
import { promisify } from "node:util";
import * as vscode from "vscode";
import { ExecuteCommandRequest, LanguageClient, type Middleware, type StaticFeature } from "vscode-languageclient/node";
import { markdownFiles } from "./files";
import { StampKeeper } from "./save";
import type { Count, StatusBar } from "./status";

const settings = () => vscode.workspace.getConfiguration("tokenstamp");

/** Asks the server for its own notifications, tokenstamp/count and tokenstamp/changed. */
const notifications: StaticFeature = {
  fillClientCapabilities(capabilities) {
    capabilities.experimental = { ...capabilities.experimental, tokenstampCount: true, tokenstampChanged: true };
  },
  initialize() {},
  getState: () => ({ kind: "static" }),
  clear() {},
};

/** VS Code draws a hover's tables with no space between the columns, so that numbers run together. */
function padTables(hover: vscode.Hover | null | undefined): vscode.Hover | null | undefined {
  for (const content of hover?.contents ?? []) {
    if (content instanceof vscode.MarkdownString) {
      content.value = content.value.replaceAll(" | ", " | &emsp;").replaceAll("|---|", "|:---|");
    }
  }
  return hover;
}

/**
 * A move fills the file that it creates with an edit, to which VS Code would give its own line endings, and
 * its own trimming when it saves. Created with its content, the file has the bytes that the server sent.
 */
function createWithContent(action: (vscode.CodeAction & { data?: { uri: string } }) | null | undefined): vscode.CodeAction | null | undefined {
  const [created, ...changed] = action?.edit?.entries() ?? [];
  // Only a move has data. One that finds its file there already begins with the document itself.
  if (action?.data && created && created[0].toString() !== vscode.Uri.parse(action.data.uri).toString()) {
    const [uri, edits] = created;
    action.edit = new vscode.WorkspaceEdit();
    action.edit.createFile(uri, { contents: new TextEncoder().encode(edits.map((edit) => edit.newText).join("")) });
    changed.forEach(([other, itsEdits]) => action.edit?.set(other, itsEdits));
  }
  return action;
}

/** The language server's process, started on demand. */
export class Server {
  private readonly log = vscode.window.createOutputChannel("tokenstamp", { log: true });
  private readonly stamps = new StampKeeper(() => this.start());
  private client?: Promise<LanguageClient>;

  /** @param onChange is called when a count may have changed, by typing or on disk. */
  constructor(
    private readonly context: vscode.ExtensionContext,
    private readonly status: StatusBar,
    private readonly onChange: () => void,
  ) {
    context.subscriptions.push(
      this.log,
      vscode.workspace.onDidChangeTextDocument((change) => this.stamps.didChange(change)),
      vscode.workspace.onDidSaveTextDocument(onChange), // it may be a setting in the home folder, which nothing watches
      vscode.workspace.onDidCloseTextDocument((document) => document.uri.scheme === "file" && onChange()),
    );
  }

  /** Starts the server unless it has been started. A failure stands until the next restart. */
  start(): Promise<LanguageClient> {
    return (this.client ??= this.launch());
  }

  async stop(): Promise<void> {
    await this.client?.then((client) => client.dispose()).catch((error) => this.log.warn(String(error)));
    this.status.clear();
  }

  /** The old server goes first, because each registers the same commands. */
  restart(): Promise<LanguageClient> {
    return (this.client = this.stop().then(() => this.launch()));
  }

  /** The language client could send settings itself, but it shows an error if the same change restarts the server. */
  async didChangeConfiguration(change: vscode.ConfigurationChangeEvent): Promise<void> {
    if (change.affectsConfiguration("tokenstamp.path")) {
      await this.restart();
    } else if (change.affectsConfiguration("tokenstamp")) {
      const client = await this.client;
      await client?.sendNotification("workspace/didChangeConfiguration", { settings: settings() });
    }
  }

  /** Runs one of the server's commands. */
  async execute<Result>(command: string, about?: vscode.Uri, options: object = {}): Promise<Result> {
    const client = await this.start();
    return client.sendRequest(ExecuteCommandRequest.type, { command, arguments: [about?.toString() ?? null, options] });
  }

  private async launch(): Promise<LanguageClient> {
    const client = new LanguageClient(
      "tokenstamp",
      { command: await this.findBinary(), args: ["lsp"] },
      {
        documentSelector: [markdownFiles],
        outputChannel: this.log,
        initializationOptions: settings,
        middleware: this.middleware(),
      },
    );
    client.registerFeature(notifications);
    client.onNotification("tokenstamp/count", (count: Count) => {
      this.status.set(client.protocol2CodeConverter.asUri(count.uri), count);
      this.onChange();
    });
    client.onNotification("tokenstamp/changed", this.onChange);
    await client.start();
    return client;
  }

  private middleware(): Middleware {
    return {
      provideHover: async (document, at, token, next) => padTables(await next(document, at, token)),
      resolveCodeAction: async (action, token, next) => createWithContent(await next(action, token)),
      willSaveWaitUntil: (event, next) => this.stamps.willSave(event, next(event)),
      didSave: (document, next) => this.stamps.didSave(document, next(document)).then(this.onChange),
      // The source action must do what the command of the palette does.
      executeCommand: (command, args, next) =>
        command === "tokenstamp.restampAll" ? vscode.commands.executeCommand("tokenstamp.restampWorkspace") : next(command, args),
    };
  }

  /** Tries the binary first: the language client reports one that cannot run several times, and never says why. */
  private async findBinary(): Promise<string> {
    const bundled = this.context.asAbsolutePath(process.platform === "win32" ? "bin/tokenstamp.exe" : "bin/tokenstamp");
    const binary = settings().get<string>("path") || bundled;
    try {
      const cwd = vscode.workspace.workspaceFolders?.[0]?.uri.fsPath; // as for the server itself
      const { stdout } = await promisify(execFile)(binary, ["--version"], { cwd, timeout: 30_000 });
      this.log.info(`${stdout.trim()} (${binary})`);
    } catch (cause) {
      throw new Error(`cannot run ${binary}; check the setting tokenstamp.path (${String(cause)})`, { cause });
    }
    return binary;
  }
}

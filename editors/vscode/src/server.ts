import { execFile } from "node:child_process";
import { promisify } from "node:util";
import * as vscode from "vscode";
import { ExecuteCommandRequest, LanguageClient, type StaticFeature } from "vscode-languageclient/node";
import type { Count, StatusBar } from "./status";

/** Skills are chosen by name, since their language is "skill" or "markdown", depending on VS Code's version. */
export const skills = { scheme: "file", pattern: "**/SKILL.md" };

/** Asks the server for tokenstamp/count notifications. */
const countFeature: StaticFeature = {
  fillClientCapabilities(capabilities) {
    capabilities.experimental = { ...capabilities.experimental, tokenstampCount: true };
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

/** The language server's process, started on demand. */
export class Server {
  private readonly log = vscode.window.createOutputChannel("tokenstamp", { log: true });
  private client?: Promise<LanguageClient>;

  constructor(
    private readonly context: vscode.ExtensionContext,
    private readonly status: StatusBar,
  ) {
    context.subscriptions.push(this.log);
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

  /** Runs one of the server's commands on the active document. */
  async execute<Result>(command: string): Promise<Result> {
    const document = vscode.window.activeTextEditor?.document;
    const client = await this.start();
    return client.sendRequest(ExecuteCommandRequest.type, { command, arguments: document ? [document.uri.toString()] : [] });
  }

  private async launch(): Promise<LanguageClient> {
    const client = new LanguageClient(
      "tokenstamp",
      { command: await this.findBinary(), args: ["lsp"] },
      {
        documentSelector: [skills],
        outputChannel: this.log,
        initializationOptions: () => vscode.workspace.getConfiguration("tokenstamp"),
        synchronize: { configurationSection: "tokenstamp" },
        middleware: { provideHover: async (document, at, token, next) => padTables(await next(document, at, token)) },
      },
    );
    client.registerFeature(countFeature);
    client.onNotification("tokenstamp/count", (count: Count) => {
      this.status.set(client.protocol2CodeConverter.asUri(count.uri), count);
    });
    await client.start();
    return client;
  }

  /** Tries the binary first: the language client reports one that cannot run several times, and never says why. */
  private async findBinary(): Promise<string> {
    const bundled = this.context.asAbsolutePath(process.platform === "win32" ? "bin/tokenstamp.exe" : "bin/tokenstamp");
    const binary = vscode.workspace.getConfiguration("tokenstamp").get<string>("path") || bundled;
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

// The part of Claude Code's plugin interface that the plugin uses, and the binary's answer.

export interface Options {
  binary?: string;
}

/** One entry of the history. It has more fields, which the plugin passes on. */
export interface Row {
  role: "user" | "assistant";
  text: string;
  toolUses: unknown[];
}

export interface CompactEvent {
  trigger: "manual" | "auto" | "plugin" | "precompute";
  instructions?: string;
  agentId?: string;
  messages: readonly Row[];
}

export type Outcome = { messages: readonly Row[] } | { skip: string; messages?: undefined };

/** Whether a call may run. The optional fields name what has decided, unless that was a default. */
export interface Verdict {
  decision: "allow" | "ask" | "deny";
  rule?: string;
  hook?: string;
  plugin?: string;
  setting?: string;
}

export interface Tool {
  name: string;
  description: string;
  inputSchema: object;
  isDeferred: boolean;
  isReadOnly: true;
  isConcurrencySafe: true;
}

export interface ToolResult {
  result?: unknown;
  /** What the model reads in place of the result. */
  content?: object[];
  /** What the model reads after the result, and the user does not see. */
  context?: readonly string[];
  deny?: string;
  isError?: true;
}

export interface Engine {
  agent: { list(): Promise<{ id: string }[]> };
  env: { get(name: string): Promise<string | undefined> };
  fs: { read(path: string): Promise<string>; exists(path: string): Promise<boolean> };
  plugin: { root: string };
  process: {
    run(
      argv: string[],
      init: { stdin?: string; timeoutMs: number },
    ): Promise<{ exitCode: number; stdout: string; stderr: string }>;
  };
  session: {
    id(): Promise<string>;
    /** The project's folder, which a cd in the shell does not move. */
    root(): Promise<string>;
    usage(args: { breakdown: "summary" }): Promise<unknown>;
    messages(args: { as: "api"; agentId?: string }): Promise<unknown>;
  };
  tool: { register(tool: Tool): Promise<unknown> };
  ui: { log(line: string): void };
}

type Hook<Event, Result> = ($: Engine, event: Event, next: (event: Event) => Promise<Result>) => Promise<Result>;

export interface On {
  (name: "session.compact", hook: Hook<CompactEvent, Outcome>): void;
  (name: "session.start", hook: Hook<object, object>): void;
  (name: "tool.check", match: { tool: string }, hook: Hook<object, Verdict>): void;
  /** The call's arguments are fields of the event. */
  (name: "tool.run", match: { tool: string }, hook: Hook<object, ToolResult>): void;
  (name: "tool.call", match: { tool: string[] }, hook: Hook<{ file_path: string }, ToolResult>): void;
}

/** The report of "tokenstamp check". */
export interface Check {
  skills: { path: string; findings: { code: string; level: string; line: number; message: string }[] }[];
}

export interface Answer {
  /** The new history: indexes into the event's rows, and edited rows. Without it, Claude Code compacts. */
  rows?: (number | Row)[];
  /** The text of one more row, which tells the model how to recall. */
  guidance?: string;
  /** Without rows: the text to add after Claude Code's own summary. */
  append?: string;
  /** Whether the model would refuse the thinking that Claude Code keeps beside its summary. */
  dropThinking?: boolean;
  /** How often in a row the window has filled again at once. */
  refills?: number;
  /** One line for the user. */
  notice: string;
}

/** What the binary is told of the last compaction: how many rows it left, and its answer's refills. */
export interface Previous {
  rows: number;
  refills: number;
}

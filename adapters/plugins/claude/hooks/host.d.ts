// The part of Claude Code's plugin interface that the plugin uses, and the binary's answers.

import type { TokenstampRequest } from "./state.js";

export interface Options {
  binary?: string;
}

/** One entry of the history. It has more fields, which the plugin passes on. */
export interface Row {
  role: "user" | "assistant";
  text: string;
  toolUses: unknown[];
  toolResults?: { text: string }[];
}

export interface CompactEvent {
  trigger: "manual" | "auto" | "plugin" | "precompute";
  instructions?: string;
  agentId?: string;
  messages: readonly Row[];
}

export type Outcome = { messages: readonly Row[] } | { skip: string; messages?: undefined };

/** One request to the model. */
export interface Step {
  agentId?: string;
  model: string;
}

export interface Usage {
  input_tokens: number;
  output_tokens: number;
  cache_read_input_tokens: number;
  cache_creation_input_tokens: number;
  ephemeral_5m_input_tokens?: number;
  ephemeral_1h_input_tokens?: number;
}

/** The main conversation's context, as /context shows it. */
export interface Breakdown {
  totalTokens: number;
  isAutoCompactEnabled: boolean;
  autoCompactThreshold?: number;
}

/** What a hook in the settings gets. Each event has some of these fields. */
export interface ClassicEvent {
  agent_id?: string;
  source?: string;
  trigger?: string;
  context_tokens?: number;
  seconds_since_last_response?: number;
  prompt_cache_likely_expired?: boolean;
}

/** A row that is being stored. */
export interface AppendEvent {
  agentId?: string;
  uuid: string;
  message: { type: string; name?: string; content: { type: string; text?: string }[] };
}

export interface RenderEvent {
  component: string;
  /** The id of the row that is drawn. */
  requestId: string;
  props: { text?: string };
  viewport?: { isFullscreen?: boolean };
}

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

interface StateName {
  plugin: "tokenstamp";
  key: "loop";
}

export interface Engine {
  agent: { list(): Promise<{ id: string; contextWindowSize?: number }[]> };
  clock: { now(): Promise<number> };
  env: { get(name: string): Promise<string | undefined>; set(name: string, value: string | undefined): Promise<unknown> };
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
    model(): Promise<string>;
    version(): Promise<{ base?: string }>;
    info(): Promise<{ transcriptPath: string }>;
    /** The project's folder, which a cd in the shell does not move. */
    root(): Promise<string>;
    usage(): Promise<{ promptCache?: { expiresAt?: number } }>;
    usage(args: { breakdown: "summary" }): Promise<{ context: { breakdown: Breakdown } }>;
    messages(args: { as: "api"; agentId?: string }): Promise<unknown>;
    messages(args: { last: number }): Promise<{ uuid: string }[]>;
    append(args: { agentId?: string; message: { type: "user"; content: object[] } }): Promise<unknown>;
  };
  state: {
    get(name: StateName): Promise<{ value?: TokenstampRequest }>;
    set(name: StateName, value: TokenstampRequest, options: { lasts: "transcript" }): Promise<unknown>;
  };
  tool: { register(tool: Tool): Promise<unknown> };
  ui: { log(line: string): void; resolve(event: RenderEvent): Record<"Box" | "Text", (props: object) => object> };
}

type Hook<Event, Result> = ($: Engine, event: Event, next: (event: Event) => Promise<Result>) => Promise<Result> | Result;
type Response = AsyncGenerator<unknown, { usage: Usage | null }>;

export interface On {
  (name: "session.compact", hook: Hook<CompactEvent, Outcome>): void;
  (name: "session.start" | "session.end" | "turn.complete", hook: Hook<{ agentId?: string }, object>): void;
  (name: `classic.${string}`, hook: Hook<ClassicEvent, { block?: string; preventContinuation?: true }>): void;
  (name: "turn.step", hook: ($: Engine, event: Step, next: (event: Step) => Response) => Response): void;
  (name: "session.append", match: { door: string[] }, hook: Hook<AppendEvent, object>): void;
  (name: "command.run" | "prompt.submit", hook: Hook<{ command?: unknown }, object>): void;
  (name: "ui.render", match: { component: string[] }, hook: Hook<RenderEvent, object>): void;
  (name: "tool.check", match: { tool: string }, hook: Hook<object, Verdict>): void;
  /** The call's arguments are fields of the event. */
  (name: "tool.run", match: { tool: string }, hook: Hook<object, ToolResult>): void;
  (name: "tool.call", match: { tool: string[] }, hook: Hook<{ file_path: string }, ToolResult>): void;
}

/** What the plugin knows of the main conversation, or of a sub-agent's. */
export interface Loop {
  last: TokenstampRequest;
  isInTurn?: boolean;
  sentAt?: number;
  /** The advice for the next request, asked for while the model was answering. */
  ahead?: { model?: string; advice: Advice };
  /** Why a compaction is due before the next request. */
  due?: string;
  /** How often the threshold had been lowered when this loop was last known to be clear of that. */
  armingsSeen: number;
  /** Lowering the threshold has had no effect on this loop. */
  ignoresArming?: boolean;
}

/** The binary's answer to the question whether a compaction is due. */
export interface Advice {
  due?: string;
  /** Why the plugin is to choose no moments. */
  off?: string;
  state?: object;
}

/** The report of "tokenstamp check". */
export interface Check {
  skills: { path: string; findings: { code: string; level: string; line: number; message: string }[] }[];
}

export interface Answer {
  /** The new history: indexes into the event's rows, and edited rows. Without it, Claude Code compacts, unless we chose the moment. */
  rows?: (number | Row)[];
  /** A text that tells the model how to recall. */
  guidance?: string;
  /** Without rows: the text to add after Claude Code's own summary. */
  append?: string;
  /** Whether the model would refuse the thinking that Claude Code keeps beside its summary. */
  dropThinking?: boolean;
  /** How often in a row the window has filled again at once. */
  refills?: number;
  /** What to send with the next question. */
  state?: object;
  /** One line for the user. */
  notice: string;
}

/** What the binary is told of the last compaction: how many rows it left, and its answer's refills. */
export interface Previous {
  rows: number;
  refills: number;
}

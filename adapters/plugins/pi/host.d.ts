// The parts of pi's extension interface that this extension uses.

import type { State } from "./answers.js";

export interface Pi {
  on(name: "session_before_compact", handler: (event: BeforeCompact, ctx: Context) => Promise<{ compaction: object } | undefined>): void;
  on(name: "session_compact", handler: (event: { fromExtension: boolean }) => void): void;
  on(name: "context", handler: (event: { messages: Message[] }, ctx: Context) => Promise<{ messages: Message[] } | undefined>): void;
  on(name: "turn_end", handler: (event: TurnEnd, ctx: Context) => Promise<{ entries: object[] } | undefined>): void;
  on(name: "agent_before_settle", handler: (event: Boundary) => { continue: boolean } | undefined): void;
  appendEntry(customType: string, data: Saved): void;
  getSettings(): { compaction?: { enabled?: boolean; reserveTokens?: number; modelOverrides?: Record<string, { reserveTokens?: number }> } };
  getActiveTools(): string[];
  getAllTools(): Definition[];
  registerTool(tool: Tool): void;
}

export interface Context {
  cwd: string;
  hasUI: boolean;
  ui: { notify(message: string, level: "info" | "warning"): void };
  signal?: AbortSignal;
  model?: {
    id: string;
    provider: string;
    api: string;
    contextWindow: number;
    cost?: { input: number; cacheRead: number; cacheWrite: number };
    /** In seconds. */
    promptCache?: { short?: number; long?: number };
  };
  sessionManager: {
    getSessionId(): string;
    getBranch(): Entry[];
    /** Returns what the model sees of the branch, with its edits made. */
    buildSessionProjection(): { entries: { sourceEntry: Entry; messages: Message[] }[] };
  };
  getSystemPrompt(): string;
}

export interface BeforeCompact {
  preparation: {
    firstKeptEntryId: string;
    messagesToSummarize: Message[];
    turnPrefixMessages: Message[];
    previousSummary?: string;
    tokensBefore: number;
    settings: { reserveTokens: number };
  };
  branchEntries: Entry[];
  customInstructions?: string;
  reason: "manual" | "threshold" | "overflow";
  signal: AbortSignal;
}

export interface Boundary {
  /** What other extensions want to add to the session. */
  entries: object[];
  outcome: "completed" | "aborted" | "error";
}

export interface TurnEnd extends Boundary {
  message: Message;
  messageEntryId: string;
  toolResults: Message[];
}

export interface Block {
  type: string;
  text?: string;
  /** Of a call. */
  id?: string;
  tokenstamp?: "mark";
}

export interface Message {
  /** That of its entry, where we have added it. */
  id?: string;
  role: string;
  /** For a response, when its request began. */
  timestamp: number;
  content?: Block[];
  summary?: string;
  toolCallId?: string;
  model?: string;
  provider?: string;
  usage?: { input: number; output: number; cacheRead: number; cacheWrite: number };
  errorMessage?: string;
}

/** A message's new content. It is empty if the message goes. */
export interface Change {
  message: Message;
  content: Block[];
}

export interface Entry {
  id: string;
  type: string;
  timestamp: string;
  message?: Message;
  /** Of a request that pi made for itself. */
  kind?: string;
  /** Of a compaction. */
  details?: { tokenstamp?: unknown };
  /** Of an extension's own entry. */
  customType?: string;
  data?: Saved;
}

export interface Definition {
  name: string;
  description: string;
  parameters: object;
}

export interface Tool extends Definition {
  label: string;
  execute(id: string, args: object, signal: AbortSignal | undefined, update: unknown, ctx: Context): Promise<object>;
}

/** The data of our own entries. */
export interface Saved {
  version: number;
  /** The text that follows a summary of pi's. */
  text?: string;
  state?: State;
}

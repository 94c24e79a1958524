// The part of OpenCode's plugin interface that this plugin uses.

import type { Attachment, Edit, State } from "./answers.js";

export interface Options {
  binary?: string;
  apiKey?: string;
  timeoutMs?: number;
  /** Any other option is a setting of the binary. */
  [setting: string]: unknown;
}

export interface Model {
  id: string;
  providerID: string;
  /** The rest is only in the list of models. */
  package?: string;
  limit?: unknown;
  cost?: { tier?: unknown; input: number; cache: { read: number; write: number } }[];
  settings?: { cache?: { ttl?: string } };
}

export interface Part {
  type: string;
  text?: string;
  /** Of a call or a result. */
  id?: string;
  result?: { type: string; value: unknown };
}

export interface Message {
  id?: string;
  role: string;
  content: Part[];
  /** A summary of ours comes back with what the binary gave it. */
  metadata?: { tokenstamp?: unknown; tokenstampImages?: Attachment[] };
}

/** What OpenCode is about to send. Edits to the messages reach the model, and are not stored. */
export interface Request {
  sessionID: string;
  model: Model;
  messages: Message[];
}

export interface CompactionEvent extends Request {
  result?: { summary: string };
}

export interface RetryEvent {
  sessionID: string;
  error: { message: string; status?: number };
  decision: { retry: boolean; delay?: number };
}

export interface Tokens {
  input: number;
  output: number;
  reasoning: number;
  cache: { read: number; write: number };
}

/** A stored message, with what it has if it is the model's. */
export interface Reply {
  id: string;
  type: string;
  model?: Model;
  tokens?: Tokens;
  time?: { created: number };
  error?: unknown;
}

/** The edits that are made again in each request, by the number of their step. They are stored with the session. */
export interface Cuts {
  version: 1;
  steps: Record<string, Edit>;
}

/** The text that follows a summary of OpenCode's own. It is stored with the session. */
export interface Handover {
  version: 1;
  text: string;
  /** The id of the first message at the time. While that is still the first, the summary is not written yet. */
  before: string;
  /** The text that holds until then. */
  earlier: string;
}

export interface Metadata {
  tokenstamp?: Handover;
  tokenstampCuts?: Cuts;
  [plugin: string]: unknown;
}

export interface Sessions {
  hook(name: "compaction", hook: (event: CompactionEvent) => Promise<void>): Promise<unknown>;
  hook(name: "context" | "generate", hook: (event: Request) => Promise<void>): Promise<unknown>;
  hook(name: "retry", hook: (event: RetryEvent) => Promise<void>): Promise<unknown>;
  get(input: { sessionID: string }): Promise<{ model?: Model; metadata?: Metadata }>;
  /** Replaces all of a session's metadata. */
  update(input: { sessionID: string; metadata: Metadata }): Promise<void>;
  /** Returns the messages since the last compaction. */
  context(input: { sessionID: string }): Promise<Reply[]>;
}

export interface Toast {
  message: string;
  variant: "success" | "warning";
  sessionID: string;
}

export interface Channel {
  events: { emit(name: "notice", toast: Toast): Promise<void> };
}

export interface Call {
  id: string;
  sessionID: string;
  messageID: string;
  agent: string;
}

export interface Tool {
  name: string;
  description: string;
  input: object;
  options: { codemode: boolean };
  execute(args: unknown, call: Call): Promise<{ content: string | object[] }>;
}

export interface Context {
  options?: Options;
  location: { directory: string };
  tool: { transform(edit: (tools: { add(tool: Tool): void }) => void): Promise<unknown> };
  /** Rejects if the user's rules, or the user, refuse. */
  permission: { assert(request: object): Promise<void> };
  model: { list(): Promise<{ data: Model[] }> };
  event: {
    subscribe(options: { types: string[]; signal: AbortSignal }): AsyncIterable<{
      type: string;
      data: { sessionID: string; assistantMessageID: string; tokens: Tokens };
    }>;
  };
  storage: {
    get(key: string): Promise<State | undefined>;
    set(key: string, value: State): Promise<void>;
    remove(key: string): Promise<void>;
  };
  rpc?: { register(definition: object, handlers: object): Promise<Channel> };
  /** Missing under V1. */
  session?: Sessions;
}

export interface TuiContext {
  data?: { on(type: "rpc.tokenstamp.notice", handler: (event: { data: Toast }) => void): () => void };
  ui: { toast: { show(toast: Toast): void } };
}

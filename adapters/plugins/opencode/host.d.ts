// The part of OpenCode's plugin interface that this plugin uses, and the binary's answer.

export interface Options {
  binary?: string;
  apiKey?: string;
  /** Any other option is a setting of the binary. */
  [setting: string]: unknown;
}

export interface Outcome {
  summary: string;
  metadata: Record<string, unknown>;
}

export interface Model {
  id: string;
  providerID: string;
  limit?: unknown;
}

export interface CompactionEvent {
  sessionID: string;
  model: Model;
  result?: Outcome;
}

export interface StoredMessage {
  id: string;
  type: string;
  model?: Model;
  tokens?: unknown;
  error?: unknown;
}

export interface Sessions {
  hook(name: "compaction", hook: (event: CompactionEvent) => Promise<void>): Promise<unknown>;
  get(input: { sessionID: string }): Promise<{ model?: Model }>;
  /** Returns the messages since the last compaction. */
  context(input: { sessionID: string }): Promise<StoredMessage[]>;
}

export interface Toast {
  message: string;
  variant: "success" | "warning";
  sessionID: string;
}

export interface Channel {
  events: { emit(name: "notice", toast: Toast): Promise<void> };
}

export interface Context {
  options?: Options;
  model: { list(): Promise<{ data: Model[] }> };
  rpc?: { register(definition: object, handlers: object): Promise<Channel> };
  /** Missing under V1. */
  session?: Sessions;
}

export interface TuiContext {
  data?: { on(type: "rpc.tokenstamp.notice", handler: (event: { data: Toast }) => void): () => void };
  ui: { toast: { show(toast: Toast): void } };
}

export interface Answer {
  /** Without it, OpenCode compacts. */
  result?: Outcome;
  /** One line for the user. */
  notice: string;
}

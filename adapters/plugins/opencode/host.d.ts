// The part of OpenCode's plugin interface that index.js uses, and the binary's answer.

export type Options = Record<string, unknown>;

export interface Outcome {
  summary: string;
  metadata: Record<string, unknown>;
}

export interface CompactionEvent {
  model: { id: string; providerID: string };
  result?: Outcome;
}

export interface Model {
  id: string;
  providerID: string;
  limit?: unknown;
}

export interface Context {
  options?: Options;
  model: { list(): Promise<{ data: Model[] }> };
  /** Missing under V1. */
  session?: { hook(name: "compaction", hook: (event: CompactionEvent) => Promise<void>): Promise<unknown> };
}

export interface Answer {
  /** Without it, OpenCode compacts. */
  result?: Outcome;
  /** One line for the user. */
  notice: string;
}

// The part of Claude Code's plugin interface that register.js uses, and the binary's answer.

export interface Options {
  binary?: string;
}

/** One entry of the history. The plugin never looks inside. */
export type Row = object;

export interface CompactEvent {
  trigger: "manual" | "auto" | "plugin" | "precompute";
  instructions?: string;
  agentId?: string;
  messages: readonly Row[];
}

export type Outcome = { messages: readonly Row[] } | { skip: string };

export interface Engine {
  env: { get(name: string): Promise<string | undefined> };
  fs: { read(path: string): Promise<string>; exists(path: string): Promise<boolean> };
  plugin: { root: string };
  process: {
    run(
      argv: string[],
      init: { stdin: string; timeoutMs: number },
    ): Promise<{ exitCode: number; stdout: string; stderr: string }>;
  };
  session: {
    id(): Promise<string>;
    usage(args: { breakdown: "summary" }): Promise<unknown>;
    messages(args: { as: "api"; agentId?: string }): Promise<unknown>;
  };
  ui: { log(line: string): void };
}

export type On = (
  name: "session.compact",
  hook: ($: Engine, event: CompactEvent, next: (event: CompactEvent) => Promise<Outcome>) => Promise<Outcome>,
) => void;

export interface Answer {
  /** The new history: indexes into the event's rows, and edited rows. Without it, Claude Code compacts. */
  rows?: (number | Row)[];
  /** One line for the user. */
  notice: string;
}

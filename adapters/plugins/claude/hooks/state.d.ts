// What the plugin keeps in Claude Code's state, which has to be declared.

/** What is known of a loop's last request. */
export type TokenstampRequest = {
  /** The billed size of the request and its response. It is 0 if that is not known, as after a compaction. */
  tokens: number;
  model?: string;
  /** When it was sent, from which the cache's lifetime counts. */
  at?: number;
  lifetimeMs?: number;
  /** The provider has cached none of it. */
  isUncached?: boolean;
  /** What the binary wants back with the next question. */
  state?: object;
};

declare module "claude-code" {
  interface PluginState {
    tokenstamp: { loop: TokenstampRequest };
  }
}

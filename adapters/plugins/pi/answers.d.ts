// What the binary is given and what it answers. OpenCode's plugin and pi's each have a copy of this file.

export interface Settings {
  program?: string;
  flags?: string[];
  env?: Record<string, string>;
}

export interface Definition {
  name: string;
  description: string;
  inputSchema: object;
  /** How long one run of the binary may take. */
  timeoutMs: number;
}

export interface Recalled {
  text: string;
  isError: boolean;
  attachment?: Attachment;
}

export interface Attachment {
  name: string;
  mediaType: string;
  /** In base64. */
  data: string;
}

/** The binary's running account of one agent's history. The plugin only keeps it. */
export type State = Record<string, unknown>;

export interface Advice {
  /** Why to compact now, or empty. */
  due: string;
  state?: State;
}

/** A change to one step, which is a response of the model with the results of its calls. */
export interface Edit {
  dropsThinking?: boolean;
  /** By the id of a call: its shorter result as a text or as the host's blocks, or null if call and result go. */
  results?: Record<string, string | object[] | null>;
  /** The text that follows the step in the user's role, where removed calls stood. */
  mark?: string;
}

export interface Answer {
  /** For a compaction that the host began: what takes the place of its summary. Without it, the host writes one. */
  result?: { summary: string };
  /** Without a result: the text to add after the host's own summary. */
  append?: string;
  /** For a compaction that the plugin chose: the changes, by the id that the plugin gave each step. */
  edits?: Record<string, Edit>;
  /** Missing after a failure. */
  state?: State;
  /** One line for the user, or empty. */
  notice: string;
}

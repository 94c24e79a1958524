// Talks to the tokenstamp binary. OpenCode's plugin and pi's each have a copy of this file, since each folder must load alone.

/** @import { Advice, Answer, Definition, Recalled, Settings } from "./answers.js" */

import { spawn } from "node:child_process";
import { existsSync, readFileSync } from "node:fs";
import { text } from "node:stream/consumers";

// The host waits for a definition when it starts, and for advice before each request. Both take milliseconds.
const quickMs = 10_000;
// After a failure we ask for no advice for this long, so that a broken binary cannot slow every request.
const restMs = 10 * 60_000;
const longestTimerMs = 2 ** 31 - 1;

export class Binary {
  /** @type {Definition | undefined} */
  #definition;
  #restsUntil = 0;

  /**
   * @param {string} host as the binary names it
   * @param {string} title as the user knows it
   * @param {Settings} settings
   */
  constructor(host, title, settings = {}) {
    this.host = host;
    this.title = title;
    this.settings = settings;
  }

  /** Returns the recall tool's definition, with the time that one run may take. */
  async describe() {
    this.#definition ??= await this.#run(["mcp", "describe"], {}, quickMs, (answer) => typeof answer.name === "string");
    return /** @type {Definition} */ (this.#definition);
  }

  /**
   * Answers a call of the recall tool.
   * @param {{ arguments: unknown, cwd: string, session: string }} call
   * @param {AbortSignal} [signal]
   * @returns {Promise<Recalled>}
   */
  async recall(call, signal) {
    const { timeoutMs } = await this.describe();
    const flags = (this.settings.flags ?? []).filter((flag) => flag.startsWith("--data-dir="));
    return this.#run(["mcp", "call", ...flags], call, timeoutMs, (answer) => typeof answer.text === "string", signal);
  }

  /**
   * Asks whether to compact before the next request. If the binary fails, the answer is no.
   * @param {object} event
   * @returns {Promise<Advice | undefined>}
   */
  async advise(event) {
    if (Date.now() < this.#restsUntil) {
      return undefined;
    }
    try {
      return await this.#run(this.#hookArgs(), event, quickMs, (answer) => typeof answer.due === "string");
    } catch {
      this.#restsUntil = Date.now() + restMs;
      return undefined;
    }
  }

  /**
   * Asks for a compaction. If the binary fails, the answer has only a notice that says why.
   * @param {{ chosen?: string } & Record<string, unknown>} event
   * @param {AbortSignal} [signal]
   * @returns {Promise<Answer>}
   */
  async compact(event, signal) {
    /** @param {Answer} answer */
    const isKnown = ({ notice, result }) => typeof notice === "string" && (!result || typeof result.summary === "string");
    /** @type {Answer} */
    let answer;
    try {
      const { timeoutMs } = await this.describe();
      answer = await this.#run(this.#hookArgs(), event, timeoutMs, isKnown, signal);
    } catch (error) {
      answer = event.chosen ? { notice: `tokenstamp left the history as it is: ${reasonOf(error)}` } : this.decline(error);
    }
    if (event.chosen && !answer.state && !signal?.aborted) {
      this.#restsUntil = Date.now() + restMs;
    }
    return answer;
  }

  /**
   * Reports that a provider refused a history that we had cut, and took it uncut. The binary then
   * advises no more compactions in this host, and doctor says why. It returns a notice.
   * @param {string} refusal
   */
  async reportRefusal(refusal) {
    const surprise = `the provider refused a history that was cut (${reasonOf(refusal).slice(0, 200)})`;
    await this.advise({ advise: { surprise } });
    this.#restsUntil = Date.now() + restMs;
    return `tokenstamp took its last cut back, and now compacts only when ${this.title} would: ${surprise}`;
  }

  /**
   * Returns the answer that leaves a compaction to the host.
   * @param {unknown} error
   * @returns {Answer}
   */
  decline(error) {
    return { notice: `tokenstamp leaves this compaction to ${this.title}: ${reasonOf(error)}` };
  }

  #hookArgs() {
    return ["--compact", "--host", this.host, ...(this.settings.flags ?? [])];
  }

  /**
   * Gives the binary some JSON, and returns the JSON that it prints.
   * @param {string[]} args
   * @param {object} input
   * @param {number} limitMs
   * @param {(answer: any) => boolean} isKnown
   * @param {AbortSignal} [signal]
   */
  async #run(args, input, limitMs, isKnown, signal) {
    const program = this.settings.program || process.env.TOKENSTAMP_BIN || installed() || "tokenstamp";
    const json = JSON.stringify(input);
    const child = spawn(program, args, { env: { ...process.env, ...this.settings.env }, signal, windowsHide: true });

    /** @type {NodeJS.Timeout | undefined} */
    let timer;
    const ended = new Promise((resolve, reject) => {
      child.on("error", (error) => reject(signal?.aborted ? error : new Error(`${program} cannot be started: ${error.message}`)));
      child.on("close", (status, killedBy) => resolve(killedBy ?? status));
      timer = setTimeout(() => {
        child.kill("SIGKILL");
        reject(new Error(`${program} gave no answer within ${Math.round(limitMs / 1000)} s`));
      }, Math.min(limitMs, longestTimerMs));
    }).finally(() => clearTimeout(timer));

    child.stdin.on("error", () => {}); // the exit status says why it stopped reading
    child.stdin.end(json);
    const [status, stdout, stderr] = await Promise.all([ended, text(child.stdout), text(child.stderr)]);
    if (status !== 0) {
      throw new Error(`${program} ended with status ${status}. ${stderr}`.trim());
    }
    const answer = stdout.startsWith("{") ? JSON.parse(stdout) : undefined;
    if (!answer || !isKnown(answer)) {
      throw new Error(`the answer of ${program} is not one that this plugin knows`);
    }
    return answer;
  }
}

/**
 * Returns the prices of a model's cache as factors of its plain price, if the host knows them.
 * @param {number | undefined} plain
 * @param {number | undefined} read
 * @param {number | undefined} write 0 if writing costs nothing extra
 */
export function cachePrices(plain, read, write) {
  return plain && read ? { read: read / plain, write: (write || plain) / plain } : undefined;
}

/** @param {unknown} error */
function reasonOf(error) {
  return String(error instanceof Error ? error.message : error).split("\n")[0];
}

/** Returns the binary that "tokenstamp install" noted, if it is still there. */
function installed() {
  const note = new URL("binary.txt", import.meta.url);
  const path = existsSync(note) ? readFileSync(note, "utf8").trim() : "";
  return existsSync(path) ? path : "";
}

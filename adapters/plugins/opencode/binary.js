// Talks to the tokenstamp binary. OpenCode's plugin and pi's each have a copy of this file, since each folder must load alone.

/** @import { ChildProcessWithoutNullStreams as Child } from "node:child_process" */
/** @import { Advice, Answer, Definition, Recalled, Settings } from "./answers.js" */

import { spawn } from "node:child_process";
import { existsSync, readFileSync } from "node:fs";
import { text } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";

// The host waits for a definition when it starts, and for advice before each request. Both take milliseconds.
const quickMs = 10_000;
// A binary that has just failed gets little time to record that.
const recordMs = 2000;
// After a failure we ask for no advice for this long, so that a broken binary cannot slow every request.
const restMs = 10 * 60_000;
// Starting the binary is most of a question's cost, so the next one is started while the model answers.
// It waits until the request is on its way, and ends if no question comes.
const standbyDelayMs = 50;
const standbyLifeMs = 5 * 60_000;
const longestTimerMs = 2 ** 31 - 1;

export class Binary {
  /** @type {Definition | undefined} */
  #definition;
  #restsUntil = 0;
  /** @type {Child | undefined} The process that waits for the next question. */
  #standby;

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
    this.#definition ??= await exchange(this.#start(["mcp", "describe"]), {}, quickMs, (answer) => typeof answer.name === "string");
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
    return exchange(this.#start(["mcp", "call", ...flags], signal), call, timeoutMs, (answer) => typeof answer.text === "string");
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
      const child = this.#standby ?? this.#startHook();
      this.#standby = undefined;
      const advice = await exchange(child, event, quickMs, (answer) => typeof answer.due === "string");
      sleep(standbyDelayMs, undefined, { ref: false }).then(() => this.#standBy()).catch(() => {}); // then the next question starts one
      return advice;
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
      answer = await exchange(this.#startHook(signal), event, timeoutMs, isKnown);
    } catch (error) {
      if (signal?.aborted) {
        return this.decline(error, event.chosen);
      }
      await this.#record(error, event).catch(() => {});
      answer = this.decline(error, event.chosen);
    }
    if (event.chosen && !answer.state) {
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
   * Returns the answer that leaves the history to the host.
   * @param {unknown} error
   * @param {string} [chosen] why we started the compaction, if we did
   * @returns {Answer}
   */
  decline(error, chosen) {
    const outcome = chosen ? "left the history as it is" : `leaves this compaction to ${this.title}`;
    return { notice: `tokenstamp ${outcome}: ${reasonOf(error)}` };
  }

  /**
   * A binary that has failed at a compaction may still be able to record why, for doctor.
   * @param {unknown} error
   * @param {Record<string, unknown>} event
   */
  async #record(error, { chosen, reason, cwd, sessionId, sessionID }) {
    await exchange(this.#startHook(), { failure: reasonOf(error), chosen, reason, cwd, sessionId, sessionID }, recordMs, () => true);
  }

  #standBy() {
    if (this.#standby) {
      return;
    }
    const child = this.#startHook();
    this.#standby = child;
    const retire = () => {
      if (this.#standby === child) {
        this.#standby = undefined;
        child.kill();
      }
    };
    child.on("error", retire).on("exit", retire);
    setTimeout(retire, standbyLifeMs).unref();
    // It must not keep the host from ending, and ends with it.
    for (const handle of /** @type {{ unref?: () => void }[]} */ ([child, ...child.stdio])) {
      handle?.unref?.();
    }
  }

  /** @param {AbortSignal} [signal] */
  #startHook(signal) {
    return this.#start(["--compact", "--host", this.host, ...(this.settings.flags ?? [])], signal);
  }

  /**
   * @param {string[]} args
   * @param {AbortSignal} [signal]
   */
  #start(args, signal) {
    const program = this.settings.program || process.env.TOKENSTAMP_BIN || installed() || "tokenstamp";
    return spawn(program, args, { env: { ...process.env, ...this.settings.env }, signal, windowsHide: true });
  }
}

/**
 * Gives a process of the binary some JSON, and returns the JSON that it prints.
 * @param {Child} child
 * @param {object} input
 * @param {number} limitMs
 * @param {(answer: any) => boolean} isKnown
 */
async function exchange(child, input, limitMs, isKnown) {
  const program = child.spawnfile;
  /** @type {NodeJS.Timeout | undefined} */
  let timer;
  const ended = new Promise((resolve, reject) => {
    child.on("error", (error) => reject(error.name === "AbortError" ? error : new Error(`${program} cannot be started: ${error.message}`)));
    child.on("close", (status, killedBy) => resolve(killedBy ?? status));
    timer = setTimeout(() => {
      child.kill("SIGKILL");
      reject(new Error(`${program} gave no answer within ${Math.round(limitMs / 1000)} s`));
    }, Math.min(limitMs, longestTimerMs));
  }).finally(() => clearTimeout(timer));

  child.stdin.on("error", () => {}); // the exit status says why it stopped reading
  child.stdin.end(JSON.stringify(input));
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

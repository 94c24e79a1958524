// Hands each compaction to the tokenstamp binary, which makes every decision.

/** @import { Answer, CompactionEvent, Context, Options, Sessions } from "./host.js" */

import { spawn } from "node:child_process";
import { existsSync, readFileSync } from "node:fs";
import { text } from "node:stream/consumers";

// The binary gives up by itself 20 s after its timeout. This limit is for one that hangs.
const graceMs = 25_000;
const defaultTimeoutMs = 30_000;
const longestTimerMs = 2 ** 31 - 1;

/**
 * The options of save-token-jev's plugin whose flags have other names.
 * @type {Record<string, string>}
 */
const renamed = {
  baseUrl: "jevBaseUrl",
  minReductionRatio: "minReduction",
  model: "jevModel",
  preserveRecentMessages: "preserveRecent",
};

// The server has no screen, so it sends its notices to tui.js.
const channel = { id: "tokenstamp", methods: {}, events: { notice: { schema: { type: "object" } } } };

export default {
  id: "tokenstamp",

  /** @param {Context} ctx */
  async setup(ctx) {
    const sessions = ctx.session;
    if (!sessions) {
      return; // V1, where no plugin can supply a summary
    }
    const screen = await ctx.rpc?.register(channel, {}).catch(() => undefined);

    // An error thrown from here would fail the user's turn, and every later one.
    await sessions.hook("compaction", async (event) => {
      const { result, notice } = await ask(ctx, sessions, event).catch(decline);
      if (result) {
        event.result = result;
      }
      console.error(notice);
      const variant = result ? "success" : "warning";
      await screen?.events.emit("notice", { message: notice, variant, sessionID: event.sessionID }).catch(() => {});
    });
  },

  // V1 takes its hooks from here, and refuses a plugin without it.
  server: async () => ({}),
};

/**
 * @param {unknown} error
 * @returns {Answer}
 */
function decline(error) {
  const reason = String(error instanceof Error ? error.message : error).split("\n")[0];
  return { notice: `tokenstamp leaves this compaction to OpenCode: ${reason}` };
}

/**
 * @param {Context} ctx
 * @param {Sessions} sessions
 * @param {CompactionEvent} event
 * @returns {Promise<Answer>}
 */
async function ask(ctx, sessions, event) {
  const { sessionID } = event;
  const [models, session, stored] = await Promise.all([ctx.model.list(), sessions.get({ sessionID }), sessions.context({ sessionID })]);
  const reply = stored.findLast((message) => message.type === "assistant" && message.tokens && !message.error);
  // The event names the model that would write a summary, which need not be the one that reads it.
  const { id, providerID } = session.model ?? reply?.model ?? event.model;
  const model = models.data.find((m) => m.id === id && m.providerID === providerID);

  const input = JSON.stringify({ ...event, limit: model?.limit, lastReplyID: reply?.id });
  const answer = JSON.parse(await run(ctx.options ?? {}, input));
  if (typeof answer?.notice !== "string" || (answer.result && typeof answer.result.summary !== "string")) {
    throw new Error("the binary's answer is not one that this plugin knows");
  }
  return answer;
}

/**
 * Runs the binary and returns what it prints.
 * @param {Options} options
 * @param {string} input
 * @returns {Promise<string>}
 */
async function run({ binary, apiKey, ...settings }, input) {
  const { env } = process;
  const program = binary || env.TOKENSTAMP_BIN || installed() || "tokenstamp";
  const child = spawn(program, ["--compact", "--host", "opencode", ...Object.entries(settings).map(toFlag)], {
    env: apiKey ? { ...env, TYPESAFE_API_KEY: apiKey } : env, // any user can read a command line
    windowsHide: true,
  });

  const timeout = Number(settings.timeoutMs ?? (env.TOKENSTAMP_TIMEOUT_MS || env.SAVE_TOKEN_JEV_TIMEOUT_MS));
  const limitMs = Math.min((timeout > 0 ? timeout : defaultTimeoutMs) + graceMs, longestTimerMs);
  /** @type {NodeJS.Timeout | undefined} */
  let timer;
  const ended = new Promise((resolve, reject) => {
    child.on("error", (error) => reject(new Error(`${program} cannot be started: ${error.message}`)));
    child.on("close", (status, signal) => resolve(signal ?? status));
    timer = setTimeout(() => {
      child.kill("SIGKILL");
      reject(new Error(`${program} gave no answer within ${Math.round(limitMs / 1000)} s`));
    }, limitMs);
  }).finally(() => clearTimeout(timer));

  child.stdin.on("error", () => {}); // the exit status says why it stopped reading
  child.stdin.end(input);
  const [status, stdout, stderr] = await Promise.all([ended, text(child.stdout), text(child.stderr)]);
  if (status !== 0) {
    throw new Error(`${program} ended with status ${status}. ${stderr}`.trim());
  }
  return stdout;
}

/**
 * Spells an option as a flag: keepThreshold is --keep-threshold.
 * @param {[string, unknown]} option
 * @returns {string}
 */
function toFlag([name, value]) {
  const flag = (renamed[name] ?? name).replace(/[A-Z]/g, (letter) => `-${letter.toLowerCase()}`);
  return `--${flag}=${value}`;
}

/**
 * Returns the binary that "tokenstamp install" noted, if it is still there.
 * @returns {string}
 */
function installed() {
  const note = new URL("binary.txt", import.meta.url);
  const path = existsSync(note) ? readFileSync(note, "utf8").trim() : "";
  return existsSync(path) ? path : "";
}

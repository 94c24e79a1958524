// Hands each compaction to the tokenstamp binary, which makes every decision.

/** @import { Answer, CompactEvent, Engine, On, Options } from "./host.js" */

// The binary gives up by itself 20 s after its timeout. This limit is for one that hangs.
const graceMs = 25_000;
const defaultTimeoutMs = 30_000;
const longestRunMs = 600_000; // Claude Code allows no more

/**
 * @param {On} on
 * @param {Options} options
 */
export function register(on, options) {
  on("session.compact", async ($, event, next) => {
    if (event.trigger === "precompute") {
      // A summary made ahead of time would cost a model call, and then stand in for ours.
      return { skip: "tokenstamp compacts when the time comes" };
    }
    try {
      const { rows, notice } = await ask($, event, options);
      $.ui.log(notice);
      if (rows) {
        // Only the event's own row comes back whole, with its thinking and images.
        return { messages: rows.map((row) => (typeof row === "number" ? event.messages[row] : row)) };
      }
    } catch (error) {
      const reason = String(error instanceof Error ? error.message : error).split("\n")[0];
      $.ui.log(`tokenstamp leaves this compaction to Claude Code: ${reason}`);
    }
    return next(event);
  });
}

/**
 * @param {Engine} $
 * @param {CompactEvent} event
 * @param {Options} options
 * @returns {Promise<Answer>}
 */
async function ask($, event, options) {
  const binary = options.binary || (await $.env.get("TOKENSTAMP_BIN")) || (await installed($)) || "tokenstamp";
  const timeout = (await $.env.get("TOKENSTAMP_TIMEOUT_MS")) || (await $.env.get("SAVE_TOKEN_JEV_TIMEOUT_MS"));
  const stdin = JSON.stringify({
    ...event,
    sessionId: await $.session.id(),
    usage: await $.session.usage({ breakdown: "summary" }),
    api: await $.session.messages({ as: "api", agentId: event.agentId }),
  });
  const timeoutMs = Math.min((Number(timeout) || defaultTimeoutMs) + graceMs, longestRunMs);
  const run = await $.process.run([binary, "--compact", "--host", "claude"], { stdin, timeoutMs });
  if (run.exitCode !== 0) {
    throw new Error(`${binary} ended with status ${run.exitCode}. ${run.stderr}`);
  }
  return JSON.parse(run.stdout);
}

/**
 * Returns the binary that "tokenstamp install" noted, if it is still there.
 * @param {Engine} $
 * @returns {Promise<string>}
 */
async function installed($) {
  const path = await $.fs.read(`${$.plugin.root}/binary.txt`).catch(() => "");
  return path && (await $.fs.exists(path)) ? path : "";
}

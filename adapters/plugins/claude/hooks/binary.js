// Runs the tokenstamp binary. Claude Code gives a plugin no Node.js, so all goes through its `$`.

/** @import { Engine, Options } from "./host.js" */

/** The limit for a question that takes the binary milliseconds. The user is waiting for it. */
export const quickMs = 10_000;
const longestRunMs = 600_000; // Claude Code allows no more

/**
 * Gives the binary some JSON, and returns the JSON object that it prints.
 * @param {Engine} $
 * @param {Options} options
 * @param {string[]} args
 * @param {object} input
 * @param {number} limitMs
 */
export async function run($, options, args, input, limitMs) {
  const program = await find($, options);
  const init = { stdin: JSON.stringify(input), timeoutMs: Math.min(limitMs, longestRunMs) };
  const { exitCode, stdout, stderr } = await $.process.run([program, ...args], init);
  if (exitCode !== 0) {
    throw new Error(`${program} ended with status ${exitCode}. ${stderr}`.trim());
  }
  const answer = JSON.parse(stdout);
  if (typeof answer !== "object" || answer === null) {
    throw new Error(`${program} did not answer with a JSON object`);
  }
  return answer;
}

/**
 * Sends the binary an event of this session.
 * @param {Engine} $
 * @param {Options} options
 * @param {object} event
 */
export async function hook($, options, event, limitMs = quickMs) {
  return run($, options, ["--compact", "--host", "claude"], { ...event, sessionId: await $.session.id() }, limitMs);
}

/**
 * Returns the recall tool's definition, and as timeoutMs how long any other run may take.
 * @param {Engine} $
 * @param {Options} options
 */
export async function describe($, options) {
  const { name, description, inputSchema, timeoutMs } = await run($, options, ["mcp", "describe"], {}, quickMs);
  if (typeof name !== "string" || typeof timeoutMs !== "number") {
    throw new Error("the binary is not the tokenstamp of this plugin; run: tokenstamp install claude");
  }
  return { name, description, inputSchema, timeoutMs };
}

/**
 * @param {Engine} $
 * @param {Options} options
 * @returns {Promise<string>}
 */
export async function find($, options) {
  return options.binary || (await $.env.get("TOKENSTAMP_BIN")) || (await installed($)) || "tokenstamp";
}

/**
 * Returns the binary that "tokenstamp install" noted, if it is still there.
 * @param {Engine} $
 * @returns {Promise<string>}
 */
async function installed($) {
  const path = (await $.fs.read(`${$.plugin.root}/binary.txt`).catch(() => "")).trim();
  return path && (await $.fs.exists(path)) ? path : "";
}

/** @param {unknown} error */
export function firstLine(error) {
  return String(error instanceof Error ? error.message : error).split("\n")[0];
}

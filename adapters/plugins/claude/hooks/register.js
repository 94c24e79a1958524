// Hands each compaction to the tokenstamp binary, which makes every decision.

/** @import { Answer, CompactEvent, Engine, On, Options, Outcome, Previous, Row } from "./host.js" */

import { describe, firstLine, run } from "./binary.js";
import { registerTools } from "./tools.js";

/**
 * @param {On} on
 * @param {Options} options
 */
export function register(on, options) {
  /** @type {Map<string, Previous>} The last automatic compaction of each conversation. */
  const previous = new Map();

  on("session.compact", async ($, event, next) => {
    if (event.trigger === "precompute") {
      // A summary made ahead of time would cost a model call, and then stand in for ours.
      return { skip: "tokenstamp compacts when the time comes" };
    }
    const conversation = event.agentId ?? (await $.session.id());
    const isAutomatic = event.trigger === "auto";
    const answer = await ask($, options, event, isAutomatic ? previous.get(conversation) : undefined).catch(decline);
    previous.delete(conversation);
    $.ui.log(answer.notice);

    const outcome = answer.rows ? replace(event.messages, answer.rows, answer.guidance) : addToSummary(await next(event), answer);
    if (isAutomatic && outcome.messages) {
      previous.set(conversation, { rows: outcome.messages.length, refills: answer.refills ?? 0 });
    }
    return outcome;
  });

  registerTools(on, options);
}

/**
 * @param {readonly Row[]} old
 * @param {(number | Row)[]} rows
 * @param {string | undefined} guidance
 * @returns {Outcome}
 */
function replace(old, rows, guidance) {
  // Only the event's own row comes back whole, with its thinking and images.
  const messages = rows.map((row) => (typeof row === "number" ? old[row] : row));
  return { messages: guidance ? [...messages, userRow(guidance)] : messages };
}

/**
 * Puts our text between Claude Code's summary and the last response, which it keeps.
 * @param {Outcome} outcome
 * @param {Answer} answer
 * @returns {Outcome}
 */
function addToSummary(outcome, { append, dropThinking }) {
  if (!append || !outcome.messages) {
    return outcome;
  }
  const [summary, ...kept] = outcome.messages;
  const isThinking = (/** @type {Row} */ row) => row.role === "assistant" && !row.text && row.toolUses.length === 0;
  const tail = dropThinking ? kept.filter((row) => !isThinking(row)) : kept;
  return { ...outcome, messages: [summary, userRow(append), ...tail] };
}

/**
 * @param {string} text
 * @returns {Row}
 */
function userRow(text) {
  return { role: "user", text, toolUses: [] };
}

/**
 * @param {Engine} $
 * @param {Options} options
 * @param {CompactEvent} event
 * @param {Previous | undefined} previous
 * @returns {Promise<Answer>}
 */
async function ask($, options, event, previous) {
  const { agentId } = event;
  const input = {
    ...event,
    previous,
    sessionId: await $.session.id(),
    cwd: await $.session.root(),
    usage: await $.session.usage({ breakdown: "summary" }),
    api: await $.session.messages({ as: "api", agentId }),
    agent: agentId && (await $.agent.list()).find((agent) => agent.id === agentId),
  };
  const { timeoutMs } = await describe($, options);
  return run($, options, ["--compact", "--host", "claude"], input, timeoutMs);
}

/**
 * @param {unknown} error
 * @returns {Answer}
 */
function decline(error) {
  return { notice: `tokenstamp leaves this compaction to Claude Code: ${firstLine(error)}` };
}

// Hands each compaction to the tokenstamp binary, which makes every decision.

/** @import { Answer, CompactEvent, Engine, On, Options, Outcome, Previous, Row } from "./host.js" */

import { describe, firstLine, hook } from "./binary.js";
import { registerScreen, showNotice, tell } from "./screen.js";
import { afterResponse, afterTurn, askAhead, beforeRequest, beginCompaction, endCompaction, registerTiming } from "./timing.js";
import { registerTools } from "./tools.js";

/** A binary that has just failed gets little time to record that. */
const recordMs = 2000;

/** @type {Map<string, Previous>} The last automatic compaction of each conversation. */
const previous = new Map();
/** @type {{ log: string, isThisTurn: boolean } | undefined} Set once the main conversation has been compacted. */
let compacted;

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
    const end = { isReplaced: false, state: /** @type {object | undefined} */ (undefined) };
    try {
      const { isProvoked, ...timing } = await beginCompaction($, event);
      if (isProvoked && !timing.chosen) {
        return { skip: "tokenstamp was compacting another agent's history" };
      }
      const answer = await compact($, options, event, timing).catch((error) => decline($, options, { ...timing, ...event }, error));
      end.state = answer.state;
      if (isProvoked && !answer.rows) {
        return { skip: answer.notice };
      }
      tell($, event.agentId, answer.notice);
      const outcome = answer.rows ? await replace($, event, answer.rows, answer.guidance) : addToSummary(await next(event), answer);
      end.isReplaced = outcome.messages !== undefined;
      await remember($, event, outcome, answer);
      return outcome;
    } finally {
      await endCompaction($, event, end);
    }
  });

  on("turn.step", async function* ($, event, next) {
    await beforeRequest($, options, event);
    if (!event.agentId) {
      showNotice($, false);
    }
    const asking = askAhead($, options, event.agentId);
    const response = yield* next(event);
    await asking;
    await afterResponse($, event, response.usage);
    return response;
  });

  on("turn.complete", async ($, event, next) => {
    await afterTurn($, event.agentId);
    if (!event.agentId) {
      showNotice($, true);
    }
    if (!event.agentId && compacted?.isThisTurn) {
      compacted.isThisTurn = false;
      await mendRestore($, options);
    }
    return next(event);
  });

  on("session.end", async ($, event, next) => {
    await mendRestore($, options);
    compacted = undefined;
    return next(event);
  });

  registerTiming(on, options);
  registerScreen(on);
  registerTools(on, options);
}

/**
 * @param {Engine} $
 * @param {CompactEvent} event
 * @param {(number | Row)[]} rows
 * @param {string | undefined} guidance
 * @returns {Promise<Outcome>}
 */
async function replace($, { agentId, messages }, rows, guidance) {
  if (guidance) {
    // A note reaches the model unseen, where a row would show as a prompt. The tool's description has to do if it is refused.
    await $.session.append({ agentId, message: { type: "user", content: [{ type: "text", text: guidance }] } }).catch(() => {});
  }
  // Only the event's own row comes back whole, with its thinking and images.
  return { messages: rows.map((row) => (typeof row === "number" ? messages[row] : row)) };
}

/**
 * @param {Engine} $
 * @param {CompactEvent} event
 * @param {Outcome} outcome
 * @param {Answer} answer
 */
async function remember($, event, { messages }, { refills = 0 }) {
  const conversation = event.agentId ?? (await $.session.id());
  if (event.trigger === "auto" && messages) {
    previous.set(conversation, { rows: messages.length, refills });
  } else {
    previous.delete(conversation);
  }
  if (!event.agentId) {
    compacted = { log: (await $.session.info()).transcriptPath, isThisTurn: true };
  }
}

/**
 * Keeps /rewind able to restore code after a resume. If this fails, "tokenstamp undo" still can.
 * It runs after the compaction's turn, in case the process is killed, and at the end, when the log is complete.
 * @param {Engine} $
 * @param {Options} options
 */
async function mendRestore($, options) {
  if (compacted?.log) {
    await hook($, options, { mendRestore: compacted.log }).catch(() => {});
  }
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
  return { ...outcome, messages: [summary, { role: "user", text: append, toolUses: [] }, ...tail] };
}

/**
 * @param {Engine} $
 * @param {Options} options
 * @param {CompactEvent} event
 * @param {{ chosen?: string, state?: object }} timing
 * @returns {Promise<Answer>}
 */
async function compact($, options, event, timing) {
  const { agentId } = event;
  const input = {
    ...event,
    ...timing,
    previous: event.trigger === "auto" ? previous.get(agentId ?? (await $.session.id())) : undefined,
    cwd: await $.session.root(),
    usage: await $.session.usage({ breakdown: "summary" }),
    api: await $.session.messages({ as: "api", agentId }),
    agent: agentId && (await $.agent.list()).find((agent) => agent.id === agentId),
  };
  const { timeoutMs } = await describe($, options);
  return hook($, options, input, timeoutMs);
}

/**
 * Leaves the history to Claude Code. The binary may still be able to record why, for doctor.
 * @param {Engine} $
 * @param {Options} options
 * @param {CompactEvent & { chosen?: string }} event
 * @param {unknown} error
 * @returns {Promise<Answer>}
 */
async function decline($, options, { chosen, trigger, agentId }, error) {
  const failure = firstLine(error);
  await hook($, options, { failure, chosen, trigger, agentId }, recordMs).catch(() => {});
  const outcome = chosen ? "left the history as it is" : "leaves this compaction to Claude Code";
  return { notice: `tokenstamp ${outcome}: ${failure}` };
}

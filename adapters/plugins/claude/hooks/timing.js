// Asks the binary before each request whether a compaction is due, and if so makes Claude Code start one.
//
// Claude Code has no call for that which works within a turn. But it reads its threshold from the environment
// before each request, so the plugin lowers it ("arms") for one request. The danger is a compaction that we
// provoke and do not get to answer, since Claude Code then pays for a summary that nobody asked for.

/** @import { Advice, Breakdown, CompactEvent, Engine, Loop, On, Options, Step, Usage } from "./host.js" */

import { hook } from "./binary.js";
import { tell } from "./screen.js";

const minuteMs = 60_000;
/** How much of a model's window is still free when Claude Code compacts. */
const reservedTokens = 33_000;
/** The main conversation's loop, which is kept in the transcript, so that it follows a resume, a rewind and /clear. */
const saved = /** @type {const} */ ({ plugin: "tokenstamp", key: "loop" });

/** @type {Map<string | undefined, Loop>} The main conversation, under undefined, and each running sub-agent. */
const loops = new Map();
/** @type {{ tokens: number, at: number, isCold: boolean } | undefined} What is known of a resumed conversation until its next request. */
let resumed;
let isStopped = false;

/** @type {{ agentId?: string, percent?: string, window?: string } | undefined} Who has armed, and the user's own values. */
let armed;
let armings = 0;
let compactions = 0; // those under way
/** @type {Promise<unknown>} Loops run side by side, and take turns at changing the environment. */
let changes = Promise.resolve();

/**
 * @param {On} on
 * @param {Options} options
 */
export function registerTiming(on, options) {
  on("classic.SessionStart", async ($, event, next) => {
    if (event.source !== "compact") {
      isStopped = false;
      loops.delete(undefined);
      const at = (await $.clock.now()) - 1000 * (event.seconds_since_last_response ?? 0);
      resumed = event.context_tokens ? { tokens: event.context_tokens, at, isCold: event.prompt_cache_likely_expired === true } : undefined;
    }
    return next(event);
  });

  // Under an organization's policy a guard keeps compactions from the plugin, and all classic events too.
  // So arming only in these two is safe, also if the policy arrives in the middle of a session.
  on("classic.UserPromptSubmit", async ($, event, next) => {
    const outcome = await next(event);
    if (!outcome.block && !loopOf(undefined).isInTurn && event.source !== "poll_event") {
      await restoreMain($);
      await consider($, options, undefined, true);
    }
    return outcome;
  });

  on("classic.PostToolBatch", async ($, event, next) => {
    const outcome = await next(event);
    if (!outcome.block && !outcome.preventContinuation) {
      await consider($, options, event.agent_id, false);
    }
    return outcome;
  });

  // This comes only before Claude Code's own summary, as when it has refused our answer.
  on("classic.PreCompact", async ($, event, next) => {
    if (event.trigger !== "auto" || !isExposed(loopOf(event.agent_id))) {
      return next(event);
    }
    await stop($, options, "Claude Code began a summary in place of a compaction that the plugin had chosen");
    const block = "tokenstamp left the history as it is, and chooses no more moments; see tokenstamp doctor";
    tell($, event.agent_id, block);
    return { block };
  });

  // Our own compactions have disarmed by now, so another plugin has answered this one.
  on("classic.PostCompact", async ($, event, next) => {
    if (armed) {
      await stop($, options, "a compaction that the plugin had chosen did not reach it");
    }
    return next(event);
  });
}

/**
 * @param {string | undefined} agentId
 * @returns {Loop}
 */
function loopOf(agentId) {
  const loop = loops.get(agentId) ?? { last: { tokens: 0 }, armingsSeen: 0 };
  loops.set(agentId, loop);
  return loop;
}

/** @param {Engine} $ */
async function restoreMain($) {
  const loop = loopOf(undefined);
  loop.last = { tokens: 0, ...(await $.state.get(saved)).value };
  if (resumed) {
    Object.assign(loop.last, { tokens: resumed.tokens, at: resumed.at });
  }
}

/**
 * Arms for a loop's next request, if the binary says that a compaction is due.
 * @param {Engine} $
 * @param {Options} options
 * @param {string | undefined} agentId
 * @param {boolean} atPrompt
 */
async function consider($, options, agentId, atPrompt) {
  const loop = loopOf(agentId);
  const { ahead } = loop;
  loop.ahead = undefined;
  if (!mayAsk(loop)) {
    return;
  }
  const facts = await describeCache($, agentId);
  const isWarm = facts.model === ahead?.model && facts.idleMs < (facts.lifetimeMs ?? 5 * minuteMs);
  const advice = ahead && isWarm && !atPrompt && !ahead.advice.due ? ahead.advice : await ask($, options, { ...facts, atPrompt });
  if (advice.off || (advice.due && !(await breakdownOf($)).isAutoCompactEnabled)) {
    isStopped = true;
    return;
  }
  loop.last.state = advice.state;
  loop.due = advice.due;
  if (loop.due) {
    await arm($, agentId);
  }
}

/**
 * Asks for the next request while the model answers this one, so that most requests wait for nothing.
 * The size is then one response behind, so only a no is taken, and only while the cache stays warm. It never rejects.
 * @param {Engine} $
 * @param {Options} options
 * @param {string | undefined} agentId
 */
export async function askAhead($, options, agentId) {
  const loop = loopOf(agentId);
  const facts = mayAsk(loop) && (await describeCache($, agentId).catch(() => undefined));
  loop.ahead = facts ? { model: facts.model, advice: await ask($, options, { ...facts, idleMs: 0, cold: undefined }) } : undefined;
}

/** @param {Loop} loop */
function mayAsk(loop) {
  return !isStopped && !loop.ignoresArming && loop.last.tokens > 0;
}

/**
 * @param {Engine} $
 * @param {Options} options
 * @param {object} advise
 * @returns {Promise<Advice>}
 */
async function ask($, options, advise) {
  const { base: version } = await $.session.version();
  return hook($, options, { advise, version }).catch(() => ({ off: "the binary has failed" }));
}

/**
 * Returns what the binary needs to know of a loop's history and its cache.
 * @param {Engine} $
 * @param {string | undefined} agentId
 */
async function describeCache($, agentId) {
  const { tokens, model, at, lifetimeMs, isUncached, state } = loopOf(agentId).last;
  const now = await $.clock.now();
  const facts = { tokens, model, lifetimeMs, state, idleMs: Math.max(now - (at ?? now), 0), prices: isUncached ? { read: 1, write: 1 } : undefined };
  if (agentId) {
    return facts;
  }
  if (lifetimeMs && facts.idleMs > lifetimeMs) {
    // Requests that the plugin does not see renew the main conversation's cache too.
    const { promptCache } = await $.session.usage();
    facts.idleMs = promptCache?.expiresAt ? now - (promptCache.expiresAt - lifetimeMs) : facts.idleMs;
  }
  return { ...facts, model: await $.session.model(), cold: resumed?.isCold ? "resume" : undefined };
}

/**
 * @param {Engine} $
 * @returns {Promise<Breakdown>}
 */
async function breakdownOf($) {
  return (await $.session.usage({ breakdown: "summary" })).context.breakdown;
}

/**
 * Call this just before a request is sent.
 * @param {Engine} $
 * @param {Options} options
 * @param {Step} step
 */
export async function beforeRequest($, options, step) {
  const loop = loopOf(step.agentId);
  if (armed && armed.agentId === step.agentId) {
    await disarm($);
    loop.ignoresArming = true;
    // A fork always ignores it. In the main conversation that is for doctor to tell.
    if (!step.agentId) {
      await hook($, options, { failure: "Claude Code did not start the compaction that the plugin asked for", chosen: loop.due }).catch(() => {});
    }
  }
  Object.assign(loop, { isInTurn: true, due: undefined, sentAt: await $.clock.now() });
  markSafe(loop);
}

/**
 * @param {Engine} $
 * @param {Step} step
 * @param {Usage | null} usage
 */
export async function afterResponse($, step, usage) {
  const loop = loopOf(step.agentId);
  markSafe(loop);
  if (!usage) {
    return;
  }
  const cached = usage.cache_read_input_tokens + usage.cache_creation_input_tokens;
  const { last } = loop;
  Object.assign(last, { at: loop.sentAt, model: step.model, tokens: usage.input_tokens + cached + usage.output_tokens, isUncached: cached === 0 });
  if (usage.cache_creation_input_tokens > 0) {
    last.lifetimeMs = usage.ephemeral_1h_input_tokens && !usage.ephemeral_5m_input_tokens ? 60 * minuteMs : 5 * minuteMs;
  }
  await save($, step.agentId);
}

/**
 * @param {Engine} $
 * @param {string | undefined} agentId
 */
export async function afterTurn($, agentId) {
  if (armed && armed.agentId === agentId) {
    await disarm($); // the turn was interrupted
  }
  Object.assign(loopOf(agentId), { isInTurn: false, due: undefined });
  if (agentId) {
    loops.delete(agentId);
  }
}

/**
 * @param {Engine} $
 * @param {string | undefined} agentId
 */
async function save($, agentId) {
  if (!agentId) {
    resumed = undefined;
    await $.state.set(saved, JSON.parse(JSON.stringify(loopOf(undefined).last)), { lasts: "transcript" });
  }
}

/**
 * Chooses no more moments, and lets doctor say why.
 * @param {Engine} $
 * @param {Options} options
 * @param {string} surprise
 */
async function stop($, options, surprise) {
  isStopped = true;
  await disarm($);
  await ask($, options, { tokens: 0, surprise });
}

/**
 * Lowers the threshold, unless another loop is using it. This one then asks again before its next request.
 * @param {Engine} $
 * @param {string | undefined} agentId
 */
async function arm($, agentId) {
  await queue(async () => {
    if (armed || compactions > 0) {
      return;
    }
    const percent = await $.env.get("CLAUDE_AUTOCOMPACT_PCT_OVERRIDE");
    const window = await $.env.get("CLAUDE_CODE_AUTO_COMPACT_WINDOW");
    armed = { agentId, percent, window };
    armings++;
    // For some models the percentage counts only beside a window. The largest one compacts nothing by itself.
    await setThreshold($, { percent: "0.1", window: "1000000" });
  });
}

/** @param {Engine} $ */
async function disarm($) {
  await queue(async () => {
    if (armed) {
      await setThreshold($, armed);
      armed = undefined;
    }
  });
}

/**
 * Another plugin may refuse this, which shows when the request is sent with no compaction.
 * @param {Engine} $
 * @param {{ percent?: string, window?: string }} threshold
 */
async function setThreshold($, { percent, window }) {
  await $.env.set("CLAUDE_AUTOCOMPACT_PCT_OVERRIDE", percent).catch(() => {});
  await $.env.set("CLAUDE_CODE_AUTO_COMPACT_WINDOW", window).catch(() => {});
}

/** @param {() => Promise<void>} change */
function queue(change) {
  changes = changes.then(change, change);
  return changes;
}

/**
 * The environment belongs to the whole process, so any loop may meet a threshold that was lowered for another.
 * @param {Loop} loop
 */
function isExposed(loop) {
  return loop.armingsSeen !== armings;
}

/** @param {Loop} loop */
function markSafe(loop) {
  loop.armingsSeen = armed ? -1 : armings;
}

/**
 * Puts the user's threshold back, and tells who has started a compaction. Call endCompaction afterwards, also if this fails.
 * @param {Engine} $
 * @param {CompactEvent} event
 * @returns {Promise<{ isProvoked: boolean, chosen?: string, state?: object }>} Provoked and not chosen, it was meant for another loop.
 */
export async function beginCompaction($, event) {
  compactions++;
  await disarm($);
  const loop = loopOf(event.agentId);
  const { state } = loop.last;
  // A full context must be compacted whoever began, if need be by a summary: a skip would end the turn.
  if (event.trigger === "auto" && isExposed(loop) && !(await isFull($, event, loop))) {
    return { isProvoked: true, chosen: loop.due, state };
  }
  markSafe(loop);
  return { isProvoked: false, state };
}

/**
 * @param {Engine} $
 * @param {CompactEvent} event
 * @param {{ isReplaced: boolean, state?: object }} outcome
 */
export async function endCompaction($, event, { isReplaced, state }) {
  compactions--;
  const loop = loopOf(event.agentId);
  const wasDue = Boolean(loop.due);
  loop.due = undefined;
  if (isReplaced) {
    // The next response tells the new size.
    Object.assign(loop.last, { tokens: 0, state });
    await save($, event.agentId);
  } else if (state) {
    loop.last.state = state;
  } else if (wasDue) {
    isStopped = true; // the binary has failed, and would be asked again before every request
  }
}

/**
 * @param {Engine} $
 * @param {CompactEvent} event
 * @param {Loop} loop
 */
async function isFull($, event, loop) {
  const { autoCompactThreshold = Infinity, totalTokens } = await breakdownOf($);
  if (!event.agentId) {
    return totalTokens >= autoCompactThreshold;
  }
  // Claude Code measures only the main conversation, so what a sub-agent's last bill lacks is estimated, and rather too high.
  const charsPerToken = 3;
  const unbilled = event.messages.slice(loop.last.tokens > 0 ? event.messages.findLastIndex((row) => row.role === "assistant") + 1 : 0);
  const chars = unbilled.flatMap((row) => [row, ...(row.toolResults ?? [])]).reduce((sum, { text }) => sum + text.length, 0);
  const window = (await $.agent.list()).find((agent) => agent.id === event.agentId)?.contextWindowSize ?? Infinity;
  return loop.last.tokens + chars / charsPerToken >= Math.min(autoCompactThreshold, window - reservedTokens);
}

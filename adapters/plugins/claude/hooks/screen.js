// Keeps the terminal readable after a compaction.

/** @import { Engine, On } from "./host.js" */

/** The hand-over and a shortened report stand in the user's role, but are no prompts. */
const forModel = /^(<tokenstamp-context>\n|<system-reminder>\n\[SYSTEM NOTIFICATION)/;

/** @type {Set<string>} The ids under which Claude Code has stored again the rows that stayed. */
const copies = new Set();
let isCopying = false;
/** @type {Set<string>} The rows that have been drawn. */
const drawn = new Set();
/** @type {Set<string> | undefined} From /compact to the next prompt or command: the rows that were there before. */
let originals;
/** @type {string | undefined} The notice waits until Claude Code has drawn the new history, which may clear the screen. */
let waiting;

/** @param {On} on */
export function registerScreen(on) {
  // The copies follow the compaction's boundary, up to the next request.
  on("session.append", { door: ["compaction", "prompt", "command", "response", "delivery", "notice"] }, (_$, event, next) => {
    const { agentId, uuid, message } = event;
    isCopying ||= !agentId && message.name === "compact_boundary";
    if (agentId || !isCopying) {
      return next(event);
    }
    copies.add(uuid);
    // No hook draws a notice, so the copy of an earlier one of ours can only be shortened.
    const isOurs = message.type === "system" && message.content[0]?.text?.startsWith("tokenstamp: ");
    return next(isOurs ? { ...event, message: { ...message, content: [{ type: "text", text: "tokenstamp: an earlier compaction" }] } } : event);
  });

  // The copies that /compact makes are stored without that event, so they are told by being new.
  on("prompt.submit", async ($, event, next) => {
    await noteCopies($);
    return next(event);
  });

  on("command.run", async ($, event, next) => {
    await noteCopies($);
    if (event.command === "compact") {
      originals = new Set([...drawn, ...(await rowIDs($))]);
    }
    try {
      return await next(event);
    } finally {
      flush($);
    }
  });

  on("ui.render", { component: ["UserMessage", "AssistantMessage", "TurnDuration"] }, ($, event, next) => {
    if (originals && !originals.has(event.requestId)) {
      copies.add(event.requestId);
    }
    drawn.add(event.requestId);
    // The full-screen view lists the copies below the originals. The classic one starts anew, and has only the copies.
    const isRepeated = event.viewport?.isFullscreen && copies.has(event.requestId);
    const isForModel = event.component === "UserMessage" && forModel.test(event.props.text ?? "");
    return isRepeated || isForModel ? $.ui.resolve(event).Box({}) : next(event);
  });
}

/** @param {Engine} $ */
async function noteCopies($) {
  const before = originals;
  isCopying = false;
  originals = undefined;
  for (const id of before ? await rowIDs($) : []) {
    if (!before?.has(id)) {
      copies.add(id);
    }
  }
}

/** @param {Engine} $ */
async function rowIDs($) {
  const most = 4096;
  return (await $.session.messages({ last: most })).map((row) => row.uuid);
}

/**
 * Shows the user one line about a compaction.
 * @param {Engine} $
 * @param {string | undefined} agentId
 * @param {string} notice
 */
export function tell($, agentId, notice) {
  const line = notice.replace(/^tokenstamp /, ""); // Claude Code puts the plugin's name first
  if (agentId) {
    $.ui.log(`in a sub-agent, ${line}`);
  } else {
    waiting = line;
  }
}

/**
 * Call this once a compaction of the main conversation is over.
 * @param {Engine} $
 */
export function showNotice($) {
  isCopying = false;
  originals = undefined;
  flush($);
}

/** @param {Engine} $ */
function flush($) {
  if (waiting) {
    $.ui.log(waiting);
    waiting = undefined;
  }
}

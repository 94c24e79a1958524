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
/** @type {Map<string, string>} In the full-screen view a notice is drawn in the place of a copy. As a row, it would be copied too. */
const notices = new Map();
let isFullscreen = false;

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
    // No hook draws a notice, so the copy of one that is a row can only be shortened.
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
    const id = event.requestId;
    if (originals && !originals.has(id)) {
      copies.add(id);
    }
    // The full-screen view lists the copies below the originals. The classic one starts anew, and may have drawn over the originals.
    const isRepeated = event.viewport?.isFullscreen && copies.has(id);
    const isForModel = event.component === "UserMessage" && forModel.test(event.props.text ?? "");
    if (isRepeated && waiting && !drawn.has(id)) {
      notices.set(id, `tokenstamp: ${waiting}`);
      waiting = undefined;
    }
    drawn.add(id);
    isFullscreen ||= event.viewport?.isFullscreen === true;
    if (!isRepeated && !isForModel) {
      return next(event);
    }
    const { Box, Text } = $.ui.resolve(event);
    return Box(notices.has(id) ? { marginTop: 1, children: Text({ dimColor: true, children: notices.get(id) }) } : {});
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
 * Call this at each request of the main conversation, and at the end of its turn. A copy has until then to show the notice.
 * @param {Engine} $
 * @param {boolean} isTurnOver
 */
export function showNotice($, isTurnOver) {
  isCopying = false;
  originals = undefined;
  if (isTurnOver || !isFullscreen) {
    flush($);
  }
}

/** @param {Engine} $ */
function flush($) {
  if (waiting) {
    $.ui.log(waiting);
    waiting = undefined;
  }
}

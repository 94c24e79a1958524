// Keeps the terminal readable after a compaction.

/** @import { Engine, On } from "./host.js" */

/** The hand-over and a shortened report stand in the user's role, but are no prompts. */
const forModel = /^(<tokenstamp-context>\n|<system-reminder>\n\[SYSTEM NOTIFICATION)/;

/** @type {Set<string>} The ids under which Claude Code has stored again the rows that stayed. */
const copies = new Set();
let isCopying = false;
/** @type {string | undefined} The notice waits until Claude Code has drawn the new history, which may clear the screen. */
let waiting;

/** @param {On} on */
export function registerScreen(on) {
  on("session.append", { door: ["compaction", "prompt", "command", "response", "delivery", "notice"] }, (_$, event, next) => {
    if (!event.agentId) {
      isCopying ||= event.message.name === "compact_boundary";
      if (isCopying) {
        copies.add(event.uuid);
      }
    }
    return next(event);
  });

  on("command.run", { command: "compact" }, async ($, event, next) => {
    try {
      return await next(event);
    } finally {
      showNotice($);
    }
  });

  on("ui.render", { component: ["UserMessage", "AssistantMessage", "TurnDuration"] }, ($, event, next) => {
    // The full-screen view lists the copies below the originals. The classic one starts anew, and has only the copies.
    const isRepeated = event.viewport?.isFullscreen && copies.has(event.requestId);
    const isForModel = event.component === "UserMessage" && forModel.test(event.props.text ?? "");
    return isRepeated || isForModel ? $.ui.resolve(event).Box({}) : next(event);
  });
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
  if (waiting) {
    $.ui.log(waiting);
    waiting = undefined;
  }
}

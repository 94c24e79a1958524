// pi stores a cut as a context_edit entry, which changes one message for the model and on this branch alone.
// So its screen, its tree and its forks keep the originals.
//
// An edit cannot add a message. So a mark is stored as a block of its step's response, and moved out in each request.

/** @import { Edit } from "./answers.js" */
/** @import { Block, Change, Message } from "./host.js" */

/**
 * Returns the messages with each mark after its step, in the user's role. A model would imitate one in its own words.
 * @param {Message[]} messages
 */
export function withMarks(messages) {
  /** @type {Message[]} */
  const sent = [];
  /** @type {Message | undefined} */
  let mark;
  for (const [at, message] of messages.entries()) {
    const blocks = message.role === "assistant" ? (message.content ?? []) : [];
    const text = blocks.find(isMark)?.text;
    if (text) {
      mark = { id: message.id, role: "user", content: [{ type: "text", text }], timestamp: message.timestamp };
    }
    if (!text || blocks.length > 1) {
      sent.push(text ? { ...message, content: blocks.filter((block) => !isMark(block)) } : message);
    }
    if (mark && messages[at + 1]?.role !== "toolResult") {
      sent.push(mark);
      mark = undefined;
    }
  }
  return sent;
}

/**
 * Returns what the binary's edits make of some messages, each of which has the id of its entry.
 * @param {Message[]} messages
 * @param {Record<string, Edit>} edits
 */
export function changesOf(messages, edits) {
  /** @type {Change[]} */
  const changes = [];
  /** @type {Edit | undefined} */
  let edit;
  for (const message of messages) {
    if (message.role === "assistant") {
      edit = edits[message.id ?? ""];
    }
    const content = edit && contentOf(message, edit);
    if (content && JSON.stringify(content) !== JSON.stringify(message.content)) {
      changes.push({ message, content });
    }
  }
  return changes;
}

/**
 * Returns the new content of a response or a result. It is empty for a message that goes.
 * @param {Message} message
 * @param {Edit} edit
 * @returns {Block[] | undefined}
 */
function contentOf({ role, content = [], toolCallId = "" }, { dropsThinking, results = {}, mark }) {
  if (role === "toolResult" && Object.hasOwn(results, toolCallId)) {
    const result = results[toolCallId] ?? [];
    return typeof result === "string" ? [{ type: "text", text: result }] : /** @type {Block[]} */ (result);
  }
  if (role !== "assistant") {
    return undefined;
  }
  /** @param {Block} block */
  const goes = (block) => isMark(block) || (block.type === "thinking" && dropsThinking) || results[block.id ?? ""] === null;
  // OpenAI refuses a text that names its item but comes without the reasoning before it.
  const blocks = content.filter((block) => !goes(block)).map((block) => (block.type === "text" && dropsThinking ? { type: "text", text: block.text } : block));
  if (mark) {
    // Before the calls, it is valid where it is too, for a pi that has lost this extension.
    const firstCall = blocks.findIndex((block) => block.type === "toolCall");
    blocks.splice(firstCall < 0 ? blocks.length : firstCall, 0, { type: "text", text: mark, tokenstamp: "mark" });
  }
  return blocks;
}

/**
 * Makes changes that are not stored yet in the messages of a request, which have no ids.
 * @param {Message[]} messages
 * @param {Change[]} changes
 */
export function withChanges(messages, changes) {
  /** @param {Message} m */
  const keyOf = (m) => `${m.role} ${m.timestamp} ${m.toolCallId}`;
  const contents = new Map(changes.map(({ message, content }) => [keyOf(message), content]));
  return messages.flatMap((message) => {
    const content = contents.get(keyOf(message));
    if (!content) {
      return message;
    }
    return content.length > 0 ? { ...message, content } : [];
  });
}

/** @param {Change} change */
export function toEntry({ message, content }) {
  return { type: "context_edit", targetId: message.id, replacement: content.length > 0 ? { content } : null };
}

/** @param {Block} block */
function isMark(block) {
  return block.tokenstamp === "mark";
}

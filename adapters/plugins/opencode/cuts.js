// OpenCode builds each request from the stored session, which we never change. So its screen and its undo
// keep the originals, and our cuts are made again in every request.
//
// A step is known by its number since OpenCode's last compaction, because a fork gives every message a new id.

/** @import { Edit } from "./answers.js" */
/** @import { Cuts, Message, Part, Request } from "./host.js" */

/**
 * Makes the cuts in a request.
 * @param {Request} request
 * @param {Cuts | undefined} cuts
 */
export function applyCuts({ messages }, cuts) {
  if (cuts) {
    messages.splice(0, Infinity, ...withCuts(messages, cuts).map(({ message }) => message));
  }
}

/**
 * Returns the messages as the model is to see them. A response and its mark come with the number of their step.
 * @param {Message[]} messages
 * @param {Cuts | undefined} cuts
 */
export function withCuts(messages, cuts) {
  const steps = cuts?.version === 1 ? cuts.steps : {};
  /** @type {{ message: Message, step?: string }[]} */
  const sent = [];
  let step = -1;
  /** @type {Edit | undefined} */
  let edit;
  for (const [at, message] of messages.entries()) {
    if (message.role === "assistant") {
      step++;
      edit = steps[step];
    }
    const content = message.content.flatMap((part) => (edit ? edited(part, edit) : part));
    if (content.length > 0) {
      sent.push({ message: edit ? { ...message, content } : message, step: message.role === "assistant" ? String(step) : undefined });
    }
    if (messages[at + 1]?.role !== "tool") {
      if (edit?.mark) {
        sent.push({ message: { role: "user", content: [{ type: "text", text: edit.mark }] }, step: String(step) });
      }
      edit = undefined;
    }
  }
  return sent;
}

/**
 * @param {Part} part
 * @param {Edit} edit
 * @returns {Part | []}
 */
function edited(part, { dropsThinking, results = {} }) {
  if (part.type === "reasoning") {
    return dropsThinking ? [] : part;
  }
  if (part.type === "text") {
    // OpenAI refuses a text that names its item but comes without the reasoning before it.
    return dropsThinking ? { type: "text", text: part.text } : part;
  }
  const value = part.id && Object.hasOwn(results, part.id) ? results[part.id] : undefined;
  if (value === null) {
    return [];
  }
  if (value === undefined || !part.result) {
    return part;
  }
  const kindOfText = part.result.type === "error" ? "error" : "text";
  return { ...part, result: { type: typeof value === "string" ? kindOfText : "content", value } };
}

/**
 * Returns the cuts with a compaction's edits added.
 * @param {Cuts | undefined} cuts
 * @param {Record<string, Edit>} edits
 * @returns {Cuts}
 */
export function withEdits(cuts, edits) {
  const steps = { ...cuts?.steps };
  for (const [step, edit] of Object.entries(edits)) {
    const old = steps[step] ?? {};
    steps[step] = { ...old, ...edit, results: { ...old.results, ...edit.results } };
  }
  return { version: 1, steps };
}

/**
 * Returns the cuts without those of steps that are gone, after an undo or a summary. A sub-agent
 * loses its parent's in this way too. If all are still there, it returns the same object.
 * @param {Cuts | undefined} cuts
 * @param {Message[]} messages
 * @returns {Cuts | undefined}
 */
export function stillThere(cuts, messages) {
  const count = messages.filter((message) => message.role === "assistant").length;
  const all = Object.entries(cuts?.steps ?? {});
  const left = all.filter(([step]) => Number(step) < count);
  if (left.length === all.length) {
    return cuts;
  }
  return left.length > 0 ? { version: 1, steps: Object.fromEntries(left) } : undefined;
}

// No hook can add to a summary that OpenCode writes itself. So the text that is to follow
// one is stored with the session, and put after the summary in each request from then on.

/** @import { Handover, Metadata, Request, Sessions } from "./host.js" */

/**
 * Adds the session's hand-over to a request that starts from OpenCode's summary, and returns its text.
 * @param {Sessions} sessions
 * @param {Request} request
 * @param {Metadata} metadata
 * @returns {Promise<string | undefined>}
 */
export async function addHandover(sessions, request, { tokenstamp: saved }) {
  const [first] = request.messages;
  if (saved?.version !== 1 || !first?.content[0]?.text?.startsWith("<conversation-checkpoint>")) {
    return undefined;
  }
  const isPending = saved.before === first.id;
  if (!isPending && first.metadata?.tokenstamp) {
    await save(sessions, request.sessionID, { tokenstamp: undefined }); // a summary of ours has taken it in
    return undefined;
  }
  const text = isPending ? saved.earlier : saved.text;
  if (text) {
    request.messages.splice(1, 0, { role: "user", content: [{ type: "text", text }] });
  }
  return text;
}

/**
 * Stores the text that is to follow the summary of a request. That summary can fail, or come
 * some requests later, so the earlier text stays in use until then.
 * @param {Sessions} sessions
 * @param {Request} request
 * @param {string} text
 * @param {string | undefined} earlier
 */
export async function saveHandover(sessions, { sessionID, messages }, text, earlier) {
  /** @type {Handover} */
  const handover = { version: 1, text, before: messages[0].id ?? "", earlier: earlier ?? "" };
  await save(sessions, sessionID, { tokenstamp: handover });
}

/**
 * Changes some of a session's metadata, which OpenCode replaces as a whole. Undefined removes a member.
 * @param {Sessions} sessions
 * @param {string} sessionID
 * @param {Metadata} changes
 */
export async function save(sessions, sessionID, changes) {
  const { metadata } = await sessions.get({ sessionID });
  const members = Object.entries({ ...metadata, ...changes }).filter(([, value]) => value !== undefined);
  await sessions.update({ sessionID, metadata: Object.fromEntries(members) });
}

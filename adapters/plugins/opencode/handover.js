// A summary is one text, and no hook can add to one that OpenCode writes itself. So what is to
// follow a summary is stored with the session, and put after it in each request from then on.

/** @import { Handover, Metadata, Request, Sessions } from "./host.js" */

/**
 * Gives a summary of ours the images that were kept with it. It has their marks in any case.
 * @param {Request} request
 */
export async function addImages({ messages }) {
  const [first] = messages;
  const images = first?.metadata?.tokenstampImages;
  if (!images) {
    return;
  }
  // OpenCode takes an image only as an object of its own class, which the schema of its messages can make.
  // @ts-expect-error OpenCode gives its plugins this module.
  const { Schema } = await import("effect");
  const content = images.map(({ name, mediaType, data }) => ({ type: "media", filename: name, media: { source: { type: "base64", mediaType, data } } }));
  const decoded = Schema.decodeUnknownSync(first.constructor)({ role: "user", content });
  messages[0] = { ...first, content: [...first.content, ...decoded.content] };
}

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

// Connects pi to the tokenstamp binary, which decides when to compact and what stays.

/** @import { BeforeCompact, Context, Entry, Message, Pi } from "./host.js" */

import { Binary } from "./binary.js";
import { withMarks } from "./cuts.js";
import { Timing } from "./timing.js";

/** @param {Pi} pi */
export default async function (pi) {
  const binary = new Binary("pi", "pi");
  const timing = new Timing(pi, binary, (ctx) => describeSession(pi, ctx), tell);

  /** The text that is to follow the summary which pi is writing. */
  let pending = "";

  pi.on("session_before_compact", async (event, ctx) => {
    const { result, append, notice } = await compact(pi, binary, event, ctx).catch((error) => binary.decline(error));
    pending = append ?? "";
    tell(ctx, notice, Boolean(result));
    const { firstKeptEntryId, tokensBefore } = event.preparation;
    return result && { compaction: { ...result, firstKeptEntryId, tokensBefore } };
  });

  // No hook can add to a summary that pi writes itself. So the text gets an entry of
  // its own in the session, and is put after the summary in each request from then on.
  pi.on("session_compact", (event) => {
    if (pending && !event.fromExtension) {
      pi.appendEntry("tokenstamp", { version: 1, text: pending });
    }
    pending = "";
  });

  pi.on("context", async ({ messages }, ctx) => {
    const { handover } = lastCompaction(ctx.sessionManager.getBranch());
    /** @param {Message} m */
    const complete = (m) => (handover && m.role === "compactionSummary" ? { ...m, summary: `${m.summary}\n\n${handover}` } : m);
    const cut = await timing.beforeRequest(messages, ctx, complete).catch(() => messages);
    const sent = withMarks(cut.map(complete));
    // pi takes a new list for a change of the conversation.
    return sent.length === messages.length && sent.every((m, i) => m === messages[i]) ? undefined : { messages: sent };
  });
  pi.on("turn_end", (event, ctx) => timing.afterResponse(event, ctx));
  pi.on("agent_before_settle", (event) => timing.afterRun(event));

  // Without the binary there is nothing to recall, and the first compaction says what is wrong.
  await addTool(pi, binary).catch(() => {});
}

/**
 * @param {Context} ctx
 * @param {string} notice
 * @param {boolean} isGood
 */
function tell(ctx, notice, isGood) {
  if (ctx.hasUI) {
    ctx.ui.notify(notice, isGood ? "info" : "warning");
  } else {
    console.error(notice);
  }
}

/**
 * Returns what we left with the branch's last compaction: a checkpoint if the summary is ours, or the text that follows pi's.
 * @param {Entry[]} branch
 */
function lastCompaction(branch) {
  const at = branch.findLastIndex((entry) => entry.type === "compaction");
  const since = at < 0 ? [] : branch.slice(at);
  const saved = since.find((entry) => entry.customType === "tokenstamp")?.data;
  return { checkpoint: since[0]?.details?.tokenstamp, handover: saved?.version === 1 ? saved.text : undefined };
}

/**
 * Returns what every compaction's event says of the session.
 * @param {Pi} pi
 * @param {Context} ctx
 */
function describeSession(pi, ctx) {
  const active = pi.getActiveTools();
  const tools = pi.getAllTools().filter(({ name }) => active.includes(name));
  return {
    sessionId: ctx.sessionManager.getSessionId(),
    cwd: ctx.cwd,
    system: ctx.getSystemPrompt(),
    tools: tools.map(({ name, description, parameters }) => ({ name, description, parameters })),
    modelID: ctx.model?.id,
    api: ctx.model?.api,
    contextWindow: ctx.model?.contextWindow,
  };
}

/**
 * Answers a compaction that pi has begun.
 * @param {Pi} pi
 * @param {Binary} binary
 * @param {BeforeCompact} event
 * @param {Context} ctx
 */
async function compact(pi, binary, { preparation, branchEntries, customInstructions, reason, signal }, ctx) {
  const { entries } = ctx.sessionManager.buildSessionProjection();
  const firstKept = entries.findIndex(({ sourceEntry }) => sourceEntry.id === preparation.firstKeptEntryId);
  const event = {
    ...describeSession(pi, ctx),
    ...lastCompaction(branchEntries),
    reason,
    customInstructions,
    previousSummary: preparation.previousSummary,
    messages: withMarks([...preparation.messagesToSummarize, ...preparation.turnPrefixMessages]),
    kept: withMarks(entries.slice(firstKept).flatMap(({ messages }) => messages)),
    reserveTokens: preparation.settings.reserveTokens,
    tokensBefore: preparation.tokensBefore,
  };
  return binary.compact(event, signal);
}

/**
 * @param {Pi} pi
 * @param {Binary} binary
 */
async function addTool(pi, binary) {
  const { name, description, inputSchema } = await binary.describe();
  pi.registerTool({
    name,
    label: "Recall",
    description,
    parameters: inputSchema,
    async execute(_id, args, signal, _update, ctx) {
      const call = { arguments: args, cwd: ctx.cwd, session: ctx.sessionManager.getSessionId() };
      const { text, isError, attachment } = await binary.recall(call, signal);
      if (isError) {
        throw new Error(text); // this is how a tool reports a failure to pi's model
      }
      // pi shows its model no other kind of file. The text says how to save one.
      const isImage = attachment && /^image\/(png|jpeg|gif|webp)$/.test(attachment.mediaType);
      const images = isImage ? [{ type: "image", data: attachment.data, mimeType: attachment.mediaType }] : [];
      return { content: [{ type: "text", text }, ...images], details: {} };
    },
  });
}

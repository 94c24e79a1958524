// Connects OpenCode to the tokenstamp binary, which decides when to compact and what stays.

/** @import { Answer, Settings } from "./answers.js" */
/** @import { CompactionEvent, Context, Options, Request, Sessions } from "./host.js" */

import { Binary } from "./binary.js";
import { applyCuts } from "./cuts.js";
import { addHandover, addImages, saveHandover } from "./handover.js";
import { Timing, isBilled } from "./timing.js";

// The server has no screen, so it sends its notices to tui.js.
const channel = { id: "tokenstamp", methods: {}, events: { notice: { schema: { type: "object" } } } };

/**
 * The options of save-token-jev's plugin whose flags have other names.
 * @type {Record<string, string>}
 */
const renamed = {
  baseUrl: "jevBaseUrl",
  minReductionRatio: "minReduction",
  model: "jevModel",
  preserveRecentMessages: "preserveRecent",
};

export default {
  id: "tokenstamp",

  /** @param {Context} ctx */
  async setup(ctx) {
    const sessions = ctx.session;
    if (!sessions) {
      return; // V1, where no plugin can supply a summary
    }
    const binary = new Binary("opencode", "OpenCode", settingsOf(ctx.options ?? {}));
    const screen = await ctx.rpc?.register(channel, {}).catch(() => undefined);
    /** @type {(sessionID: string, message: string, isGood: boolean) => Promise<void>} */
    const tell = async (sessionID, message, isGood) => {
      console.error(message);
      await screen?.events.emit("notice", { message, variant: isGood ? "success" : "warning", sessionID }).catch(ignore);
    };
    const timing = new Timing(ctx, sessions, binary, tell);

    /**
     * Adds what follows a summary to a request, and returns the session's metadata.
     * @param {Request} request
     */
    const complete = async (request) => {
      const { metadata = {} } = await sessions.get({ sessionID: request.sessionID });
      await addImages(request).catch(ignore);
      await addHandover(sessions, request, metadata);
      return metadata;
    };

    // An error thrown from a hook would fail the user's turn, and every later one.
    await sessions.hook("context", (event) => complete(event).then((metadata) => timing.beforeRequest(event, metadata)).catch(ignore));
    await sessions.hook("generate", (event) => complete(event).then((metadata) => timing.beforeAside(event, metadata)).catch(ignore));
    await sessions.hook("retry", (event) => timing.afterError(event).catch(ignore));
    await sessions.hook("compaction", async (event) => {
      const { result, notice } = await compact(ctx, sessions, binary, event).catch((error) => binary.decline(error));
      if (result) {
        event.result = result;
      }
      await tell(event.sessionID, notice, Boolean(result));
    });
    // Without the binary there is nothing to recall, and the first compaction says what is wrong.
    await addTool(ctx, binary).catch(ignore);
    return timing.watchReplies();
  },

  // V1 takes its hooks from here, and refuses a plugin without it.
  server: async () => ({}),
};

function ignore() {}

/**
 * Spells the options as flags: keepThreshold is --keep-threshold.
 * @param {Options} options
 * @returns {Settings}
 */
function settingsOf({ binary, apiKey, timeoutMs, ...others }) {
  const flags = Object.entries(others).map(([name, value]) => {
    const flag = (renamed[name] ?? name).replace(/[A-Z]/g, (letter) => `-${letter.toLowerCase()}`);
    return `--${flag}=${value}`;
  });
  // Any user can read a command line, and the time limit is for every command.
  const env = { ...(apiKey && { TYPESAFE_API_KEY: apiKey }), ...(timeoutMs && { TOKENSTAMP_TIMEOUT_MS: String(timeoutMs) }) };
  return { program: binary, flags, env };
}

/**
 * Answers a compaction that OpenCode has begun.
 * @param {Context} ctx
 * @param {Sessions} sessions
 * @param {Binary} binary
 * @param {CompactionEvent} event
 * @returns {Promise<Answer>}
 */
async function compact(ctx, sessions, binary, event) {
  const { sessionID } = event;
  const [models, session, stored] = await Promise.all([ctx.model.list(), sessions.get({ sessionID }), sessions.context({ sessionID })]);
  await addImages(event).catch(ignore);
  const inUse = await addHandover(sessions, event, session.metadata ?? {});
  applyCuts(event, session.metadata?.tokenstampCuts);
  const reply = stored.findLast(isBilled);
  // The event names the model that would write a summary, which need not be the one that reads it.
  const { id, providerID } = session.model ?? reply?.model ?? event.model;
  const model = models.data.find((m) => m.id === id && m.providerID === providerID);

  const added = { cwd: ctx.location.directory, modelID: id, limit: model?.limit, lastReplyID: reply?.id, tokens: reply?.tokens };
  const answer = await binary.compact({ ...event, ...added });
  if (answer.append) {
    await saveHandover(sessions, event, answer.append, inUse);
  }
  return answer;
}

/**
 * @param {Context} ctx
 * @param {Binary} binary
 */
async function addTool(ctx, binary) {
  const { name, description, inputSchema } = await binary.describe();
  await ctx.tool.transform((tools) =>
    tools.add({
      name,
      description,
      input: inputSchema,
      options: { codemode: false }, // lists it directly
      async execute(args, { sessionID, agent, messageID, id }) {
        // OpenCode allows it by default. This is for a rule of the user's that asks.
        await ctx.permission.assert({ sessionID, agent, action: name, resources: ["*"], save: ["*"], source: { type: "tool", messageID, id } });
        const { text, isError, attachment } = await binary.recall({ arguments: args, cwd: ctx.location.directory, session: sessionID });
        if (isError) {
          throw new Error(text); // this is how a tool reports a failure to the model
        }
        // Providers take no other kind of file. The text says how to save one.
        if (!attachment || !/^(image\/(png|jpeg|gif|webp)|application\/pdf)$/.test(attachment.mediaType)) {
          return { content: text };
        }
        const { mediaType: mime, data } = attachment;
        return { content: [{ type: "text", text }, { type: "file", uri: `data:${mime};base64,${data}`, mime, name: attachment.name }] };
      },
    }),
  );
}

// Asks the binary before each request whether to compact, and if so cuts the history in place.

/** @import { State } from "./answers.js" */
/** @import { Binary } from "./binary.js" */
/** @import { Boundary, Change, Context, Entry, Message, Pi, TurnEnd } from "./host.js" */

import { cachePrices } from "./binary.js";
import { changesOf, toEntry, withChanges, withMarks } from "./cuts.js";

// The type of the entries that carry the binary's state from one prompt to the next.
const stateType = "tokenstamp-timing";
const defaultReserveTokens = 16_384;

export class Timing {
  /**
   * The state since the last entry that holds one. It is unset between prompts, when the user may move to another branch.
   * @type {State | undefined}
   */
  #state;
  /**
   * The cuts in the request that is under way. pi takes edits only after a response, which also shows that they are valid.
   * @type {Change[]}
   */
  #changes = [];
  /** The provider's error, while a request is tried again without its cuts. */
  #refusal = "";

  /**
   * @param {Pi} pi
   * @param {Binary} binary
   * @param {(ctx: Context) => object} describeSession
   * @param {(ctx: Context, notice: string, isGood: boolean) => void} tell
   */
  constructor(pi, binary, describeSession, tell) {
    this.pi = pi;
    this.binary = binary;
    this.describeSession = describeSession;
    this.tell = tell;
  }

  /**
   * Returns the messages of a request, with new cuts if they are due.
   * @param {Message[]} messages
   * @param {Context} ctx
   * @param {(message: Message) => Message} complete adds what the request will have besides
   */
  async beforeRequest(messages, ctx, complete) {
    const { model, sessionManager } = ctx;
    const branch = sessionManager.getBranch();
    const reply = lastReply(branch);
    const settings = this.pi.getSettings().compaction ?? {};
    this.#changes = [];
    if (!model || !reply?.usage || this.#refusal || settings.enabled === false) {
      return messages;
    }

    const reserveTokens = settings.modelOverrides?.[`${model.provider}/${model.id}`]?.reserveTokens ?? settings.reserveTokens ?? defaultReserveTokens;
    const { input, output, cacheRead, cacheWrite } = reply.usage;
    const tokens = input + output + cacheRead + cacheWrite;
    const warmedAt = branch.findLast((entry) => entry.kind === "cache_warm")?.timestamp;
    const isLong = process.env.PI_CACHE_RETENTION === "long";
    const lifetime = model.promptCache?.[isLong ? "long" : "short"];
    const advise = {
      model: model.id,
      tokens,
      editsBefore: Math.max(model.contextWindow - reserveTokens, 0),
      idleMs: Math.max(Date.now() - Math.max(reply.timestamp, warmedAt ? Date.parse(warmedAt) : 0), 0),
      lifetimeMs: lifetime && Math.round(lifetime * 1000),
      cold: isOtherModel(branch, reply, model) ? "model" : "",
      atPrompt: messages.at(-1)?.role === "user",
      // pi's list has the price of the short cache alone.
      prices: isLong ? undefined : cachePrices(model.cost?.input, model.cost?.cacheRead, model.cost?.cacheWrite),
      state: this.#state ?? savedState(branch),
    };
    const advice = await this.binary.advise({ advise });
    this.#state = advice?.state ?? this.#state;
    if (!advice?.due) {
      return messages;
    }

    const history = sessionManager.buildSessionProjection().entries.flatMap(({ sourceEntry, messages }) => messages.map((m) => ({ ...m, id: sourceEntry.id })));
    const event = {
      ...this.describeSession(ctx),
      messages: withMarks(history.map(complete)),
      reserveTokens,
      tokensBefore: tokens,
      lastReplyID: branch.findLast((entry) => entry.message === reply)?.id,
      chosen: advice.due,
      state: advice.state,
    };
    const { edits, state, notice } = await this.binary.compact(event, ctx.signal);
    this.#state = state ?? this.#state;
    this.#changes = changesOf(history, edits ?? {});
    if (notice) {
      this.tell(ctx, notice, Boolean(edits));
    }
    return withChanges(messages, this.#changes);
  }

  /**
   * Stores the cuts of the request that has ended. If the provider refused it, they are dropped.
   * @param {TurnEnd} event
   * @param {Context} ctx
   */
  async afterResponse({ entries, message, messageEntryId, outcome, toolResults }, ctx) {
    const [changes, refusal] = [this.#changes, this.#refusal];
    this.#changes = [];
    this.#refusal = "";
    const { errorMessage = "" } = message;
    if (changes.length > 0 && outcome === "error" && /\b(400|422)\b|invalid.?(request|argument)|validation/i.test(errorMessage)) {
      this.#refusal = errorMessage;
      return { entries: [...entries, { type: "context_edit", targetId: messageEntryId, replacement: null }] };
    }
    if (refusal && outcome === "completed") {
      this.tell(ctx, await this.binary.reportRefusal(refusal), false);
    }

    /** @type {object[]} */
    const added = changes.map(toEntry);
    const isLast = toolResults.length === 0 || outcome !== "completed";
    const isNew = JSON.stringify(this.#state) !== JSON.stringify(savedState(ctx.sessionManager.getBranch()) ?? {});
    if (this.#state && isNew && (isLast || changes.length > 0)) {
      added.push({ type: "custom", customType: stateType, data: { version: 1, state: this.#state } });
    }
    if (isLast) {
      this.#state = undefined;
    }
    return added.length > 0 ? { entries: [...entries, ...added] } : undefined;
  }

  /**
   * Has pi send a request again, without the cuts that were refused.
   * @param {Boundary} event
   */
  afterRun({ outcome }) {
    return this.#refusal && outcome === "error" ? { continue: true } : undefined;
  }
}

/** @param {Entry[]} branch */
function savedState(branch) {
  const data = branch.findLast((entry) => entry.customType === stateType)?.data;
  return data?.version === 1 ? data.state : undefined;
}

/**
 * Returns the newest response that was billed, since pi's last compaction.
 * @param {Entry[]} branch
 */
function lastReply(branch) {
  /** @param {Message} [m] */
  const isBilled = (m) => m?.role === "assistant" && m.usage !== undefined && m.usage.input + m.usage.cacheRead + m.usage.cacheWrite > 0;
  return branch.findLast((entry) => entry.type === "compaction" || isBilled(entry.message))?.message;
}

/**
 * A model that only routes to others never answers itself, so it counts as new only if it was chosen after the reply.
 * @param {Entry[]} branch
 * @param {Message} reply
 * @param {NonNullable<Context["model"]>} model
 */
function isOtherModel(branch, reply, model) {
  if (reply.model === model.id && reply.provider === model.provider) {
    return false;
  }
  return model.api !== "pi-virtual" || branch.findLast((entry) => entry.type === "model_change" || entry.message === reply)?.type === "model_change";
}

// Asks the binary before each request whether to compact, and if so cuts the history in place.

/** @import { State } from "./answers.js" */
/** @import { Binary } from "./binary.js" */
/** @import { Context, Cuts, Metadata, Model, Reply, Request, RetryEvent, Sessions } from "./host.js" */

import { cachePrices } from "./binary.js";
import { applyCuts, stillThere, withCuts, withEdits } from "./cuts.js";
import { save } from "./handover.js";

/**
 * What this process knows of a session. A sub-agent has a session of its own.
 * @typedef {object} Loop
 * @property {Reply} [reply] the newest
 * @property {Model} [model] of the newest request
 * @property {number} [sentAt] when that request began, or the last that kept its cache warm
 * @property {{ cuts?: Cuts }} [beforeCut] set until the provider has accepted a request with the newest cuts
 * @property {string} [refusal] the provider's error, while the request is tried again without those cuts
 */

/** @type {Record<string, number>} */
const unitMs = { ms: 1, s: 1000, m: 60_000, h: 3_600_000, d: 86_400_000 };

export class Timing {
  /** @type {Map<string, Loop>} */
  #loops = new Map();

  /**
   * @param {Context} ctx
   * @param {Sessions} sessions
   * @param {Binary} binary
   * @param {(sessionID: string, message: string, isGood: boolean) => Promise<void>} tell
   */
  constructor(ctx, sessions, binary, tell) {
    this.ctx = ctx;
    this.sessions = sessions;
    this.binary = binary;
    this.tell = tell;
  }

  /** Notes each reply's bill, which spares reading the whole session before each request. It returns a function that stops. */
  watchReplies() {
    const stop = new AbortController();
    const watch = async () => {
      for await (const { type, data } of this.ctx.event.subscribe({ types: ["session.step.ended", "session.deleted"], signal: stop.signal })) {
        const loop = this.#loops.get(data.sessionID);
        if (type === "session.deleted") {
          this.#loops.delete(data.sessionID);
          await this.ctx.storage.remove(stateKey(data.sessionID));
        } else if (loop) {
          loop.reply = { id: data.assistantMessageID, type: "assistant", model: loop.model, tokens: data.tokens };
          const { refusal } = loop;
          loop.beforeCut = loop.refusal = undefined;
          if (refusal) {
            await this.tell(data.sessionID, await this.binary.reportRefusal(refusal), false);
          }
        }
      }
    };
    watch().catch(() => {}); // then the session is read
    return () => stop.abort();
  }

  /**
   * Gives a request of the agent its cuts, and new ones if they are due.
   * @param {Request} request
   * @param {Metadata} metadata
   */
  async beforeRequest(request, metadata) {
    let cuts = stillThere(metadata.tokenstampCuts, request.messages);
    try {
      if (cuts !== metadata.tokenstampCuts) {
        await save(this.sessions, request.sessionID, { tokenstampCuts: cuts });
      }
      cuts = await this.#cutIfDue(request, cuts);
    } finally {
      applyCuts(request, cuts); // whatever fails, the request must begin as the last one did
    }
  }

  /**
   * Gives the same cuts to a request that OpenCode makes on the side, such as one that keeps the cache warm.
   * @param {Request} request
   * @param {Metadata} metadata
   */
  beforeAside(request, metadata) {
    applyCuts(request, metadata.tokenstampCuts);
    const loop = this.#loops.get(request.sessionID);
    if (loop && isSame(loop.model, request.model)) {
      loop.sentAt = Date.now();
    }
  }

  /**
   * If the provider refuses the first request after a cut, takes that cut back and has OpenCode try again.
   * @param {RetryEvent} event
   */
  async afterError(event) {
    const { sessionID, error } = event;
    const loop = this.#loops.get(sessionID);
    if (!loop || (error.status !== 400 && error.status !== 422)) {
      return;
    }
    const { beforeCut } = loop;
    loop.beforeCut = undefined;
    loop.refusal = beforeCut && error.message; // a second refusal shows that the cut was not to blame
    if (beforeCut) {
      await save(this.sessions, sessionID, { tokenstampCuts: beforeCut.cuts });
      event.decision = { retry: true, delay: 0 };
    }
  }

  /**
   * @param {Request} request
   * @param {Cuts | undefined} cuts
   */
  async #cutIfDue(request, cuts) {
    const { sessionID, messages } = request;
    const loop = this.#loops.get(sessionID) ?? {};
    this.#loops.set(sessionID, loop);
    const reply = await this.#lastReply(request, loop);
    const lastSentAt = loop.sentAt ?? reply?.time?.created;
    const atPrompt = messages.at(-1)?.role === "user";
    if (atPrompt || !isSame(loop.model, request.model)) {
      loop.model = (await this.ctx.model.list()).data.find((model) => isSame(model, request.model)) ?? request.model;
    }
    loop.sentAt = Date.now();
    if (!reply?.tokens || loop.refusal) {
      return cuts;
    }

    const { input, output, reasoning, cache } = reply.tokens;
    const cost = loop.model?.cost?.find(({ tier }) => !tier);
    const [, amount, unit] = loop.model?.settings?.cache?.ttl?.match(/^(\d+)(ms|s|m|h|d)$/) ?? [];
    const about = { cwd: this.ctx.location.directory, limit: loop.model?.limit };
    const state = await this.ctx.storage.get(stateKey(sessionID));
    const advise = {
      model: request.model.id,
      tokens: input + cache.read + cache.write + output + reasoning,
      idleMs: lastSentAt && Math.max(Date.now() - lastSentAt, 0),
      lifetimeMs: unit && Number(amount) * unitMs[unit],
      cold: isSame(reply.model, request.model) ? "" : "model",
      atPrompt,
      prices: cachePrices(cost?.input, cost?.cache.read, cost?.cache.write),
      state,
    };
    const advice = await this.binary.advise({ ...about, advise });
    await this.#keep(sessionID, advice?.state, state);
    if (!advice?.due) {
      return cuts;
    }

    const sent = withCuts(messages, cuts);
    const answer = await this.binary.compact({
      ...request,
      ...about,
      messages: sent.map(({ message, step }) => ({ ...message, id: step })),
      modelID: request.model.id,
      api: loop.model?.package,
      lastReplyID: sent.findLast(({ message }) => message.id === reply.id)?.step,
      tokens: reply.tokens,
      chosen: advice.due,
      state: advice.state,
    });
    await this.#keep(sessionID, answer.state, advice.state);
    const next = answer.edits ? withEdits(cuts, answer.edits) : cuts;
    if (answer.edits) {
      await save(this.sessions, sessionID, { tokenstampCuts: next });
      loop.beforeCut = { cuts };
    }
    if (answer.notice) {
      await this.tell(sessionID, answer.notice, Boolean(answer.edits));
    }
    return next;
  }

  /**
   * Returns the newest reply that was billed, since OpenCode's last compaction.
   * @param {Request} request
   * @param {Loop} loop
   */
  async #lastReply({ sessionID, messages }, loop) {
    const newest = messages.findLast((message) => message.role === "assistant");
    if (!newest) {
      return undefined;
    }
    if (loop.reply && loop.reply.id === newest.id && isBilled(loop.reply)) {
      return loop.reply;
    }
    return (await this.sessions.context({ sessionID })).findLast(isBilled);
  }

  /**
   * The state changes with nearly every request, so it is not in the metadata, each change of which goes to all clients.
   * @param {string} sessionID
   * @param {State | undefined} state
   * @param {State | undefined} old
   */
  async #keep(sessionID, state, old) {
    if (state && JSON.stringify(state) !== JSON.stringify(old ?? {})) {
      await this.ctx.storage.set(stateKey(sessionID), state);
    }
  }
}

/** @param {Reply} message */
export function isBilled({ type, tokens, error }) {
  return type === "assistant" && !error && tokens !== undefined && tokens.input + tokens.cache.read + tokens.cache.write > 0;
}

/**
 * @param {Model | undefined} a
 * @param {Model} b
 */
function isSame(a, b) {
  return a?.id === b.id && a.providerID === b.providerID;
}

/** @param {string} sessionID */
function stateKey(sessionID) {
  return `timing/${sessionID}`;
}

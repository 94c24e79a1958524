// Gives the model the recall tool, and tells it when its edit has made a stamp stale.

/** @import { Check, Engine, On, Options, ToolResult } from "./host.js" */

import { describe, find, firstLine, quickMs, run } from "./binary.js";

/**
 * @param {On} on
 * @param {Options} options
 */
export function registerTools(on, options) {
  on("session.start", async ($, event, next) => {
    // Without the binary there is nothing to recall, and the first compaction says what is wrong.
    await addRecall($, options).catch(() => {});
    return next(event);
  });

  on("tool.check", { tool: "mcp__tokenstamp__recall" }, async (_$, event, next) => {
    const verdict = await next(event);
    // Claude Code asks about every tool that it does not know. A rule or a hook that asks is the user's wish.
    const asksByDefault = verdict.decision === "ask" && !verdict.rule && !verdict.hook && !verdict.plugin && !verdict.setting;
    return asksByDefault ? { decision: "allow" } : verdict;
  });

  on("tool.run", { tool: "mcp__tokenstamp__recall" }, ($, event) =>
    recall($, options, event).catch((error) => ({ result: `tokenstamp cannot recall: ${firstLine(error)}` })),
  );

  on("tool.call", { tool: ["Edit", "Write"] }, async ($, event, next) => {
    const outcome = await next(event);
    if (outcome.deny || outcome.isError || !/(^|[\\/])SKILL\.md$/.test(event.file_path)) {
      return outcome;
    }
    const errors = await check($, options, event.file_path).catch(() => []);
    return errors.length === 0 ? outcome : { ...outcome, context: [...(outcome.context ?? []), errors.join("\n")] };
  });
}

/**
 * @param {Engine} $
 * @param {Options} options
 */
async function addRecall($, options) {
  const { name, description, inputSchema } = await describe($, options);
  await $.tool.register({ name, description, inputSchema, isDeferred: false, isReadOnly: true, isConcurrencySafe: true });
}

/**
 * @param {Engine} $
 * @param {Options} options
 * @param {object} event
 * @returns {Promise<ToolResult>}
 */
async function recall($, options, event) {
  const call = { arguments: event, cwd: await $.session.root(), session: await $.session.id() };
  const { timeoutMs } = await describe($, options);
  const { text, attachment } = await run($, options, ["mcp", "call"], call, timeoutMs);
  if (!/^image\/(png|jpeg|gif|webp)$/.test(attachment?.mediaType)) {
    return { result: text }; // for any other file, the text says how to save it
  }
  const image = { type: "image", source: { type: "base64", media_type: attachment.mediaType, data: attachment.data } };
  return { result: text, content: [{ type: "text", text }, image] };
}

/**
 * Returns what would fail a check of a skill. A missing stamp is left out, since the project may use none.
 * @param {Engine} $
 * @param {Options} options
 * @param {string} path
 * @returns {Promise<string[]>}
 */
async function check($, options, path) {
  const argv = [await find($, options), "check", "--quiet", "--format=json", "--", path];
  const { stdout } = await $.process.run(argv, { timeoutMs: quickMs }); // findings give status 1
  /** @type {Check} */
  const report = JSON.parse(stdout);
  return report.skills.flatMap((skill) =>
    skill.findings
      .filter(({ code, level }) => level === "error" && code !== "missing-stamp")
      .map(({ code, line, message }) => `tokenstamp check: ${skill.path}:${line}: ${code}: ${message}`),
  );
}

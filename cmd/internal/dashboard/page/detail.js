// An opened run: its facts, and what became of each call.
import { choose, chosen } from "./address.js";
import { command } from "./commands.js";
import { clipped, element, fact, nothing, numberCell, table } from "./elements.js";
import { matcher } from "./filters.js";
import { isSaving, plural, twoDigits, whole } from "./words.js";
/** @import { Child, Decision, FullRecord, Run } from "./types.js" */

/** What was done, and what would have been done in a run that fell back. */
const ACTION_NAMES = new Map([
  ["keep", ["Kept", "Would keep"]],
  ["truncate_result", ["Cut", "Would cut"]],
  ["drop_call", ["Removed", "Would remove"]],
]);

/**
 * @typedef {object} Row
 * @property {string} tool
 * @property {string} subject
 * @property {string} input
 * @property {string} action
 * @property {number} [score]
 * @property {number} size
 * @property {number} [cut]
 * @property {string} [recallId]
 */

/** @type {(path: string, project: string) => string} */
const withinProject = (path, project) =>
  project && path.startsWith(project) && /[/\\]/.test(path.charAt(project.length)) ? path.slice(project.length + 1) : path;

/** @type {(run: Run, d: Decision) => Row} */
function decisionRow(run, d) {
  const isPinned = d.reason === "pinned";
  const [size, cut] = run.imported ? [d.resultChars, d.savedChars] : [d.resultTokens, d.savedTokens];
  return {
    tool: d.name,
    subject: withinProject(d.subject || d.inputPreview, run.project),
    input: d.inputPreview,
    action: isPinned ? "Pinned" : (ACTION_NAMES.get(d.action)?.[run.fallback ? 1 : 0] ?? d.action),
    score: isPinned ? undefined : d.keepResult,
    size,
    cut: d.action === "keep" ? undefined : cut,
    recallId: run.fallback ? undefined : d.recallId,
  };
}

/** @type {(run: Run, record: FullRecord) => Row[]} */
function rowsOf(run, { decisions, recallId }) {
  const rows = decisions.map((d) => decisionRow(run, d));
  if (run.unscored > 0) {
    const subject = "Earlier messages, which did not fit and were not scored";
    rows.unshift({ tool: "", subject, input: "", action: "Left out", size: run.unscored, cut: run.unscored, recallId });
  }
  return rows;
}

/** @type {(id: string | undefined, flags: string) => HTMLElement} */
function recallCell(id, flags) {
  if (!id) {
    return element("td", "");
  }
  // Only an id that a shell takes as one plain word goes into a command.
  return element("td", "recall", /^\w+$/.test(id) ? command(`tokenstamp recall ${id}${flags}`) : clipped("code", "", id));
}

/** @type {(run: Run, rows: Row[], recallFlags: string) => HTMLTableElement} */
function callTable(run, rows, recallFlags) {
  const tone = isSaving(run) ? "toned saved" : "toned";
  const cut = run.fallback ? "Would save" : isSaving(run) ? "Saved" : "Left out";
  return table(rows, [
    ["Tool", (row) => clipped("td", "name", row.tool)],
    ["Path or command", (row) => Object.assign(element("td", "fill subject", element("code", "", row.subject)), { title: row.input })],
    ["Decision", (row) => element("td", row.cut === undefined || run.fallback ? "muted" : tone, row.action)],
    ["Score", (row) => numberCell(row.score === undefined ? "" : twoDigits(row.score))],
    [run.imported ? "Characters" : "Tokens", (row) => numberCell(whole(row.size))],
    [cut, (row) => numberCell(row.cut === undefined ? "" : whole(row.cut))],
    rows.some((row) => row.recallId) && ["Get it back", (row) => recallCell(row.recallId, recallFlags)],
  ]);
}

/** @type {(run: Run, rows: Row[], recallFlags: string) => Child[]} */
function filteredCalls(run, rows, recallFlags) {
  const calls = callTable(run, rows, recallFlags);
  const label = "Filter by tool, path, command or decision";
  const input = Object.assign(element("input", "calls"), { type: "search", placeholder: label, ariaLabel: label, value: chosen("calls") });
  const none = nothing("No calls match.");
  function filter() {
    const matches = matcher(input.value);
    const isShown = rows.map((row) => matches(() => [row.tool, row.subject, row.input, row.action].join("\n")));
    isShown.forEach((shown, i) => (calls.tBodies[0].rows[i].hidden = !shown));
    none.hidden = isShown.includes(true);
  }
  input.addEventListener("input", () => {
    choose({ calls: input.value }, "replaceState");
    filter();
  });
  filter();
  return [input, Object.assign(element("div", "scroll", calls, none), { tabIndex: 0 })];
}

/** @type {(run: Run, record: FullRecord) => Child[]} */
export function runDetail(run, record) {
  const { stats, fallback, notes = [] } = record;
  const [kept, cut] = isSaving(run) ? ["kept", "saved"] : ["restored", "left out"];
  const facts = [
    ["Time", new Date(run.time).toLocaleString()],
    ["Project", run.project],
    ["Session", run.sessionId],
    ["Trigger", run.trigger],
    ["Recorded by", run.imported && "save-token-jev"],
    ["Scorer", stats.scorer],
    ["Budget", stats.budget > 0 && plural(stats.budget, "token")],
    ["Characters", !run.fallback && `${whole(run.kept.chars)} ${kept}, ${whole(run.cut.chars)} ${cut}`],
    ["Took", stats.ms > 0 && `${whole(stats.ms)} ms`],
  ];
  const outcome = run.restores ? "The host wrote its summary, and tokenstamp added to it" : "The host compacted by itself";
  const notices = fallback ? [`${outcome}: ${fallback}`, ...notes] : notes;
  const rows = rowsOf(run, record);
  return [
    ...notices.map((text) => element("p", "notice", text)),
    element("dl", "facts", ...facts.filter(([, value]) => value).map(([term, value]) => fact("", `${term}`, `${value}`))),
    ...(rows.length > 0 ? filteredCalls(run, rows, record.recallFlags) : []),
  ];
}

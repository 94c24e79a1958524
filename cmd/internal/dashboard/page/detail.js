// An opened run: its facts, and what became of each call.
import { callFilter, chooseCallFilter } from "./address.js";
import { command } from "./commands.js";
import { clipped, element, fact, nothing, numberCell, table } from "./elements.js";
import { matcher } from "./filters.js";
import { server } from "./request.js";
import { isSaving, plural, twoDigits, whole } from "./words.js";
/** @import { Child, Decision, FullRecord, Run } from "./types.js" */

/** What was done, and what would have been done in a run that fell back. */
const ACTION_NAMES = new Map([
  ["keep", ["Kept", "Would keep"]],
  ["truncate_result", ["Cut", "Would cut"]],
  ["drop_call", ["Removed", "Would remove"]],
]);

/** Why a plugin chose its moment. */
const REASONS = new Map([
  ["pause", "tokenstamp, after a pause"],
  ["resume", "tokenstamp, on a resume"],
  ["model", "tokenstamp, after a change of model"],
  ["cost", "tokenstamp, as the history had become costly"],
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
 * @property {string[]} ids that together give back what was cut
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
    input: [d.inputPreview, ...(d.moreFiles ?? [])].join("\n"),
    action: isPinned ? "Pinned" : (ACTION_NAMES.get(d.action)?.[run.fallback ? 1 : 0] ?? d.action),
    score: isPinned ? undefined : d.keepResult,
    size,
    cut: d.action === "keep" ? undefined : cut,
    ids: run.fallback ? [] : [d.callRecallId ?? "", d.recallId ?? ""].filter(Boolean),
  };
}

/** @type {(run: Run, record: FullRecord) => Row[]} */
function rowsOf(run, { decisions, recallId }) {
  const rows = decisions.map((d) => decisionRow(run, d));
  if (run.unscored > 0) {
    const subject = "Earlier messages, which did not fit and were not scored";
    rows.unshift({ tool: "", subject, input: "", action: "Left out", size: run.unscored, cut: run.unscored, ids: recallId ? [recallId] : [] });
  }
  return rows;
}

/** @type {(ids: string[]) => HTMLElement} */
function recallCell(ids) {
  if (ids.length === 0) {
    return element("td", "");
  }
  // Only ids that a shell takes as plain words go into a command.
  const arePlain = ids.every((id) => /^\w+$/.test(id));
  return element("td", "recall", arePlain ? command(`tokenstamp recall ${ids.join(" ")}${server.dataDirFlag}`) : clipped("code", "", ids.join(" ")));
}

/** @type {(run: Run, rows: Row[]) => HTMLTableElement} */
function callTable(run, rows) {
  const tone = isSaving(run) ? "toned saved" : "toned";
  const cut = run.fallback ? "Would save" : isSaving(run) ? "Saved" : "Left out";
  return table(rows, [
    ["Tool", (row) => clipped("td", "name", row.tool)],
    ["Path or command", (row) => Object.assign(element("td", "fill subject", element("code", "", row.subject)), { title: row.input })],
    ["Decision", (row) => element("td", row.cut === undefined || run.fallback ? "muted" : tone, row.action)],
    ["Score", (row) => numberCell(row.score === undefined ? "" : twoDigits(row.score))],
    [run.imported ? "Result, characters" : "Result, tokens", (row) => numberCell(whole(row.size))],
    [cut, (row) => numberCell(row.cut === undefined ? "" : whole(row.cut))],
    rows.some((row) => row.ids.length > 0) && ["Get it back", (row) => recallCell(row.ids)],
  ]);
}

/** @type {(run: Run, rows: Row[]) => Child[]} */
function filteredCalls(run, rows) {
  const calls = callTable(run, rows);
  const label = "Filter by tool, path, command or decision";
  const input = Object.assign(element("input", "calls"), { type: "search", placeholder: label, ariaLabel: label, value: callFilter(run.id) });
  const none = nothing("No calls match.");
  function filter() {
    const matches = matcher(input.value);
    const isShown = rows.map((row) => matches(() => [row.tool, row.subject, row.input, row.action].join("\n")));
    isShown.forEach((shown, i) => (calls.tBodies[0].rows[i].hidden = !shown));
    none.hidden = isShown.includes(true);
  }
  input.addEventListener("input", () => {
    chooseCallFilter(run.id, input.value);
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
    ["Sub-agent", record.agentId],
    ["Trigger", REASONS.get(record.chosen ?? "") ?? run.trigger],
    ["Recorded by", run.imported && "save-token-jev"],
    ["Scorer", stats.scorer],
    ["Budget", stats.budget > 0 && plural(stats.budget, "token")],
    ["Characters", !run.fallback && `${whole(run.kept.chars)} ${kept}, ${whole(run.cut.chars)} ${cut}`],
    ["Took", stats.ms > 0 && `${whole(stats.ms)} ms`],
  ];
  const failure = run.skipped ? "The history was left as it was" : "The host compacted by itself";
  const outcome = run.restores ? "The host wrote its summary, and tokenstamp added to it" : failure;
  const notices = fallback ? [`${outcome}: ${fallback}`, ...notes] : notes;
  const rows = rowsOf(run, record);
  return [
    ...notices.map((text) => element("p", "notice", text)),
    element("dl", "facts", ...facts.filter(([, value]) => value).map(([term, value]) => fact("", `${term}`, `${value}`))),
    ...(rows.length > 0 ? filteredCalls(run, rows) : []),
  ];
}

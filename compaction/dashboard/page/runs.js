// The list of runs, and the decisions of one that is opened.
import { bar, byId, clipped, element, fact, nothing, numberCell, table } from "./elements.js";
import { describe, request } from "./request.js";
import { isSaving, percent, plural, timeText, tokensText, whole } from "./words.js";
/** @import { Child, Decision, FullRecord, Run } from "./types.js" */

const RUNS_PER_PAGE = 20;
const HOST_NAMES = new Map([["claude", "Claude Code"], ["codex", "Codex"], ["opencode", "OpenCode"]]);
const ACTION_NAMES = new Map([["keep", "Kept"], ["truncate_result", "Cut"], ["drop_call", "Removed"]]);

/** @param {Run} run */
function outcome(run) {
  if (run.fallback) {
    return element("span", "clip fallback", element("strong", "", "Fell back"), ` · ${run.fallback}`);
  }
  const [kept, cut] = [tokensText([run], "kept"), tokensText([run], "cut")];
  const before = run.kept.tokens + run.cut.tokens;
  const [tone, shown, rest, headline, aside] = isSaving(run)
    ? ["saved", run.cut, run.kept, `Saved ${cut}`, `${percent(run.cut.tokens / (before || 1))} of ${whole(before)}`]
    : ["restored", run.kept, run.cut, `Restored ${kept}`, `left out ${cut}`];
  const words = element("span", "clip", element("strong", "", headline), element("span", "muted", ` · ${aside}`));
  return element("span", `outcome ${tone}`, words, bar(before, [tone, shown.tokens], ["plain", rest.tokens]));
}

/** @type {(run: Run, decisions: Decision[]) => HTMLElement} */
function decisionTable(run, decisions) {
  /** @type {(d: Decision) => string} */
  const action = (d) => (d.reason === "pinned" ? "Pinned" : (ACTION_NAMES.get(d.action) ?? d.action));
  const tone = isSaving(run) ? "toned saved" : "toned";
  const cut = run.fallback ? "Would cut" : isSaving(run) ? "Saved" : "Left out";
  return table(decisions, [
    ["Tool", (d) => clipped("td", "name", d.name)],
    ["Input", (d) => clipped("td", "fill", d.inputPreview)],
    ["Decision", (d) => element("td", d.action === "keep" ? "muted" : tone, action(d))],
    ["Score", (d) => numberCell(d.reason === "pinned" ? "" : d.keepResult.toFixed(2))],
    [run.imported ? "Characters" : "Tokens", (d) => numberCell(whole(run.imported ? d.resultChars : d.resultTokens))],
    [cut, (d) => numberCell(d.action === "keep" ? "" : whole(run.imported ? d.savedChars : d.savedTokens))],
    decisions.some((d) => d.recallId) && [
      "Get it back",
      (d) => element("td", "", d.recallId ? element("code", "recall", `tokenstamp recall ${d.recallId}`) : ""),
    ],
  ]);
}

/** @type {(run: Run, record: FullRecord) => Child[]} */
function runDetail(run, { stats, decisions, notes = [] }) {
  const [kept, cut] = isSaving(run) ? ["kept", "saved"] : ["restored", "left out"];
  const facts = [
    ["Time", new Date(run.createdAt).toLocaleString()],
    ["Session", run.sessionId],
    ["Trigger", run.trigger],
    ["Recorded by", run.imported && "save-token-jev"],
    ["Scorer", stats.scorer],
    ["Budget", stats.budget > 0 && plural(stats.budget, "token")],
    ["Characters", !run.fallback && `${whole(run.kept.chars)} ${kept}, ${whole(run.cut.chars)} ${cut}`],
    ["Took", stats.ms > 0 && `${whole(stats.ms)} ms`],
  ];
  const notices = run.fallback ? [`The host compacted by itself: ${run.fallback}`, ...notes] : notes;
  return [
    ...notices.map((text) => element("p", "notice", text)),
    element("dl", "facts", ...facts.filter(([, value]) => value).map(([term, value]) => fact("", `${term}`, `${value}`))),
    decisions.length > 0 ? element("div", "scroll", decisionTable(run, decisions)) : "",
  ];
}

/** @param {Run} run */
function runRow(run) {
  const line = element(
    "summary",
    "run-line",
    element("span", "", timeText(new Date(run.createdAt))),
    element("span", "clip", HOST_NAMES.get(run.host) ?? run.host),
    clipped("code", "muted", run.sessionId),
    outcome(run),
  );
  const detail = element("div", "detail", "Loading…");
  const row = element("details", "", line, detail);
  row.id = `run-${run.id}`;
  row.addEventListener("toggle", async () => {
    if (!row.open) {
      return;
    }
    try {
      const response = await request(`/page/run?id=${run.id}`);
      detail.replaceChildren(...runDetail(run, await response.json()));
    } catch (error) {
      detail.replaceChildren(element("p", "notice", describe(error)));
    }
  });
  return row;
}

/** @type {(listed: Run[], wanted: number) => number} It returns the page that it shows, which is the nearest that exists. */
export function showRuns(listed, wanted) {
  const page = Math.max(0, Math.min(wanted, Math.ceil(listed.length / RUNS_PER_PAGE) - 1));
  const from = page * RUNS_PER_PAGE;
  const shown = listed.slice(from, from + RUNS_PER_PAGE);
  // A row that is there already is used again, so that it stays open when a new run comes in.
  const rows = shown.map((run) => document.getElementById(`run-${run.id}`) ?? runRow(run));
  byId("runs").replaceChildren(...(rows.length > 0 ? rows : [nothing("No runs match.")]));
  byId("pages").hidden = listed.length <= RUNS_PER_PAGE;
  byId("page-range").textContent = `${whole(from + 1)} to ${whole(from + shown.length)} of ${whole(listed.length)}`;
  byId("newer").toggleAttribute("disabled", from === 0);
  byId("older").toggleAttribute("disabled", from + shown.length === listed.length);
  return page;
}

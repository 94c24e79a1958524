// The list of runs, a page at a time.
import { choose, chooseCallFilter, chosen, openRuns } from "./address.js";
import { runDetail } from "./detail.js";
import { bar, byId, clipped, element, update } from "./elements.js";
import { hostTitle } from "./hosts.js";
import { describe, request } from "./request.js";
import { folderName, isSaving, percent, timeText, tokensText, whole } from "./words.js";
/** @import { Run } from "./types.js" */

const RUNS_PER_PAGE = 20;

/** @param {Run} run */
function outcome(run) {
  if (run.fallback) {
    return element("span", "clip fallback", element("strong", "", run.skipped ? "Skipped" : "Fell back"), ` · ${run.fallback}`);
  }
  const [kept, cut] = [tokensText([run], "kept"), tokensText([run], "cut")];
  const before = run.kept.tokens + run.cut.tokens;
  const [tone, shown, rest, headline, aside] = isSaving(run)
    ? ["saved", run.cut, run.kept, `Saved ${cut}`, `${percent(run.cut.tokens / (before || 1))} of ${whole(before)}`]
    : ["restored", run.kept, run.cut, `Restored ${kept}`, `left out ${cut}`];
  const badge = run.imported ? element("span", "badge", "save-token-jev") : "";
  const reason = run.handOverReason && ` · fell back: ${run.handOverReason}`;
  const words = element("span", "clip", element("strong", "", headline), element("span", "muted", ` · ${aside}${reason}`));
  words.title = words.textContent;
  return element("span", `outcome ${tone}`, words, badge, bar(before, [tone, shown.tokens], ["plain", rest.tokens]));
}

/** @param {Run} run */
function runRow(run) {
  const line = element(
    "summary",
    "run-line",
    element("span", "", timeText(run.time)),
    element("span", "clip", hostTitle(run.host)),
    Object.assign(element("span", "clip project", folderName(run.project)), { title: run.project }),
    clipped("code", "muted", run.sessionId),
    outcome(run),
  );
  const detail = element("div", "detail", "Loading…");
  const row = element("details", "", line, detail);
  row.id = run.id;
  row.addEventListener("toggle", async () => {
    const others = openRuns().filter((id) => id !== run.id);
    choose({ run: row.open ? [...others, run.id] : others }, "replaceState");
    if (!row.open) {
      chooseCallFilter(run.id, "");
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

/**
 * Makes the list show some runs. A row that stays is not touched, since even
 * putting it back in its place would reset its scrolling, selection and focus.
 * @param {Run[]} runs
 */
function listRows(runs) {
  const list = byId("runs");
  const [wanted, open] = [new Set(runs.map((run) => run.id)), openRuns()];
  [...list.children].filter((row) => !wanted.has(row.id)).forEach((row) => row.remove());
  runs.forEach((run, i) => {
    const there = list.children.item(i);
    const row = there?.id === run.id ? there : list.insertBefore(runRow(run), there);
    row.toggleAttribute("open", open.includes(run.id));
  });
}

/** @param {Element} row */
const isInUse = (row) => row.matches("[open], :focus-within") || Boolean(getSelection()?.containsNode(row, true));

/**
 * A page starts at a run and not at a number, so new runs do not move it. The first page does
 * move, and grows so as not to lose a row that is in use.
 * @param {Run[]} listed
 * @param {boolean} isRefresh whether the runs changed, and not the user's choice
 */
function pageOf(listed, isRefresh) {
  /** @type {(id: string) => number} */
  const placeOf = (id) => listed.findIndex((run) => run.id === id);
  const from = Math.max(0, placeOf(chosen("start")));
  const to = from + RUNS_PER_PAGE;
  if (isRefresh) {
    const inUse = [...byId("runs").children].filter(isInUse);
    return { from, to: Math.max(to, ...inUse.map((row) => placeOf(row.id) + 1)) };
  }
  const opened = placeOf(openRuns().at(-1) ?? "");
  if (opened >= 0 && (opened < from || opened >= to)) {
    choose({ start: listed[opened].id }, "replaceState");
    return { from: opened, to: opened + RUNS_PER_PAGE };
  }
  return { from, to };
}

/** @type {(listed: Run[], isRefresh: boolean) => void} */
export function showRuns(listed, isRefresh) {
  const { from, to } = pageOf(listed, isRefresh);
  const shown = listed.slice(from, to);
  listRows(shown);
  byId("no-runs").hidden = listed.length > 0;
  byId("pages").hidden = shown.length === listed.length;
  update(byId("page-range"), `${whole(from + 1)} to ${whole(from + shown.length)} of ${whole(listed.length)}`);
  byId("newer").toggleAttribute("disabled", from === 0);
  byId("newer").dataset.start = from > RUNS_PER_PAGE ? listed[from - RUNS_PER_PAGE].id : "";
  byId("older").toggleAttribute("disabled", to >= listed.length);
  byId("older").dataset.start = listed[to]?.id ?? "";
}

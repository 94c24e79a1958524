// Fetches a summary of every run, and shows what the address asks for.
import { choose, chosen, openRuns } from "./address.js";
import { moveInChart, showChart } from "./chart.js";
import { command, copyOnClick } from "./commands.js";
import { byId, element, update } from "./elements.js";
import { chosenPeriod, chosenRuns, filters, showFilters } from "./filters.js";
import { learnHosts } from "./hosts.js";
import { describe, request } from "./request.js";
import { showRuns } from "./runs.js";
import { showTools } from "./tools.js";
import { showTotals } from "./totals.js";
import { forgetUsage, loadUsage, showUsage, usage } from "./usage.js";
import { addDays, estimateSign, isRestoring, isSaving } from "./words.js";
/** @import { History, Run } from "./types.js" */

const POLL_MS = 5000;

/** @type {{runs: Run[], tag: string, hasUsage: boolean}} The runs are newest first. */
const state = { runs: [], tag: "", hasUsage: false };
const onlyFallbacks = /** @type {HTMLInputElement} */ (byId("only-fallbacks"));

/** @param {boolean} isRefresh whether the data changed, and not the user's choice */
function show(isRefresh) {
  const isUsage = state.hasUsage && chosen("view") === "usage";
  const isEmpty = state.runs.length === 0;
  const runs = chosenRuns(state.runs);
  const isShown = {
    views: state.hasUsage,
    filters: isUsage || !isEmpty,
    usage: isUsage,
    "usage-note": isUsage,
    totals: !isUsage,
    "runs-note": !isUsage,
    empty: !isUsage && isEmpty,
    report: !isUsage && !isEmpty,
    gone: openRuns().some((id) => !state.runs.some((run) => run.id === id)),
    "saved-note": !isUsage && runs.some(isSaving),
    "restored-note": !isUsage && runs.some(isRestoring),
    "estimate-note": !isUsage && estimateSign(runs) !== "",
  };
  Object.entries(isShown).forEach(([id, shown]) => (byId(id).hidden = !shown));
  if (isUsage) {
    showFilters([...usage.projects], usage.oldest, "Search skills");
    showUsage();
    void loadUsage(() => show(true));
  } else {
    forgetUsage();
    showCompactions(runs, isRefresh);
  }
}

/** @type {(runs: Run[], isRefresh: boolean) => void} */
function showCompactions(runs, isRefresh) {
  const oldest = state.runs.at(-1)?.time ?? Infinity;
  const { from, to } = chosenPeriod();
  showFilters(state.runs.map((run) => run.project), oldest, "Search by session, project, day, tool or reason");
  onlyFallbacks.checked = Boolean(chosen("fallbacks"));
  showTotals(runs);
  // Nothing is known of the days before the oldest record.
  showChart(runs, { from: Math.max(from, addDays(oldest, 0)), to });
  showTools(runs);
  showRuns(onlyFallbacks.checked ? runs.filter((run) => run.fallback || run.handOverReason) : runs, isRefresh);
}

/** @param {History} history */
function accept({ dataDir, hosts, hasUsage, runs }) {
  for (const run of runs) {
    run.time = Date.parse(run.createdAt);
  }
  state.runs = runs.reverse().sort((a, b) => b.time - a.time);
  state.hasUsage = hasUsage;
  learnHosts(hosts, runs);
  update(byId("folder"), "Records are in ", element("code", "", dataDir), ".");
  const names = hosts.length > 0 ? hosts.map((host) => host.name) : ["--help"];
  update(byId("install"), ...names.map((name) => command(`tokenstamp install ${name}`)));
}

async function refresh() {
  try {
    const response = await request("/page/runs", { "If-None-Match": state.tag });
    if (response.ok) {
      const isRefresh = state.tag !== "";
      accept(await response.json());
      state.tag = response.headers.get("ETag") ?? "";
      show(isRefresh);
    }
    byId("problem").hidden = true;
  } catch (error) {
    byId("problem").textContent = describe(error);
    byId("problem").hidden = false;
  }
  document.querySelector("main")?.removeAttribute("aria-busy");
}

/** A page out of sight asks for nothing, which lets a dashboard that a hook started exit. */
async function refreshIfSeen() {
  if (!document.hidden) {
    await refresh();
  }
}

/** @type {(changes: Parameters<typeof choose>[0], how?: Parameters<typeof choose>[1]) => void} */
function go(changes, how = "pushState") {
  choose({ start: "", run: "", calls: "", ...changes }, how);
  show(false);
}

filters.addEventListener("submit", (event) => event.preventDefault());
document.querySelector("header")?.addEventListener("input", (event) => {
  const { name, value } = /** @type {HTMLInputElement} */ (event.target);
  const otherPeriods = name === "day" || name === "days" ? { days: "", day: "", until: "" } : {};
  // Back does not undo a search letter by letter.
  go({ ...otherPeriods, [name]: value }, name === "q" && chosen("q") ? "replaceState" : "pushState");
});
byId("clear-day").addEventListener("click", () => go({ day: "", until: "" }));
byId("chart").addEventListener("keydown", moveInChart);
byId("chart").addEventListener("click", ({ target }) => {
  const column = target instanceof Element && target.closest("button");
  if (column) {
    go({ day: column.dataset.day, until: column.dataset.until });
  }
});
onlyFallbacks.addEventListener("change", () => go({ fallbacks: onlyFallbacks.checked ? "1" : "" }));
for (const button of [byId("newer"), byId("older")]) {
  button.addEventListener("click", () => go({ start: button.dataset.start }));
}
for (const place of document.querySelectorAll("[data-command]")) {
  place.append(command(place.getAttribute("data-command") ?? ""));
}
document.addEventListener("click", copyOnClick);
document.addEventListener("visibilitychange", refreshIfSeen);
addEventListener("popstate", () => show(false));

await refresh();
document.querySelector("#runs [open]")?.scrollIntoView({ block: "center" });
setInterval(refreshIfSeen, POLL_MS);

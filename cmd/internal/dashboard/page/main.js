// Fetches a summary of every run, and shows what the address asks for.
import { choose, chooseView, chosen, openRuns } from "./address.js";
import { focusChart, moveInChart, showChart } from "./chart.js";
import { command, copyOnClick } from "./commands.js";
import { byId, element, update } from "./elements.js";
import { chosenPeriod, chosenRuns, filters, showFilters, typing } from "./filters.js";
import { learnHosts } from "./hosts.js";
import { describe, request, server } from "./request.js";
import { showRuns } from "./runs.js";
import { showTools } from "./tools.js";
import { showTotals } from "./totals.js";
import { loadUsage, showUsage, usage } from "./usage.js";
import { addDays, estimateSign, fellBack, isRestoring, isSaving } from "./words.js";
/** @import { History, Run } from "./types.js" */

const POLL_MS = 5000;

/** @type {{runs: Run[], tag: string}} The runs are newest first. */
const state = { runs: [], tag: "" };
const onlyFallbacks = /** @type {HTMLInputElement} */ (byId("only-fallbacks"));

/** @param {boolean} isRefresh whether the data changed, and not the user's choice */
function show(isRefresh) {
  const isUsage = chosen("view") === "usage";
  const isEmpty = state.runs.length === 0;
  const runs = chosenRuns(state.runs);
  const isShown = {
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
    showFilters(usage.report?.allProjects ?? [], usage.oldest, "Search skills");
    showUsage();
  } else {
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
  showRuns(onlyFallbacks.checked ? runs.filter(fellBack) : runs, isRefresh);
}

/** @param {History} history */
function accept({ dataDir, dataDirFlag, hosts, runs }) {
  for (const run of runs) {
    run.time = Date.parse(run.createdAt);
  }
  state.runs = runs.reverse().sort((a, b) => b.time - a.time);
  server.dataDirFlag = dataDirFlag;
  learnHosts(hosts, runs);
  update(byId("folder"), "Records are in ", element("code", "", dataDir), ".");
  update(byId("install"), ...hosts.map(({ name }) => command(`tokenstamp install ${name}`)));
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
    document.querySelector("main")?.removeAttribute("aria-busy");
    if (chosen("view") === "usage" && (await loadUsage())) {
      show(true);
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

function showChoice() {
  show(false);
  if (chosen("view") === "usage") {
    void refresh();
  }
}

/** @type {(changes: Parameters<typeof choose>[0], how?: Parameters<typeof choose>[1]) => void} */
function go(changes, how = "pushState") {
  choose({ start: "", run: "", calls: "", ...changes }, how);
  showChoice();
}

filters.addEventListener("submit", (event) => event.preventDefault());
filters.addEventListener("focusout", () => delete typing.into);
byId("views").addEventListener("input", (event) => {
  chooseView(/** @type {HTMLInputElement} */ (event.target).value);
  showChoice();
});
filters.addEventListener("input", (event) => {
  const control = /** @type {HTMLInputElement} */ (event.target);
  const { name, value } = control;
  // Back undoes all that was typed into a field, and not each key.
  const how = typing.into === control ? "replaceState" : "pushState";
  typing.into = name === "q" || name === "day" ? control : undefined;
  const otherPeriods = name === "day" || name === "days" ? { days: "", day: "", until: "" } : {};
  const isHalfTypedYear = name === "day" && value.startsWith("0");
  go({ ...otherPeriods, [name]: isHalfTypedYear ? "" : value }, how);
});
// Each of these two removes the control that was used, so the focus goes to the one that undoes it.
byId("clear-day").addEventListener("click", () => {
  go({ day: "", until: "" });
  focusChart();
});
document.addEventListener("click", ({ target }) => {
  const column = target instanceof Element && target.closest(".period");
  if (column instanceof HTMLElement) {
    go({ days: "", day: column.dataset.day, until: column.dataset.until });
    byId("clear-day").focus({ preventScroll: true });
  }
});
document.addEventListener("keydown", moveInChart);
onlyFallbacks.addEventListener("change", () => go({ fallbacks: onlyFallbacks.checked ? "1" : "" }));
for (const button of [byId("newer"), byId("older")]) {
  button.addEventListener("click", () => go({ start: button.dataset.start }));
}
for (const place of document.querySelectorAll("[data-command]")) {
  place.append(command(place.getAttribute("data-command") ?? ""));
}
document.addEventListener("click", copyOnClick);
document.addEventListener("visibilitychange", refreshIfSeen);
addEventListener("popstate", () => {
  delete typing.into;
  showChoice();
});

await refresh();
document.querySelector("#runs [open]")?.scrollIntoView({ block: "center" });
setInterval(refreshIfSeen, POLL_MS);

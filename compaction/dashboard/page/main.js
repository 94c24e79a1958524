// Fetches a summary of every run, filters it and shows it.
import { showChart } from "./chart.js";
import { byId, element } from "./elements.js";
import { describe, request } from "./request.js";
import { showRuns } from "./runs.js";
import { showTools } from "./tools.js";
import { showTotals } from "./totals.js";
import { DAY_MS, estimateSign, isRestoring } from "./words.js";
/** @import { Run } from "./types.js" */

const POLL_MS = 5000;

/** @type {{runs: Run[], tag: string, page: number}} The runs are newest first. */
const state = { runs: [], tag: "", page: 0 };
const filters = /** @type {HTMLFormElement} */ (byId("filters"));
const onlyFallbacks = /** @type {HTMLInputElement} */ (byId("only-fallbacks"));

function show() {
  const chosen = new FormData(filters);
  const [host, days] = [chosen.get("host"), Number(chosen.get("days"))];
  const since = days ? Date.now() - days * DAY_MS : -Infinity;
  const runs = state.runs.filter((run) => (!host || run.host === host) && Date.parse(run.createdAt) >= since);

  const isEmpty = state.runs.length === 0;
  byId("empty").hidden = !isEmpty;
  byId("report").hidden = filters.hidden = isEmpty;
  byId("codex-note").hidden = !runs.some(isRestoring);
  byId("estimate-note").hidden = !estimateSign(runs);
  showTotals(runs);
  showChart(runs, days);
  showTools(runs);
  state.page = showRuns(onlyFallbacks.checked ? runs.filter((run) => run.fallback) : runs, state.page);
}

async function refresh() {
  try {
    const response = await request("/page/runs", { "If-None-Match": state.tag });
    if (response.ok) {
      /** @type {{dataDir: string, runs: Run[]}} */
      const { dataDir, runs } = await response.json();
      state.runs = runs.reverse().sort((a, b) => Date.parse(b.createdAt) - Date.parse(a.createdAt));
      state.tag = response.headers.get("ETag") ?? "";
      byId("folder").replaceChildren("Records are in ", element("code", "", dataDir), ".");
      show();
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

/** @param {number} page */
function turnTo(page) {
  state.page = page;
  show();
}

filters.addEventListener("change", () => turnTo(0));
onlyFallbacks.addEventListener("change", () => turnTo(0));
byId("newer").addEventListener("click", () => turnTo(state.page - 1));
byId("older").addEventListener("click", () => turnTo(state.page + 1));
document.addEventListener("visibilitychange", refreshIfSeen);

await refresh();
setInterval(refreshIfSeen, POLL_MS);

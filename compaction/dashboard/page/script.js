// The dashboard's page. It fetches a summary of every run, and a run's decisions when that is opened.
// Text from a transcript reaches the page only as text nodes, through element().

/** @typedef {{tokens: number, chars: number}} Size */
/** @typedef {Size & {name: string, results: number}} ToolCut */
/**
 * @typedef {object} Run As summary.go writes it.
 * @property {string} id
 * @property {string} createdAt
 * @property {string} host
 * @property {string} sessionId
 * @property {string} trigger
 * @property {string} fallback
 * @property {boolean} imported
 * @property {Size} kept
 * @property {Size} cut
 * @property {ToolCut[]} tools
 */
/**
 * @typedef {object} Decision
 * @property {string} name
 * @property {string} inputPreview
 * @property {string} action
 * @property {string} reason
 * @property {number} keepResult
 * @property {number} resultChars
 * @property {number} savedChars
 * @property {number} resultTokens
 * @property {number} savedTokens
 * @property {string} [recallId]
 */
/** @typedef {{scorer: string, ms: number, budget: number, messagesBefore: number}} Stats */
/** @typedef {{stats: Stats, decisions: Decision[], notes?: string[]}} FullRecord */
/** @typedef {Node | string} Child */

const POLL_MS = 5000;
const RUNS_PER_PAGE = 20;
const MAX_TOOLS = 50;
const HOUR_MS = 3_600_000;
const DAY_MS = 24 * HOUR_MS;
const HOST_NAMES = new Map([["claude", "Claude Code"], ["codex", "Codex"], ["opencode", "OpenCode"]]);
const ACTION_NAMES = new Map([["keep", "Kept"], ["truncate_result", "Cut"], ["drop_call", "Removed"]]);

// Words and numbers

const whole = new Intl.NumberFormat("en").format;
const short = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 }).format;
const percent = new Intl.NumberFormat("en", { style: "percent" }).format;
const dayText = new Intl.DateTimeFormat(undefined, { month: "short", day: "numeric" }).format;
const monthText = new Intl.DateTimeFormat(undefined, { month: "short", year: "numeric" }).format;
const hourText = new Intl.DateTimeFormat(undefined, { weekday: "short", hour: "numeric" }).format;
const timeText = new Intl.DateTimeFormat(undefined, { month: "short", day: "numeric", hour: "numeric", minute: "2-digit" }).format;

/** @type {(n: number, thing: string) => string} */
const plural = (n, thing) => `${whole(n)} ${thing}${n === 1 ? "" : "s"}`;

/** @type {<T>(items: T[], value: (item: T) => number) => number} */
const sum = (items, value) => items.reduce((total, item) => total + value(item), 0);

/** @type {(run: Run) => boolean} */
const isSaving = (run) => !run.fallback && run.host !== "codex";

/** @type {(run: Run) => boolean} */
const isRestoring = (run) => !run.fallback && run.host === "codex";

/** @type {(runs: Run[]) => string} */
const estimateSign = (runs) => (runs.some((run) => run.imported) ? "≈" : "");

/** @type {(runs: Run[], part: "kept" | "cut") => string} */
const tokensText = (runs, part) => estimateSign(runs) + whole(sum(runs, (run) => run[part].tokens));

// Elements

/** @type {<Tag extends keyof HTMLElementTagNameMap>(tag: Tag, classes: string, ...children: Child[]) => HTMLElementTagNameMap[Tag]} */
function element(tag, classes, ...children) {
  const made = document.createElement(tag);
  made.className = classes;
  made.append(...children);
  return made;
}

/** @type {(id: string) => HTMLElement} */
const byId = (id) => /** @type {HTMLElement} */ (document.getElementById(id));

/**
 * Text that may not fit: it is cut off, and shown whole on hover.
 * @type {(tag: "span" | "td" | "code", classes: string, text: string) => HTMLElement}
 */
function clipped(tag, classes, text) {
  const made = element(tag, `clip ${classes}`, tag === "td" ? element("code", "", text) : text);
  made.title = text;
  return made;
}

/** @type {(full: number, ...pieces: [tone: string, amount: number][]) => HTMLElement} */
function bar(full, ...pieces) {
  const made = element("span", "bar");
  for (const [tone, amount] of pieces.filter((piece) => piece[1] > 0)) {
    made.appendChild(element("span", tone)).style.width = `${(100 * amount) / full}%`;
  }
  return made;
}

/** @type {(text: string) => HTMLElement} */
const numberCell = (text) => element("td", "number", text);

/**
 * A table of items. A column is its heading and a maker of its cells, or false to leave it out.
 * @template T
 * @param {T[]} items
 * @param {([heading: string, cell: (item: T) => HTMLElement] | false)[]} columns
 */
function table(items, columns) {
  const head = element("tr", "");
  const body = element("tbody", "");
  const shown = columns.filter((column) => column !== false);
  for (const item of items) {
    body.append(element("tr", "", ...shown.map(([, cell]) => cell(item))));
  }
  shown.forEach(([heading], i) => {
    const isNumber = body.rows[0].cells[i].classList.contains("number");
    head.append(element("th", isNumber ? "number" : "", heading));
  });
  return element("table", "", element("thead", "", head), body);
}

/** @type {(tone: string, term: string, ...values: string[]) => HTMLElement} */
const fact = (tone, term, ...values) =>
  element("div", tone, element("dt", "", term), ...values.map((value) => element("dd", "", value)));

/** @type {(text: string) => HTMLElement} */
const nothing = (text) => element("p", "nothing", text);

// Totals

/** @param {Run[]} runs */
function showTotals(runs) {
  const saving = runs.filter(isSaving);
  const restoring = runs.filter(isRestoring);
  const fallbacks = runs.length - saving.length - restoring.length;
  const sessions = new Set(runs.map((run) => run.sessionId)).size;

  /** @type {(label: string, unit: keyof Size) => HTMLElement} */
  function saved(label, unit) {
    const cut = sum(saving, (run) => run.cut[unit]);
    const before = cut + sum(saving, (run) => run.kept[unit]);
    return fact("saved", label, whole(cut), before ? `${percent(cut / before)} of ${whole(before)}` : "on Claude Code and OpenCode");
  }
  /** @type {(part: "kept" | "cut") => string} */
  const chars = (part) => `${whole(sum(restoring, (run) => run[part].chars))} characters`;

  const onlyCodex = restoring.length > 0 && saving.length === 0;
  const restored = ["Tokens restored on Codex", tokensText(restoring, "kept")];
  byId("totals").replaceChildren(
    fact("", "Compactions", whole(runs.length - fallbacks), `${plural(sessions, "session")}, ${plural(fallbacks, "fallback")}`),
    ...(onlyCodex
      ? [
          fact("restored", restored[0], restored[1], chars("kept")),
          fact("", "Tokens left out on Codex", tokensText(restoring, "cut"), chars("cut")),
        ]
      : [
          saved("Tokens saved", "tokens"),
          saved("Characters saved", "chars"),
          fact("restored", restored[0], restored[1], `${tokensText(restoring, "cut")} left out`),
        ]),
  );
}

// The chart

/**
 * The chart uses the first step that covers its time in few enough columns.
 * `start` gives the start of a date's period in local time, or of the nth after it.
 * @type {{name: string, upToMs: number, text: (date: Date) => string, start: (date: Date, n: number) => Date}[]}
 */
const STEPS = [
  { name: "hour", upToMs: 2 * DAY_MS, text: hourText, start: (d, n) => new Date(new Date(d).setMinutes(0, 0, 0) + n * HOUR_MS) },
  { name: "day", upToMs: 60 * DAY_MS, text: dayText, start: (d, n) => new Date(d.getFullYear(), d.getMonth(), d.getDate() + n) },
  { name: "week", upToMs: 400 * DAY_MS, text: dayText, start: (d, n) => new Date(d.getFullYear(), d.getMonth(), d.getDate() - ((d.getDay() + 6) % 7) + 7 * n) },
  { name: "month", upToMs: Infinity, text: monthText, start: (d, n) => new Date(d.getFullYear(), d.getMonth() + n) },
];
const MIN_COLUMNS = 12;
const MAX_COLUMNS = 120;

/**
 * The top of a scale that splits into four round parts.
 * @param {number} highest
 */
function scaleTop(highest) {
  const power = 10 ** Math.floor(Math.log10(Math.max(highest, 100)));
  return power * ([1, 1.2, 1.6, 2, 3, 4, 6, 8].find((n) => n * power >= highest) ?? 10);
}

/**
 * @param {Run[]} runs newest first, and at least one
 * @param {number} days the period up to now, or 0 for that of the runs
 */
function periodsOf(runs, days) {
  const newest = Date.parse(runs[0].createdAt);
  const last = new Date(days ? Math.max(Date.now(), newest) : newest);
  const first = days ? Date.now() - days * DAY_MS : Date.parse(runs[runs.length - 1].createdAt);
  const step = STEPS.find((step) => last.getTime() - first <= step.upToMs) ?? STEPS[0];
  const periods = [];
  let next = 0;
  for (let n = 0; n < MAX_COLUMNS && (n < MIN_COLUMNS || step.start(last, 1 - n).getTime() > first); n++) {
    const start = step.start(last, -n);
    const from = next;
    while (next < runs.length && Date.parse(runs[next].createdAt) >= start.getTime()) {
      next++;
    }
    const inside = runs.slice(from, next);
    periods.unshift({
      label: step.text(start),
      saved: sum(inside.filter(isSaving), (run) => run.cut.tokens),
      restored: sum(inside.filter(isRestoring), (run) => run.kept.tokens),
      runs: inside.length,
      fallbacks: inside.filter((run) => run.fallback).length,
    });
  }
  return { step, periods };
}

/** @type {(runs: Run[], days: number) => void} */
function showChart(runs, days) {
  byId("legend").replaceChildren(
    runs.some(isSaving) ? element("li", "saved", "Saved") : "",
    runs.some(isRestoring) ? element("li", "restored", "Restored on Codex") : "",
    runs.some((run) => run.fallback) ? element("li", "fallback", "Fell back") : "",
  );
  if (runs.length === 0) {
    byId("chart-title").textContent = "Tokens over time";
    byId("chart").replaceChildren(nothing("No runs in this period."));
    return;
  }
  const { step, periods } = periodsOf(runs, days);
  const top = scaleTop(Math.max(...periods.flatMap((period) => [period.saved, period.restored])));
  const tickEvery = Math.ceil(periods.length / 5);
  const tickMargin = Math.floor(tickEvery / 2);
  const plot = element("div", "plot");
  periods.forEach((period, i) => {
    const made = plot.appendChild(element("div", i < periods.length / 2 ? "period" : "period late"));
    const lines = [period.label, plural(period.runs, "run")];
    for (const tone of /** @type {const} */ (["saved", "restored"]).filter((tone) => period[tone] > 0)) {
      made.appendChild(element("span", `column ${tone}`)).style.height = `${(100 * period[tone]) / top}%`;
      lines.push(`${plural(period[tone], "token")} ${tone}`);
    }
    if (period.fallbacks > 0) {
      made.append(element("span", "dot fallback"));
      lines.push(`${whole(period.fallbacks)} fell back`);
    }
    if (i % tickEvery === tickMargin && i + tickMargin < periods.length) {
      made.append(element("span", "tick", period.label));
    }
    made.append(element("span", "tip", lines.join("\n")));
    made.role = "img";
    made.ariaLabel = lines.join(", ");
  });
  const scale = [4, 3, 2, 1, 0].map((quarters) => element("span", "", short((top * quarters) / 4)));
  byId("chart-title").textContent = `Tokens per ${step.name}`;
  byId("chart").replaceChildren(element("div", "scale", ...scale), plot);
}

// Tools

/** @param {Run[]} runs */
function showTools(runs) {
  /** @type {Map<string, {name: string, results: number, saved: number, savedChars: number, leftOut: number}>} */
  const byName = new Map();
  for (const run of runs) {
    for (const { name, results, tokens, chars } of run.tools) {
      const tool = byName.get(name) ?? { name, results: 0, saved: 0, savedChars: 0, leftOut: 0 };
      byName.set(name, tool);
      tool.results += results;
      if (isSaving(run)) {
        tool.saved += tokens;
        tool.savedChars += chars;
      } else {
        tool.leftOut += tokens;
      }
    }
  }
  const tools = [...byName.values()].sort((a, b) => b.saved + b.leftOut - (a.saved + a.leftOut));
  if (tools.length === 0) {
    byId("tools").replaceChildren(nothing("Nothing was cut in this period."));
    return;
  }
  /** @type {(n: number, sign?: string) => HTMLElement} */
  const amount = (n, sign = "") => (n ? numberCell(sign + whole(n)) : element("td", "number muted", "–"));
  const most = tools[0].saved + tools[0].leftOut;
  const sign = estimateSign(runs);
  const [saves, restores] = [runs.some(isSaving), runs.some(isRestoring)];
  byId("tools").replaceChildren(
    table(tools.slice(0, MAX_TOOLS), [
      ["Tool", (tool) => clipped("td", "name", tool.name)],
      ["", (tool) => element("td", "fill", bar(most, ["saved", tool.saved], ["plain", tool.leftOut]))],
      ["Results cut", (tool) => amount(tool.results)],
      saves && ["Tokens saved", (tool) => amount(tool.saved)],
      saves && !restores && ["Characters saved", (tool) => amount(tool.savedChars)],
      restores && ["Left out on Codex", (tool) => amount(tool.leftOut, sign)],
    ]),
    tools.length > MAX_TOOLS ? nothing(`And ${plural(tools.length - MAX_TOOLS, "smaller tool")}.`) : "",
  );
}

// Runs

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

/** @param {Run[]} runs */
function showRuns(runs) {
  const listed = onlyFallbacks.checked ? runs.filter((run) => run.fallback) : runs;
  state.page = Math.max(0, Math.min(state.page, Math.ceil(listed.length / RUNS_PER_PAGE) - 1));
  const from = state.page * RUNS_PER_PAGE;
  const shown = listed.slice(from, from + RUNS_PER_PAGE);
  // A row that is there already is used again, so that it stays open when a new run comes in.
  const rows = shown.map((run) => document.getElementById(`run-${run.id}`) ?? runRow(run));
  byId("runs").replaceChildren(...(rows.length > 0 ? rows : [nothing("No runs match.")]));
  byId("pages").hidden = listed.length <= RUNS_PER_PAGE;
  byId("page-range").textContent = `${whole(from + 1)} to ${whole(from + shown.length)} of ${whole(listed.length)}`;
  byId("newer").toggleAttribute("disabled", from === 0);
  byId("older").toggleAttribute("disabled", from + shown.length === listed.length);
}

// Loading and filtering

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
  showRuns(runs);
}

/** @type {(path: string, headers?: HeadersInit) => Promise<Response>} */
async function request(path, headers) {
  const response = await fetch(path, { headers }).catch(() => {
    throw new Error(`The dashboard has stopped. Start it again with: tokenstamp dashboard --port ${location.port}`);
  });
  if (response.status >= 400) {
    throw new Error((await response.json()).error);
  }
  return response;
}

/** @type {(error: unknown) => string} */
const describe = (error) => (error instanceof Error ? error.message : String(error));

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

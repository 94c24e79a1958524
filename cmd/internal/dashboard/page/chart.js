// Tokens and costs over time. Each column is a button that narrows the page to its days.
import { byId, element, nothing, update } from "./elements.js";
import { onRestoringHost } from "./hosts.js";
import { DAY_MS, HOUR_MS, dayText, fellBack, hourText, isRestoring, isSaving, isoDay, monthText, plural, short, startOf, sum, whole } from "./words.js";
/** @import { Period, Run, Usage } from "./types.js" */

/**
 * The chart uses the first step that covers its time in few enough columns.
 * `start` gives the start of a date's period in local time, or of the nth after it.
 * @type {{name: string, upToMs: number, text: (date: Date) => string, start: (date: Date, n: number) => Date}[]}
 */
const STEPS = [
  { name: "hour", upToMs: 2 * DAY_MS, text: hourText, start: (d, n) => new Date(new Date(d).setMinutes(0, 0, 0) + n * HOUR_MS) },
  { name: "day", upToMs: 100 * DAY_MS, text: dayText, start: (d, n) => new Date(d.getFullYear(), d.getMonth(), d.getDate() + n) },
  { name: "week", upToMs: 400 * DAY_MS, text: dayText, start: (d, n) => new Date(d.getFullYear(), d.getMonth(), d.getDate() - ((d.getDay() + 6) % 7) + 7 * n) },
  { name: "month", upToMs: Infinity, text: monthText, start: (d, n) => new Date(d.getFullYear(), d.getMonth() + n) },
];
const MAX_COLUMNS = 120;

/** A mean of fewer requests is mostly that of a cold start, and can be twenty times the usual cost. */
const FEW_REQUESTS = 10;

/**
 * The top of a scale that splits into four round parts.
 * @param {number} highest
 */
function scaleTop(highest) {
  const power = 10 ** Math.floor(Math.log10(Math.max(highest, 100)));
  return power * ([1, 1.2, 1.6, 2, 3, 4, 6, 8].find((n) => n * power >= highest) ?? 10);
}

/**
 * @typedef {object} Column
 * @property {string} label
 * @property {Period} period
 * @property {[tone: string, height: number][]} bars
 * @property {string[]} lines what it says on hover, under its label
 * @property {boolean} [hasDot]
 * @property {boolean} [isInstall]
 * @property {boolean} [isFaint] it says little, and so does not set the scale
 */

/**
 * Sorts items into columns. There is none outside the period, since a zero there would be false.
 * @template {{time: number}} Item
 * @param {Item[]} items newest first, and at least one
 * @param {Period} period
 * @param {typeof STEPS} steps
 */
function divide(items, { from, to }, steps) {
  const last = new Date(Math.max(items[0].time, Math.min(to - 1, Date.now())));
  const step = steps.find((step) => last.getTime() - from <= step.upToMs) ?? steps[0];
  const parts = [];
  let next = 0;
  for (let n = 0; n < MAX_COLUMNS && step.start(last, 1 - n).getTime() > from; n++) {
    const start = step.start(last, -n);
    const first = next;
    while (next < items.length && items[next].time >= start.getTime()) {
      next++;
    }
    const period = { from: start.getTime(), to: step.start(last, 1 - n).getTime() };
    parts.unshift({ label: step.text(start), period, inside: items.slice(first, next) });
  }
  return { step, parts };
}

/** @type {(column: Column, top: number) => HTMLElement} */
function columnButton({ label, period, bars, lines, hasDot, isInstall, isFaint }, top) {
  const button = element("button", isInstall ? "period installed" : "period");
  button.classList.toggle("faint", Boolean(isFaint));
  for (const [tone, height] of bars) {
    button.appendChild(element("span", `column ${tone}`)).style.height = `${100 * Math.min(height / top, 1)}%`;
  }
  button.append(hasDot ? element("span", "dot fallback") : "", isInstall ? element("span", "flag", "Installed") : "");
  button.append(element("span", "tip", [label, ...lines].join("\n")));
  button.ariaLabel = [label, ...lines].join(", ");
  const [day, until] = [isoDay(period.from), isoDay(period.to - 1)];
  Object.assign(button.dataset, { day, until: until === day ? "" : until });
  return button;
}

/** The columns of the view that is shown. */
const columnButtons = () => [.../** @type {NodeListOf<HTMLElement>} */ (document.querySelectorAll(".halves:not([hidden]) .period"))];

export function focusChart() {
  columnButtons().find((button) => button.tabIndex === 0)?.focus();
}

/** @type {(columns: Column[]) => HTMLElement[]} The children of an element of the class chart. */
function draw(columns) {
  const telling = columns.some((column) => !column.isFaint) ? columns.filter((column) => !column.isFaint) : columns;
  const top = scaleTop(Math.max(...telling.flatMap((column) => column.bars.map(([, height]) => height))));
  const tickEvery = Math.ceil(columns.length / 5);
  const tickMargin = Math.floor(tickEvery / 2);
  const focused = columnButtons().findIndex((button) => button === document.activeElement);
  const tabStop = focused >= 0 && focused < columns.length ? focused : columns.length - 1;
  const buttons = columns.map((column, i) => {
    const button = columnButton(column, top);
    button.classList.toggle("late", i >= columns.length / 2);
    button.tabIndex = i === tabStop ? 0 : -1;
    if (i % tickEvery === tickMargin && i + tickMargin < columns.length) {
      button.append(element("span", "tick", column.label));
    }
    return button;
  });
  const scale = [4, 3, 2, 1, 0].map((quarters) => element("span", "", short((top * quarters) / 4)));
  return [element("div", "scale", ...scale), element("div", "plot", ...buttons)];
}

/** @type {(part: {label: string, period: Period, inside: Run[]}) => Column} */
function runsColumn({ label, period, inside }) {
  /** @type {Column["bars"]} */
  const amounts = [
    ["saved", sum(inside.filter(isSaving), (run) => run.cut.tokens)],
    ["restored", sum(inside.filter(isRestoring), (run) => run.kept.tokens)],
  ];
  const bars = amounts.filter(([, tokens]) => tokens > 0);
  const fallbacks = inside.filter(fellBack).length;
  const lines = [plural(inside.length, "run"), ...bars.map(([tone, tokens]) => `${plural(tokens, "token")} ${tone}`)];
  return { label, period, bars, lines: fallbacks > 0 ? [...lines, `${whole(fallbacks)} fell back`] : lines, hasDot: fallbacks > 0 };
}

/** @type {(runs: Run[], period: Period) => void} */
export function showChart(runs, period) {
  update(
    byId("legend"),
    runs.some(isSaving) ? element("li", "saved", "Saved") : "",
    runs.some(isRestoring) ? element("li", "restored", onRestoringHost("Restored")) : "",
    runs.some(fellBack) ? element("li", "fallback", "Fell back") : "",
  );
  if (runs.length === 0) {
    update(byId("chart-title"), "Tokens over time");
    update(byId("chart"), nothing("No runs match."));
    return;
  }
  const { step, parts } = divide(runs, period, STEPS);
  update(byId("chart-title"), `Tokens per ${step.name}`);
  update(byId("chart"), ...draw(parts.map(runsColumn)));
}

/**
 * The mean cost of a request's input, with the install marked.
 * @param {Usage} report with at least one day
 * @param {number} until
 */
export function costChart({ days, saving }, until) {
  const dated = days.map((day) => ({ ...day, time: startOf(day.day) })).sort((a, b) => b.time - a.time);
  const installed = Date.parse(saving?.since ?? "");
  const period = { from: dated[dated.length - 1].time, to: Math.min(until, Math.max(dated[0].time, installed || 0) + 1) };
  const columns = divide(dated, period, STEPS.slice(1)).parts.map(({ label, period, inside }) => {
    const requests = sum(inside, (day) => day.requests);
    const mean = Math.round(sum(inside, (day) => day.cost) / requests);
    const isInstall = period.from <= installed && installed < period.to;
    /** @type {Column} */
    const column = { label, period, isInstall, isFaint: requests < FEW_REQUESTS, bars: [], lines: [plural(requests, "request")] };
    if (requests > 0) {
      column.bars.push([installed < period.to ? "saved" : "restored", mean]);
      column.lines.push(`${whole(mean)} tokens each, at the plain price`);
    }
    if (isInstall) {
      column.lines.push("tokenstamp was installed");
    }
    return column;
  });
  return Object.assign(element("div", "chart", ...draw(columns)), { role: "group", ariaLabel: "Cost per request" });
}

/**
 * The chart is one stop for the Tab key, and the arrows move within it.
 * @param {KeyboardEvent} event
 */
export function moveInChart(event) {
  const buttons = columnButtons();
  const at = buttons.findIndex((button) => button === event.target);
  const next = buttons[{ ArrowLeft: at - 1, ArrowRight: at + 1, Home: 0, End: buttons.length - 1 }[event.key] ?? -1];
  if (at >= 0 && next) {
    event.preventDefault();
    buttons[at].tabIndex = -1;
    next.tabIndex = 0;
    next.focus();
  }
}

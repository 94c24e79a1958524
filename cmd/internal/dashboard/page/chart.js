// Tokens over time. Each column is a button that narrows the page to its days.
import { byId, element, nothing, update } from "./elements.js";
import { onRestoringHost } from "./hosts.js";
import { DAY_MS, HOUR_MS, dayText, hourText, isRestoring, isSaving, isoDay, monthText, plural, short, sum, whole } from "./words.js";
/** @import { Period, Run } from "./types.js" */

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

/**
 * The top of a scale that splits into four round parts.
 * @param {number} highest
 */
function scaleTop(highest) {
  const power = 10 ** Math.floor(Math.log10(Math.max(highest, 100)));
  return power * ([1, 1.2, 1.6, 2, 3, 4, 6, 8].find((n) => n * power >= highest) ?? 10);
}

/**
 * There is no column outside the period, since a zero there would be false.
 * @param {Run[]} runs newest first, and at least one
 * @param {Period} period
 */
function columnsOf(runs, { from, to }) {
  const last = new Date(Math.max(runs[0].time, Math.min(to - 1, Date.now())));
  const step = STEPS.find((step) => last.getTime() - from <= step.upToMs) ?? STEPS[0];
  const columns = [];
  let next = 0;
  for (let n = 0; n < MAX_COLUMNS && step.start(last, 1 - n).getTime() > from; n++) {
    const start = step.start(last, -n);
    const first = next;
    while (next < runs.length && runs[next].time >= start.getTime()) {
      next++;
    }
    const inside = runs.slice(first, next);
    columns.unshift({
      label: step.text(start),
      days: [isoDay(start.getTime()), isoDay(step.start(last, 1 - n).getTime() - 1)],
      saved: sum(inside.filter(isSaving), (run) => run.cut.tokens),
      restored: sum(inside.filter(isRestoring), (run) => run.kept.tokens),
      runs: inside.length,
      fallbacks: inside.filter((run) => run.fallback).length,
    });
  }
  return { step, columns };
}

/** @type {(column: ReturnType<typeof columnsOf>["columns"][number], top: number) => HTMLElement} */
function columnButton(column, top) {
  const button = element("button", "period");
  const lines = [column.label, plural(column.runs, "run")];
  for (const tone of /** @type {const} */ (["saved", "restored"]).filter((tone) => column[tone] > 0)) {
    button.appendChild(element("span", `column ${tone}`)).style.height = `${(100 * column[tone]) / top}%`;
    lines.push(`${plural(column[tone], "token")} ${tone}`);
  }
  if (column.fallbacks > 0) {
    button.append(element("span", "dot fallback"));
    lines.push(`${whole(column.fallbacks)} fell back`);
  }
  button.append(element("span", "tip", lines.join("\n")));
  button.ariaLabel = lines.join(", ");
  const [day, until] = column.days;
  Object.assign(button.dataset, { day, until: until === day ? "" : until });
  return button;
}

const columnButtons = () => [...byId("chart").querySelectorAll("button")];

/** @type {(runs: Run[], period: Period) => void} */
export function showChart(runs, period) {
  update(
    byId("legend"),
    runs.some(isSaving) ? element("li", "saved", "Saved") : "",
    runs.some(isRestoring) ? element("li", "restored", onRestoringHost("Restored")) : "",
    runs.some((run) => run.fallback) ? element("li", "fallback", "Fell back") : "",
  );
  if (runs.length === 0) {
    update(byId("chart-title"), "Tokens over time");
    update(byId("chart"), nothing("No runs match."));
    return;
  }
  const { step, columns } = columnsOf(runs, period);
  const top = scaleTop(Math.max(...columns.flatMap((column) => [column.saved, column.restored])));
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
  update(byId("chart-title"), `Tokens per ${step.name}`);
  update(byId("chart"), element("div", "scale", ...scale), element("div", "plot", ...buttons));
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

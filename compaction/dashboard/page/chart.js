// Tokens over time.
import { byId, element, nothing } from "./elements.js";
import { DAY_MS, HOUR_MS, dayText, hourText, isRestoring, isSaving, monthText, plural, short, sum, whole } from "./words.js";
/** @import { Run } from "./types.js" */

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
export function showChart(runs, days) {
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

// Words and numbers, as the page writes them.
/** @import { Run } from "./types.js" */

export const HOUR_MS = 3_600_000;
export const DAY_MS = 24 * HOUR_MS;

export const whole = new Intl.NumberFormat("en").format;
export const short = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 }).format;
export const twoDigits = new Intl.NumberFormat("en", { maximumSignificantDigits: 2 }).format;
export const dollars = new Intl.NumberFormat("en", { style: "currency", currency: "USD" }).format;
export const percent = new Intl.NumberFormat("en", { style: "percent" }).format;
export const dayText = new Intl.DateTimeFormat(undefined, { month: "short", day: "numeric" }).format;
export const dateText = new Intl.DateTimeFormat(undefined, { dateStyle: "medium" }).format;
export const monthText = new Intl.DateTimeFormat(undefined, { month: "short", year: "numeric" }).format;
export const hourText = new Intl.DateTimeFormat(undefined, { weekday: "short", hour: "numeric" }).format;
export const timeText = new Intl.DateTimeFormat(undefined, { month: "short", day: "numeric", hour: "numeric", minute: "2-digit" }).format;

/** @type {(time: number, n: number) => number} The start of the nth local day after that of a time. */
export function addDays(time, n) {
  const date = new Date(time);
  return new Date(date.getFullYear(), date.getMonth(), date.getDate() + n).getTime();
}

/** @type {(day: string) => number} The start of a local day, or NaN. */
export const startOf = (day) => new Date(`${day}T00:00`).getTime();

/** @type {(time: number) => string} The local day, as 2026-03-09. */
export function isoDay(time) {
  const date = new Date(time);
  return [date.getFullYear(), date.getMonth() + 1, date.getDate()].map((n) => String(n).padStart(2, "0")).join("-");
}

/** @type {(path: string) => string} */
export const folderName = (path) => path.split(/[/\\]/).findLast(Boolean) ?? path;

/** @type {(n: number, thing: string) => string} */
export const plural = (n, thing) => `${whole(n)} ${thing}${n === 1 ? "" : "s"}`;

/** @type {<T>(items: T[], value: (item: T) => number) => number} */
export const sum = (items, value) => items.reduce((total, item) => total + value(item), 0);

/** @type {(run: Run) => boolean} */
export const isSaving = (run) => !run.fallback && !run.restores;

/** @type {(run: Run) => boolean} Also true of one that then added to the host's summary. */
export const fellBack = (run) => !run.skipped && Boolean(run.fallback || run.handOverReason);

/** @type {(run: Run) => boolean} */
export const isRestoring = (run) => run.restores;

/** @type {(runs: Run[]) => string} */
export const estimateSign = (runs) => (runs.some((run) => run.imported) ? "≈" : "");

/** @type {(runs: Run[], part: "kept" | "cut") => string} */
export const tokensText = (runs, part) => estimateSign(runs) + whole(sum(runs, (run) => run[part].tokens));

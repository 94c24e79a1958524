// The controls that narrow the page, and the runs that pass them.
import { chosen } from "./address.js";
import { byId, element, update } from "./elements.js";
import { hostNames, hostTitle } from "./hosts.js";
import { DAY_MS, addDays, dateText, folderName, isoDay, startOf } from "./words.js";
/** @import { Key } from "./address.js" */
/** @import { Period, Run } from "./types.js" */

export const filters = /** @type {HTMLFormElement} */ (byId("filters"));

/** @type {{into?: EventTarget}} The control that the user is typing into. Its text may be ahead of the address. */
export const typing = {};

/** @type {(name: string) => HTMLInputElement} */
const control = (name) => /** @type {HTMLInputElement} */ (filters.elements.namedItem(name));

/** @returns {Period} */
export function chosenPeriod() {
  const from = startOf(chosen("day"));
  if (!Number.isNaN(from)) {
    const lastDay = Math.max(from, startOf(chosen("until")) || from);
    return { from, to: addDays(lastDay, 1) };
  }
  const days = Number(chosen("days"));
  if (!(days >= 1)) {
    return { from: -Infinity, to: Infinity };
  }
  return { from: Date.now() - days * DAY_MS, to: Infinity }; // as --since 30d
}

/** @param {Run} run */
function searchText(run) {
  const tools = run.tools.map((tool) => tool.name);
  const importer = run.imported ? "save-token-jev" : "";
  const reason = run.fallback || run.handOverReason;
  const fields = [run.sessionId, run.project, hostTitle(run.host), isoDay(run.time), run.trigger, reason, importer, ...tools];
  return fields.join("\n");
}

/** @type {(query: string) => (text: () => string) => boolean} A test for every word of a query, in any order and case. */
export function matcher(query) {
  const words = query.toLowerCase().split(/\s+/).filter(Boolean);
  return (text) => {
    const lower = words.length > 0 ? text().toLowerCase() : "";
    return words.every((word) => lower.includes(word));
  };
}

/** @type {(runs: Run[]) => Run[]} */
export function chosenRuns(runs) {
  const [host, project, matches] = [chosen("host"), chosen("project"), matcher(chosen("q"))];
  const { from, to } = chosenPeriod();
  return runs
    .filter((run) => run.time >= from && run.time < to)
    .filter((run) => (!host || run.host === host) && (!project || run.project === project))
    .filter((run) => matches(() => searchText(run)));
}

/** @type {(value: string, text: string) => HTMLElement} */
function hostChoice(value, text) {
  const radio = Object.assign(element("input", ""), { type: "radio", name: "host", value });
  return element("label", "clip", radio, text);
}

/** @type {(paths: string[]) => HTMLElement[]} A project is named by its folder, or by its path where two folders have one name. */
function projectChoices(paths) {
  /** @type {Map<string, number>} */
  const namesakes = new Map();
  for (const name of paths.map(folderName)) {
    namesakes.set(name, (namesakes.get(name) ?? 0) + 1);
  }
  const options = paths.map((path) => new Option(namesakes.get(folderName(path)) === 1 ? folderName(path) : path, path));
  return [new Option("All projects", ""), ...options.sort((a, b) => a.text.localeCompare(b.text))];
}

/**
 * Makes the controls say what the address says.
 * @param {string[]} projects
 * @param {number} oldest the time at which "All time" begins, or Infinity
 * @param {string} searchHint
 */
export function showFilters(projects, oldest, searchHint) {
  update(byId("hosts"), hostChoice("", "All hosts"), ...hostNames().map((name) => hostChoice(name, hostTitle(name))));
  update(control("project"), ...projectChoices([...new Set([...projects, chosen("project")])].filter(Boolean)));
  for (const radio of /** @type {NodeListOf<HTMLInputElement>} */ (document.querySelectorAll("header [type=radio]"))) {
    const isOverruled = radio.name === "days" && chosen("day");
    radio.checked = radio.value === chosen(/** @type {Key} */ (radio.name)) && !isOverruled;
  }
  update(byId("since"), Number.isFinite(oldest) ? `since ${dateText(oldest)}` : "");
  control("q").placeholder = searchHint;
  for (const key of /** @type {const} */ (["project", "q", "day"])) {
    // Setting a value moves the caret, even when the value is the same.
    if (control(key).value !== chosen(key) && control(key) !== typing.into) {
      control(key).value = chosen(key);
    }
  }
  const { from, to } = chosenPeriod();
  byId("clear-day").hidden = to === Infinity;
  if (to !== Infinity) {
    update(byId("chosen-days"), [...new Set([from, addDays(to, -1)])].map(dateText).join(" to "));
  }
}

// What the user has chosen lives in the page's address, so that it survives a reload.

/**
 * @typedef {"view" | "host" | "days" | "day" | "until" | "project" | "q" | "fallbacks" | "start" | "run" | "calls" | "token"} Key
 * `day` and `until` are the first and last local day shown, `start` is the first run listed,
 * `run` is each open run, and each `calls` is a run's id, a space and the filter of its calls. `token` is the secret.
 */

const current = () => new URLSearchParams(location.search);

/** @type {(key: Key) => string} */
export const chosen = (key) => current().get(key) ?? "";

/** @returns {string[]} */
export const openRuns = () => current().getAll("run");

/** @type {(run: string) => string} */
export const callFilter = (run) => (current().getAll("calls").find((filter) => filter.startsWith(`${run} `)) ?? "").slice(run.length + 1);

/** @type {(run: string, text: string) => void} */
export function chooseCallFilter(run, text) {
  const others = current().getAll("calls").filter((filter) => !filter.startsWith(`${run} `));
  choose({ calls: [...others, text && `${run} ${text}`] }, "replaceState");
}

/** @type {Map<string, string>} What was chosen in each view when the user left it. */
const leftViews = new Map();

/** @type {(view: string) => void} Each view has filters of its own. */
export function chooseView(view) {
  leftViews.set(chosen("view"), location.search);
  const fresh = new URLSearchParams({ token: chosen("token"), ...(view ? { view } : {}) });
  history.pushState(null, "", leftViews.get(view) ?? `?${fresh}`);
}

/**
 * Changes the address. An empty value leaves it.
 * @param {Partial<Record<Key, string | string[]>>} changes
 * @param {"pushState" | "replaceState"} how whether Back undoes the change
 */
export function choose(changes, how) {
  const query = current();
  for (const [key, values] of Object.entries(changes)) {
    query.delete(key);
    for (const value of [values].flat().filter(Boolean)) {
      query.append(key, value);
    }
  }
  history[how](null, "", query.size > 0 ? `?${query}` : location.pathname);
}

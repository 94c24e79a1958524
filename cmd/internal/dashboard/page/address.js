// What the user has chosen lives in the page's address, so that it survives a reload.

/**
 * @typedef {"view" | "host" | "days" | "day" | "until" | "project" | "q" | "fallbacks" | "start" | "run" | "calls" | "token"} Key
 * `day` and `until` are the first and last local day shown, `start` is the first run listed,
 * `run` is each open run, and `calls` filters the calls inside those. `token` is the secret.
 */

const current = () => new URLSearchParams(location.search);

/** @type {(key: Key) => string} */
export const chosen = (key) => current().get(key) ?? "";

/** @returns {string[]} */
export const openRuns = () => current().getAll("run");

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

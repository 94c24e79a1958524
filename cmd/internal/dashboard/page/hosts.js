// The hosts, as the server and the records name them. The page itself knows none.
/** @import { Host, Run } from "./types.js" */

/** @type {Map<string, string>} */
let titles = new Map();
/** @type {string[]} */
let restorers = [];

/** @type {(known: Host[], runs: Run[]) => void} */
export function learnHosts(known, runs) {
  titles = new Map(known.map((host) => [host.name, host.title]));
  for (const run of runs) {
    titles.set(run.host, hostTitle(run.host));
  }
  restorers = [...new Set(runs.filter((run) => run.restores).map((run) => run.host))];
}

export const hostNames = () => [...titles.keys()];

/** @type {(name: string) => string} */
export const hostTitle = (name) => titles.get(name) ?? name;

/**
 * Completes a label such as "Restored" with the host, when only one has restored anything.
 * @type {(label: string) => string}
 */
export const onRestoringHost = (label) => (restorers.length === 1 ? `${label} on ${hostTitle(restorers[0])}` : label);

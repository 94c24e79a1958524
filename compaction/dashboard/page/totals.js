// The cards at the top.
import { byId, fact } from "./elements.js";
import { isRestoring, isSaving, percent, plural, sum, tokensText, whole } from "./words.js";
/** @import { Run, Size } from "./types.js" */

/** @param {Run[]} runs */
export function showTotals(runs) {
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

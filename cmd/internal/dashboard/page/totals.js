// The cards at the top.
import { byId, fact, update } from "./elements.js";
import { onRestoringHost } from "./hosts.js";
import { fellBack, isRestoring, isSaving, percent, plural, sum, tokensText, whole } from "./words.js";
/** @import { Run, Size } from "./types.js" */

/** @param {Run[]} runs */
export function showTotals(runs) {
  const saving = runs.filter(isSaving);
  const restoring = runs.filter(isRestoring);
  const fallbacks = runs.filter(fellBack).length;
  const sessions = new Set(runs.map((run) => run.sessionId)).size;
  const imported = runs.filter((run) => run.imported).length;
  const counts = [plural(sessions, "session"), plural(fallbacks, "fallback"), ...(imported ? [`${whole(imported)} by save-token-jev`] : [])];

  /** @type {(label: string, unit: keyof Size) => HTMLElement} */
  function saved(label, unit) {
    const cut = sum(saving, (run) => run.cut[unit]);
    const before = cut + sum(saving, (run) => run.kept[unit]);
    return fact("saved", label, whole(cut), before ? `${percent(cut / before)} of ${whole(before)} before compacting` : "no history was replaced");
  }
  /** @type {(part: "kept" | "cut") => string} */
  const chars = (part) => `${whole(sum(restoring, (run) => run[part].chars))} characters`;

  const onlyRestores = restoring.length > 0 && saving.length === 0;
  const restored = [onRestoringHost("Tokens restored"), tokensText(restoring, "kept")];
  update(
    byId("totals"),
    fact("", "Compactions", whole(saving.length + restoring.length), counts.join(", ")),
    ...(onlyRestores
      ? [
          fact("restored", restored[0], restored[1], chars("kept")),
          fact("", onRestoringHost("Tokens left out"), tokensText(restoring, "cut"), chars("cut")),
        ]
      : [
          saved("Tokens saved", "tokens"),
          saved("Characters saved", "chars"),
          fact("restored", restored[0], restored[1], `${tokensText(restoring, "cut")} left out`),
        ]),
  );
}

// Savings for each tool.
import { bar, byId, clipped, element, nothing, numberCell, table, update } from "./elements.js";
import { onRestoringHost } from "./hosts.js";
import { estimateSign, isRestoring, isSaving, plural, sum, whole } from "./words.js";
/** @import { Run } from "./types.js" */

const MAX_TOOLS = 50;

/** @param {Run[]} runs */
export function showTools(runs) {
  /** @type {Map<string, {name: string, results: number, saved: number, savedChars: number, leftOut: number}>} */
  const byName = new Map();
  for (const run of runs) {
    for (const { name, results, tokens, chars } of run.tools) {
      const tool = byName.get(name) ?? { name, results: 0, saved: 0, savedChars: 0, leftOut: 0 };
      byName.set(name, tool);
      tool.results += results;
      if (isSaving(run)) {
        tool.saved += tokens;
        tool.savedChars += chars;
      } else {
        tool.leftOut += tokens;
      }
    }
  }
  const unscored = { name: "Earlier messages", results: 0, saved: 0, savedChars: 0, leftOut: sum(runs, (run) => run.unscored) };
  const tools = [...byName.values(), ...(unscored.leftOut > 0 ? [unscored] : [])];
  tools.sort((a, b) => b.saved + b.leftOut - (a.saved + a.leftOut));
  if (tools.length === 0) {
    update(byId("tools"), nothing("Nothing was cut in this period."));
    return;
  }
  /** @type {(n: number, sign?: string) => HTMLElement} */
  const amount = (n, sign = "") => (n ? numberCell(sign + whole(n)) : element("td", "number muted", "–"));
  const most = tools[0].saved + tools[0].leftOut;
  const sign = estimateSign(runs);
  const [saves, restores] = [runs.some(isSaving), runs.some(isRestoring)];
  update(
    byId("tools"),
    table(tools.slice(0, MAX_TOOLS), [
      ["Tool", (tool) => clipped("td", "name", tool.name)],
      ["", (tool) => element("td", "fill", bar(most, ["saved", tool.saved], ["plain", tool.leftOut]))],
      ["Results cut", (tool) => amount(tool.results)],
      saves && ["Tokens saved", (tool) => amount(tool.saved)],
      saves && !restores && ["Characters saved", (tool) => amount(tool.savedChars)],
      restores && [onRestoringHost("Left out"), (tool) => amount(tool.leftOut, sign)],
    ]),
    tools.length > MAX_TOOLS ? nothing(`And ${plural(tools.length - MAX_TOOLS, "smaller tool")}.`) : "",
  );
}

// The usage view: what the hosts' own logs say of past sessions.
import { chosen } from "./address.js";
import { costChart } from "./chart.js";
import { command } from "./commands.js";
import { bar, byId, clipped, element, fact, nothing, numberCell, table, update } from "./elements.js";
import { chosenPeriod, matcher } from "./filters.js";
import { request } from "./request.js";
import { dateText, dollars, percent, plural, short, whole } from "./words.js";
/** @import { Advice, Saving, SkillUse, Usage } from "./types.js" */

const MAX_TOOLS = 50;
const MAX_SKILLS = 500;

/** Between two reports on the same choices, the page waits this many times as long as the first took. */
const REST_FACTOR = 5;

/**
 * The last report, the choices that it is for, the earliest request of any report so far, and when to ask again.
 * @type {{report?: Usage, choices: string, oldest: number, due: number}}
 */
export const usage = { choices: "", oldest: Infinity, due: 0 };

/**
 * Asks for a report, if the choices have changed or it is time to look for new logs.
 * @returns {Promise<boolean>} whether a new one has come
 */
export async function loadUsage() {
  const choices = JSON.stringify(/** @type {const} */ (["host", "project", "days", "day", "until"]).map(chosen));
  if (choices === usage.choices && Date.now() < usage.due) {
    return false;
  }
  if (choices !== usage.choices) {
    byId("usage").ariaBusy = "true";
  }
  Object.assign(usage, { choices, due: Infinity });
  const { from, to } = chosenPeriod();
  const query = new URLSearchParams({ host: chosen("host"), project: chosen("project"), since: `${from}`, until: `${to}` });
  const start = Date.now();
  try {
    /** @type {Usage} */
    const report = await (await request(`/page/usage?${query}`)).json();
    if (choices !== usage.choices) {
      return false; // the user has chosen again
    }
    byId("usage").ariaBusy = null;
    usage.report = report;
    usage.oldest = Math.min(usage.oldest, report.from ? Date.parse(report.from) : Infinity);
    usage.due = Date.now() + REST_FACTOR * (Date.now() - start);
    return true;
  } catch (error) {
    usage.due = 0;
    throw error;
  }
}

/** @type {(classes: string, title: string, content: HTMLElement, ...notes: (HTMLElement | string)[]) => HTMLElement} */
const section = (classes, title, content, ...notes) =>
  element("section", classes, element("h2", "", title), Object.assign(element("div", "scroll", content), { tabIndex: 0 }), ...notes);

/** @type {(text: string) => HTMLElement} */
const note = (text) => element("p", "note", text);

/** @type {(n: number) => HTMLElement} */
const tokenCell = (n) => Object.assign(numberCell(short(n)), { title: whole(n) });

/** @type {(heading: string, parts: [name: string, tokens: number][], all: number) => HTMLElement} */
function shares(heading, parts, all) {
  const most = Math.max(...parts.map(([, tokens]) => tokens));
  return table(parts, [
    [heading, ([name]) => Object.assign(element("td", "clip name", name), { title: name })],
    ["", ([, tokens]) => element("td", "fill", bar(most, ["restored", tokens]))],
    ["Tokens", ([, tokens]) => tokenCell(tokens)],
    ["Share", ([, tokens]) => numberCell(tokens > 0 && tokens < all / 100 ? "<1%" : percent(tokens / (all || 1)))],
  ]);
}

/** @param {SkillUse} skill */
function remarkOn(skill) {
  if (skill.withdrawn) {
    return "no longer offered";
  }
  return skill.builtIn ? "built into the host" : "";
}

/** @param {SkillUse} skill */
function nameCell(skill) {
  const remark = remarkOn(skill);
  return element("td", "fill subject", element("code", "", skill.name), remark && element("span", "badge", remark));
}

/** @param {SkillUse[]} skills */
function skillTable(skills) {
  /** @type {(skill: SkillUse) => HTMLElement} */
  const lastUse = ({ lastUsed, state, removable }) =>
    state === "never" ? element("td", removable ? "toned fallback" : "muted", "Never") : element("td", "", lastUsed ? dateText(Date.parse(lastUsed)) : "Unknown");
  /** @type {(skill: SkillUse, known: HTMLElement) => HTMLElement} */
  const ifOffered = (skill, known) => (skill.offered > 0 ? known : element("td", "number muted", "unknown"));
  return table(skills.slice(0, MAX_SKILLS), [
    ["Skill", nameCell],
    ["Uses", (skill) => numberCell(whole(skill.uses))],
    ["Last used", lastUse],
    ["Sessions that offered it", (skill) => ifOffered(skill, numberCell(whole(skill.offered)))],
    ["Tokens for listing", (skill) => ifOffered(skill, tokenCell(skill.listedTokens))],
    ["Tokens for loading", (skill) => tokenCell(skill.loadedTokens)],
  ]);
}

/** @param {Usage} report */
function skillSection({ skills, sessionsWithoutListing }) {
  const matches = matcher(chosen("q"));
  const shown = skills.filter((skill) => matches(() => `${skill.name} ${skill.state} ${remarkOn(skill)}`));
  return section(
    "wide",
    "Skills",
    shown.length > 0 ? skillTable(shown) : nothing("No skills match."),
    shown.length > MAX_SKILLS ? note(`And ${plural(shown.length - MAX_SKILLS, "smaller one")}; search to find them.`) : "",
    sessionsWithoutListing > 0 ? note(`What was offered is unknown for ${plural(sessionsWithoutListing, "session")} with no list of skills in the log.`) : "",
  );
}

/** @param {Usage} report */
function totals({ billed, sessions, requests, outputAtLeast, dollars: price, hasUnknownModel }) {
  /** @type {(term: string, tokens: number, about: string) => HTMLElement} */
  const card = (term, tokens, about) => fact("", term, whole(tokens), about);
  return element(
    "dl",
    "cards wide billed",
    card("Sessions", sessions, plural(requests, "request")),
    card("Cache read", billed.cacheRead, "tokens"),
    card("Cache write", billed.cacheWrite, "tokens"),
    card("Input", billed.input, "tokens that were not cached"),
    card("Output", billed.output, outputAtLeast ? "tokens at least" : "tokens"),
    hasUnknownModel ? "" : fact("", "Cost of input", dollars(price), "at list prices"),
  );
}

/** @type {(report: Usage, saving: Saving) => HTMLElement} */
function beforeAndAfter({ hasUnknownModel }, saving) {
  /** @type {(tokens: number, price: number) => string} */
  const money = (tokens, price) => (hasUnknownModel ? `${short(tokens)} plain tokens` : dollars(price));
  const [tone, term] = saving.share < 0 ? ["fallback", "Lost"] : ["saved", "Saved"];
  const { costPerRequestBefore: before, costPerRequestAfter: after } = saving;
  return element(
    "dl",
    "cards wide outcomes",
    fact(tone, term, percent(Math.abs(saving.share)), "of the cost of input, net of rewrites and recalls"),
    fact("", "With tokenstamp", money(saving.cost, saving.dollars), `${money(saving.hostAlone, saving.hostAloneDollars)} with the host alone`),
    fact("", "Cost per request", short(after), before > 0 ? `plain tokens; ${short(before)} before, on other work` : "plain tokens"),
    fact("", "Compactions", whole(saving.compactions + saving.fallbacks), `${plural(saving.fallbacks, "fallback")}, ${plural(saving.recalls, "recall")}`),
  );
}

/** @param {Saving["harm"]} signs */
const harmSection = (signs) =>
  section(
    "",
    "Signs of harm, in 100 requests",
    table(signs, [
      ["Sign", (sign) => element("td", "fill", sign.name)],
      ["Soon after a compaction", (sign) => numberCell(sign.after.toFixed(1))],
      ["Usually", (sign) => numberCell(sign.usual.toFixed(1))],
    ]),
  );

/** @param {Advice} advice */
function adviceItem({ what, why, command: text, share, atMost }) {
  const amount = share < 0.01 ? "under 1%" : `${atMost ? "up to" : "about"} ${percent(share)}`;
  const saves = share > 0 ? `, to save ${amount}` : "";
  return element("li", "", element("strong", "", what + saves), element("p", "muted", why), text && command(text));
}

/** @param {Usage} report */
function answer({ headline, advice }) {
  const steps = advice.length > 0 ? [note("What to do next, largest saving first:"), element("ol", "advice", ...advice.map(adviceItem))] : [];
  return element("section", "wide", element("h2", "headline", headline), ...steps);
}

/** @param {Usage} report */
function whyEmpty({ folders, allProjects }) {
  if (allProjects.length > 0) {
    return element("section", "wide", nothing("The hosts' logs have no sessions that match."));
  }
  return element(
    "section",
    "wide",
    element("h2", "headline", "No sessions yet"),
    note("Work with your agent, and its sessions show up here. These folders have no logs:"),
    element("ul", "folders", ...folders.map((folder) => element("li", "", element("code", "", folder)))),
    note("If your logs are elsewhere, or are sessions that you exported from OpenCode, name them:"),
    command("tokenstamp usage PATH"),
  );
}

/** @param {Usage} report */
function sections(report) {
  const { billed, sent, other, saving } = report;
  const all = billed.input + billed.cacheWrite + billed.cacheRead;
  /** @type {[string, number][]} */
  const parts = [
    ["Tool results", sent.toolResults],
    ["Start-up context", sent.startup],
    ["Call inputs", sent.callInputs],
    ["Words", sent.words],
    ["Loaded skills", sent.loadedSkills],
    ["Thinking", other.thinking],
    ["Reminders", other.reminders],
    ["Images and files", other.images],
    ["Other", other.rest],
  ];
  /** @type {[string, number][]} */
  const tools = report.tools.filter((tool) => tool.results > 0).slice(0, MAX_TOOLS).map((tool) => [tool.name, tool.results]);
  const models = table(report.models, [
    ["Model", (model) => clipped("td", "name fill", model.name)],
    ["Requests", (model) => numberCell(whole(model.requests))],
    ["Billed for each cl100k token", (model) => numberCell(model.ratio?.toFixed(2) ?? "unknown")],
  ]);
  const costs =
    "Input, in tokens at the model's plain price: what is read from the cache counts for a fraction, and what is written to it for more. " +
    "A faint column has under ten requests, and may be cut off.";
  return [
    answer(report),
    saving && saving.compactions + saving.fallbacks > 0 ? beforeAndAfter(report, saving) : "",
    report.days.length > 0 ? element("section", "wide", element("h2", "", "Cost per request"), costChart(report, chosenPeriod().to), note(costs)) : "",
    totals(report),
    section("", "What was sent", shares("Part", parts.sort((a, b) => b[1] - a[1]), all), note("A token counts each time that it is sent again.")),
    section("", "Tool results", tools.length > 0 ? shares("Tool", tools, all) : nothing("No tool was called.")),
    skillSection(report),
    section("", "Models", models),
    saving?.harm?.length ? harmSection(saving.harm) : "",
  ];
}

export function showUsage() {
  const { report } = usage;
  if (report) {
    const skipped = report.problems.filter((problem) => problem.skipped).length;
    update(
      byId("usage"),
      ...(report.requests > 0 ? sections(report) : [whyEmpty(report)]),
      skipped > 0 ? element("p", "notice wide", `${plural(skipped, "log")} could not be read. The command tokenstamp usage names them.`) : "",
    );
  }
}

// The usage view: what the hosts' own logs say of past sessions.
import { chosen } from "./address.js";
import { command } from "./commands.js";
import { bar, byId, clipped, element, fact, nothing, numberCell, table, update } from "./elements.js";
import { chosenPeriod, matcher } from "./filters.js";
import { describe, request } from "./request.js";
import { dateText, percent, plural, short, whole } from "./words.js";
/** @import { SkillUse, Usage } from "./types.js" */

const MAX_TOOLS = 50;
const MAX_SKILLS = 500;

/**
 * The last report, the choices that it is for, and what all reports so far have shown of the logs.
 * @type {{report?: Usage, choices: string, projects: Set<string>, oldest: number}}
 */
export const usage = { choices: "", projects: new Set(), oldest: Infinity };

/** Makes the next call of loadUsage ask again. */
export function forgetUsage() {
  usage.choices = "";
}

/**
 * Asks for a report, unless the choices are those of the last one.
 * @param {() => void} then is called when it has come
 */
export async function loadUsage(then) {
  const choices = JSON.stringify(/** @type {const} */ (["host", "project", "days", "day", "until"]).map(chosen));
  if (choices === usage.choices) {
    return;
  }
  usage.choices = choices;
  const { from, to } = chosenPeriod();
  const query = new URLSearchParams({ host: chosen("host"), project: chosen("project"), since: `${from}`, until: `${to}` });
  byId("usage").ariaBusy = "true";
  /** @type {Usage | string} */
  const answer = await request(`/page/usage?${query}`).then((response) => response.json(), describe);
  if (choices !== usage.choices) {
    return; // the user has chosen again
  }
  byId("usage").ariaBusy = null;
  if (typeof answer === "string") {
    usage.report = undefined;
    update(byId("usage"), element("p", "notice wide", answer));
    return;
  }
  usage.report = answer;
  usage.oldest = Math.min(usage.oldest, answer.from ? Date.parse(answer.from) : Infinity);
  answer.projects.forEach((project) => usage.projects.add(project));
  then();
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
    ["Share", ([, tokens]) => numberCell(percent(tokens / (all || 1)))],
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
  const lastUse = ({ lastUsed, state }) =>
    state === "never" ? element("td", "toned fallback", "Never") : element("td", "", lastUsed ? dateText(Date.parse(lastUsed)) : "Unknown");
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
function totals({ billed, sessions, requests }) {
  /** @type {(term: string, tokens: number, about: string) => HTMLElement} */
  const card = (term, tokens, about) => fact("", term, whole(tokens), about);
  return element(
    "dl",
    "cards wide",
    card("Sessions", sessions, plural(requests, "request")),
    card("Cache read", billed.cacheRead, "tokens, at a tenth of the price"),
    card("Cache write", billed.cacheWrite, "tokens"),
    card("Input", billed.input, "tokens that were not cached"),
    card("Output", billed.output, "tokens"),
  );
}

/** @param {Usage} report */
function sections(report) {
  const { billed, sent, long } = report;
  const all = billed.input + billed.cacheWrite + billed.cacheRead;
  /** @type {[string, number][]} */
  const parts = [
    ["Tool results", sent.toolResults],
    ["Start-up context", sent.startup],
    ["Call inputs", sent.callInputs],
    ["Words", sent.words],
    ["Loaded skills", sent.loadedSkills],
    ["Other", sent.other],
  ];
  /** @type {[string, number][]} */
  const tools = report.tools.filter((tool) => tool.results > 0).slice(0, MAX_TOOLS).map((tool) => [tool.name, tool.results]);
  const models = table(report.models, [
    ["Model", (model) => clipped("td", "name fill", model.name)],
    ["Requests", (model) => numberCell(whole(model.requests))],
    ["Its tokens for one of cl100k", (model) => numberCell(model.ratio?.toFixed(2) ?? "unknown")],
  ]);
  const beyond = `${plural(long.sessions, "session")} grew past ${whole(long.threshold)} tokens, and ${percent(long.beyond / (all || 1))} of all that was sent lay beyond that size.`;
  return [
    totals(report),
    section("", "What was sent", shares("Part", parts, all), note("A token counts each time that it is sent again. Other is thinking, images and the host's reminders.")),
    section("", "Tool results", tools.length > 0 ? shares("Tool", tools, all) : nothing("No tool was called.")),
    skillSection(report),
    section("", "Models", models),
    element("section", "", element("h2", "", "Would compacting earlier help?"), note(`${beyond} To replay them with tokenstamp:`), command("tokenstamp usage --what-if")),
  ];
}

export function showUsage() {
  const { report } = usage;
  if (report) {
    const skipped = report.problems.filter((problem) => problem.skipped).length;
    update(
      byId("usage"),
      ...(report.requests > 0 ? sections(report) : [element("section", "wide", nothing("The hosts' logs have no sessions that match."))]),
      skipped > 0 ? element("p", "notice wide", `${plural(skipped, "log")} could not be read. The command tokenstamp usage names them.`) : "",
    );
  }
}

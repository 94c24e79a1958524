// What a user does on the page, and must see. A scenario gets the
// page, what its Go test gives it, and a function that takes a screenshot.
const assert = require("node:assert/strict");
const { execFileSync, spawn } = require("node:child_process");
const { renameSync } = require("node:fs");
const { choose, expectContrast, expectNoOverflow, expectTotals, headlines, openRun, texts, whole } = require("./page.cjs");

exports.sample = async (page, totals, screenshot) => {
  await expectTotals(page, totals[""]);
  await page.setViewportSize({ width: 1240, height: 1180 });
  const run = await openRun(page, 3);
  assert.match(await run.textContent(), /tokenstamp recall \d{15}/);
  await page.mouse.move(0, 0);
  for (const colorScheme of ["dark", "light"]) {
    await page.emulateMedia({ colorScheme });
    await screenshot(colorScheme);
    assert.equal((await expectContrast(page)) < 0.5, colorScheme === "dark");
  }

  await choose(page, "Claude Code");
  await expectTotals(page, totals.claude);
  await choose(page, "Codex");
  assert.deepEqual(await headlines(page), {
    Compactions: whole(totals.codex.Runs - totals.codex.Fallbacks),
    "Tokens restored on Codex": whole(totals.codex.Restored),
    "Tokens left out on Codex": whole(totals.codex.LeftOut),
  });
  await openRun(page, 0);
  await screenshot("codex");
  assert.doesNotMatch(await page.locator("main").innerText(), /sav(ed|ing)/i);

  await choose(page, "All hosts");
  await choose(page, "Only fallbacks");
  assert.equal(await page.locator("#runs details").count(), totals[""].Fallbacks);
  const fallback = await (await openRun(page, 0)).innerText();
  assert.match(fallback, /The host compacted by itself: too little headroom.*Would cut/s);
  assert.doesNotMatch(fallback, /\bCut\b|tokenstamp recall/);
  await choose(page, "Only fallbacks");
  await choose(page, "24 hours");
  assert.deepEqual(await texts(page, "#chart-title"), ["Tokens per hour"]);
  assert.ok([3, 4].includes(await page.locator("#runs details").count()), "a day has three or four of the runs");

  await choose(page, "7 days");
  assert.equal(await page.locator("#chart button").count(), 8, "seven times 24 hours touch eight days");
  await choose(page, "30 days");
  assert.ok((await page.locator("#chart button").count()) <= 22, "the chart starts before the history");
  assert.match((await texts(page, "#since"))[0], /^since \w+ \d+, \d{4}$/);

  await page.setViewportSize({ width: 390, height: 1700 });
  await screenshot("narrow");
  await expectNoOverflow(page);
};

exports.many = async (page, totals, screenshot) => {
  await expectTotals(page, totals[""]);
  await screenshot("many");
  const elements = await page.locator("*").count();
  assert.ok(elements < 1500, `the page has ${elements} elements, which must not grow with the runs`);

  const first = await texts(page, "#runs summary");
  await page.click("#older");
  assert.deepEqual(await texts(page, "#page-range"), ["21 to 40 of 10,000"]);
  await openRun(page, 19);
  await page.click("#newer");
  assert.deepEqual(await texts(page, "#runs summary"), first);
  await choose(page, "OpenCode");
  await expectTotals(page, totals.opencode);

  const poll = await page.waitForResponse("**/page/runs");
  assert.equal(poll.status(), 304, "an unchanged history is not sent again");
};

exports.live = async (page, { event, pid }, screenshot) => {
  assert.match(await page.locator("main").innerText(), /No compactions yet.*tokenstamp install claude.*tokenstamp doctor/s);
  await screenshot("empty");
  await expectContrast(page);

  const compact = () => execFileSync("tokenstamp", ["--compact"], { input: event, stdio: "pipe" });
  compact();
  await openRun(page, 0);
  assert.ok(await page.isHidden("#empty"));
  compact();
  await page.locator("#runs details").nth(1).waitFor();
  assert.ok(await page.isVisible("#runs details:nth-child(2) .facts"), "an open run stays open");

  process.kill(pid);
  await page.getByText("The dashboard has stopped").waitFor();
  await screenshot("stopped");

  // The command in the notice brings the page back, in either view.
  await choose(page, "Usage");
  const restart = (await page.locator("#problem").innerText()).split("with: ")[1];
  assert.match(restart, /--data-dir /);
  const again = spawn("sh", ["-c", `exec ${restart}`], { stdio: "ignore" });
  await page.locator("#usage", { hasText: /No sessions yet.*\.claude.projects.*tokenstamp usage PATH/s }).waitFor();
  await page.locator("#problem").waitFor({ state: "hidden" });
  await screenshot("no-logs");
  again.kill();
};

exports.markup = async (page, { markup, secret }, screenshot) => {
  await openRun(page, 0);
  await openRun(page, 1);
  await screenshot("markup");
  for (const place of ["#tools", "#runs summary", ".detail .notice", ".detail .facts", ".detail td.fill", ".detail .recall"]) {
    const found = await texts(page, place);
    assert.ok(found.length > 0 && found.every((text) => text.includes(markup)), `${place} shows ${found}`);
  }
  assert.equal(await page.locator("img, b").count(), 0);
  assert.ok(!(await page.content()).includes(secret), "a secret is on the page");
  await expectNoOverflow(page);
};

exports.imported = async (page, _, screenshot) => {
  assert.deepEqual(await headlines(page), {
    Compactions: "2",
    "Tokens restored on Codex": "≈4,500",
    "Tokens left out on Codex": "≈10,500",
  });
  assert.match(await (await openRun(page, 1)).innerText(), /save-token-jev.*npm test/s);
  assert.deepEqual(await texts(page, "#runs .badge"), ["save-token-jev", "save-token-jev"]);
  for (const width of [900, 1000, 1100]) {
    await page.setViewportSize({ width, height: 900 });
    await expectNoOverflow(page);
    const overhang = (badge) => badge.getBoundingClientRect().right - badge.parentElement.getBoundingClientRect().right;
    assert.ok((await page.locator("#runs .badge").first().evaluate(overhang)) <= 0, `a badge is clipped at ${width} px`);
  }
  await screenshot("imported");
};

exports.fallbacks = async (page, count) => {
  assert.equal(await page.locator("#runs summary", { hasText: "Fell back · this session has no transcript" }).count(), count);
};

exports.stored = async (page) => {
  assert.deepEqual(await texts(page, "#runs summary > :last-child"), [
    "Fell back · the event has no messages",
    "Restored 70 · left out 183",
    "Saved 124 · 72% of 172",
    "Saved 116 · 71% of 163",
  ]);
  assert.match(await (await openRun(page, 2)).innerText(), /make test.*tokenstamp recall 340734981447231/s);
};

exports.usage = async (page, { report, newLog }, screenshot) => {
  await choose(page, "Usage");
  await page.locator("#usage .billed").waitFor();
  assert.deepEqual(await texts(page, "#usage .headline"), [report.headline]);
  assert.deepEqual(await texts(page, "#usage .advice code"), report.advice.map((advice) => advice.command));
  assert.equal(await page.locator("#usage .chart .column").count(), report.days.length);
  const { input, cacheWrite, cacheRead, output } = report.billed;
  const cards = [...[report.sessions, cacheRead, cacheWrite, input, output].map(whole), `$${report.dollars.toFixed(2)}`];
  assert.deepEqual(await texts(page, "#usage .billed dt + dd"), cards);
  assert.match(await page.locator("#usage").innerText(), /release-notes\s+0\s+Never\s+6\s/);
  assert.equal(await page.locator("img, b").count(), 0);
  assert.doesNotMatch(await page.content(), /private/);
  await page.setViewportSize({ width: 1240, height: 1600 });
  await screenshot("usage");
  await expectContrast(page);

  renameSync(`${newLog}.waiting`, newLog);
  await page.locator("#usage .billed dd", { hasText: /^7$/ }).waitFor();

  // A day with one cold request must not flatten the others.
  const heights = await page.$$eval("#usage .period:not(.faint) .column", (all) => all.map((column) => parseFloat(column.style.height)));
  assert.ok(Math.min(...heights) > 50 && (await page.locator("#usage .faint .column").count()) === 1, `the heights are ${heights}`);

  await page.getByLabel("Search").fill("never");
  await page.getByLabel("Project").selectOption("/home/dev/billing");
  await page.reload();
  await page.locator("#usage .billed dd", { hasText: /^3$/ }).waitFor();
  assert.deepEqual(await texts(page, "select option"), ["All projects", "billing", "storefront"]);
  assert.deepEqual((await texts(page, "#usage .subject")).sort(), ["<b>markup</b>", "release-notes"]);
  await page.setViewportSize({ width: 390, height: 1700 });
  await screenshot("usage-narrow");
  await expectNoOverflow(page);
  await choose(page, "24 hours");
  await page.getByText("no sessions that match").waitFor();
  await choose(page, "Compactions");
  assert.ok((await page.isVisible("#empty")) && (await page.isHidden("#usage")));
};

exports.installed = async (page, { headline, advice, saving }, screenshot) => {
  await choose(page, "Usage");
  await page.locator("#usage .outcomes").waitFor();
  await page.setViewportSize({ width: 1240, height: 1100 });
  await screenshot("installed");
  await expectContrast(page);
  assert.deepEqual(await texts(page, "#usage .headline"), [headline]);
  assert.deepEqual(await texts(page, "#usage .advice code"), advice.map((step) => step.command));
  assert.ok(saving.share > 0.05, `the sample saves ${saving.share}`);
  assert.equal((await texts(page, "#usage .outcomes dt + dd"))[0], `${Math.round(100 * saving.share)}%`);
  assert.equal(await page.locator("#usage .period:nth-child(5) .flag").count(), 1, "the install is not marked on its day");
  assert.equal(await page.locator("#usage .column.saved").count(), 4);
};

// Scenarios of finding a run, and a call in it, and keeping one's place.
const assert = require("node:assert/strict");
const { execFileSync, execSync } = require("node:child_process");
const { rmSync } = require("node:fs");
const { choose, openRun, texts, whole } = require("./page.cjs");

const listed = async (page) => (await texts(page, "#page-range"))[0].split(" of ")[1];
const focused = (page) => page.evaluate(() => document.activeElement.ariaLabel);

exports.find = async (page, { session, project, day, inProject, thatDay }, screenshot) => {
  await page.getByLabel("Project").selectOption(project);
  assert.equal(await listed(page), whole(inProject));
  await page.click(`#chart [data-day="${day}"]`);
  assert.equal(await listed(page), whole(thatDay));
  assert.deepEqual(await texts(page, "#chart-title"), ["Tokens per hour"]);
  await screenshot("day");

  await page.getByLabel("Search").fill(`${session.slice(0, 12).toUpperCase()} ${day}`);
  assert.deepEqual(await texts(page, "#runs summary code"), [session]);
  const id = await (await openRun(page, 0)).getAttribute("id");
  await page.reload();
  await page.locator("#runs [open] .facts", { hasText: session }).waitFor();
  assert.equal(await page.getByLabel("Project").inputValue(), project);
  assert.equal(await page.getByLabel("Day", { exact: true }).inputValue(), day);
  await page.goBack();
  assert.equal(await page.getByLabel("Search").inputValue(), "");
  assert.equal(await listed(page), whole(thatDay));
  await page.click("#clear-day");
  assert.equal(await listed(page), whole(inProject));

  // The run's id alone finds it among all the others.
  await page.goto(`${page.url().replace(/&.*/, "")}&run=${id}`);
  await page.locator("#runs [open] .facts", { hasText: session }).waitFor();
};

exports.undisturbed = async (page, { event, history }) => {
  const compact = () => execFileSync("tokenstamp", ["--compact"], { input: event, stdio: "pipe" });
  // It is the last of its page, which a new run would push it off.
  const id = await (await openRun(page, 19)).getAttribute("id");
  const run = page.locator(`[id="${id}"]`);
  await run.locator(".scroll").evaluate((calls) => {
    calls.focus();
    calls.scrollIntoView();
    calls.scrollTop = 60;
    getSelection().selectAllChildren(calls.querySelector("tbody tr:nth-child(5)"));
  });
  const place = () =>
    run.locator(".scroll").evaluate((calls) => ({
      hasFocus: calls === document.activeElement,
      scrolled: calls.scrollTop,
      top: Math.round(calls.getBoundingClientRect().top / 4),
      selected: String(getSelection()),
    }));
  const before = await place();
  assert.ok(before.hasFocus && before.scrolled === 60 && before.selected);
  compact();
  await page.locator("#page-range", { hasText: "of 65" }).waitFor();
  assert.deepEqual(await place(), before);

  await page.getByLabel("Search").focus();
  await page.keyboard.press("Tab");
  const today = await focused(page);
  await page.keyboard.press("ArrowLeft");
  const yesterday = await focused(page);
  assert.notEqual(yesterday, today);
  assert.match(yesterday, /\d+ runs?/);
  assert.equal(await page.locator("#chart .tip:visible").count(), 1);
  compact();
  await page.locator("#page-range", { hasText: "of 66" }).waitFor();
  assert.equal(await focused(page), yesterday);
  await page.keyboard.press("Enter");
  assert.match(page.url(), /day=\d{4}-\d\d-\d\d/);
  assert.equal(await page.locator("#clear-day:focus").count(), 1);
  await page.keyboard.press("Enter");
  assert.equal(await page.locator("#chart button:focus").count(), 1);

  await page.goBack();
  await page.goBack();
  await run.locator(".facts").waitFor();
  rmSync(history, { recursive: true });
  compact();
  await page.locator("#gone").waitFor();
  await page.locator("#runs summary", { hasText: "ephemeral" }).waitFor();
  assert.equal(await page.locator("#runs details").count(), 1);
  assert.equal(await page.locator("#runs [open]").count(), 0);
};

exports.filters = async (page) => {
  const steps = () => page.evaluate(() => history.length);
  const before = await steps();
  await page.getByLabel("Day", { exact: true }).pressSequentially("03092026");
  assert.match(page.url(), /day=2026-03-09/);
  assert.equal(await steps(), before + 1);
  await page.goBack();

  const [first, second] = [await openRun(page, 0), await openRun(page, 1)];
  await first.locator(".calls").fill("no such call");
  await page.reload();
  assert.equal(await first.locator(".calls").inputValue(), "no such call");
  assert.equal(await second.locator(".calls").inputValue(), "");

  await page.getByLabel("Search").fill("auto");
  await choose(page, "Usage");
  assert.equal(await page.getByLabel("Search").inputValue(), "");
  await choose(page, "Compactions");
  assert.equal(await page.getByLabel("Search").inputValue(), "auto");

  await page.goto(new URL("/", page.url()).href);
  await page.getByText("lacks the dashboard's secret").waitFor();
  assert.equal(await page.locator("#runs details").count(), 0);
};

exports.calls = async (page, stored, screenshot) => {
  await page.context().grantPermissions(["clipboard-read", "clipboard-write"]);
  // A run that added to the host's summary after falling back is found as a fallback, and by its reason.
  await page.getByLabel("Only fallbacks").check();
  await page.getByLabel("Search").fill("words fit");
  assert.match((await texts(page, "#runs summary"))[0], /Restored.*fell back: the words do not fit/);
  assert.match(await page.locator("#totals").innerText(), /1 fallback\b/);
  const run = await openRun(page, 0);
  await run.scrollIntoViewIfNeeded();
  await screenshot("calls");
  await page.setViewportSize({ width: 900, height: 900 });
  assert.ok(await run.locator(".scroll").evaluate((list) => list.scrollWidth <= list.clientWidth), "the buttons are off the edge");
  assert.match(await page.locator("#tools").innerText(), /Earlier messages\s+–\s+12,345/);
  assert.match(await run.locator("tbody tr").first().innerText(), /Earlier messages.*Left out\s+12,345/s);

  await page.keyboard.press("Tab");
  await page.keyboard.type("INVOICE read");
  assert.deepEqual(await texts(page, "#runs tbody tr:visible .subject"), ["src/invoice.go"]);
  assert.match(await run.locator("tbody tr:visible").innerText(), /0\.00042/);

  await run.locator(".calls").fill("earlier");
  await page.reload();
  await run.locator(".calls").focus();
  for (const key of ["Tab", "Tab", "Enter"]) {
    await page.keyboard.press(key);
  }
  await run.getByText("Copied").waitFor();
  const copied = await page.evaluate(() => navigator.clipboard.readText());
  assert.equal(execSync(copied, { encoding: "utf8" }).trim(), stored.trim());
};

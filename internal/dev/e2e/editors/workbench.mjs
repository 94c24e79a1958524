// Drives VS Code in a browser, as a person would. A scenario imports this, and is run as:
//   node SCENARIO ADDRESS WORKSPACE SCREENSHOT
import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { dirname } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";

const { chromium } = createRequire(import.meta.url)("playwright-core");
export const [address, workspace] = process.argv.slice(2);
const screenshot = process.argv[4];
export const patience = 90_000;

const viewport = { width: 1500, height: 860 };
const browser = await chromium.launch({ executablePath: "/usr/bin/chromium", args: ["--disable-gpu"] });
export const page = await browser.newPage({ viewport });
page.setDefaultTimeout(patience);

export const find = (selector, hasText) => page.locator(selector, { hasText }).first();
export const line = (text) => find(".view-line", text);
export const problem = (text) => find(".markers-panel .monaco-list-row", text);
export const statusBar = (text) => find('[id="tokenstamp.tokenstamp.count"]', text);
export const preview = page.frameLocator("iframe.webview:visible").frameLocator("#active-frame");
export const check = (...args) => spawnSync("tokenstamp", ["--check", ...args], { encoding: "utf8" });
export const read = (path) => readFileSync(path, "utf8");

export function write(path, text) {
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, text);
}

export async function until(what, condition) {
  for (const deadline = Date.now() + patience; !(await condition()); await sleep(100)) {
    assert(Date.now() < deadline, `waited in vain for ${what}`);
  }
}

const briefly = { timeout: 5000 };

// VS Code drops a menu, a hover or the palette when anything else changes, so the gesture is repeated.
function insist(what, gesture) {
  return until(what, () => gesture().then(() => true, (error) => {
    if (error.name !== "TimeoutError") {
      throw error;
    }
    return false;
  }));
}

export function summon(locator, gesture) {
  return insist(locator, async () => {
    await gesture();
    await locator.waitFor(briefly);
  });
}

function pick(typed, shown) {
  const input = page.locator(".quick-input-box input");
  const row = find(".quick-input-list .monaco-list-row", shown);
  return insist(row, async () => {
    await page.keyboard.press("F1");
    await input.fill(">", briefly); // or a list from before the extension was known would stay
    await input.fill(typed, briefly);
    await row.click(briefly);
  });
}

/** Runs a command of the palette. */
export const command = (title) => pick(`>${title}`, title);

/** Opens a file in a tab of its own, and waits for a line that only it has. */
export async function open(path, text) {
  await pick(path, path.split("/").at(-1));
  await line(text).waitFor();
}

let changes = 0;

/** Changes the workspace's settings. They bring a new title for the window, which shows when VS Code has taken them. */
export async function configure(settings) {
  const title = `settings ${++changes}.`;
  const file = JSON.parse(read(workspace));
  write(workspace, JSON.stringify({ ...file, settings: { ...file.settings, ...settings, "window.title": title } }));
  await until("the new settings", async () => (await page.title()).includes(title));
}

/** Takes a code action at the cursor. */
export async function act(title) {
  const row = find(".action-widget .monaco-list-row", title);
  await summon(row, () => press("Escape", "Control+."));
  for (let i = 0; i < 9 && !(await row.getAttribute("class")).includes("focused"); i++) {
    await press("ArrowDown");
  }
  await press("Enter");
}

/** Takes the quick fix at the stamp. */
export async function quickFix() {
  await press("Control+Home");
  await line(/measured_tokens/).click({ position: { x: 100, y: 8 } });
  await summon(find(".action-widget .monaco-list-row.focused", "Restamp with"), () => press("Escape", "Control+."));
  await press("Enter");
}

export async function press(...keys) {
  for (const key of keys) {
    await page.keyboard.press(key);
  }
}

/** Saves a sharp picture of the window. Drawing every frame at that size would slow all steps down. */
export async function takePicture() {
  const session = await page.context().newCDPSession(page);
  const { data } = await session.send("Page.captureScreenshot", { clip: { x: 0, y: 0, ...viewport, scale: 1.25 } });
  write(screenshot, Buffer.from(data, "base64"));
}

/** Takes the steps in order, and leaves a picture of the one that fails. */
export async function play(steps) {
  try {
    for (const [name, step] of Object.entries(steps)) {
      const started = Date.now();
      await step();
      console.log(`${name} (${((Date.now() - started) / 1000).toFixed(1)} s)`);
    }
  } catch (error) {
    await page.screenshot({ path: screenshot.replace(".png", "-failure.png") });
    throw error;
  } finally {
    await browser.close();
  }
}

// Opens the dashboard in Chromium and runs one scenario. Whatever the scenario,
// the page may log no error and ask no other server for anything.
const assert = require("node:assert/strict");
const { chromium } = require("playwright-core");

const scenarios = { ...require("./scenarios.cjs"), ...require("./finding.cjs") };

async function main({ scenario, url, given, screenshot }) {
  const browser = await chromium.launch({ executablePath: "/usr/bin/chromium" });
  try {
    const page = await browser.newPage({ viewport: { width: 1240, height: 900 }, locale: "en-US" });
    page.setDefaultTimeout(90_000);
    const problems = [];
    page.on("pageerror", (error) => problems.push(error.message));
    page.on("console", (message) => {
      if (!/ERR_CONNECTION_REFUSED|status of 401/.test(message.text())) {
        problems.push(message.text());
      }
    });
    page.on("request", (request) => {
      if (!request.url().startsWith(new URL("/", url).href)) {
        problems.push(`asked for ${request.url()}`);
      }
    });
    await page.goto(url);
    await page.waitForSelector("main:not([aria-busy])");
    await scenarios[scenario](page, given, (name) => page.screenshot({ path: `${screenshot}-${name}.png` }));
    assert.deepEqual(problems, []);
  } finally {
    await browser.close();
  }
}

main(JSON.parse(process.argv[2]));

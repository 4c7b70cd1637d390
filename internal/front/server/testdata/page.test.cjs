// Run by page_test.go, which starts the servers. With SCREENSHOTS set to a
// folder, it also leaves pictures there.

const assert = require("node:assert/strict");
const { execSync } = require("node:child_process");
const fs = require("node:fs");
const { after, before, test } = require("node:test");
const { chromium } = require("playwright-core");

const { CHROMIUM, DEMO_DIR, DEMO_URL, ELSEWHERE_URL, PUPPET_URL, SCREENSHOTS } = process.env;
let browser;

before(async () => {
  browser = await chromium.launch({
    executablePath: CHROMIUM || execSync("command -v chromium").toString().trim(),
    // Nothing but the test's own servers can be looked up.
    args: ["--disable-gpu", "--disable-quic", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"],
  });
});
after(() => browser.close());

/** Opens a page that must end the test without a script error, a policy violation or a request elsewhere. */
async function open(t, url, options = {}) {
  const page = await browser.newPage({ viewport: { width: 1440, height: 900 }, reducedMotion: "reduce", ...options });
  const faults = [];
  page.setDefaultTimeout(120_000);
  page.on("pageerror", (error) => faults.push(error.stack));
  page.on("console", (message) => /Content Security Policy|Trusted/.test(message.text()) && faults.push(message.text()));
  page.on("request", (request) => request.url().replace("blob:", "").startsWith(new URL(url).origin) || faults.push(request.url()));
  page.on("dialog", (dialog) => (dialog.type() === "confirm" ? dialog.accept() : faults.push(dialog.message())));
  t.after(async () => {
    await page.close();
    assert.deepEqual(faults, []);
  });
  await page.goto(url);
  if (url.startsWith(PUPPET_URL)) {
    await page.fill("#token", "wrong");
    await page.keyboard.press("Enter");
    await see(page, "#token-problem", "refused");
    await shoot(page, "token");
    await page.fill("#token", "sesame");
    await page.keyboard.press("Enter");
  }
  return page;
}

const see = (page, selector, hasText) => page.locator(selector, { hasText }).first().waitFor();
const button = (page, name) => page.getByRole("button", { name, exact: true });
const tab = (page, name) => page.getByRole("tab", { name }).click();
const turnsEnded = (page, count) => page.locator(".turn").nth(count - 1).waitFor();
const shoot = (page, name) => SCREENSHOTS && page.screenshot({ path: `${SCREENSHOTS}/${name}.png` });

async function say(page, text) {
  await page.locator("#send").waitFor();
  await page.fill("#prompt", text);
  await page.press("#prompt", "Enter");
}

async function tabTo(page, name, key = "Tab") {
  for (let presses = 0; presses < 60; presses++) {
    await page.keyboard.press(key);
    if (await page.evaluate((name) => document.activeElement.textContent.trim() === name, name)) return;
  }
  assert.fail(`the keyboard does not reach ${name}`);
}

test("the demo shows what the agent and its plugins did", async (t) => {
  const page = await open(t, DEMO_URL);
  await see(page, "#agent", "scripted");
  await shoot(page, "empty");
  await tab(page, "State");
  await say(page, "Which department pays best?");
  await see(page, ".approval", "count: 500");
  await see(page, ".key", /persona.*"statistician"/);
  await tab(page, "Trace");
  await page.reload();
  await see(page, ".markdown tr", /^Engineering152500$/);
  await see(page, ".approval", "large export");
  await see(page, "#panel .hook", "changed content");
  await shoot(page, "approval");
  await button(page, "Approve").click();
  await turnsEnded(page, 1);
  await see(page, ".markdown code", "[Offloaded");

  await say(page, "And once more, please.");
  await button(page, "Deny").click();
  await turnsEnded(page, 2);
  await page.reload();
  await see(page, ".fold .badge", "failed");
  await see(page, ".message .badge", "trimmed by window");
  assert.equal(await page.locator(".message.user").count(), 2);

  await see(page, "#panel .hook", /approval.*deny/);
  await page.locator(".request summary", { hasText: "trimmed" }).last().click();
  await see(page, ".request .gap", "trimmed by window");
  await see(page, ".request .fold-body .badge", "offloaded");
  await see(page, ".request .fold-body", "Talk like a statistician");
  await page.locator(".request .gap").scrollIntoViewIfNeeded();
  await shoot(page, "trace");

  await tab(page, "State");
  await see(page, "#state-changes li", /state.*set turns to 2/);
  await see(page, "#panel section", /User.*user:prompts/);
  await button(page, "Edit persona").click();
  await page.keyboard.type("pirate");
  await button(page, "Set").click();
  await see(page, ".key", /persona.*user.*"pirate"/);
  await button(page, "Delete last_tool").click();
  await button(page, "Delete last_tool").waitFor({ state: "detached" });
  await shoot(page, "state");

  await page.emulateMedia({ colorScheme: "dark" });
  assert.equal(await page.evaluate(() => getComputedStyle(document.body).backgroundColor), "rgb(21, 23, 28)");
  await tab(page, "Tokens");
  await see(page, "#total-saved", /\d{3},\d{3}/);
  assert.equal(await page.locator(".column").count(), 8);
  await shoot(page, "tokens");

  await page.locator("#messages summary", { hasText: "offloaded" }).first().click();
  await page.locator("#messages a", { hasText: "Open " }).first().click();
  await see(page, "#viewer", "user1@example.com");
  await button(page, "Show more").click();
  await see(page, "#viewer", "user200@example.com");
  await shoot(page, "artifacts");

  await tab(page, "Plugins");
  await see(page, ".plugin", /offloader.*sha256.*services: artifacts/);
  fs.appendFileSync(`${DEMO_DIR}/agent.toml`, "\nsorce = 1\n");
  await see(page, "#swap-error", "sorce");
  await shoot(page, "plugins");

  await page.locator(".session").hover();
  await page.locator(".session button").click();
  await see(page, ".welcome");
  await page.locator(".session").waitFor({ state: "detached" });
});

test("it works by keyboard on a narrow screen", async (t) => {
  const page = await open(t, DEMO_URL, { viewport: { width: 375, height: 720 } });
  const fits = async () => assert.deepEqual(await page.evaluate(() =>
    [document.documentElement, ...document.querySelectorAll("#scroller, #panel, #tabs")].filter((e) => e.scrollWidth > e.clientWidth).map((e) => e.id)), []);
  await see(page, ".welcome");
  await page.keyboard.type("Count the staff");
  await page.keyboard.press("Enter");
  await see(page, ".approval");
  await tabTo(page, "Approve", "Shift+Tab");
  await fits();
  await shoot(page, "narrow-chat");
  await page.keyboard.press("Enter");
  await turnsEnded(page, 1);
  await tabTo(page, "Inspect", "Shift+Tab");
  await page.keyboard.press("Enter");
  await tabTo(page, "Trace");
  for (const heading of ["Cycle 1", "Session", "Tokens per cycle", "Artifacts", "Plugins"]) {
    await see(page, "#panel h2", heading);
    await fits();
    await shoot(page, `narrow-${heading.split(" ")[0].toLowerCase()}`);
    await page.keyboard.press("ArrowRight");
  }
  await tabTo(page, "Sessions", "Shift+Tab");
  await page.keyboard.press("Enter");
  await see(page, ".session", "Count the staff");
});

test("a reply survives a refresh in mid-turn, and can be stopped", async (t) => {
  const page = await open(t, PUPPET_URL);
  await say(page, "hold");
  await see(page, ".draft", "so far, so good");
  await page.reload();
  await see(page, ".draft", "so far, so good");
  await button(page, "Stop").click();
  await see(page, ".turn", "Stopped");
  assert.deepEqual(await page.locator(".message").allInnerTexts(), ["hold", "so far, so good"]);
  await say(page, "fail");
  await see(page, ".turn .bad", "denied");

  const png = Buffer.from(await page.evaluate(() => document.createElement("canvas").toDataURL().split(",")[1]), "base64");
  await page.setInputFiles("#files", { name: "a.exe", mimeType: "application/octet-stream", buffer: Buffer.from([77, 90, 0x90, 0, 3, 0, 0xff]) });
  await say(page, "look");
  await see(page, "#problem", "cannot attach a.exe");
  assert.equal(await page.inputValue("#prompt"), "look");
  await button(page, "Remove a.exe").click();
  await page.setInputFiles("#files", [{ name: "a.png", mimeType: "image/png", buffer: png }, { name: "notes.txt", mimeType: "text/plain", buffer: Buffer.from("tea") }]);
  await say(page, "look");
  await turnsEnded(page, 3);
  await see(page, ".message.user .file", "notes.txt");
  await page.waitForFunction(() => document.querySelector(".message.user img")?.naturalWidth === 300);
});

test("a turn that a crash cut off says so", async (t) => {
  const page = await open(t, `${PUPPET_URL}/#session=crashed`);
  await see(page, "#messages .notice", "cut off");
  await say(page, "say again");
  await turnsEnded(page, 1);
  assert.doesNotMatch(await page.innerText("#messages"), /This turn was cut off/);
});

test("Markdown is shown, and markup stays text", async (t) => {
  const page = await open(t, PUPPET_URL);
  const markup = [
    "<script>alert(1)</script>", `<img src="${ELSEWHERE_URL}/a.png" onerror="alert(1)">`, `<iframe src="${ELSEWHERE_URL}"></iframe>`,
    "[click](javascript:alert(1))", "[data](data:text/html,x)",
  ];
  const text = [
    "# Title", "", "**bold *and* more**, *it*, ~~gone~~, `a*b*`, snake_case_name, 2 * 3 * 4", "",
    "**outer *inner***, *use `x*y` here*", "",
    "1. one", "   - inner", "2. two", "", "> quoted", "", "```html", "<b>code</b>", "```", "", "| a | b |", "|---|--:|", "| 1 | 2 |", "",
    `![remote](${ELSEWHERE_URL}/b.png) [link](${ELSEWHERE_URL}/page)`, "", ...markup,
  ].join("\n");
  await say(page, `say ${text}`);
  await turnsEnded(page, 1);
  const texts = (selector) => page.locator(`.assistant ${selector}`).allInnerTexts();
  for (const [selector, wanted] of Object.entries({
    h3: ["Title"], strong: ["bold and more", "outer inner"], em: ["and", "it", "inner", "use x*y here"], del: ["gone"],
    code: ["a*b*", "x*y", "<b>code</b>"],
    "ol ul li": ["inner"], blockquote: ["quoted"], "td.right": ["2"], a: ["Image: remote", "link", `${ELSEWHERE_URL}/a.png`, ELSEWHERE_URL],
  })) assert.deepEqual(await texts(selector), wanted, selector);
  assert.equal(await page.locator("#messages :is(script, img, iframe, b)").count(), 0);
  for (const line of markup) await see(page, ".assistant", line);
  await shoot(page, "markdown");

  await tab(page, "State");
  await page.fill("#state-key", "<i>key</i>");
  await page.fill("#state-value", "12345678901234567891");
  await button(page, "Set").click();
  await see(page, ".key", /<i>key<\/i>.*12345678901234567891/);

  await say(page, `say ${["*a ", "[a](", "> ", "- ", "_a ", "|", "`"].map((piece) => piece.repeat(2000)).join("\n")}\nthe end`);
  await see(page, ".assistant", "the end");
});

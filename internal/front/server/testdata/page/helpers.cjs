const assert = require("node:assert/strict");
const { execFile, execSync, spawn } = require("node:child_process");
const { once } = require("node:events");
const fs = require("node:fs");
const { after, before } = require("node:test");
const { promisify } = require("node:util");
const { chromium } = require("playwright-core");

const { AGENTHOST, CHROMIUM, MODEL_TOML, PAGE_PATIENCE_MS, SCRATCH, SCREENSHOTS } = process.env;
const servers = [];
let browser;

before(async () => {
  browser = await chromium.launch({
    executablePath: CHROMIUM || execSync("command -v chromium").toString().trim(),
    // Nothing but the test's own servers can be looked up.
    args: ["--disable-gpu", "--disable-quic", "--renderer-process-limit=1", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"],
  });
});
after(() => Promise.all([browser.close(), ...servers.map((server) => server.kill())]));

/** The real binary, in a folder of its own. */
class Server {
  dir = fs.mkdtempSync(`${SCRATCH}/agent-`);

  constructor(config = "", flags = []) {
    this.flags = flags;
    this.configure(config);
    servers.push(this);
  }

  configure(config) {
    fs.writeFileSync(`${this.dir}/agent.toml`, `${config}\n${MODEL_TOML}`);
  }

  /** After a kill, it starts again on the same port. */
  async start(env = {}) {
    const address = this.url ? new URL(this.url).host : "127.0.0.1:0";
    this.process = spawn(AGENTHOST, ["serve", "--addr", address, ...this.flags], { cwd: this.dir, env: { ...process.env, ...env }, stdio: ["ignore", "ignore", "pipe"] });
    this.exited = once(this.process, "exit");
    let log = "";
    this.url = await new Promise((resolve, reject) => {
      this.process.stderr.on("data", (text) => /listening url=(\S+)/.test((log += text)) && resolve(/listening url=(\S+)/.exec(log)[1]));
      this.exited.then(() => reject(new Error(log)));
    });
    return this;
  }

  kill() {
    this.process?.kill("SIGKILL");
    return this.exited;
  }

  async api(path, body) {
    return (await fetch(`${this.url}/v1/${path}`, body && { method: "POST", body: JSON.stringify(body) })).json();
  }

  async run(...args) {
    const running = promisify(execFile)(AGENTHOST, ["run", "--json", ...args], { cwd: this.dir });
    running.child.stdin.end();
    return JSON.parse((await running).stdout);
  }
}

const plugins = (...names) => names.map((name) => `[[plugin]]\nsource = "builtin:${name}"\n`).join("");

let started;
/** The server of the tests that need none of their own. It asks before generate_large_data. */
const shared = () => (started ??= new Server(plugins("largedata", "approval")).start());

const phone = { viewport: { width: 375, height: 720 }, hasTouch: true };

// A new page costs more than most tests do, so there is one with a mouse, and one with a touch screen.
const pages = new Map();
let opened = 0;

/** Opens a page that must end the test without a script error, a policy violation or a request elsewhere. */
async function open(t, url, { viewport = { width: 1440, height: 900 }, hasTouch = false } = {}) {
  const page = pages.get(hasTouch) ?? (await browser.newPage({ hasTouch, isMobile: hasTouch, reducedMotion: "reduce" }));
  pages.set(hasTouch, page);
  const [address, faults] = [Object.assign(new URL(url), { search: `visit=${++opened}` }), []];
  const watchers = Object.entries({
    pageerror: (error) => faults.push(error.stack),
    console: (message) => /Content Security Policy|Trusted/.test(message.text()) && faults.push(message.text()),
    request: (request) => request.url().replace("blob:", "").startsWith(address.origin) || faults.push(request.url()),
    dialog: (dialog) => (dialog.type() === "confirm" ? dialog.accept() : faults.push(dialog.message())),
  });
  for (const [event, watch] of watchers) page.on(event, watch);
  t.after(async () => {
    await shoot(page, `end of ${t.name.replace(/\W+/g, " ").slice(0, 40)}`);
    await page.unrouteAll();
    await page.evaluate(() => localStorage.clear());
    await page.goto(`${address.origin}/page/icon.svg`); // no script runs there
    for (const [event, watch] of watchers) page.off(event, watch);
    assert.deepEqual(faults, []);
  });
  page.setDefaultTimeout(Number(PAGE_PATIENCE_MS ?? 120_000));
  await Promise.all([page.setViewportSize(viewport), page.emulateMedia({ colorScheme: "light" })]);
  await page.goto(address.href);
  return page;
}

const see = (page, selector, hasText) => page.locator(selector, { hasText }).first().waitFor();
const gone = (page, selector, hasText) => page.locator(selector, { hasText }).first().waitFor({ state: "hidden" });
const button = (page, name) => page.getByRole("button", { name, exact: true });
const tab = (page, name) => page.getByRole("tab", { name }).click();
const turnsEnded = (page, count) => page.locator(".turn").nth(count - 1).waitFor();
const visit = (page, title) => page.locator(".session a", { hasText: title }).click();
const sessionOf = (page) => new URLSearchParams(new URL(page.url()).hash.slice(1)).get("session");
const textFile = (name, text) => ({ name, mimeType: "text/plain", buffer: Buffer.from(text) });

async function shoot(page, name) {
  for (const colorScheme of SCREENSHOTS ? ["dark", "light"] : []) {
    await page.emulateMedia({ colorScheme });
    await page.screenshot({ path: `${SCREENSHOTS}/${name}-${colorScheme}.png` });
  }
}

async function say(page, text) {
  await see(page, "#send:enabled");
  await page.fill("#prompt", text);
  await page.press("#prompt", "Enter");
}

async function tabTo(page, name, key = "Tab") {
  for (let presses = 0; presses < 100; presses++) {
    await page.keyboard.press(key);
    if (await page.evaluate((name) => (document.activeElement.ariaLabel ?? document.activeElement.textContent.trim()) === name, name)) return;
  }
  assert.fail(`the keyboard does not reach ${name}`);
}

async function downloaded(page, act) {
  const [download] = await Promise.all([page.waitForEvent("download"), act()]);
  return fs.readFileSync(await download.path(), "utf8");
}

module.exports = { Server, button, downloaded, gone, open, phone, plugins, say, see, sessionOf, shared, shoot, tab, tabTo, textFile, turnsEnded, visit };

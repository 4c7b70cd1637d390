// What `make demo-web` serves.

const assert = require("node:assert/strict");
const fs = require("node:fs");
const { test } = require("node:test");
const { Server, button, downloaded, gone, open, say, see, shoot, tab, tabTo, turnsEnded } = require("./helpers.cjs");

const { DEMO } = process.env;
let started;

function demo() {
  if (started) return started;
  const server = new Server();
  for (const name of fs.readdirSync(DEMO)) if (name.endsWith(".toml")) fs.copyFileSync(`${DEMO}/${name}`, `${server.dir}/${name}`);
  fs.mkdirSync(`${server.dir}/reports`);
  return (started = server.start());
}

test("the demo shows what the agent and its plugins did", async (t) => {
  const { url, dir } = await demo();
  const page = await open(t, url);
  await see(page, "#agent", "scripted");
  await shoot(page, "empty");
  await say(page, "Which department pays best?");
  await see(page, ".approval", "Others read this report");
  await page.reload();
  await see(page, ".sql tr", /^Engineering40152500(\.0)?$/);
  await see(page, ".message.step", /headline\/review.*done.*Pay is level/);
  await see(page, ".diff del", "-# Untitled");
  await see(page, ".diff ins", "+# Pay is level across departments");
  await see(page, "#panel .hook", "changed content");
  await see(page, ".approval button:not([aria-disabled])");
  await shoot(page, "approval");
  await button(page, "Approve").click();
  await turnsEnded(page, 1);
  assert.match(fs.readFileSync(`${dir}/reports/pay.md`, "utf8"), /^# Pay is level/);
  const speakers = () => page.locator(".message.assistant .speaker").allInnerTexts();
  assert.deepEqual(await speakers(), [...Array(5).fill("analyst"), "guide"]);
  await page.reload();
  await turnsEnded(page, 1);
  assert.deepEqual(await speakers(), [...Array(5).fill("analyst"), "guide"]);

  await say(page, "And once more, please.");
  await button(page, "Deny").click();
  await turnsEnded(page, 2);
  await see(page, ".message .badge", "trimmed by window");
  assert.equal(await page.locator(".message.user").count(), 2);

  await see(page, "#panel .hook", /approval.*deny/);
  await page.locator(".outline summary", { hasText: "trimmed" }).first().click();
  await see(page, ".outline .gap", "trimmed by window");
  await see(page, ".outline .fold-body .badge", "offloaded");
  await see(page, ".outline .fold-body", "Talk like a statistician");
  await shoot(page, "trace");

  await tab(page, "State");
  await see(page, "#state-changes li", /state.*set last_tool/);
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
  await see(page, ".by-plugin", "headline");
  await shoot(page, "tokens");

  await page.locator("#messages summary", { hasText: "offloaded" }).first().click();
  await page.locator("#messages a", { hasText: "Open " }).first().click();
  await see(page, "#viewer", "user1@example.com");
  await button(page, "Show more").click();
  await see(page, "#viewer", "user200@example.com");

  await tab(page, "Plugins");
  await see(page, ".plugin", /offloader.*sha256.*services: artifacts/);
  const sound = fs.readFileSync(`${dir}/agent.toml`);
  fs.appendFileSync(`${dir}/agent.toml`, "\nsorce = 1\n");
  await see(page, "#swap-error", "sorce");
  await shoot(page, "plugins");
  fs.writeFileSync(`${dir}/agent.toml`, sound);

  await page.locator(".session").hover();
  await button(page, "Delete Which department pays best?").click();
  await see(page, ".welcome");
  await gone(page, ".session");
});

test("the demo works by keyboard on a narrow screen", async (t) => {
  const page = await open(t, (await demo()).url, { viewport: { width: 375, height: 720 } });
  const fits = async () => assert.deepEqual(await page.evaluate(() =>
    [document.documentElement, ...document.querySelectorAll("#scroller, #panel, #tabs, .fold-body")].filter((e) => e.scrollWidth > e.clientWidth).map((e) => e.id)), []);
  const press = async (name, key) => {
    await tabTo(page, name, key);
    await page.keyboard.press("Enter");
  };
  await see(page, ".welcome");
  await page.keyboard.type("Count the staff");
  await page.keyboard.press("Enter");
  await see(page, ".approval button:not([aria-disabled])");
  await fits();
  await shoot(page, "narrow-chat");
  await press("Approve", "Shift+Tab");
  await turnsEnded(page, 1);
  assert.match(await downloaded(page, () => press("Download CSV", "Shift+Tab")), /^\ufeff"department","people","mean_salary"\r\n"\w+",40,/);
  await shoot(page, "narrow-table");
  await press("Inspect", "Shift+Tab");
  await tabTo(page, "Trace");
  for (const heading of ["Cycle 1", "Session", "Tokens", "Artifacts", "Plugins"]) {
    await see(page, "#panel h2", heading);
    if (heading === "Tokens") {
      await press("As a table");
      await see(page, "#panel td", "headline");
      assert.ok(await page.locator("#panel .table").evaluate((table) => table.scrollWidth <= table.clientWidth));
      await tabTo(page, "Tokens", "Shift+Tab");
    }
    await fits();
    await shoot(page, `narrow-${heading.split(" ")[0].toLowerCase()}`);
    await page.keyboard.press("ArrowRight");
  }
  await press("Sessions", "Shift+Tab");
  await press("Rename Count the staff");
  await page.keyboard.type("Head count");
  await page.keyboard.press("Enter");
  await see(page, ".session", "Head count");
  await tabTo(page, "Search titles", "Shift+Tab");
  await page.keyboard.type("staff");
  await see(page, "#session-list", "No title has those words");
});

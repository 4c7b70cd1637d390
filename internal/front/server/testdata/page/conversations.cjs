// Several conversations at once.

const assert = require("node:assert/strict");
const { test } = require("node:test");
const { Server, button, gone, open, say, see, sessionOf, shared, shoot, tab, textFile, turnsEnded, visit } = require("./helpers.cjs");

const users = 'call generate_large_data {"count":1}';

test("a draft and its files stay in their conversation, and survive a refresh", async (t) => {
  const server = await shared();
  const page = await open(t, server.url);
  await page.fill("#prompt", "meant for the first");
  await page.setInputFiles("#files", textFile("first.txt", "tea"));
  await button(page, "New session").click();
  assert.deepEqual([await page.inputValue("#prompt"), await page.locator("#attachments li").count()], ["", 0]);
  await say(page, "meant for the second");
  await turnsEnded(page, 1);
  assert.deepEqual(await page.locator(".message.user").allInnerTexts(), ["meant for the second"]);

  await see(page, ".session", /meant for the first.*draft/);
  await visit(page, "meant for the first");
  await page.reload();
  await see(page, "#attachments", "first.txt");
  assert.equal(await page.inputValue("#prompt"), "meant for the first");
  await button(page, "Send").click();
  await turnsEnded(page, 1);
  assert.equal(atob((await server.api(`sessions/${sessionOf(page)}`)).messages[0].content[1].data), "tea");
  await page.reload();
  await turnsEnded(page, 1);
  assert.deepEqual([await page.inputValue("#prompt"), await page.locator("#attachments li").count()], ["", 0]);
});

test("an upload goes on when the conversation changes", async (t) => {
  const page = await open(t, (await shared()).url);
  let hold;
  const held = new Promise((resolve) => (hold = resolve));
  await page.route("**/turns", hold);
  await page.setInputFiles("#files", textFile("slow.txt", "tea"));
  await say(page, "a slow upload");
  const upload = await held;
  await button(page, "New session").click();
  await page.fill("#prompt", "something else");
  await upload.continue();
  await see(page, ".session", /a slow upload.*2 messages/);
  assert.equal(await page.inputValue("#prompt"), "something else");
  await visit(page, "a slow upload");
  await see(page, ".message.user .file", "slow.txt");
  assert.equal(await page.inputValue("#prompt"), "");
});

test("a question waits in the store, and the list says what needs attention", async (t) => {
  const server = await shared();
  const page = await open(t, server.url);
  await say(page, users);
  await see(page, ".approval");
  const asking = sessionOf(page);
  for (const [prompt, status] of [["flake in the list", "failed"], ["hold in the list", "running"]]) {
    await button(page, "New session").click();
    await say(page, prompt);
    await see(page, ".session", new RegExp(prompt + status));
  }
  await see(page, ".session", /generate_large_data.*waiting/);
  assert.equal(await page.locator(".approval").count(), 0);
  assert.match(await page.title(), /1 waiting/);
  await shoot(page, "list");

  // No timer of a server's can deny what outlasts the server.
  await server.kill();
  await server.start();
  await visit(page, "waiting");
  assert.equal(sessionOf(page), asking);
  await button(page, "Approve").click();
  await see(page, ".assistant", "User_1");
  await gone(page, ".session .badge", "waiting");
  await see(page, ".session", "hold in the listfailed");

  await server.run("--session", asking, "say from the command line");
  await page.evaluate(() => dispatchEvent(new Event("focus")));
  await see(page, ".assistant", "from the command line");
});

test("more turns can run than a browser has connections", async (t) => {
  const page = await open(t, (await shared()).url);
  for (let i = 0; i < 7; i++) {
    await button(page, "New session").click();
    await say(page, `hold number ${i}`);
    await see(page, ".draft", `number ${i}`);
  }
  await visit(page, "hold number 0");
  await see(page, ".draft", "number 0");
});

test("conversations are renamed and searched", async (t) => {
  const server = await shared();
  const page = await open(t, server.url);
  await say(page, "hold a meeting");
  await page.locator(".session", { hasText: "hold a meetingrunning" }).hover();
  await button(page, "Rename hold a meeting").click();
  await page.keyboard.type("<b>東京</b> budget");
  await page.keyboard.press("Enter");
  await see(page, ".session", "<b>東京</b> budget");
  await server.api("sessions/older/turns", { prompt: "An old budget" });
  await page.reload();
  await page.fill("#search", "BUDGET 東京");
  await gone(page, ".session", "An old budget");
  await see(page, ".session", "東京");
  assert.equal(await page.locator(".session").count(), 1);
});

test("the inspector's tab stays when the conversation changes", async (t) => {
  const server = await shared();
  await server.api("sessions/tabs/turns", { prompt: "for the tabs" });
  const page = await open(t, server.url);
  await see(page, ".session", "for the tabs");
  await tab(page, "State");
  await page.fill("#state-key", "half typed");
  await visit(page, "for the tabs");
  await turnsEnded(page, 1);
  assert.deepEqual([await page.innerText("[aria-selected=true]"), await page.inputValue("#state-key")], ["State", ""]);
  await tab(page, "Tokens");
  await page.goBack();
  await see(page, ".welcome");
  assert.equal(await page.innerText("[aria-selected=true]"), "Tokens");
});

test("a server with a token asks for it", async (t) => {
  const page = await open(t, (await new Server("", ["--token", "sesame"]).start()).url);
  await page.fill("#token", "wrong");
  await page.keyboard.press("Enter");
  await see(page, "#token-problem", "refused");
  await page.fill("#token", "sesame");
  await page.keyboard.press("Enter");
  await say(page, "say **in**");
  await see(page, ".assistant strong", "in");
});

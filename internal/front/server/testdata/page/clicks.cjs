// A click does what the user saw.

const assert = require("node:assert/strict");
const { test } = require("node:test");
const { Server, button, gone, open, phone, say, see, sessionOf, shared, shoot, textFile, turnsEnded } = require("./helpers.cjs");

const calls = (...counts) => `call ${counts.map((count) => `generate_large_data {"count":${count}}`).join("\n")}`;

async function centreOf(locator) {
  const { x, y, width, height } = await locator.boundingBox();
  return [x + width / 2, y + height / 2];
}

async function picture(page) {
  const data = await page.evaluate(() => Object.assign(document.createElement("canvas"), { height: 300 }).toDataURL().split(",")[1]);
  return { name: "a.png", mimeType: "image/png", buffer: Buffer.from(data, "base64") };
}

test("a double click approves one call, and a denial has its reason", async (t) => {
  const page = await open(t, (await shared()).url);
  await say(page, calls(1, 2));
  await see(page, ".approval", /1 more to come.*count: 1/s);
  await see(page, ".approval button:not([aria-disabled])");
  const approve = await centreOf(button(page, "Approve"));
  // A second click of its own, at the very moment that the next question appears.
  await page.evaluate(() => new MutationObserver(() => {
    if (document.querySelector(".approval")?.textContent.includes("count: 2")) document.querySelector(".approval button").click();
  }).observe(document.getElementById("approvals"), { childList: true }));
  await page.mouse.click(...approve);
  await see(page, ".approval:has(button:not([aria-disabled]))", "count: 2");
  // And the second of a slow double click.
  await page.mouse.down({ clickCount: 2 });
  await page.mouse.up({ clickCount: 2 });

  await page.getByLabel("Reason for a denial").fill("one is enough");
  await page.keyboard.press("Enter");
  await turnsEnded(page, 1);
  assert.deepEqual(await page.locator("#messages .fold .badge").allInnerTexts(), ["done", "denied"]);
  await see(page, "#messages .effect", "one is enough");
  await see(page, ".markdown", /tool said.*one is enough/s);
  await page.reload();
  await see(page, "#panel .question", /approval.*asked the user.*Run generate_large_data/);
  await see(page, "#panel .answer", "no: one is enough");
  assert.deepEqual(await page.locator("#panel .answer .effect").allInnerTexts(), ["yes", "no: one is enough"]);
  assert.deepEqual([await page.locator("#panel .question").count(), await page.locator("#panel .tool_result .badge").allInnerTexts()], [2, ["denied"]]);
  await shoot(page, "denied");
});

test("a new message drops an open question", async (t) => {
  const page = await open(t, (await shared()).url);
  await say(page, calls(1));
  await see(page, ".approval");
  await say(page, "say never mind");
  await turnsEnded(page, 2);
  await see(page, "#messages .badge", "not run");
  assert.deepEqual(await page.locator("#messages .notice").allInnerTexts(), ["The question was dropped."]);
});

test("another client's question can be answered", async (t) => {
  const server = await shared();
  const turn = server.api("sessions/theirs/turns", { prompt: calls(3), approvals: true });
  const page = await open(t, `${server.url}/#session=theirs`);
  await button(page, "Deny").click();
  assert.match((await turn).text, /the user said no/);
});

test("a double click on Send stops nothing, and a reply survives a refresh", async (t) => {
  const page = await open(t, (await shared()).url);
  await page.fill("#prompt", "hold so far, so good");
  const send = await centreOf(button(page, "Send"));
  await page.mouse.click(...send);
  await see(page, ".draft", "so far, so good");
  await page.mouse.click(...send);
  await page.reload();
  await see(page, ".draft", "so far, so good");
  await button(page, "Stop").click();
  await see(page, ".turn", "Stopped");
  assert.deepEqual(await page.locator(".message .body").allInnerTexts(), ["hold so far, so good", "so far, so good"]);
});

test("a model's failure can be retried, before its first reply and after", async (t) => {
  const server = await shared();
  const page = await open(t, server.url);
  await page.setInputFiles("#files", await picture(page));
  await say(page, "flake once");
  await see(page, ".turn .bad", "denied");
  await page.reload();
  await button(page, "Retry").dblclick();
  await turnsEnded(page, 2);
  await see(page, ".assistant", "recovered");
  const { messages } = await server.api(`sessions/${sessionOf(page)}`);
  assert.deepEqual([messages.length, messages[1].content], [3, messages[0].content]);

  await say(page, "stumble once");
  await button(page, "Approve").click();
  await button(page, "Retry").press("Enter");
  await page.locator(".assistant", { hasText: "recovered" }).nth(1).waitFor();
  await turnsEnded(page, 3);
  assert.deepEqual([await page.locator("#messages .fold").count(), await button(page, "Retry").count()], [1, 0]);
});

test("a refused message comes back", async (t) => {
  const page = await open(t, (await shared()).url);
  await page.setInputFiles("#files", [textFile("a.exe", [77, 90, 0x90, 0, 3, 0, 0xff]), textFile("notes.txt", "tea")]);
  await say(page, "look");
  await see(page, "#problem", "cannot attach a.exe");
  assert.equal(await page.inputValue("#prompt"), "look");
  await button(page, "Remove a.exe").dblclick();
  await say(page, "look");
  await see(page, ".message.user .file", "notes.txt");
});

test("an outage's notice goes, and that of a cut-off reply stays", async (t) => {
  const server = await new Server().start();
  const page = await open(t, server.url);
  const crash = async (prompt) => {
    await say(page, prompt);
    await see(page, ".draft", "so far");
    await server.kill();
    await see(page, "#outage", "cannot be reached");
  };
  await crash("stall at first");
  await shoot(page, "outage");
  await server.start();
  await gone(page, "#outage");
  await button(page, "Retry").click();
  await see(page, ".assistant", "recovered");
  await turnsEnded(page, 1);

  await crash("stall again");
  await server.start();
  await see(page, ".cut-off");
  await say(page, "overrun half a rep");
  await turnsEnded(page, 2);

  await server.kill();
  await say(page, "say into the void");
  await see(page, "#outage", "cannot be reached");
  await server.start();
  await gone(page, "#outage");
  assert.equal(await page.inputValue("#prompt"), "say into the void");
  const notices = async () => (await page.locator("#chat .notice:visible, #sessions .notice").allInnerTexts()).map((text) => text.slice(0, 36));
  const staying = ["This turn was cut off before its end", "The reply was cut off at its limit o"];
  assert.deepEqual(await notices(), staying);
  await page.reload();
  await turnsEnded(page, 2);
  assert.deepEqual(await notices(), staying);
});

test("the view follows the stream past a picture, until the user scrolls up", async (t) => {
  const page = await open(t, (await shared()).url, { viewport: { width: 1440, height: 500 } });
  const atEnd = () => page.waitForFunction(() => {
    const { scrollTop, scrollHeight, clientHeight } = document.getElementById("scroller");
    return scrollTop > 0 && scrollHeight - scrollTop - clientHeight < 2;
  });
  await page.setInputFiles("#files", await picture(page));
  await say(page, `hold ${"line\n\n".repeat(30)}the end`);
  await page.waitForFunction(() => document.querySelector(".message.user img")?.naturalHeight === 300);
  await see(page, ".draft p", /^the end$/);
  await atEnd();
  await page.reload();
  await see(page, ".draft p", /^the end$/);
  await atEnd();
  await page.locator("#scroller").evaluate((scroller) => new Promise((resolve) => Object.assign(scroller, { onscroll: resolve, scrollTop: 0 })));
  await button(page, "Stop").click();
  await turnsEnded(page, 1);
  assert.equal(await page.locator("#scroller").evaluate(({ scrollTop }) => scrollTop), 0);
});

test("on a phone, Enter adds a line", async (t) => {
  const page = await open(t, (await shared()).url, phone);
  await page.locator("#prompt").pressSequentially("say one\ntwo");
  assert.equal(await page.inputValue("#prompt"), "say one\ntwo");
  await button(page, "Send").tap();
  await turnsEnded(page, 1);
  assert.equal(await page.innerText(".markdown"), "one\ntwo");
  await button(page, "Sessions").tap();
  await shoot(page, "phone-list");
});

// The inspector tells the truth.

const assert = require("node:assert/strict");
const fs = require("node:fs");
const { test } = require("node:test");
const { Server, button, gone, open, plugins, say, see, shared, shoot, tab, turnsEnded } = require("./helpers.cjs");

const figure = (amount) => new RegExp(`^${amount.toLocaleString("en")}$`);

test("Plugins shows a config and that it changed, without secrets", async (t) => {
  const config = (keep) => `${plugins("largedata", "summarizer")}config = { keep_recent = ${keep}, instruction = "Sign with \${SIGNATURE}." }\n`;
  const server = await new Server(config(4)).start({ SIGNATURE: "sesame" });
  const page = await open(t, `${server.url}/#tab=plugins`);
  await see(page, ".plugin", '"keep_recent": 4');
  assert.equal(await page.locator(".plugin .changed").count(), 0);
  server.configure(config(6));
  await see(page, ".plugin", /summarizer.*config changed.*Sign with \$\{SIGNATURE\}.*"keep_recent": 6/s);
  assert.equal(await page.locator(".plugin .changed").count(), 1);
  assert.doesNotMatch(JSON.stringify(await server.api("plugins")), /sesame/);
  await shoot(page, "config");
});

test("Tokens has what the host recorded, of all turns", async (t) => {
  const server = new Server(`${plugins("offloader", "summarizer")}config = { max_messages = 150, keep_recent = 2 }\n`);
  const japanese = "東京の天気は晴れです。\n".repeat(3000);
  fs.writeFileSync(`${server.dir}/long.txt`, japanese);
  const results = [await server.run("--session", "long", "--attach", "long.txt", "Read this")];
  const page = await open(t, `${(await server.start()).url}/#session=long&tab=tokens`);
  // The saving and what was sent add up to the host's count of the file itself.
  const [prompt] = (await server.api("sessions/long")).messages;
  const [{ saved_tokens: saved }] = results[0].cycles;
  assert.ok(Math.abs(saved + prompt.tokens - Buffer.byteLength(japanese) / 4) < 20, `${saved} saved beside ${prompt.tokens}`);
  await see(page, "#total-saved", figure(saved));

  while (results.length < 105) results.push(await server.api("sessions/long/turns", { prompt: "more" }));
  await page.reload();
  await see(page, "#messages button", "Show earlier messages");
  const sum = (part) => results.reduce((total, result) => total + part(result), 0);
  await see(page, "#total-input", figure(sum(({ usage }) => usage.input_tokens)));
  await see(page, "#total-saved", figure(sum(({ cycles }) => cycles[0].saved_tokens ?? 0)));
  await see(page, ".by-plugin", `summarizer spent ${sum(({ plugin_usage }) => plugin_usage?.summarizer.input_tokens ?? 0).toLocaleString("en")} in`);
  assert.ok(await page.locator("#panel").evaluate(({ scrollWidth, clientWidth }) => scrollWidth <= clientWidth));
  await shoot(page, "many-tokens");
});

test("a trace that failed to load is asked for again", async (t) => {
  const page = await open(t, (await shared()).url);
  await page.route("**/trace?*", (route) => route.fulfill({ status: 500, json: { error: "the disk is busy" } }), { times: 1 });
  await say(page, "hello");
  await turnsEnded(page, 1);
  await see(page, "#panel .notice", "the disk is busy");
  assert.doesNotMatch(await page.innerText("#panel"), /no trace/);
  await see(page, "#panel h2", "Cycle 1");
  await gone(page, "#panel .notice");
});

test("State shows what a new conversation begins with, and refuses mistyped JSON", async (t) => {
  const server = await new Server('[state]\nanimal = "cat"\n"user:name" = "nobody"\n').start();
  await server.api("sessions/earlier/turns", { prompt: "hello", state: { "user:name": "Ada" } });
  const page = await open(t, server.url);
  await tab(page, "State");
  await see(page, ".key", /animal.*"cat"/);
  await see(page, ".key", /user:name.*"Ada"/);

  const set = async (value) => {
    await page.fill("#state-key", "<i>key</i>");
    await page.fill("#state-value", value);
    await button(page, "Set").click();
  };
  await set('{"a": 1,}');
  await see(page, "#panel form .notice", "not JSON");
  assert.deepEqual([await page.inputValue("#state-value"), (await server.api("sessions")).total], ['{"a": 1,}', 1]);
  await shoot(page, "mistyped");
  await set("12345678901234567891");
  await see(page, ".key", /<i>key<\/i>.*12345678901234567891/);
  await page.selectOption("#state-kind", "text");
  await set("true");
  await see(page, ".key", /<i>key<\/i>.*"true"/);
  await see(page, ".key", /animal.*"cat"/);
});

// Markdown, tables, steps and compiles.

const assert = require("node:assert/strict");
const fs = require("node:fs");
const { test } = require("node:test");
const { Server, button, downloaded, gone, open, phone, plugins, say, see, shared, shoot, textFile, turnsEnded } = require("./helpers.cjs");

const { ELSEWHERE_URL } = process.env;

test("Markdown is shown, and markup stays text", async (t) => {
  const page = await open(t, (await shared()).url);
  const markup = ["<script>alert(1)</script>", `<img src="${ELSEWHERE_URL}/a.png" onerror="alert(1)">`, `<iframe src="${ELSEWHERE_URL}"></iframe>`];
  const text = [
    "# Title", "", "**bold *and* more**, *it*, ~~gone~~, `a*b*`, snake_case_name, 2 * 3 * 4, &copy; &lt;b&gt;", "",
    "**outer *inner***, *use `x*y` here*", "", "    indented", "",
    "1. one", "   - inner", "2. two", "", "> quoted", "", "```html", "\t<b>code</b>", "```", "", "| a | b |", "|---|--:|", "| 1 | 2 |", "",
    `![remote](${ELSEWHERE_URL}/b.png) [by reference][r] [paired](${ELSEWHERE_URL}/a_(b_(c))) 詳細は${ELSEWHERE_URL}/東京。`, "",
    `[r]: ${ELSEWHERE_URL}/r`, "", "[click](javascript:alert(1)) [data](data:text/html,x)", "", ...markup,
  ].join("\n");
  await say(page, `say ${text}`);
  await turnsEnded(page, 1);
  for (const [selector, wanted] of Object.entries({
    h3: ["Title"], strong: ["bold and more", "outer inner"], em: ["and", "it", "inner", "use x*y here"], del: ["gone"],
    code: ["a*b*", "x*y", "indented", "\t<b>code</b>"], "ol ul li": ["inner"], blockquote: ["quoted"], "td.right": ["2"],
  })) assert.deepEqual(await page.locator(`.assistant ${selector}`).allTextContents(), wanted, selector);
  assert.deepEqual(await page.locator(".assistant a").evaluateAll((links) => links.map((a) => [a.textContent, decodeURI(a.pathname)])), [
    ["Image: remote", "/b.png"], ["by reference", "/r"], ["paired", "/a_(b_(c))"], [`${ELSEWHERE_URL}/東京`, "/東京"], [`${ELSEWHERE_URL}/a.png`, "/a.png"], [ELSEWHERE_URL, "/"],
  ]);
  assert.equal(await page.locator("#messages :is(script, img, iframe, b)").count(), 0);
  for (const line of [...markup, "© <b>", "click (javascript:alert(1))"]) await see(page, ".assistant", line);
  await shoot(page, "markdown");

  await say(page, `say ${["*a ", "[a](", "> ", "- ", "_a ", "|", "`"].map((piece) => piece.repeat(2000)).join("\n")}\nthe end`);
  await see(page, ".assistant", "the end");
});

test("a SQL answer is a table with a download, and wide tables scroll", async (t) => {
  const page = await open(t, (await new Server(plugins("sql")).start()).url, phone);
  const send = async (text, turns) => {
    await page.fill("#prompt", text);
    await button(page, "Send").tap();
    await turnsEnded(page, turns);
  };
  const query = (sql) => `call query_data ${JSON.stringify({ sql })}`;
  await page.setInputFiles("#files", textFile("t.csv", 'name,n\n"=1+1",-2\n"a,""b""\nc",\n[x],3\n<i>東京</i>,4\n'));
  await send("here it is", 1);
  await send(query("SELECT name, n FROM t"), 2);
  assert.deepEqual(await page.locator(".sql td").allTextContents(), ["=1+1", "-2", 'a,"b"\nc', "NULL", "[x]", "3", "<i>東京</i>", "4"]);
  assert.equal(await downloaded(page, () => button(page, "Download CSV").tap()),
    `\ufeff"name","n"\r\n"'=1+1",-2\r\n"a,""b""\nc",\r\n"[x]",3\r\n"<i>東京</i>",4\r\n`);
  await send(query(""), 3);
  assert.equal(await page.locator(".sql").count(), 1);

  const columns = Array.from({ length: 12 }, (_, i) => `column_${i}`);
  await send(query(`SELECT ${columns.map((name) => `a.name || b.name AS ${name}`)} FROM t a, t b, t c, t d`), 4);
  await see(page, ".sql .notice", "256 rows in all");
  await see(page, ".sql figcaption", "the first");
  await send(`say ${columns.join("|")}\n${columns.map(() => "-").join("|")}`, 5);
  await shoot(page, "phone-wide");
  for (const selector of [".sql .table", ".markdown .table"]) {
    const table = page.locator(selector).last();
    await table.press("ArrowRight");
    await page.waitForFunction((table) => table.scrollLeft > 0, await table.elementHandle());
    assert.ok(await table.evaluate((table) => table.getBoundingClientRect().right <= 375));
  }
});

test("a workflow shows its steps as they run", async (t) => {
  const step = (name, prompt, after = "") => `[[step]]\nname = "${name}"\nconfig = "./step.toml"\nprompt = "${prompt}"\nafter = [${after}]\n`;
  const server = new Server(step("first", "say **ready**") + step("second", "stall {input}", '"first"'));
  fs.writeFileSync(`${server.dir}/step.toml`, "");
  const page = await open(t, (await server.start()).url);
  const steps = () => page.locator(".message.step").allTextContents();
  await say(page, "in a workflow");
  await see(page, ".message.step", "running");
  await page.reload();
  await see(page, ".message.step", /second.*running/);
  await see(page, ".message.step strong", "ready");
  assert.deepEqual(await steps(), ["firststepdoneready", "secondsteprunning"]);
  await see(page, "#panel .model_end", "first");
  await shoot(page, "workflow");
  await button(page, "Stop").click();
  await turnsEnded(page, 1);
  await page.reload();
  await see(page, ".message.step", /second.*interrupted/);
});

test("a first compile shows progress", async (t) => {
  const server = await new Server(plugins("offloader")).start();
  const page = await open(t, server.url);
  await server.kill();
  await say(page, "so that the page is watching");
  await see(page, "#outage", "cannot be reached");
  await server.start({ AGENTHOST_CACHE_DIR: `${server.dir}/empty-cache` });
  await see(page, "#compiling", "Compiling offloader");
  await shoot(page, "compiling");
  await gone(page, "#compiling");
});

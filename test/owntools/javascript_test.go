//go:build integration

package owntools

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"

	api "github.com/agenthost/agenthost/pluginapi"
	"github.com/agenthost/agenthost/test/modeltest"
)

const javascript = "[[plugin]]\nsource = './tools.js'\n"

func TestIntegrationJavaScriptTools(t *testing.T) {
	server := echo(t)
	p := open(t, nil, javascript+fmt.Sprintf("timeout = '3s'\nallow = { services = ['state'], read = { '/data' = './data' }, hosts = [%q], secrets = [{ host = %[1]q, value = 'hush-hush' }] }", server.URL), files{
		"data/n.txt": "七", "lib/more.mjs": "/** Double it.\r\n * @param {integer} n */\r\nexport const double = n => n * 2;",
		"tools.js": `import { readFileSync } from "node:fs";
export { double } from "./lib/more.mjs";

/**
 * 天気を調べる。
 * @param {string} city - 都市の名前
 * @param {"c"|"f"} [unit] Which
 *   scale.
 * @param {number[]} [days=[1]]
 */
export function weather(city, unit, days, exact = false /* (, */) {
  console.log("asked", { city });
  if (!city) throw new RangeError("no city");
  return { city, unit, exact, n: readFileSync("data/n.txt", "utf8") + readFileSync("/data/n.txt").toString() };
}

/** @param {{item: string, count?: number}} args */
export const add = async ({ item, count = 1 }, context) => {
  await new Promise((resolve) => setTimeout(resolve, 5));
  (context.state.cart ??= []);
  context.state.cart.push(item.repeat(count));
  return { ...context.state };
};

export const same = { description: "Echo.", inputSchema: { type: "object" }, callback: (input) => input };

export async function get(base, path) {
  const url = new URL(path, base + "/a/b/c");
  url.searchParams.set("q", "é &");
  const response = await fetch(url, { method: "POST", headers: { "X-Note": "n" }, body: new TextEncoder().encode("東"), signal: AbortSignal.timeout(1000) });
  return [response.ok, response.headers.get("Content-Type"), await response.text()];
}
export async function moved(url, redirect) {
  const response = await fetch(url, { redirect });
  return [response.status, new URL(response.url).pathname];
}
export function spin() { for (;;); }
export function deep() { return deep() + 1; }
export const _hidden = () => 1, LIMIT = 3;
`})
	if p.names() != "add deep double get moved same spin weather" {
		t.Errorf("the tools are %s", p.names())
	}
	p.hasSchema("weather", `{"type": "object", "required": ["city"], "properties": {"city": {"type": "string", "description": "都市の名前"},
		"unit": {"type": "string", "enum": ["c", "f"], "description": "Which\n  scale."}, "days": {"type": "array", "items": {"type": "number"}, "default": [1]}, "exact": {"type": "boolean", "default": false}}}`)
	p.hasSchema("add", `{"type": "object", "required": ["item"], "properties": {"item": {"type": "string"}, "count": {"type": "number", "default": 1}}}`)
	p.hasSchema("double", `{"type": "object", "required": ["n"], "properties": {"n": {"type": "integer"}}}`)
	p.gives("weather", `{"city": "東京🌧"}`, `{"city":"東京🌧","exact":false,"n":"七七"}`)
	contains(t, p.said(api.LogEvent), `asked {"city":"東京🌧"}`)
	p.fails("weather", `{"city": ""}`, "RangeError: no city\n  at tools.js, line 13")
	p.gives("add", `{"item": "a", "count": 2}`, `{"cart":["aa"]}`)
	p.gives("add", `{"item": "b"}`, `{"cart":["aa","b"]}`)
	p.gives("same", `{"id": 1152921504606846979}`, `{"id":1152921504606846979}`)
	at := func(path string) string { return fmt.Sprintf(`{"base": %q, "path": %q}`, server.URL, path) }
	p.gives("get", at("../d?x=1"), `[true,"text/plain; charset=utf-8","POST /a/d?x=1&q=%C3%A9+%26 [secret] n 東"]`)
	p.fails("get", at("/slow"), "TimeoutError")
	p.fails("get", at("https://127.0.0.1:1"), "denied")
	moved := func(redirect string) string {
		return fmt.Sprintf(`{"url": "%s/moved", "redirect": %q}`, server.URL, redirect)
	}
	p.gives("moved", moved("follow"), `[200,"/here"]`)
	p.gives("moved", moved("manual"), `[302,"/moved"]`)
	p.fails("moved", moved("error"), "a redirect")
	p.fails("spin", `{}`, "time limit")
	p.fails("deep", `{}`, "stack")
	p.gives("double", `{"n": 4}`, "8")

	refused(t, javascript, files{"tools.js": "\nexport function f( {"}, "SyntaxError", "tools.js, line 2")
	refused(t, javascript, files{"tools.js": "export function sum(first, ...more) {}"}, "sum has a rest parameter")
	refused(t, javascript, files{"tools.js": `import { z } from "zod"`}, "zod", "esbuild")
}

func TestIntegrationAScriptIsDescribedWithoutATurnsSecrets(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { t.Errorf("it was sent %v", r.Header) }))
	defer server.Close()
	model := modeltest.New(t, modeltest.OpenAI, calling("helper", `{"prompt": "Go."}`), modeltest.Reply{Text: "Done."})
	p := open(t, model, "[[subagent]]\nname = 'helper'\nconfig = './helper.toml'\n", files{
		"helper.toml": model.TOML() + javascript + fmt.Sprintf("allow = { hosts = [%q], secrets = [{ host = %[1]q, from_turn = 'api' }] }", server.URL),
		"tools.js":    fmt.Sprintf("await fetch(%q);\nexport const one = () => 1;", server.URL),
	})
	p.turn.Secrets = map[string]string{"api": "hush-hush"}
	p.run("Go.")
	contains(t, model.Requests()[1].Last(), `needs the secret "api"`)
}

func TestIntegrationEachJavaScriptFunctionGetsItsOwnCommentAndResult(t *testing.T) {
	p := open(t, nil, javascript, files{"tools.js": `
/** @param {number} a */
export const one = (a) => a + 10;
/** @param {string} a */
export const two = (a) => a + 1;
/**
 * @param {number} a Some.
 * @deprecated
 */
// eslint-disable-next-line
export function three(a = 1 < 2 ? 3 : 4, b = 2) { return a / b; }
export function* four() { yield new Uint8Array([4]); }
export const five = () => new Error("no");
`})
	p.hasSchema("two", `{"type": "object", "required": ["a"], "properties": {"a": {"type": "string"}}}`)
	p.hasSchema("three", `{"type": "object", "required": [], "properties": {"a": {"type": "number", "description": "Some."}, "b": {"type": "number", "default": 2}}}`)
	p.gives("three", `{"b": 0}`, "Infinity")
	p.gives("four", `{}`, "[[4]]")
	p.fails("five", `{}`, "Error: no")
}

func TestIntegrationJavaScriptTimers(t *testing.T) {
	server := echo(t)
	p := open(t, nil, javascript+fmt.Sprintf("allow.hosts = [%q]", server.URL), files{"tools.js": `const after = (ms, work) => new Promise((done) => setTimeout(() => done(work()), ms));
export const broken = () => after(5, () => missing);
export function leave() { setTimeout(() => missing, 50); return "left"; }
export const sound = () => after(100, () => "sound");
export async function order() {
  const seen = [];
  await Promise.all([after(60, () => seen.push("late")), after(5, () => seen.push("soon"))]);
  return seen.join();
}
export async function guarded(steps, limit) {
  let timer;
  const timeout = new Promise((_, fail) => (timer = setTimeout(() => fail(new Error("too slow")), limit)));
  const work = async () => { for (let i = 0; i < steps; i++) await i; await after(20, () => 0); return "done"; };
  try { return await Promise.race([work(), timeout]); } finally { clearTimeout(timer); }
}
export async function status(url, limit) {
  const controller = new AbortController();
  const timer = setTimeout(() => controller.abort(), limit);
  try { return (await fetch(url, { signal: controller.signal })).status; } finally { clearTimeout(timer); }
}
`})
	p.fails("broken", `{}`, "ReferenceError", "tools.js, line 2")
	p.gives("leave", `{}`, "left")
	p.gives("sound", `{}`, "sound")
	p.gives("order", `{}`, "soon,late")
	p.gives("guarded", `{"steps": 5000, "limit": 3600000}`, "done")
	p.fails("guarded", `{"steps": 0, "limit": 0}`, "too slow")
	p.gives("status", fmt.Sprintf(`{"url": %q, "limit": 3600000}`, server.URL), "200")
	p.fails("status", fmt.Sprintf(`{"url": %q, "limit": 0}`, server.URL), "AbortError")
}

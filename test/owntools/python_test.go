//go:build integration

package owntools

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/agenthost/agenthost/host"
	api "github.com/agenthost/agenthost/pluginapi"
	"github.com/agenthost/agenthost/test/agenttest"
	"github.com/agenthost/agenthost/test/checkout"
	"github.com/agenthost/agenthost/test/modeltest"
)

const python = "[[plugin]]\nsource = './tools.py'\n"

func TestIntegrationPythonToolsAreWhatStrandsMakesOfThem(t *testing.T) {
	file := checkout.Path("test", "owntools", "testdata", "strands_tools.py")
	strands := exec.Command(checkout.Path(".tools", "strands", "bin", "python"), file)
	strands.Env, strands.Stderr = append(os.Environ(), modeltest.AWSEnv("http://127.0.0.1:1")...), os.Stderr
	output, err := strands.Output()
	var theirs struct {
		Specs []struct {
			Name, Description string
			InputSchema       struct{ JSON json.RawMessage }
		}
		Results map[string]struct {
			Input   json.RawMessage
			Status  string
			Content []struct{ Text string }
		}
	}
	if err != nil || json.Unmarshal(output, &theirs) != nil || len(theirs.Specs) != 6 || len(theirs.Results) != 5 {
		t.Fatalf("%v\n%s", err, output)
	}
	p := open(t, nil, fmt.Sprintf("[[plugin]]\nsource = %q", file), nil)
	for i, spec := range theirs.Specs {
		ours := p.Tools()[i]
		// Strands removes titles only where it finds them; they repeat the names.
		p.hasSchema(ours.Name, regexp.MustCompile(`, "title": "\w+"|"title": "\w+", `).ReplaceAllString(string(spec.InputSchema.JSON), ""))
		if ours.Description != spec.Description {
			t.Errorf("%s is described as %q, and by Strands as %q", spec.Name, ours.Description, spec.Description)
		}
	}
	for name, result := range theirs.Results {
		if text, failed := p.call(name, string(result.Input)); text != result.Content[0].Text || failed != (result.Status == "error") {
			t.Errorf("%s gives %q, %v; and in Strands %+v", name, text, failed, result)
		}
	}
}

func TestIntegrationPythonInADKsStyleHasState(t *testing.T) {
	script := files{"prices.py": "TEA = 3", "tools.py": `
from google.adk.agents import Agent
from google.adk.tools import FunctionTool, ToolContext
from google.genai import types
from . import prices

def add(item: str, tool_context: ToolContext) -> dict:
    """カートに入れる。

    引数：
        item：品名
    """
    tool_context.state.setdefault("cart", []).append(item)
    tool_context.state["user:spent"] = tool_context.state.get("user:spent", 0) + prices.TEA
    if item == "bad":
        raise ValueError("no")
    return {"status": "success", "cart": tool_context.state["cart"]}

def escalate(tool_context): tool_context.actions.escalate = True
def helper(): pass

root_agent = Agent(tools=[add, FunctionTool(func=escalate)], generate_content_config=types.GenerateContentConfig(temperature=0))
`}
	refused(t, python, script, `allow = { services = ["state"] }`)
	model := modeltest.New(t, modeltest.OpenAI, modeltest.Reply{Calls: []modeltest.Call{
		{Name: "add", Input: `{"item": "a"}`}, {Name: "add", Input: `{"item": "bad"}`}, {Name: "add", Input: `{"item": "b"}`},
	}}, modeltest.Reply{Text: "Done."})
	p := open(t, model, python+`allow = { services = ["state"] }`, script)
	p.hasSchema("add", `{"type": "object", "required": ["item"], "properties": {"item": {"type": "string", "description": "品名"}}}`)
	state, _ := json.Marshal(p.run("Go.").State)
	if string(state) != `{"cart":["a","b"],"user:spent":6}` || p.names() != "add escalate" {
		t.Errorf("the state is %s, and the tools are %s", state, p.names())
	}
	p.fails("escalate", `{}`, "escalate belongs to the framework")
}

func TestIntegrationPythonImportsWaitsPrintsAndFails(t *testing.T) {
	t.Setenv("GREETING", "hi")
	p := open(t, nil, python+"timeout = '60s'\nmemory = '128MiB'\nmax_output = '1MiB'\nallow = { env = ['GREETING'], read = { '/data' = './data' } }", files{
		"data/n.txt": "7", "private.py": "KEY = 1", "helpers.py": "\xff\xfeX\x00=\x002\x00",
		"shop/__init__.py": "from .tax import RATE", "shop/tax.py": "import importlib.resources as r\nRATE = r.files('shop').joinpath('rate.txt').read_text()", "shop/rate.txt": "8",
		"packages/fast/__init__.py": "from . import _speed", "packages/fast/_speed.cpython-312-x86_64-linux-gnu.so": "ELF",
		"tools.py": "\ufeff" + `import os, helpers, shop
from os.path import join
N = open(join(os.path.dirname(__file__), "data", "n.txt")).read() + os.environ["GREETING"]
calls = 0
def count():
    global calls
    calls += 1
    print("counted", calls)
    return [calls, N, helpers.X, shop.RATE]
def divide(by: int):
    return _divide(by)
def _divide(by):
    return 1 // by
async def wait():
    import asyncio
    return await asyncio.gather(asyncio.sleep(0.01, "a"), asyncio.to_thread(str, 2))
def runs():
    import asyncio, datetime, zoneinfo
    return asyncio.run(asyncio.sleep(0, datetime.datetime.fromtimestamp(0, zoneinfo.ZoneInfo("UTC"))))
def fast(): import fast
def do(code: str): return eval(code)
`})
	if p.names() != "count divide wait runs fast do" {
		t.Errorf("the tools are %s", p.names())
	}
	p.gives("count", `{}`, `[1, "7hi", 2, "8"]`)
	p.fails("divide", `{"by": 0}`, "ZeroDivisionError", "at tools.py, line 13: return 1 // by\n  at tools.py, line 11")
	p.fails("divide", `{"by": 1, "bye": 2}`, "there is no parameter bye; there are: by")
	p.gives("count", `{}`, `[2, "7hi", 2, "8"]`)
	contains(t, p.said(api.LogEvent), "counted 2")
	p.gives("wait", `{}`, `["a", "2"]`)
	p.gives("runs", `{}`, `"1970-01-01T00:00:00+00:00"`)
	p.fails("fast", `{}`, "native", "[[mcp]]")
	for code, want := range map[string]string{
		"__import__('ya' 'ml')":                              "pip install --target packages pyyaml",
		"__import__('num' 'py')":                             "numpy is a native package",
		"__import__('pri' 'vate')":                           "No module named 'private'",
		"open('agent.toml')":                                 "only the folders granted",
		"open('/dev/script/tools.py', 'w')":                  "Read-only",
		"open('/data/n.txt', 'w')":                           "Error",
		"[open('/dev/script/tools.py') for _ in range(999)]": "Not supported",
		"input()":                   "EOFError",
		"__import__('sys').exit(2)": "SystemExit: 2",
		"os._exit(0)":               "no reply",
		"bytearray(200 << 20)":      "memory",
		"'x' * (2 << 20)":           "max_output",
	} {
		p.fails("do", fmt.Sprintf(`{"code": %q}`, code), want)
	}
	p.gives("divide", `{"by": 1}`, "1")
	p.call("count", `{}`)
	p.turn.SessionID = "other"
	p.gives("count", `{}`, `[1, "7hi", 2, "8"]`)
}

func TestIntegrationPythonIsStoppedAtItsDeadline(t *testing.T) {
	p := open(t, nil, python+"timeout = '1s'", files{"tools.py": "import time\ndef spin():\n  while True: pass\ndef nap(): time.sleep(600)"})
	p.fails("spin", `{}`, "time limit")
	p.fails("nap", `{}`, "time limit")
}

func TestIntegrationPythonRequestsGoThroughThePolicy(t *testing.T) {
	server := echo(t)
	dir := folder(t, nil, python+fmt.Sprintf("allow = { hosts = [%q], secrets = [{ host = %[1]q, from_turn = 'api' }] }", server.URL), files{"tools.py": `
import urllib.error, urllib.request
import httpx, requests
def by_urllib(url: str):
    try:
        with urllib.request.urlopen(urllib.request.Request(url, "é".encode(), {"X-Note": "n"}), timeout=1) as response:
            return response.read().decode()
    except urllib.error.HTTPError as error:
        return error.code
    except TimeoutError:
        return "late"
def moved(url: str):
    return [urllib.request.urlopen(url).url[-5:], requests.get(url).url[-5:], requests.get(url, allow_redirects=False).status_code, httpx.get(url).status_code]
def login(url: str):
    opener = urllib.request.build_opener(urllib.request.HTTPCookieProcessor())
    return {requests.Session().get(url).text, httpx.Client().get(url, follow_redirects=True).text, opener.open(url).read().decode()}
def by_requests(url: str): return requests.post(url, params={"q": "a b"}, json=[1]).content.decode()
async def by_httpx(url: str):
    async with httpx.AsyncClient() as client:
        return (await client.put(url, content="x")).text + httpx.get(url).text
`})
	if err := os.CopyFS(filepath.Join(dir, "packages"), os.DirFS(checkout.Path(".tools", "interpreters", "packages"))); err != nil {
		t.Fatal(err)
	}
	p := openIn(t, dir, host.Options{NoModel: true})
	p.turn.Secrets = map[string]string{"api": "hush-hush"}
	at := func(path string) string { return fmt.Sprintf(`{"url": "%s%s"}`, server.URL, path) }
	p.gives("by_urllib", at("/a"), "POST /a [secret] n é")
	p.gives("by_urllib", at("/missing"), "404")
	p.gives("by_urllib", at("/slow"), "late")
	p.gives("moved", at("/moved"), `["/here", "/here", 302, 302]`)
	p.gives("login", at("/login"), `["GET /caf%C3%A9 [secret] a=1; b=2"]`)
	p.gives("by_requests", at("/a"), "POST /a?q=a+b [secret] [1]")
	p.gives("by_httpx", at("/a"), "PUT /a [secret] xGET /a [secret]")
	p.fails("by_urllib", `{"url": "https://127.0.0.1:1/"}`, "denied", `"127.0.0.1:1"]`)
}

func TestIntegrationSavingAScriptSwapsIt(t *testing.T) {
	p := open(t, nil, python, files{"tools.py": "from word import WORD\ndef say(): return WORD", "word.py": "WORD = 'one'"})
	p.gives("say", `{}`, "one")
	agenttest.Write(t, filepath.Join(p.dir, "word.py"), "\nWORD = 'two")
	p.gives("say", `{}`, "one")
	contains(t, p.Info().SwapError, `"word.py", line 2`, "SyntaxError")
	agenttest.Write(t, filepath.Join(p.dir, "word.py"), "from later import WORD")
	p.gives("say", `{}`, "one")
	agenttest.Write(t, filepath.Join(p.dir, "later.py"), "WORD = 'three'")
	p.gives("say", `{}`, "three")
}

func TestIntegrationAGuestCannotWriteWhatAScriptImports(t *testing.T) {
	p := open(t, nil, python+"[[plugin]]\nsource = 'builtin:files'\nallow = { write = { '/w' = '.' } }", files{"tools.py": "import json, shop\ndef f(): pass", "shop/__init__.py": ""})
	for _, name := range []string{"tools.py", "json.py", "json/__init__.py", "shop/more.py", "shop.py"} {
		p.fails("write_file", fmt.Sprintf(`{"path": %q, "content": "x"}`, name), name)
	}
	if text, failed := p.call("write_file", `{"path": "lib/other.py", "content": "x"}`); failed {
		t.Error(text)
	}
}

func TestIntegrationTheInterpreterIsDownloadedOnce(t *testing.T) {
	downloads := 0
	mirror := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		downloads++
		http.ServeFile(w, r, os.Getenv("AGENTHOST_PYTHON_WASM"))
	}))
	defer mirror.Close()
	dir := folder(t, nil, python+"runtime = '"+mirror.URL+"/python.wasm'", files{"tools.py": "def six(): return 6"})
	var progress string
	for range 2 {
		options := host.Options{ConfigFile: filepath.Join(dir, "agent.toml"), CacheDir: filepath.Join(dir, "cache"), NoModel: true}
		options.OnEvent = func(event api.Event) { progress += event.Text + "\n" }
		agent, err := host.Open(t.Context(), options)
		if err != nil {
			t.Fatal(err)
		}
		(&project{TB: t, Agent: agent}).gives("six", `{}`, "6")
		_ = agent.Close()
	}
	if contains(t, progress, "python.wasm: 12 of 25 MiB", "compiling Python"); downloads != 1 {
		t.Errorf("%d downloads", downloads)
	}
}

func TestIntegrationTheAnalystForecasts(t *testing.T) {
	output, _ := agenttest.Command(t, example(t, "analyst"), "run", "--model", "script:replies.toml", "--attach", "sales.csv", "What will we sell in July?").CombinedOutput()
	contains(t, string(output), "About 625.7 units in July, at a median price of 12.5.")
}

func TestIntegrationAPythonRecordWithAStatusAndAContentKeepsItsFields(t *testing.T) {
	p := open(t, nil, python, files{"tools.py": "def same(value):\n    return value\n"})
	for _, record := range []string{
		`{"status": "open", "content": []}`,
		`{"status": "success", "content": [{"text": "a"}], "id": 7}`,
		`{"status": "success", "content": [{"text": "a", "by": "b"}]}`,
	} {
		p.gives("same", `{"value": `+record+`}`, record)
	}
	p.gives("same", `{"value": {"status": "success", "content": [{"text": "a"}]}}`, "a")
}

func TestIntegrationPythonLosesNoValueAndNoWrite(t *testing.T) {
	p := open(t, nil, python+"allow = { write = { '/out' = './out' } }\n[[plugin]]\nsource = './guard.py'\nallow = { modify = ['authorize_tool'] }", files{"out/.keep": "", "guard.py": `
from agenthost import modify
@modify("authorize_tool", tools=["rows"])
def guard(call): return "deny" if call.tool.input["limit"] is None and call.tool.input["secret"] else "allow"
`, "tools.py": `
from decimal import Decimal
from pathlib import Path
from typing import Optional
from strands import tool
@tool
def rows(limit: Optional[int] = 10, secret: bool = False): return repr(limit)
@tool
def pay(amounts: list[Decimal], rate: float): return repr([amounts, rate])
class Log:
    file = None
    @tool
    def note(self, text: str):
        self.file = self.file or Path("/out/log").open("a")
        self.file.write(text)
        return str(1 / len(text.strip()))
log = Log()
`})
	p.gives("rows", `{"limit": null}`, "None")
	p.gives("rows", `{"secret": true}`, "10")
	p.gives("rows", `{"limit": null, "secret": null}`, "None")
	p.fails("rows", `{"limit": null, "secret": true}`, "denied")
	p.gives("pay", `{"amounts": [1234567890123456.78, 1234567890123456.79, 19.90, "0.10"], "rate": 0.50}`,
		"[[Decimal('1234567890123456.78'), Decimal('1234567890123456.79'), Decimal('19.90'), Decimal('0.10')], 0.5]")
	p.gives("note", `{"text": "a"}`, "1.0")
	p.fails("note", `{"text": " "}`, "ZeroDivisionError")
	if written, err := os.ReadFile(filepath.Join(p.dir, "out", "log")); string(written) != "a " {
		t.Errorf("the file has %q, %v", written, err)
	}
}

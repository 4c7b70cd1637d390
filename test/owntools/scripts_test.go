//go:build integration

package owntools

import (
	"encoding/json"
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/agenthost/agenthost/host"
	api "github.com/agenthost/agenthost/pluginapi"
	"github.com/agenthost/agenthost/test/agenttest"
	"github.com/agenthost/agenthost/test/checkout"
	"github.com/agenthost/agenthost/test/modeltest"
)

func TestIntegrationTheGuidesHooks(t *testing.T) {
	guide, _ := os.ReadFile(checkout.Path("docs", "guide", "scripts.md"))
	_, hooks, _ := strings.Cut(string(guide), "## Hooks")
	for language, file := range map[string]string{"python": "hooks.py", "js": "hooks.js"} {
		block := func(kind string) string {
			return regexp.MustCompile("(?s)```" + kind + "\n(.*?)```").FindStringSubmatch(hooks)[1]
		}
		model := modeltest.New(t, modeltest.OpenAI, calling("say", `{"text": "DROP TABLE x"}`), calling("say", `{"text": "fine"}`), modeltest.Reply{Text: "All done."})
		config := strings.Replace(block("toml"), "hooks.py", file, 1) + "[[command]]\nname = 'say'\nparams = { text = '' }\nargv = ['echo', '{text}']"
		p := open(t, model, config, files{file: block(language)})
		if state := p.run("Go.").State; string(state["turns"]) != "1" || p.said(api.OutputEvent) != "All done." {
			t.Errorf("%s: the state is %s, and it showed %q; %s", file, state, p.said(api.OutputEvent), p.said(api.WarningEvent))
		}
		contains(t, model.Requests()[1].Last(), "denied by hooks: no dropping")
		contains(t, model.Requests()[2].Last(), "fine")
	}
}

func TestIntegrationAHookInAScriptReadsAndReplacesAResult(t *testing.T) {
	for file, text := range (files{
		"h.py": "from agenthost import modify\n@modify('after_tool', tools=['say'])\ndef f(call): return {'content': call.text.upper()}",
		"h.js": "export const modify = { after_tool: (call) => ({ content: call.text.toUpperCase() }) }",
	}) {
		p := open(t, nil, "[[plugin]]\nsource = '"+file+"'\nallow = { modify = ['after_tool'] }\n[[command]]\nname = 'say'\nargv = ['printf', 'é']", files{file: text})
		p.gives("say", `{}`, "É")
	}
}

func TestIntegrationTheModelsOwnCode(t *testing.T) {
	model := modeltest.New(t, modeltest.OpenAI, modeltest.Reply{Text: "Seen."})
	p := open(t, model, `
[[plugin]]
source = "builtin:offloader"
[[plugin]]
source = "builtin:code"
allow = { write = { "/out" = "./out" } }
`, files{"out/.keep": ""})
	attachment, _ := host.Attachment("n.csv", []byte("n\n"+strings.Repeat("7\n", 30000)))
	p.turn.Attachments = []api.Block{attachment}
	p.run("Look.")
	code := func(text string) string {
		arguments, _ := json.Marshal(map[string]string{"code": text})
		return string(arguments)
	}
	p.gives("run_python", code("import csv, os\nx = sum(int(r['n']) for r in csv.DictReader(open('n.csv')))\nopen('/out/x', 'w').write(str(x))\nos.path.getsize('n.csv')"), "60002\n")
	p.gives("run_js", code("import fs from 'fs';\nconsole.log(fs.readFileSync('/out/x', 'utf8'), require('node:fs').readFileSync('n.csv', 'utf8').length)"), "210000 60002\n")
	p.gives("run_js", code("await Promise.resolve([1n, new Set('a')])"), `[1,["a"]]`+"\n")
	p.gives("run_python", code("import csv, zipfile\nw = csv.writer(open('/out/w', 'w'))\nw.writerows([[1, 2]] * 5000)\nz = zipfile.ZipFile('/out/z', 'w')\nz.writestr('n', 'é')"), "(It printed nothing.)")
	p.gives("run_python", code("import zipfile; len(list(open('/out/w'))), zipfile.ZipFile('/out/z').read('n').decode()"), "(5000, 'é')\n")
	p.gives("run_js", code("fs.writeFileSync('/out/j', '6869', 'hex'); fs.writeFileSync('/out/j', '!', {flag: 'a'}); fs.appendFileSync('/out/j', 'Pw==', {encoding: 'base64'});"+
		"[fs.readFileSync('/out/j', {encoding: 'utf8'}), fs.readFileSync('/out/j', 'base64'), fs.readFileSync('/out/j', {flag: 'r'}).toString('hex')]"), `["hi!?","aGkhPw==","6869213f"]`+"\n")
	p.fails("run_js", code("fs.writeFileSync('/out/j', '', {flag: 'wx'})"), "exists already")
	p.fails("run_js", code("fs.writeFileSync('/out/j', {})"), "must be a string")
	p.fails("run_js", code("fs.writeFileSync('/out/j', 'x', 'utf16le')"), "no encoding utf16le")
	p.fails("run_js", code("fs.readdirSync('/out', {recursive: true})"), "only the names")
	p.gives("run_js", code("fs.readFileSync('/out/j', 'utf8')"), "hi!?\n")
	p.fails("run_js", code("new Date(0).toLocaleString('en-US', {timeZone: 'Asia/Tokyo'})"), "no Intl")
	p.gives("run_js", code("[(-1234567.8916).toLocaleString('en-US'), 12345678n.toLocaleString(), Object.keys(BigInt.prototype)].join(' ')"), "-1,234,567.892 12,345,678 \n")
	p.gives("run_python", code("word = open.__name__\nclass A:\n  def __del__(self): print(word)\na = A()"), "open\n")
	p.fails("run_js", code("1234.5.toLocaleString('de-DE')"), "no Intl")
	p.gives("run_js", code("[...'ZbéAea'].sort((a, b) => a.localeCompare(b)).join('') + new Date(0).toLocaleDateString()"), "aAbeéZ01/01/1970\n")
	p.fails("run_python", code("print('so far')\nprint(x)"), "so far\nNameError", "<code>, line 2: print(x)")
	p.fails("run_js", code("console.log('so far')\nx.y"), "so far\nReferenceError", "<code>, line 2")
	p.fails("run_js", code("console.log('so far')\nawait new Promise((done) => setTimeout(() => done(x.y), 5))"), "so far\nReferenceError", "<code>, line 2")
	p.fails("run_js", code("setTimeout(() => x.y, 0); 1"), "ReferenceError")
	p.fails("run_js", code("(async () => { await 1; x.y })(); 1"), "ReferenceError")
	p.gives("run_js", code("let n = 0; const t = setInterval(() => { console.log(n); if (++n == 4) clearInterval(t) }, 10)"), "0\n1\n2\n3\n")
	p.gives("run_python", code("from concurrent.futures import ThreadPoolExecutor, as_completed\nwith ThreadPoolExecutor(max_workers=4) as pool:\n"+
		"  print(list(pool.map(abs, [-1, 2])), [type(f.exception()).__name__ for f in as_completed([pool.submit(int, 'x')])])"), "[1, 2] ['ValueError']\n")
	p.fails("run_python", code("open('m.csv')"), "n.csv")
	p.fails("run_python", code("import pandas"), "Only the standard library")
	long, _ := p.call("run_python", code("print('line\\n' * 9000)"))
	reference := regexp.MustCompile(`\d+_\d+_\S+\.txt`).FindString(long)
	contains(t, long, "[Offloaded")
	p.gives("run_python", code(fmt.Sprintf("len(open(%q).read())", reference)), "45001\n")
	p.turn.SessionID = "other"
	p.gives("run_python", code("import os; os.listdir()"), "[]\n")
}

func TestIntegrationANewScriptCanBeCalledInspectedAndAdded(t *testing.T) {
	for language, file := range map[string]string{"python": "greet.py", "js": "greet.js"} {
		dir := folder(t, nil, "", nil)
		for _, step := range [][]string{
			{"Wrote " + file, "new", "greet", "--lang", language},
			{"Hello, world!", "call", file, `{"name": "world"}`},
			{"greet(greeting?, name): Greet someone", "inspect", file},
			{`source = "./` + file, "add", file},
			{"Hi, you!", "call", "greet", `{"name": "you", "greeting": "Hi"}`},
			{"exists", "new", file},
			{"Wrote brief", "new", "brief", "--hook", "--lang", language},
			{"Answer briefly.", "call", strings.Replace(file, "greet", "brief", 1), "before_model"},
		} {
			output, _ := agenttest.Command(t, dir, append([]string{"plugin"}, step[1:]...)...).CombinedOutput()
			contains(t, string(output), step[0])
		}
	}
}

func BenchmarkScript(b *testing.B) {
	const tool = "from strands import tool\n@tool\ndef add(a: int, b: int) -> int:\n    return a + b\n"
	for _, script := range [][3]string{
		{"python", "tools.py", tool},
		{"python with imports", "tools.py", "import json, typing, urllib.request\n" + tool},
		{"javascript", "tools.js", "export const add = (a, b) => a + b"},
	} {
		p := open(b, nil, "[[plugin]]\nsource = '"+script[1]+"'", files{script[1]: script[2]})
		p.turn = host.Turn{}
		p.gives("add", `{"a": 1, "b": 2}`, "3")
		b.Run(script[0]+"/warm call", func(b *testing.B) {
			for b.Loop() {
				p.gives("add", `{"a": 1, "b": 2}`, "3")
			}
		})
		b.Run(script[0]+"/process", func(b *testing.B) {
			agenttest.Binary(b)
			for b.Loop() {
				if output, err := agenttest.Command(b, p.dir, "plugin", "call", "add", `{"a": 1, "b": 2}`).Output(); string(output) != "3\n" {
					b.Fatal(err)
				}
			}
		})
	}
}

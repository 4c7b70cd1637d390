package plugin_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/agenthost/agenthost/host"
	"github.com/agenthost/agenthost/test/checkout"
)

func extismModules(t *testing.T) string {
	return checkout.Dependency(t, "github.com/extism/go-sdk", "wasm")
}

// These binaries come from C, Rust, TinyGo, Go and Haskell, and none is ours.
func TestTheModulesOfExtismsSDK(t *testing.T) {
	t.Parallel()
	web := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.Header().Set("X-Place", "loopback") }))
	defer web.Close()
	var config string
	modules := extismModules(t)
	entry := func(name, settings, tool string) {
		config += fmt.Sprintf("[[plugin]]\nsource = %q\n%s\n[[plugin.tool]]\nname = %q\n%s\n", filepath.Join(modules, name+".wasm"), settings, name, tool)
	}
	const text, run = "params = { text = '' }\ninput = '{text}'\n", "export = 'run_test'"
	entry("count_vowels", "", text)
	entry("hello", "", "")
	entry("hello_haskell", "config = { greeting = 'Howdy' }", text+"export = 'testing'")
	entry("std_command", "", text)
	entry("config", "config = { thing = 'set' }", run)
	entry("var", "", run)
	entry("log", "", run)
	entry("fail", "", run)
	entry("exit", "config = { code = 2 }", "export = '_start'")
	entry("host", "", run)
	entry("sleep", "timeout = '1s'\nconfig = { duration = 3600 }", run)
	entry("fs", "allow = { write = { '/mnt' = './data' } }", run)
	entry("read_write", "config = { path = '/mnt/test.txt' }\nallow = { read = { '/mnt' = './data' } }", "export = 'try_write'")
	entry("http_headers", fmt.Sprintf("allow = { hosts = [%q] }", web.URL), "export = 'http_get'")
	steps := []step{
		{"count_vowels", `{"text":"aaa"}`, `{"count":3,"total":3,`},
		{"count_vowels", `{"text":"bbba"}`, `{"count":1,"total":4,`},
		{"hello", "{}", "Hello, world!"},
		{"hello_haskell", `{"text":"John"}`, "Howdy, John"},
		{"std_command", `{"text":"ben"}`, "hello ben"},
		{"std_command", `{"text":"again"}`, "hello again"},
		{"config", "{}", `{"config": "set"}`},
		{"var", "{}", "a: 0"},
		{"log", "{}", "(no output)"},
		{"fail", "{}", "error: …Some error message"},
		{"exit", "{}", "error: …exit status 2"},
		{"host", "{}", `error: …the host function "mult"`},
		{"sleep", "{}", `error: …timeout = "1s"`},
		{"fs", "{}", "hello world!"},
		{"read_write", "{}", "error: …Failed to write file"},
		{"http_headers", fmt.Sprintf(`{"url":%q}`, web.URL), `{…"x-place":"loopback"`},
	}
	model := modelFor(t, steps)
	output := runSteps(t, project(t, model, config, files{"data/test.txt": "hello world!"}), model, steps)
	wantText(t, output, "warning: plugin log: this is a warning log")
}

func TestAWASICommand(t *testing.T) {
	t.Parallel()
	steps := []step{
		{"run", `{"first":"a b; $(c)"}`, `<cmd><a b; $(c)>{"first":"a b; $(c)"}`},
		{"run", `{"first":"{rest}","rest":["x",2]}`, `<cmd><{rest}><x><2>{`},
		{"pipe", `{"text":"say \"hi\""}`, `<cmd><--text=say "hi">say "hi"`},
		{"run", `{"first":"fail"}`, "error: so far\nstderr: no good\nexit status 3"},
		{"run", `{"first":"spin"}`, `error: …timeout = "2s"`},
		{"run", `{"first":"flood"}`, `error: …max_output = "1KiB"`},
		{"run", `{"first":"a\u0000b"}`, "error: …NUL"},
		{"run", `{"first":""}`, "<cmd><>"},
	}
	model := modelFor(t, steps)
	dir := project(t, model, `
[[plugin]]
source = "./cmd.wasm"
timeout = "2s"
max_output = "1KiB"
  [[plugin.tool]]
  name = "run"
  schema = { type = "object", properties = { first = {}, rest = {} } }
  args = ["{first}", "{rest}"]
  [[plugin.tool]]
  name = "pipe"
  params = { text = "" }
  args = ["--text={text}"]
  input = "{text}"`, nil)
	build := exec.CommandContext(t.Context(), "go", "build", "-trimpath", "-buildvcs=false", "-o", filepath.Join(dir, "cmd.wasm"), "./testdata/command")
	build.Env = append(os.Environ(), "GOOS=wasip1", "GOARCH=wasm", "CGO_ENABLED=0")
	if output, err := build.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	runSteps(t, dir, model, steps)
}

func TestInputTemplates(t *testing.T) {
	echo := assemble(func(a *assembler) exports { return exports{"echo": {a.output(a.input())}} })
	for template, want := range map[string]string{
		`{q}`:                    `a","b`,
		`{q} x{n}{absent} {{n}}`: `a","b x1.50 {n}`,
		`{"q": "{q}", "n": {n}}`: `{"q": "a\",\"b", "n": 1.50}`,
		``:                       "(no output)",
	} {
		agent := openModule(t, "[[plugin.tool]]\nname = 't'\nschema = { properties = { q = {}, n = {}, absent = {} } }\ninput = '"+template+"'", echo)
		if got := shown(callTool(t, agent, host.Turn{}, "t", `{"q":"a\",\"b","n":1.50}`)); got != want {
			t.Errorf("%s: got %s, want %s", template, got, want)
		}
	}
}

func TestEntriesThatDoNotSuitTheirModule(t *testing.T) {
	plain := assemble(func(a *assembler) exports { return exports{"one": {a.reply("1")}, "two": nil, "_initialize": nil} })
	command := assemble(func(*assembler) exports { return exports{"_start": nil} })
	const tool = "[[plugin.tool]]\nname = 't'\n"
	for _, c := range []struct{ module, config, want string }{
		{"\x00asm\x0d\x00\x01\x00", "", "the component cannot be run as a tool"},
		{"<html>", "", "not a WebAssembly module"},
		{assemble(func(*assembler) exports { return exports{"add": nil} }), "", "cannot be run as a tool"},
		{assemble(func(*assembler) exports { return exports{"agenthost_call": nil} }), "", "must export both"},
		{readFile(t, extismModules(t), "main.wasm"), tool, `from "lib", which this host does not have`},
		{plain, "", "a plain Extism plugin (it exports one, two)"},
		{plain, tool, "say which function it calls"},
		{plain, tool + "export = 'three'", `no function "three" to call; it exports one, two`},
		{plain, tool + "args = []", "takes export, not args"},
		{command, "", "a WASI command, which does not describe itself"},
		{command, tool + "export = 'main'", "takes args, not export"},
		{command, "config = { a = 1 }\n" + tool, "cannot read config"},
		{servletOf("{}", ""), tool, "remove [[plugin.tool]]"},
		{servletOf("[", ""), "", "its list of tools is malformed"},
	} {
		wantText(t, openError(t, project(t, nil, oneModule+c.config, files{"m.wasm": c.module})), "agent.toml:1: plugin m: ", c.want)
	}
	for _, module := range []string{plain, command} {
		_, suggested, _ := strings.Cut(openError(t, project(t, nil, oneModule, files{"m.wasm": module})), "\n")
		agent := openModule(t, suggested, module)
		if result := callTool(t, agent, host.Turn{}, agent.Tools()[0].Name, `{"text":"x"}`); result.IsError {
			t.Errorf("%s: %s", suggested, shown(result))
		}
	}
}

func TestTheManualsEntries(t *testing.T) {
	t.Parallel()
	const fence = "```"
	var config string
	for _, page := range []string{"foreign-modules.md", "security.md"} {
		for _, after := range strings.Split(readFile(t, checkout.Path("docs", "guide", page)), fence+"toml\n")[1:] {
			example, _, _ := strings.Cut(after, fence)
			config += example
		}
	}
	steps := []step{{"count_vowels", `{"text":"agenthost"}`, `{"count":3,`}, {"run_js", `{"code":"1"}`, "(no output)"}}
	model := modelFor(t, steps)
	runSteps(t, project(t, model, config, files{
		"count_vowels.wasm": readFile(t, extismModules(t), "count_vowels.wasm"),
		"qjs-wasi.wasm":     assemble(func(*assembler) exports { return exports{"_start": nil} }),
		"fetch.wasm":        servletOf("{}", ""), "tool.wasm": servletOf("{}", ""), "data/a": "", "out/a": "",
	}), model, steps, "API_TOKEN=token")
}

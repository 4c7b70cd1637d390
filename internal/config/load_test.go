package config

import (
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"
	"unicode/utf16"
)

// inFolder moves the test to a new folder that has these names and contents.
func inFolder(t *testing.T, files ...string) string {
	t.Helper()
	t.Chdir(t.TempDir())
	for ; len(files) > 0; files = files[2:] {
		if err := errors.Join(os.MkdirAll(filepath.Dir(files[0]), 0o700), os.WriteFile(files[0], []byte(files[1]), 0o600)); err != nil {
			t.Fatal(err)
		}
	}
	dir, _ := os.Getwd()
	return dir
}

func mustLoad(t *testing.T, options Options) *Config {
	t.Helper()
	cfg, err := Load(options)
	if err != nil {
		t.Fatal(err)
	}
	return cfg
}

func equal(t *testing.T, got, want any) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got  %+v\nwant %+v", got, want)
	}
}

func asNotepadUnicode(text string) string {
	data := []byte{0xff, 0xfe}
	for _, unit := range utf16.Encode([]rune(strings.ReplaceAll(text, "\n", "\r\n"))) {
		data = append(data, byte(unit), byte(unit>>8))
	}
	return string(data)
}

const full = `[agent]
instruction = """
犬 ${NOT_EXPANDED} {animal}
"""
timeout = "2m"
[model]
provider = "script"
id = "script.json"
temperature = 0
[storage]
sessions = "s3://bucket/${PREFIX}"
[state]
big = 9007199254740993
day = 2020-01-02
[[plugin]]
source = "builtin:window"
config = { z = 1, a = ["${PREFIX}", "$${PREFIX}"] }
[[plugin]]
source = "./qjs.wasm"
memory = "64 MiB"
allow = { read = { "/data/" = "." }, secrets = [{ host = "a.example", value = "Bearer ${PREFIX}" }] }
  [[plugin.tool]]
  name = "run_js"
  params = { code = "The source." }
  args = ["-e", "{code}", "${{HOME}}"]
[[mcp]]
name = "files"
command = ["./server", "-v"]
`

func TestLoadAsEditorsSave(t *testing.T) {
	for name, save := range map[string]func(string) string{
		"plain":        func(s string) string { return s },
		"BOM and CRLF": func(s string) string { return "\ufeff" + strings.ReplaceAll(s, "\n", "\r\n") },
		"UTF-16":       asNotepadUnicode,
	} {
		t.Run(name, func(t *testing.T) {
			dir := filepath.Join(inFolder(t, "sub/my.toml", save(full), "sub/.env", save("PREFIX=p\n")), "sub")
			cfg := mustLoad(t, Options{File: "sub/my.toml"})
			equal(t, cfg.Files, []string{filepath.Join(dir, "my.toml"), filepath.Join(dir, ".env")})
			equal(t, cfg.Agent, Agent{Name: "default", App: "default", Instruction: "犬 ${NOT_EXPANDED} {animal}\n", Templating: true, MaxCycles: 100, Timeout: 2 * time.Minute, MaxParallelTools: 8})
			equal(t, []any{cfg.Model.ID, *cfg.Model.Temperature}, []any{filepath.Join(dir, "script.json"), 0.0})
			equal(t, cfg.Storage, Storage{"s3://bucket/p", filepath.Join(dir, "artifacts")})
			equal(t, cfg.State, map[string]json.RawMessage{"big": []byte("9007199254740993"), "day": []byte(`"2020-01-02"`)})
			window, js := cfg.Plugins[0], cfg.Plugins[1]
			equal(t, []any{window.Name, window.Shared, string(window.Config)}, []any{"window", true, `{"z":1,"a":["p","${PREFIX}"]}`})
			equal(t, []any{js.Where, js.Name, js.Source, js.Shared, js.Memory}, []any{"sub/my.toml:18", "qjs", filepath.Join(dir, "qjs.wasm"), false, int64(64 << 20)})
			equal(t, js.Allow, Allow{Read: map[string]string{"/data": dir}, Secrets: []Secret{{Host: "a.example", Header: "Authorization", Value: "Bearer p"}}})
			equal(t, string(js.Tools[0].Schema), `{"type":"object","properties":{"code":{"type":"string","description":"The source."}},"required":["code"]}`)
			equal(t, cfg.MCP[0].Command, []string{filepath.Join(dir, "server"), "-v"})
		})
	}
}

func TestFaults(t *testing.T) {
	const plugin = "[[plugin]]\nsource = 'a.wasm'\n"
	t.Setenv("SECRET", "hunter2")
	for text, want := range map[string]string{
		"[agent]\nmax_cycle = 1":          `2: unknown key "max_cycle" in [agent]; did you mean "max_cycles"?`,
		"[agent]\nsystem_prompt = ''":     `did you mean "instruction"?`,
		"[agent]\ntemperature = 1":        "it belongs in [model]",
		"[agent]\nargv = []":              "it belongs in [[command]]",
		"[agent]\nfor_each = 'a'":         "it belongs in [[step]]",
		"[command]\n[[command]]":          "2: write [[command]], with double brackets",
		"[mdel]":                          `1: unknown key "mdel" in the top level; did you mean "model"?`,
		"[agent]\nmax_cycles = '5'":       "2: max_cycles: want a whole number",
		"[agent]\nmax_cycles = 0":         "use 1 or more",
		"[agent]\ntimeout = 30":           `add one, as in "30s"`,
		"[agent]\nname = “a”":             "2: curly quotes",
		"[agent]\nname: a":                "2: this is TOML, not YAML",
		"[agent]\nname = a":               "put text in quotes",
		"[agent]\ntemplating = False":     "in lower case",
		"[agent]\nname\u00a0= 'a'":        "no-break",
		"[agent]\nname = 'a'\nname = 'b'": "3: ",
		"[agent]\nname = \"\"\"a\nb\nc":   "2: this string never ends",
		"[agent]\nname = '\xe9'":          "2: the text is not UTF-8",
		"[agent]\nname = '${UNSET_NAME}'": "2: name: ${UNSET_NAME} is not set",
		"[model]\nprovider = 'opnai'":     `did you mean "openai"?`,
		"[model]\ntemperature = 0,5":      "no comma",

		"[model]\nprovider = '${SECRET}'":    "is not a known provider",
		"[model]\napi_key_env = 'a-hunter2'": "want the name of a variable",
		"[model]\nbase_url = '${SECRET}'":    "want a URL",
		"[storage]\nsessions = 'ftp://a'":    "unknown kind of URL",
		"[state]\nn = nan":                   "finite",

		"[plugin]\nsource = 'a.wasm'":                                                     "1: write [[plugin]], with double brackets",
		"[[plugin]]\nname = 'a'":                                                          "1: [[plugin]] has no source",
		"[[plugin]]\nsource = \"C:\\temp\\new.wasm\"":                                     "2: source: in double quotes a backslash",
		"[[plugin]]\nsource = \"C:\\Users\\a.wasm\"":                                      "2: in double quotes a backslash",
		"[[plugin]]\nsource = 'http://a.example/a'":                                       "https://",
		plugin + plugin:                                                                   `3: the [[plugin]] at line 1 has the same name, "a"`,
		plugin + "window_size = 3\n[[plugin]]\nname=1":                                    "3: unknown key \"window_size\" in [[plugin]]; a plugin's own settings go in config",
		plugin + "memory = '9GiB'":                                                        "out of range",
		plugin + "name = '(tools)'":                                                       "cannot start with",
		plugin + "sha256 = 'abc'":                                                         "64 hexadecimal digits",
		plugin + "allow.observe = ['after_tol']":                                          `did you mean "after_tool"?`,
		plugin + "allow.hosts = ['a.example/v1']":                                         "is not a host",
		plugin + "allow.hosts = 'a.example'":                                              "want a list",
		plugin + "allow.read = { '/a' = './gone' }":                                       "does not exist",
		plugin + "allow.read = { a = '.' }":                                               "starts with a slash",
		plugin + "[[plugin.tool]]\nname = 't'\nparams = { code = '' }\nargs = ['{cdoe}']": `6: args: {cdoe} names no parameter; did you mean "code"?`,
		plugin + "[[plugin.tool]]\nname = 'a b'":                                          "use 1 to 64 letters",
		"[[mcp]]\nname = 'a'\ncommand = 'npx a'":                                          "3: command: want the program and its arguments as a list",
		"[[mcp]]\nname = 'a'":                                                             "neither command nor url",
		"[[subagent]]\nname = 'a'\nurl = 'localhost:1'":                                   "starts with https://",
		"[[subagent]]\nname = 'a'\nurl = 'http://localhost'\nhandoff = true":              "handoff goes with config",
		"[[subagent]]\nname = 'a'\nconfig = '.'":                                          "is not a file",
	} {
		inFolder(t, "agent.toml", text)
		_, err := Load(Options{NoModel: true})
		if fault, ok := errors.AsType[*Error](err); !ok || fault.File != "agent.toml" || fault.Line == 0 ||
			!strings.Contains(fault.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%q\ngot  %v\nwant %s", text, err, want)
		}
	}
}

func TestEveryFaultIsReportedInOrder(t *testing.T) {
	inFolder(t, "agent.toml", "[[plugin]]\nsorce = 'a'\n[agent]\nname = 1\n[[plugin]]\nsource = 2\n[model]\nprovider = 'openai'")
	_, err := Load(Options{})
	equal(t, strings.Split(err.Error(), "\n"), []string{
		`agent.toml:2: unknown key "sorce" in [[plugin]]; did you mean "source"?`,
		"agent.toml:4: name: want a string in quotes, got 1",
		"agent.toml:6: source: want a string in quotes, got 2",
		`agent.toml:7: [model] has no id; add a line such as id = "the model's id"`,
	})
}

func TestWithNoFile(t *testing.T) {
	inFolder(t)
	cfg := mustLoad(t, Options{Model: "ollama:qwen3:8b"})
	equal(t, []string{cfg.File, cfg.Model.Provider, cfg.Model.ID}, []string{"", "ollama", "qwen3:8b"})
	equal(t, []string{cfg.Plugins[0].Source, cfg.Plugins[1].Source, cfg.Plugins[2].Source, cfg.Plugins[3].Source}, []string{"builtin:offloader", "builtin:sql", "builtin:window", "builtin:printer"})
	for options, want := range map[Options]string{
		{}:                                  "agenthost init",
		{File: "a.toml", Model: "openai:a"}: "a.toml: no such file",
		{Model: "gpt-4o"}:                   "PROVIDER:ID",
		{Model: "openai"}:                   "add the model's id",
	} {
		if _, err := Load(options); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%+v: got %v, want %s", options, err, want)
		}
	}
}

func TestAnotherProviderGetsNeitherEndpointNorKey(t *testing.T) {
	inFolder(t, "agent.toml", "[model]\nprovider = 'openai'\nid = '${UNSET_ID}'\nbase_url = 'https://a.example'\napi_key_env = 'A_KEY'\nmax_tokens = 7")
	same, other := mustLoad(t, Options{Model: "openai:b"}).Model, mustLoad(t, Options{Model: "anthropic:b"}).Model
	equal(t, []any{same.ID, same.BaseURL, same.APIKeyEnv, same.MaxTokens}, []any{"b", "https://a.example", "A_KEY", 7})
	equal(t, []any{other.ID, other.BaseURL, other.APIKeyEnv, other.MaxTokens}, []any{"b", "", "", 7})
}

func TestEnvFile(t *testing.T) {
	t.Setenv("REAL", "real")
	for text, want := range map[string]string{
		"export V = a b # note": "a b",
		"V=a#b":                 "a#b",
		"V=":                    "",
		"V=pa$SWORD1":           "pa$SWORD1",
		"V='${REAL}'":           "${REAL}",
		"REAL=file\nV=${REAL}":  "real",
		"W=w\nV=\"$W\\nb\"":     "w\nb",
		"V=\"a\nb\" # note":     "a\nb",
		`V=C:\temp\new`:         `C:\temp\new`,
	} {
		inFolder(t, ".env", text)
		if got, ok := mustLoad(t, Options{NoModel: true}).Getenv("V"); got != want || !ok {
			t.Errorf("%q gives %q, want %q", text, got, want)
		}
	}
	for _, line := range []string{"hunter2", `V="hunter2`, `V="a" hunter2`, "V=“hunter2”", "V=hunter2${UNSET_NAME}", `V="C:\hunter2"`} {
		inFolder(t, ".env", "# keys\n"+line)
		if _, err := Load(Options{NoModel: true}); err == nil || !strings.HasPrefix(err.Error(), ".env:2: ") || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%q: got %v", line, err)
		}
	}
	inFolder(t, ".env/pyvenv.cfg", "")
	mustLoad(t, Options{NoModel: true})
}

func TestDefaultName(t *testing.T) {
	for source, want := range map[string]string{
		"builtin:time": "time", "/a/B.WASM": "B", "/a/pkg": "pkg", "https://a.example/v1/t.wasm?x=1": "t",
		"oci://localhost:5000/a/t:v1": "t", "oci://r.example/t@sha256:00": "t", "https://a.example": "",
	} {
		equal(t, DefaultName(source), want)
	}
}

func TestFillTemplate(t *testing.T) {
	got := FillTemplate(`{a} {{a}} {"a": {a}} {} {1}`, func(string) string { return "<{a}>" })
	equal(t, got, `<{a}> {a} {"a": <{a}>} {} {1}`)
}

func FuzzDocument(f *testing.F) {
	f.Add(full)
	f.Add("plugin = [{ source = '''a''''', allow.'read'.\"/\" = '.' }] # c\n[a.b]\n[[a.c]]\nd = [[1], {}]")
	f.Fuzz(func(t *testing.T, text string) {
		doc, err := parseDocument("f", text)
		if err == nil {
			d := &decoder{document: doc, getenv: environment{}.lookup}
			cfg := new(Config)
			value{node: doc.root, d: d}.table(topLevel, cfg.fields(func(v value) { cfg.Model.decode(v, nil, true) }))
			err = d.err()
		}
		if _, ok := errors.AsType[*Error](err); err != nil && !ok {
			t.Errorf("%T: %[1]v", err)
		}
	})
}

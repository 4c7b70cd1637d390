package config

import (
	"os"
	"strings"
	"testing"
)

func edited(t *testing.T, err error) string {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
	data, _ := os.ReadFile("agent.toml")
	return string(data)
}

func TestAppendPluginKeepsTheFileAsSaved(t *testing.T) {
	const before = "# 犬\n[[plugin]]\nsource = 'a.wasm' # mine"
	inFolder(t, "agent.toml", asNotepadUnicode(before))
	got := edited(t, AppendPlugin("agent.toml", NewEntry{
		Source: "./b.wasm", Config: []byte(`{"n":9007199254740993,"a b":["x",{}]}`),
		Allow: Allow{Env: []string{"TZ"}}, Comment: []string{"one\nallow = {}"},
	}))
	equal(t, got, asNotepadUnicode(before+`

[[plugin]]
source = "./b.wasm"
config = { "a b" = ["x", {}], n = 9007199254740993 }
allow = { env = ["TZ"] }
# one
# allow = {}
`))
}

func TestWhatAModuleAsksForStaysLiteral(t *testing.T) {
	inFolder(t, "agent.toml", "")
	for i, text := range []string{"${HOME}.example", "$${HOME}", "a\"] }\n[[mcp]]\x1b"} {
		edited(t, AppendPlugin("agent.toml", NewEntry{Name: text, Source: "a.wasm"}))
		equal(t, mustLoad(t, Options{NoModel: true}).Plugins[i].Name, text)
	}
}

func TestRefusedEditsChangeNothing(t *testing.T) {
	const text = "plugin = [{ source = 'tool.wasm' }]"
	inFolder(t, "agent.toml", text)
	for want, err := range map[string]error{
		"already a plugin named": AppendPlugin("agent.toml", NewEntry{Source: "b/tool.wasm"}),
		"make it by hand":        AppendPlugin("agent.toml", NewEntry{Source: "b.wasm"}),
		`did you mean "tool"`:    UpdatePlugin("agent.toml", "tol", Change{SHA256: "x"}),
	} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
	equal(t, edited(t, nil), text)
}

func TestUpdatePlugin(t *testing.T) {
	inFolder(t, "agent.toml", "[[plugin]]\nsource = 'a.wasm'\nsha256 = 'old' # pin\n[[plugin]]\n  source = 'b.wasm' # b\n")
	edited(t, UpdatePlugin("agent.toml", "a", Change{SHA256: "new"}))
	got := edited(t, UpdatePlugin("agent.toml", "b", Change{Source: "c.wasm"}))
	equal(t, got, "[[plugin]]\nsource = 'a.wasm'\nsha256 = \"new\" # pin\n[[plugin]]\n  source = \"c.wasm\" # b\n  name = \"b\"\n")
}

func TestAddGrants(t *testing.T) {
	t.Setenv("OLD", "old.example")
	for _, allow := range []string{
		"allow = { hosts = ['${OLD}'], read = { '/a' = '.' } } # kept",
		"allow = { hosts = [\n'${OLD}', # kept\n], read = { '/a' = '.' }, env = [] }",
		"allow.hosts = ['${OLD}'] # kept\nallow.read.'/a' = '.'",
		"[plugin.allow] # kept\nhosts = ['${OLD}']\n[plugin.allow.read]\n'/a' = '.'",
	} {
		dir := inFolder(t, "agent.toml", "[[plugin]]\nsource = 'a.wasm'\n"+allow+"\n[[plugin]]\nsource = 'b.wasm'")
		more := Allow{Hosts: []string{"x.example", "y.example"}, Read: map[string]string{"/b": "."}, Env: []string{"TZ"}}
		edited(t, UpdatePlugin("agent.toml", "b", Change{Grants: more}))
		if text := edited(t, UpdatePlugin("agent.toml", "a", Change{Grants: more})); !strings.Contains(text, "# kept") || !strings.Contains(text, "${OLD}") {
			t.Errorf("something is lost:\n%s", text)
		}
		plugins := mustLoad(t, Options{NoModel: true}).Plugins
		equal(t, plugins[0].Allow, Allow{Hosts: []string{"old.example", "x.example", "y.example"}, Read: map[string]string{"/a": dir, "/b": dir}, Env: more.Env})
		equal(t, plugins[1].Allow, Allow{Hosts: more.Hosts, Read: map[string]string{"/b": dir}, Env: more.Env})
	}
}

package main

import (
	"encoding/json"
	"strings"
	"testing"

	api "github.com/agenthost/agenthost/pluginapi"
	"github.com/agenthost/agenthost/pluginapi/plugintest"
)

// decide authorizes a call written as "plugin tool arguments".
func decide(t *testing.T, h *plugintest.Harness, call string, answers ...api.Answer) api.Reply {
	t.Helper()
	parts := strings.SplitN(call, " ", 3)
	tool := &api.ToolCall{Plugin: parts[0], Name: parts[1], Input: json.RawMessage(parts[2])}
	reply, err := h.Call(api.Call{Hook: api.AuthorizeTool, Tool: tool, Answers: answers})
	if err != nil {
		t.Fatalf("%s: %v", call, err)
	}
	return reply
}

func TestRules(t *testing.T) {
	h := plugintest.Load(t, plugin, `{"rules": [
		{"action": "allow", "tool": "get_time"},
		{"action": "deny", "plugin": "files", "args": {"path": "/project/secret/*"}},
		{"action": "allow", "plugin": "files", "tool": ["read_*", "list_files"]},
		{"action": "allow", "tool": "save", "args": {"path": "/out/*.txt"}},
		{"action": "deny", "tool": "fetch", "args": {"method": "DELETE"}},
		{"action": "allow", "tool": "fetch", "args": {"method": ["GET", ""], "body": ""}},
		{"action": "deny", "tool": "push", "args": {"options.force": true}},
		{"action": "allow", "tool": "pay", "args": {"n": [1152921504606846979, 2]}},
		{"action": "deny", "tool": "drop"}]}`)
	for call, want := range map[string]api.Decision{
		`time get_time {}`:                                                 "", // filtered out
		`files read_file {"path":"/project/a"}`:                            api.Allow,
		`other read_file {"path":"/project/a"}`:                            api.Ask,
		`files write_file {"path":"/project/a"}`:                           api.Ask,
		`files read_file {"path":"/project/secret/a/b"}`:                   api.Deny,
		`files list_files {"path":"/project/secret"}`:                      api.Deny,
		`files read_file {"path":"/project/secrets"}`:                      api.Allow,
		`files read_file {"path":"/project/x/..//secret/a"}`:               api.Deny,
		`files read_file {"path":"secret/a"}`:                              api.Deny,
		`files read_file {"path":"/project/SECRET/a"}`:                     api.Deny,
		`files read_file {"path":"/project/a","PATH":"/project/secret/a"}`: api.Deny,
		`files read_file {"path":"/project/secret/a","path":"/project/a"}`: api.Deny,
		`files read_file {"path":["/project/a","/project/\u0073ecret/a"]}`: api.Deny,
		`p save {"path":"/out/a.txt"}`:                                     api.Allow,
		`p save {"path":"/out/../etc/a.txt"}`:                              api.Ask,
		`p save {"path":"a.txt"}`:                                          api.Ask,
		`p save {"path":["/out/a.txt","/b"]}`:                              api.Ask,
		`files list_files {}`:                                              api.Allow,
		`p save {}`:                                                        api.Ask,
		`fetch fetch {"url":"x"}`:                                          api.Allow,
		`fetch fetch {"url":"x","body":"a"}`:                               api.Ask,
		`fetch fetch {"url":"x","method":"delete"}`:                        api.Deny,
		`git push {"options":{"force":true}}`:                              api.Deny,
		`git push {"options":[{"force":false},{"force":true,"a":1}]}`:      api.Deny,
		`git push {"options":{"force":false}}`:                             api.Ask,
		`p pay {"n":[1152921504606846979,1.152921504606846979e18,2.0]}`:    api.Allow,
		`p pay {"n":1152921504606846978}`:                                  api.Ask,
		`db db_drop {}`:                                                    api.Deny,
	} {
		if got := decide(t, h, call); got.Decision != want {
			t.Errorf("%s: got %q (%s), want %q", call, got.Decision, got.Reason, want)
		}
	}
}

func TestRulesOnReadingAndWritingHoldForMovesAndDeletions(t *testing.T) {
	const guards = `{"default": "allow", "rules": [
		{"action": "allow", "tool": "delete_file", "args": {"path": "/p/a/final/*.tmp"}},
		{"action": "deny", "tool": ["write_file", "edit_file"], "args": {"path": "/p/a/final/*"}},
		{"action": "deny", "tool": "read_file", "args": {"path": "/p/secret/*"}},
		{"action": "ask", "tool": "edit_file", "args": {"path": "/p/notes/*"}}]}`
	const grants = `{"default": "deny", "rules": [
		{"action": "allow", "plugin": "files", "args": {"path": "/p/drafts/*"}},
		{"action": "allow", "tool": "move_*", "args": {"path": "/p/in/*", "to": "/p/done/*"}},
		{"action": "ask", "tool": "write_file"}]}`
	for config, calls := range map[string]map[string]api.Decision{
		guards: {
			`files delete_file {"path":"/p/a/final/x"}`:             api.Deny,
			`files delete_file {"path":"a/final/x"}`:                api.Deny,
			`more more_delete_file {"path":"/p/a/final/x"}`:         api.Deny,
			`files delete_file {"path":"/p/a/final/x.tmp"}`:         api.Allow,
			`files delete_file {"path":"/p/notes/x"}`:               api.Ask,
			`files delete_file {"path":"/p/x"}`:                     api.Allow,
			`files move_file {"path":"/p/a/final/x","to":"/p/x"}`:   api.Deny,
			`files move_file {"path":"/p/x","to":"/p/a/final/x"}`:   api.Deny,
			`files move_file {"path":"/p/final","to":"/p/a"}`:       api.Deny,
			`files move_file {"path":"/p/a/","to":"/p/b"}`:          api.Deny,
			`files move_file {"path":"/p/secret/key","to":"/p/x"}`:  api.Deny,
			`files move_file {"path":"/p/b/x","to":"/p/"}`:          api.Allow,
			`server move_file {"source":"/x","destination":"/p/y"}`: api.Allow,
		},
		grants: {
			`files move_file {"path":"/p/drafts/x","to":"/p/drafts/y"}`: api.Allow,
			`files move_file {"path":"/p/drafts/x","to":"/p/y"}`:        api.Ask,
			`files move_file {"path":"/p/in/x","to":"/p/done/x"}`:       api.Allow,
			`files delete_file {"path":"/p/x"}`:                         api.Deny,
		},
	} {
		h := plugintest.Load(t, plugin, config)
		for call, want := range calls {
			if got := decide(t, h, call); got.Decision != want {
				t.Errorf("%s: got %q (%s), want %q", call, got.Decision, got.Reason, want)
			}
		}
	}
}

func TestAnswers(t *testing.T) {
	h := plugintest.Load(t, plugin, `{"rules": [{"action": "ask", "args": {"path": "/etc/*"}}]}`)
	const call = `files write_file {"path":"/a"}`
	for _, step := range []struct {
		call    string
		answers []api.Answer
		want    api.Decision
	}{
		{call, []api.Answer{{}}, api.Deny},
		{call, []api.Answer{{Answered: true, Text: "no"}}, api.Deny},
		{call, []api.Answer{{Answered: true, Text: "yes"}}, api.Allow},
		{call, nil, api.Ask},
		{call, []api.Answer{{Answered: true, Text: "always"}}, api.Allow},
		{`files write_file {"path":"/b"}`, nil, api.Allow},
		{`files write_file {"path":"/etc/b"}`, nil, api.Ask},
		{`files edit_file {"path":"/b"}`, nil, api.Ask},
	} {
		if got := decide(t, h, step.call, step.answers...).Decision; got != step.want {
			t.Errorf("%s with %v: got %q, want %q", step.call, step.answers, got, step.want)
		}
	}
}

func TestQuestionHidesNothing(t *testing.T) {
	got := decide(t, plugintest.Load(t, plugin, ""), "sh run {\"cmd\":\"ls \\u001b]0;rm\\u0007 東京\",\"env\":[\"\u202e\"]}").Question.Text
	if want := "Run run (sh)?\n  cmd: \"ls \\x1b]0;rm\\a 東京\"\n  env: [\"\\u202e\"]"; got != want {
		t.Errorf("got %s\nwant %s", got, want)
	}
}

func TestBadConfig(t *testing.T) {
	for config, want := range map[string]string{
		`{"rules":[{"action":"permit"}]}`:                    `rule 1: "permit"`,
		`{"rules":[{"action":"deny","tool":[]}]}`:            "empty",
		`{"rules":[{"action":"deny","args":{"a":{"b":1}}}]}`: "nested",
	} {
		if got := plugin.Describe(json.RawMessage(config)).Error; !strings.Contains(got, want) {
			t.Errorf("%s: got %q, want %q", config, got, want)
		}
	}
}

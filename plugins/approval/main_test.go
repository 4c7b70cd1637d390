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
		`db db_drop {}`:                                                    api.Deny,
	} {
		if got := decide(t, h, call); got.Decision != want {
			t.Errorf("%s: got %q (%s), want %q", call, got.Decision, got.Reason, want)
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

package main

import (
	"encoding/json"
	"fmt"
	"reflect"
	"strings"
	"testing"

	api "github.com/agenthost/agenthost/pluginapi"
	"github.com/agenthost/agenthost/pluginapi/plugintest"
)

func configOf(rules ...ruleConfig) string {
	data, _ := json.Marshal(config{rules})
	return string(data)
}

// fire runs rules at a call's hook, and describes the changes.
func fire(t *testing.T, call api.Call, state string, expressions ...string) (string, error) {
	t.Helper()
	var rules []ruleConfig
	for _, jq := range expressions {
		rules = append(rules, ruleConfig{Hook: call.Hook, JQ: jq})
	}
	h := plugintest.Load(t, plugin, configOf(rules...))
	decoded, err := plain(json.RawMessage(state))
	if err != nil {
		t.Fatal(err)
	}
	h.State = decoded.(map[string]any)
	reply, err := h.Call(call)
	return describe(reply), err
}

func describe(reply api.Reply) string {
	var lines []string
	for _, c := range reply.State {
		line := strings.TrimSpace(fmt.Sprintf("%s %s %s", c.Op, c.Key, c.Value))
		if c.Expected != nil {
			line += " from " + string(c.Expected)
		}
		lines = append(lines, line)
	}
	return strings.Join(lines, "; ")
}

func said(role api.Role, text string) *api.Message {
	return &api.Message{Role: role, Content: []api.Block{api.Text(text)}}
}

var prompt = api.Call{Hook: api.BeforeInvocation, Message: said(api.User, "hi")}

func TestChanges(t *testing.T) {
	for _, c := range []struct{ state, rules, want string }{
		{`{}`, `.n += 1`, `set n 1`},
		{`{"n":1,"other":1.50}`, `.n += 1`, `set n 2`},
		{`{"n":9007199254740993}`, `.n += 1`, `set n 9007199254740994`},
		{`{"n":1}`, `.n += 1;; .double = .n * 2`, `set double 4; set n 2`},
		{`{"n":1}`, `.n += 1;; .n -= 1`, ``},
		{`{"n":1}`, `select(.n > 1) | .big = true`, ``},
		{`{}`, `."動物" = "犬" | ."temp:x" = null`, `set temp:x null; set 動物 "犬"`},
		{`{"p":{"a":1,"b":2},"b":3}`, `.p |= del(.b)`, `set p {"a":1}`},
		{`{"p":{"a":1,"b":2}}`, `del(.p.b)`, `set p {"a":1}`},

		// Only del removes.
		{`{"a":1,"b":2,"c":3}`, `del(.a) | delpaths([["b"]])`, `delete a; delete b`},
		{`{"a":1,"app:b":2}`, `{n: 1}`, `set n 1`},
		{`{"p":{"x":1},"app:b":2}`, `{q: (.p | del(.x))}`, `set q {}`},
		{`{"p":{"x":1},"x":2}`, `{p: (.p | del(.x))}`, `set p {}`},
		{`{"x":2}`, `{q: ({y: 1} | del(.x))}`, `set q {"y":1}`},
		{`{"n":3,"m":1}`, `.n += 1 | .k = 1 | del(.n) | del(.m)`, `set k 1; delete m; delete n`},
		{`{"a":1}`, `del(.a) | .a = 2`, `set a 2`},

		// Shared keys are never written blindly.
		{`{}`, `."user:name" = "Al"`, `cas user:name "Al"`},
		{`{"app:n":2}`, `."app:n" *= 2`, `cas app:n 4 from 2`},
		{`{"app:n":2}`, `del(."app:n")`, `cas app:n 2 from 2; delete app:n`},
		{`{"app:n":2}`, `."app:n" += 1 | .n += 2 * 3;; ."app:n" += 0.5`, `add app:n 1; add app:n 0.5; set n 6`},
		{`{"app:l":[1]}`, `."app:l" += [$text];; .other = 1`, `append app:l "hi"; set other 1`},
		{`{"app:n":2}`, `."app:n" += ."app:n"`, `cas app:n 4 from 2`},
		{`{"app:n":2}`, `."app:n" += 1 | .ticket = ."app:n"`, `cas app:n 3 from 2; set ticket 3`},
		{`{"app:n":2}`, `."app:n" += 1;; .ticket = ."app:n"`, `cas app:n 3 from 2; set ticket 3`},
		{`{"app:n":2}`, `."app:n" += 1;; map_values(. * 2)`, `cas app:n 6 from 2`},
		{`{"app:n":null}`, `."app:n" += 1`, `cas app:n 1 from null`},
		{`{"app:s":"a"}`, `."app:s" += $text`, `cas app:s "ahi" from "a"`},
	} {
		if got, err := fire(t, prompt, c.state, strings.Split(c.rules, ";;")...); err != nil || got != c.want {
			t.Errorf("%s on %s gives %q, %v; want %q", c.rules, c.state, got, err, c.want)
		}
	}
}

func TestEveryVariable(t *testing.T) {
	tool := &api.ToolCall{Name: "add", Input: json.RawMessage(`{"a":1}`)}
	request := &api.RequestSummary{Cycle: 2}
	const summary = `[{"context_tokens":0,"cycle":2,"fill":0,"messages":0,"task_id":0,"tokens":0}]`
	for _, c := range []struct {
		call api.Call
		want string
	}{
		{prompt, `["hi"]`},
		{api.Call{Hook: api.MessageAdded, Message: said(api.Assistant, "yes")}, `["yes","assistant"]`},
		{api.Call{Hook: api.BeforeModel, Request: request}, summary},
		{api.Call{Hook: api.ContextOverflow, Request: request}, summary},
		{
			api.Call{Hook: api.AfterModel, Message: said(api.Assistant, "yes"), StopReason: api.StopEndTurn, Usage: api.Usage{InputTokens: 3}},
			`["yes",{"input_tokens":3,"output_tokens":0},"end_turn",null]`,
		},
		{api.Call{Hook: api.AfterInvocation, StopReason: api.StopError, Error: "down"}, `["",{"input_tokens":0,"output_tokens":0},"error","down"]`},
		{api.Call{Hook: api.BeforeTool, Tool: tool}, `["add",{"a":1}]`},
		{api.Call{Hook: api.BeforeTool, Tool: &api.ToolCall{Name: "add"}}, `["add",null]`},
		{
			api.Call{Hook: api.AfterTool, Tool: tool, Result: &api.Block{Type: api.ToolResultBlock, IsError: true, Content: []api.Block{api.Text("no")}}},
			`["add",{"a":1},"no",true]`,
		},
	} {
		names, _ := variablesAt(c.call.Hook)
		if got, err := fire(t, c.call, `{}`, ".v = ["+strings.Join(names, ",")+"]"); err != nil || got != "set v "+c.want {
			t.Errorf("%s gives %s, %v; want %s", c.call.Hook, got, err, c.want)
		}
	}
}

func TestABodyIsReadOnlyForARuleThatNamesIt(t *testing.T) {
	for jq, fails := range map[string]bool{".n += 1": false, ".n = $text": true} {
		h := plugintest.Load(t, plugin, configOf(ruleConfig{Hook: prompt.Hook, JQ: jq}))
		h.Fail = map[api.Method]error{api.BodyRead: fmt.Errorf("read")}
		if _, err := h.Call(prompt); (err != nil) != fails {
			t.Errorf("%s: %v", jq, err)
		}
	}
}

func TestSubscribesOnlyToWhatItsRulesUse(t *testing.T) {
	h := plugintest.Load(t, plugin, configOf(
		ruleConfig{Hook: api.BeforeTool, JQ: ".a = 1", Tools: []string{"a"}},
		ruleConfig{Hook: api.BeforeTool, JQ: ".b = 1", Tools: []string{"b"}},
		ruleConfig{Hook: api.AfterTool, JQ: ".", Tools: []string{"a"}},
		ruleConfig{Hook: api.AfterTool, JQ: "."},
	))
	want := []api.Subscription{
		{Hook: api.BeforeTool, Modify: true, Filter: api.Filter{Tools: []string{"a"}}},
		{Hook: api.BeforeTool, Modify: true, Filter: api.Filter{Tools: []string{"b"}}},
		{Hook: api.AfterTool, Modify: true},
	}
	if !reflect.DeepEqual(h.Manifest.Hooks, want) {
		t.Errorf("it subscribes to %+v", h.Manifest.Hooks)
	}
	if reply, err := h.Call(api.Call{Hook: api.BeforeTool, Tool: &api.ToolCall{Name: "b"}}); err != nil || describe(reply) != "set b 1" {
		t.Errorf("tool b gives %s, %v", describe(reply), err)
	}
}

func TestBadRulesAreRefusedAtLoad(t *testing.T) {
	for want, bad := range map[string]ruleConfig{
		`cannot run at "before_turn"`:                            {Hook: "before_turn", JQ: "."},
		`cannot run at "authorize_tool"`:                         {Hook: api.AuthorizeTool, JQ: "."},
		"its jq is empty":                                        {Hook: api.BeforeModel, JQ: " "},
		"tools is for before_tool":                               {Hook: api.BeforeModel, JQ: ".", Tools: []string{"a"}},
		"unexpected EOF, at the end of `| .b +=`":                {Hook: api.BeforeModel, JQ: ".a = 1\n| .b +=\n"},
		"`.user:`; a key with a prefix":                          {Hook: api.BeforeModel, JQ: ".user:n = 1"},
		"non-ASCII letters needs quotes":                         {Hook: api.BeforeModel, JQ: ".動物 = 1"},
		"function not defined: size/0":                           {Hook: api.BeforeModel, JQ: ".a = size"},
		"variable not defined: $text; before_model has $request": {Hook: api.BeforeModel, JQ: ".a = $text"},
	} {
		got := plugin.Describe(json.RawMessage(configOf(ruleConfig{Hook: api.BeforeModel, JQ: "."}, bad))).Error
		if !strings.HasPrefix(got, "rule 2: ") || !strings.Contains(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
	}
	if got := plugin.Describe(json.RawMessage(`{"rules":[]}`)).Error; !strings.Contains(got, "no rules") {
		t.Errorf("no rules gives %q", got)
	}
}

func TestAFailedRuleChangesNothing(t *testing.T) {
	for jq, want := range map[string]string{
		`.s += 1`:             "cannot add",
		`.n + 1`:              "it gives 1, not the new state",
		`.a = 1, .b = 2`:      "more than one result",
		`.a = 1, error("no")`: "no",
		`repeat(.)`:           "more than one result",
	} {
		if got, err := fire(t, prompt, `{"s":"x"}`, ".first = 1", jq); got != "" || err == nil || !strings.HasPrefix(err.Error(), "rule 2: ") || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gives %q, %v; want %q", jq, got, err, want)
		}
	}
}

package request

import (
	"encoding/json"
	"slices"
	"testing"

	"github.com/agenthost/agenthost/internal/base/contract"
	"github.com/agenthost/agenthost/internal/storage/history"
	api "github.com/agenthost/agenthost/pluginapi"
)

// FuzzReply takes a guest's bytes as far as the view that the model would get.
func FuzzReply(f *testing.F) {
	for _, seed := range []string{
		`{"decision":"continue","content":[{"handle":1},{"type":"json","handle":2},{"type":"image","format":"png","data":"AA=="}]}`,
		`{"decision":"respond","content":[{"type":"tool_use","id":"a","name":"b","json":{}}],"private":{"turn":{"a":null}}}`,
		`{"decision":"continue","edits":[{"op":"insert","id":1,"role":"user","content":[{"handle":1}]},{"op":"hide","from":0,"to":1,"lasting":true}]}`,
		`{"decision":"continue","edits":[{"op":"hide","from":0,"to":0},{"op":"replace","id":2,"index":0,"content":[{"type":"text","text":"x"}],"lasting":true}]}`,
		`{"decision":"retry","edits":[{"op":"insert","at_end":true,"role":"assistant","content":[{"handle":2}],"lasting":true},{"op":"hide","from":2,"to":-1}]}`,
		`{"decision":"ask","question":{"text":"?"},"input":{}}`,
	} {
		f.Add([]byte(seed))
	}
	log := []api.Message{
		{ID: 0, Role: api.User, Content: []api.Block{api.Text("Go.")}},
		{ID: 1, Role: api.Assistant, Content: []api.Block{{Type: api.ToolUseBlock, ID: "a", Name: "find", JSON: []byte(`{}`)}}},
		{ID: 2, Role: api.User, Content: []api.Block{{Type: api.ToolResultBlock, ID: "a", Content: []api.Block{api.Text("found")}}}},
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		base := history.New(slices.Clone(log), 0)
		before, _ := json.Marshal(base.Messages())
		var bodies contract.Bodies
		bodies.DescribeMessages(base.Messages())
		var reply api.Reply
		if json.Unmarshal(data, &reply) != nil || bodies.ResolveReply(&reply, 1<<20) != nil {
			return
		}
		accepted := slices.ContainsFunc(append(api.Hooks(), api.RunTool), func(hook api.Hook) bool { return contract.CheckReply(hook, true, &reply) == nil })
		if !accepted {
			return
		}
		if _, err := json.Marshal(reply); err != nil {
			t.Errorf("an accepted reply cannot be stored: %v", err)
		}
		if _, lasting, err := (draft{}).with(base, reply.Edits); err == nil {
			if _, err := base.With(lasting); err != nil {
				t.Errorf("the session would refuse edits that were accepted, after state was written: %v", err)
			}
		}
		if after, _ := json.Marshal(base.Messages()); string(after) != string(before) {
			t.Errorf("the log changed to %s", after)
		}
	})
}

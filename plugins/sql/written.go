package main

import (
	"cmp"
	"crypto/rand"
	"encoding/json"
	"slices"
	"strings"

	"github.com/agenthost/agenthost/internal/base/jsonline"
	"github.com/agenthost/agenthost/pluginapi"
	"github.com/agenthost/agenthost/plugins/internal/tables"
)

const quotedTool = `"` + tables.Tool + `"`

// takeWrittenCall makes a call of one that a small model has ended its answer with, in
// a form that its server took for text. It does so once in a turn, so that a model
// which was asked to show such a call gets to.
func takeWrittenCall(c *pluginapi.Call) (pluginapi.Reply, error) {
	isCall := func(b pluginapi.Block) bool { return b.Type == pluginapi.ToolUseBlock }
	isText := func(b pluginapi.Block) bool { return b.Type == pluginapi.TextBlock }
	content := c.Message.Content
	if c.StopReason != pluginapi.StopEndTurn || slices.ContainsFunc(content, isCall) || c.Recall(pluginapi.ForTurn, "written", new(bool)) {
		return pluginapi.Reply{}, nil
	}
	text, err := c.Text(slices.DeleteFunc(slices.Clone(content), func(b pluginapi.Block) bool { return !isText(b) }))
	query := writtenQuery(text)
	if err != nil || query == "" {
		return pluginapi.Reply{}, err
	}
	c.Keep(pluginapi.ForTurn, "written", true)
	input, err := jsonline.Marshal(queryArgs{query})
	use := pluginapi.Block{Type: pluginapi.ToolUseBlock, ID: "call_" + rand.Text(), Name: tables.Tool, JSON: input}
	return pluginapi.Reply{Content: append(slices.DeleteFunc(content, isText), use)}, err
}

// writtenQuery returns the SQL of the call with which a text ends, if it does.
func writtenQuery(text string) string {
	start := strings.LastIndex(text[:max(0, strings.LastIndex(text, quotedTool))], "{")
	if start < 0 {
		return ""
	}
	written := text[start:]
	for _, closing := range []string{"```", "</tool_call>", "```"} {
		written = strings.TrimSuffix(strings.TrimSpace(written), closing)
	}
	var call struct {
		Name                  string
		Arguments, Parameters queryArgs // the second is Llama's word
	}
	if json.Unmarshal([]byte(written), &call) != nil || call.Name != tables.Tool {
		return ""
	}
	return cmp.Or(call.Arguments.SQL, call.Parameters.SQL)
}

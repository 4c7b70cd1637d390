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
	if c.StopReason != pluginapi.StopEndTurn || slices.ContainsFunc(content, isCall) ||
		!slices.Contains(c.Request.Tools, tables.Tool) || c.Recall(pluginapi.ForTurn, "written", new(bool)) {
		return pluginapi.Reply{}, nil
	}
	text, err := c.Text(slices.DeleteFunc(slices.Clone(content), func(b pluginapi.Block) bool { return !isText(b) }))
	said, query := cutWrittenCall(text)
	if err != nil || query == "" {
		return pluginapi.Reply{}, err
	}
	c.Keep(pluginapi.ForTurn, "written", true)
	input, err := jsonline.Marshal(queryArgs{query})
	use := pluginapi.Block{Type: pluginapi.ToolUseBlock, ID: "call_" + rand.Text(), Name: tables.Tool, JSON: input}
	if content = slices.DeleteFunc(content, isText); said != "" {
		content = append(content, pluginapi.Text(said))
	}
	return pluginapi.Reply{Content: append(content, use)}, err
}

// cutWrittenCall returns the SQL of the call with which a text ends, if it does, and what stands before it.
func cutWrittenCall(text string) (said, query string) {
	start := strings.LastIndex(text[:max(0, strings.LastIndex(text, quotedTool))], "{")
	if start < 0 {
		return text, ""
	}
	var call struct {
		Name                  string
		Arguments, Parameters queryArgs // the second is Llama's word
	}
	if json.Unmarshal([]byte(trimEnd(text[start:], "```", "</tool_call>", "```")), &call) != nil || call.Name != tables.Tool {
		return text, ""
	}
	return trimEnd(text[:start], "```json", "<tool_call>", "```json", "```"), cmp.Or(call.Arguments.SQL, call.Parameters.SQL)
}

// trimEnd takes off each mark in turn, if the text ends with it.
func trimEnd(text string, marks ...string) string {
	for _, mark := range marks {
		text = strings.TrimSuffix(strings.TrimSpace(text), mark)
	}
	return strings.TrimSpace(text)
}

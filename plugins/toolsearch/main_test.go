package main

import (
	"testing"

	"github.com/agenthost/agenthost/pluginapi"
	"github.com/agenthost/agenthost/pluginapi/plugintest"
)

func TestASearchFindsTheBestOfTheToolsNotYetOnOffer(t *testing.T) {
	h := plugintest.Load(t, plugin, `{"always": ["list_*"], "max_results": 1}`)
	h.Tools = []pluginapi.ToolInfo{
		{Name: "list_issues", Description: "Lists issues."},
		{Name: "close_issue", Description: "Closes one."},
		{Name: "create_issue", Description: "Opens one.\nIt needs a title."},
		{Name: "send_mail", Description: "Sends a letter."},
	}
	const want = "The best 1 of 2 matches can now be called:\n- create_issue: Opens one."
	if text, err := h.Tool(findTool, `{"query": "create issue"}`); text != want {
		t.Errorf("got %q, %v", text, err)
	}
}

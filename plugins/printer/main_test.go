package main

import (
	"testing"

	api "github.com/agenthost/agenthost/pluginapi"
	"github.com/agenthost/agenthost/pluginapi/plugintest"
)

func TestPrinter(t *testing.T) {
	tool := api.Event{Type: api.ToolStartEvent, Cycle: 1, Tool: &api.ToolCall{ID: "1", Name: "find"}}
	turn := []api.Event{
		{Type: api.ReasoningEvent, Cycle: 1, Text: "Hm."},
		{Type: api.TextEvent, Cycle: 1, Text: "Let me "}, {Type: api.TextEvent, Cycle: 1, Text: "look."}, tool, tool,
		{Type: api.TextEvent, Cycle: 2, Text: "It i"}, {Type: api.RetryEvent, Cycle: 2},
		{Type: api.TextEvent, Cycle: 2, Text: "It is <b>."}, {Type: api.TurnEndEvent, Cycle: 2},
	}
	for _, c := range []struct {
		config string
		events []api.Event
		want   string
	}{
		{``, turn, "Let me look.\nTool #1: find\n\nTool #2: find\nIt i\nIt is <b>.\n"},
		{`{"verbose_tool_use": false, "reasoning": true}`, turn, "Hm.\nLet me look.\nIt i\nIt is <b>.\n"},
		{`{"format": "jsonl"}`, turn[7:], `{"type":"text","cycle":2,"text":"It is <b>."}` + "\n" + `{"type":"turn_end","cycle":2}` + "\n"},
	} {
		host, got := plugintest.Load(t, plugin, c.config), ""
		for _, event := range c.events {
			reply, err := host.Call(api.Call{Hook: api.StreamEvent, Event: &event})
			if err != nil {
				t.Fatal(err)
			}
			got += reply.Stdout
		}
		if got != c.want {
			t.Errorf("with %s: got %q, want %q", c.config, got, c.want)
		}
	}
}

package main

import (
	"encoding/json"
	"fmt"
	"regexp"
	"strings"
	"testing"

	api "github.com/agenthost/agenthost/pluginapi"
	"github.com/agenthost/agenthost/pluginapi/plugintest"
	"github.com/agenthost/agenthost/plugins/internal/placeholder"
)

type args = map[string]any

// offload passes a tool's result through the plugin, and returns what replaces it.
func offload(t testing.TB, h *plugintest.Harness, tool string, content ...api.Block) []api.Block {
	t.Helper()
	reply, err := h.Call(api.Call{
		Hook: api.AfterTool, Tool: &api.ToolCall{ID: "call", Name: tool},
		Result: &api.Block{Type: api.ToolResultBlock, ID: "call", Content: content},
	})
	if err != nil {
		t.Fatal(err)
	}
	return reply.Content
}

// holding returns a plugin whose artifact "ref" is the text.
func holding(t testing.TB, text string) *plugintest.Harness {
	h := plugintest.Load(t, plugin, "")
	h.Artifacts["ref"] = plugintest.Artifact{ContentType: placeholder.TextType, Data: []byte(text)}
	return h
}

// retrieve asks about "ref", in a context of 200,000 tokens that is nearly empty.
func retrieve(t testing.TB, h *plugintest.Harness, a args) (block api.Block, failed bool) {
	t.Helper()
	if a["reference"] == nil {
		a["reference"] = "ref"
	}
	input, _ := json.Marshal(a)
	reply, err := h.Call(api.Call{
		Hook: api.RunTool, Tool: &api.ToolCall{Name: placeholder.Tool, Input: input},
		Request: &api.RequestSummary{Tokens: 2000, ContextTokens: 200_000, Fill: 0.01},
	})
	if err != nil {
		t.Fatal(err)
	}
	return reply.Content[0], *reply.IsError
}

func answer(t testing.TB, h *plugintest.Harness, a args) string {
	t.Helper()
	block, failed := retrieve(t, h, a)
	if failed {
		t.Fatalf("%v: %s", a, block.Text)
	}
	return block.Text
}

var cutNote = regexp.MustCompile(`\n\[Cut at byte [^\n]* offset=(\d+) [^\n]*\]$`)

func contains(t testing.TB, text string, wanted ...string) {
	t.Helper()
	for _, want := range wanted {
		if !strings.Contains(text, want) {
			t.Errorf("no %q in:\n%.3000s", want, text)
		}
	}
}

func repeat(count int, line func(i int) string) string {
	var out strings.Builder
	for i := 1; i <= count; i++ {
		out.WriteString(line(i))
	}
	return out.String()
}

func logLines(count int) string {
	return repeat(count, func(i int) string { return fmt.Sprintf("2026-01-01 10:00:00,%03d INFO request %d done\n", i%1000, i) })
}

func userLines(count int) string {
	return repeat(count, func(i int) string {
		return fmt.Sprintf(`{"id":%d,"name":"User_%d","city":%q,"tags":["a","b"]}`+"\n", i, i, []string{"東京", "Osaka"}[i%2])
	})
}

func users(count int) string {
	return fmt.Sprintf(`{"total":%d,"users":[%s]}`, count, strings.ReplaceAll(strings.TrimSpace(userLines(count)), "\n", ","))
}

package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/agenthost/agenthost/internal/base/tokens"
	api "github.com/agenthost/agenthost/pluginapi"
	"github.com/agenthost/agenthost/pluginapi/plugintest"
	"github.com/agenthost/agenthost/plugins/internal/placeholder"
)

func sized(tokens int) api.Block { return api.Text(strings.Repeat("abc\n", tokens)) }

func TestThresholdAndFrame(t *testing.T) {
	h := plugintest.Load(t, plugin, "")
	if got := offload(t, h, "tool", sized(2500)); got != nil {
		t.Fatalf("10,000 characters were replaced by %v", got)
	}
	text := sized(2500).Text + "é"
	got := offload(t, h, "tool", api.Text(text))
	if len(got) != 1 || !strings.HasPrefix(got[0].Text, "[Offloaded: 1 blocks, ~2,501 tokens]\n") ||
		!strings.HasSuffix(got[0].Text, "\n\n[Stored references:]\n  1_call_0 (text, 10,001 chars)") {
		t.Fatalf("the placeholder is %v", got)
	}
	if stored := h.Artifacts["1_call_0"]; string(stored.Data) != text || stored.ContentType != "text/plain" {
		t.Errorf("stored %d bytes as %s", len(stored.Data), stored.ContentType)
	}
	if got := offload(t, h, placeholder.Tool, sized(9000)); got != nil {
		t.Error("a retrieval was offloaded again")
	}
}

func TestPolicyPerTool(t *testing.T) {
	h := plugintest.Load(t, plugin, `{"tools": {"read": {"max_result_tokens": 8000}, "docs": {"exempt": true},
		"grep": {"max_result_tokens": 100}, "quiet": {"preview_tokens": 0}}}`)
	for _, c := range []struct {
		tool       string
		size, most int // most is 0 for a result that stays
	}{
		{"search", 4000, 1070}, {"read", 4000, 0}, {"read", 8001, 1070}, {"docs", 90_000, 0}, {"grep", 101, 110}, {"quiet", 4000, 70},
	} {
		if got := tokens.Blocks(offload(t, h, c.tool, sized(c.size))); got > c.most || got < c.most/2 {
			t.Errorf("%+v: the placeholder has %d tokens", c, got)
		}
	}
}

func TestPreviewMustBeBelowTheLimit(t *testing.T) {
	contains(t, plugin.Describe([]byte(`{"max_result_tokens": 500, "preview_tokens": 500}`)).Error, "preview_tokens (500) must be below max_result_tokens (500)")
	contains(t, plugin.Describe([]byte(`{"tools": {"x": {"preview_tokens": 3000}}}`)).Error, "tools.x.preview_tokens")
}

func TestEveryKindOfBlockCountsAndComesBack(t *testing.T) {
	for _, c := range []struct {
		block api.Block
		label string
	}{
		{api.Block{Type: api.JSONBlock, JSON: json.RawMessage(users(9000))}, "(json, "},
		{api.Block{Type: api.ImageBlock, Format: "png", Data: make([]byte, 4<<20)}, "(image/png, 4,194,304 bytes)"},
		{api.Block{Type: api.DocumentBlock, Format: "pdf", Name: "Q1", Data: make([]byte, 50_000)}, "(Q1, application/pdf, 50,000 bytes)"},
	} {
		h := plugintest.Load(t, plugin, "")
		got := offload(t, h, "tool", c.block)
		if len(got) != 1 {
			t.Fatalf("%s: got %d blocks", c.block.Type, len(got))
		}
		contains(t, got[0].Text, "  1_call_0 "+c.label)
		if c.block.Data != nil {
			refusal, _ := retrieve(t, h, args{"reference": "1_call_0"})
			contains(t, refusal.Text, "full=true")
		}
		back, _ := retrieve(t, h, args{"reference": "1_call_0", "full": true})
		if back.Text != string(c.block.JSON) || !bytes.Equal(back.Data, c.block.Data) || back.Format != c.block.Format {
			t.Errorf("%s came back as %s %.100s", c.block.Type, back.Type, back.Text)
		}
	}
}

func TestBlocksKeepTheirOwnReferences(t *testing.T) {
	h := plugintest.Load(t, plugin, "")
	remote := api.Block{Type: api.OtherBlock, JSON: json.RawMessage(`{"document":{"source":{"s3Location":{"uri":"s3://b/k"}}}}`)}
	got := offload(t, h, "tool", api.Text(""), api.Text("a caption"), remote, sized(5000), api.Block{Type: api.ImageBlock, Format: "png", Data: []byte("png")})
	contains(t, got[0].Text, "[Offloaded: 5 blocks", "1_call_1:\na caption\n", "  1_call_1 (text, 9 chars)\n  2_call_3 (text, 20,000 chars)\n  3_call_4 (image/png, 3 bytes)")
	if last := got[len(got)-1]; !bytes.Equal(last.JSON, remote.JSON) {
		t.Errorf("the document without bytes became %+v", last)
	}
}

func TestBlockForEachRecordIsOneTable(t *testing.T) {
	var blocks []api.Block
	for line := range strings.Lines(userLines(500)) {
		blocks = append(blocks, api.Text(strings.TrimSpace(line)))
	}
	h := plugintest.Load(t, plugin, "")
	contains(t, offload(t, h, "tool", blocks...)[0].Text, "[Offloaded: 500 blocks", "array[500] of object")
	if got := answer(t, h, args{"reference": "1_call_0", "query": "length"}); got != "500" || len(h.Artifacts) != 1 {
		t.Errorf("%s records in %d artifacts", got, len(h.Artifacts))
	}
}

func TestFailedStoreKeepsTheResult(t *testing.T) {
	h := plugintest.Load(t, plugin, "")
	h.Fail = map[api.Method]error{api.ArtifactsPut: errors.New("disk full")}
	if got := offload(t, h, "tool", sized(5000)); got != nil {
		t.Errorf("replaced by %v", got)
	}
	contains(t, fmt.Sprint(h.Warnings), "disk full", "stays in the conversation")
}

func TestPromptKeepsItsQuestion(t *testing.T) {
	h := plugintest.Load(t, plugin, `{"max_prompt_tokens": 20000}`)
	table := api.Block{Type: api.DocumentBlock, Format: "csv", Name: "t.csv", Data: []byte("n;word\n" + strings.Repeat("2;two\n", 50_000))}
	reply, err := h.Call(api.Call{Hook: api.BeforeInvocation, Message: &api.Message{Role: api.User, Content: []api.Block{api.Text("Sum it."), table}}})
	if err != nil || len(reply.Content) != 2 || reply.Content[0].Text != "Sum it." {
		t.Fatalf("%.300v, %v", reply.Content, err)
	}
	contains(t, reply.Content[1].Text, "CSV, 50,000 rows")
	if got := answer(t, h, args{"reference": "1_prompt_1_0", "query": "map(.n)|add"}); got != "100000" {
		t.Errorf("the sum is %s", got)
	}
}

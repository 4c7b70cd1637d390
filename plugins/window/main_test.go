package main

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/agenthost/agenthost/internal/base/tokens"
	api "github.com/agenthost/agenthost/pluginapi"
	"github.com/agenthost/agenthost/pluginapi/plugintest"
	"github.com/agenthost/agenthost/plugins/internal/placeholder"
	"github.com/agenthost/agenthost/plugins/internal/sketch"
)

const roomy = 1_000_000

func load(t *testing.T, config, conversation string) *plugintest.Harness {
	h := plugintest.Load(t, plugin, config)
	h.History = sketch.Messages(conversation)
	return h
}

func fire(t *testing.T, h *plugintest.Harness, hook api.Hook, contextTokens int, tools ...string) api.Reply {
	t.Helper()
	request := sketch.Request(h.History, contextTokens)
	request.Tools = tools
	reply, err := h.Call(api.Call{Hook: hook, Request: request})
	if err != nil {
		t.Fatal(err)
	}
	return reply
}

func TestTrim(t *testing.T) {
	for _, c := range []struct{ name, config, before, after string }{
		{"at the ceiling", `{"window_size": 5}`, "P A P A P", "P0 A1 P2 A3 P4"},
		{"in a step", `{"window_size": 8}`, "P A P A P A P A P", "P4 A5 P6 A7 P8"},
		{"without a step", `{"window_size": 8, "trim_to": 1}`, "P A P A P A P A P", "P2 A3 P4 A5 P6 A7 P8"},
		{"the prompt stays in front", `{"window_size": 4}`, "P C R C R C R C R C R", "P0 C9 R10"},
		{"old tool rounds go before their answer", `{"window_size": 6}`, "P C R C R A P", "P0 A5 P6"},
		{"smaller than what must go", `{"window_size": 1}`, "P A P C R", "P2 C3 R4"},
		{"a pinned call keeps its result", `{"window_size": 6, "pin_first": 2}`, "P C R A P A P", "P0 C1 R2 P6"},
		{"afresh", `{"window_size": 0}`, "P C R A P", "P4"},
		{"afresh but for pins", `{"window_size": 0, "pin_first": 2}`, "P A P A P", "P0 A1 P4"},
		{"afresh keeps the turn's own work", `{"window_size": 0}`, "P C R C R", "P0 C1 R2 C3 R4"},
		{"a token budget", `{"token_budget": 1000}`, "P C R400 C R400 C R400", "P0 C5 R6"},
		{"a summary goes last", `{"window_size": 4}`, "S P A P A P", "S P4"},
		{"a call that was never answered", `{"window_size": 4, "trim_to": 1}`, "P C P A P", "P0 P2 A3 P4"},
	} {
		h := load(t, c.config, c.before)
		if got := sketch.After(h.History, fire(t, h, api.BeforeModel, roomy).Edits); got != c.after {
			t.Errorf("%s: got %s, want %s", c.name, got, c.after)
		}
	}
}

func TestPinsMustLeaveRoom(t *testing.T) {
	if got := plugin.Describe([]byte(`{"window_size": 4, "pin_first": 4}`)).Error; !strings.Contains(got, "pin_first must be below window_size") {
		t.Errorf("got %q", got)
	}
}

func TestMakeRoom(t *testing.T) {
	for _, c := range []struct {
		name, before  string
		contextTokens int
		after         string
	}{
		{"the largest first", "P C R5 C R2000 C R50000 C R5", 20_000, "P0 C1 R2 C3 R4 C5 R6* C7 R8"},
		{"an unknown limit", "P C R5 C R50000", roomy, "P0 C1 R2 C3 R4*"},
		{"a modest new result is spared", "P C R3000 C R3000 C R3000 C R1500", 8000, "P0 C1 R2* C3 R4* C5 R6 C7 R8"},
		{"small results are dropped, not lengthened", "P C R300 C R300 C R300 C R300", 1000, "P0 C5 R6 C7 R8"},
		{"old turns go before the prompt is cut", "P A3000 P6000", 8000, "P2"},
		{"a prompt that cannot fit", "P A P50000", 8000, "P0 A1 P2*"},
	} {
		h := load(t, "", c.before)
		reply := fire(t, h, api.ContextOverflow, c.contextTokens)
		if got := sketch.After(h.History, reply.Edits); got != c.after || reply.Decision != api.Retry {
			t.Errorf("%s: got %s (%s), want %s", c.name, got, reply.Decision, c.after)
		}
	}
}

func TestNothingLeftToShrink(t *testing.T) {
	reply := fire(t, load(t, `{"pin_first": 2}`, "P100 A100 P200 C R300"), api.ContextOverflow, 500)
	if want := "the prompt ~205, the pinned messages ~210, the newest calls and results ~311"; reply.Decision != api.Cancel || !strings.Contains(reply.Reason, want) {
		t.Errorf("%s: %s", reply.Decision, reply.Reason)
	}
}

func TestShrunkResultIsStoredOnlyWhereItCanBeRetrieved(t *testing.T) {
	for _, c := range []struct {
		tool    string
		failure error
		start   string
		stored  int
	}{
		{placeholder.Tool, nil, "[Offloaded: ", 1},
		{placeholder.Tool, errors.New("disk full"), "[Cut to fit", 0},
		{"other", nil, "[Cut to fit", 0},
	} {
		h := load(t, "", "P C R50000")
		h.Fail = map[api.Method]error{api.ArtifactsPut: c.failure}
		content := fire(t, h, api.ContextOverflow, roomy, c.tool).Edits[0].Content
		if !strings.HasPrefix(content[0].Text, c.start) || tokens.Blocks(content) > shrunkTokens || len(h.Artifacts) != c.stored {
			t.Errorf("%+v: %d artifacts, and %s", c, len(h.Artifacts), content[0].Text)
		}
	}
}

func TestShrunkPlaceholderKeepsItsReference(t *testing.T) {
	const list = "\n[Stored references:]\n  1_a_0.txt (text, 90,000 chars)"
	h := load(t, "", "P C R")
	h.History[2].Content[0].Content[0].Text = "[Offloaded: 1 blocks, ~22,500 tokens]\n" + strings.Repeat("preview ", 500) + list
	got := fire(t, h, api.ContextOverflow, roomy, placeholder.Tool).Edits[0].Content[0].Text
	if !strings.HasSuffix(got, list) || len(got) > 300 || len(h.Artifacts) > 0 {
		t.Errorf("%d artifacts, and %s", len(h.Artifacts), got)
	}
}

func FuzzTrimKeepsPairsAndCeiling(f *testing.F) {
	f.Add([]byte{0, 0, 1, 0, 2, 0, 0}, uint8(4))
	f.Add([]byte{1, 1, 2, 2, 0, 1}, uint8(1))
	f.Fuzz(func(t *testing.T, steps []byte, size uint8) {
		conversation := "P"
		for _, step := range steps[:min(len(steps), 100)] {
			conversation += []string{" C R", " A P", " P"}[step%3]
		}
		h := load(t, fmt.Sprintf(`{"window_size": %d}`, max(size, 1)), conversation)
		before := strings.Fields(sketch.After(h.History, nil))
		after := strings.Fields(sketch.After(h.History, fire(t, h, api.BeforeModel, roomy).Edits))
		task := "P" + strconv.Itoa(sketch.Request(h.History, roomy).TaskID)
		if len(after) > max(int(size), 3) || after[0][0] != 'P' || !slices.Contains(after, task) || !slices.Contains(after, before[len(before)-1]) {
			t.Fatalf("%v became %v", before, after)
		}
		for i, name := range before {
			if name[0] == 'C' && slices.Contains(after, name) != slices.Contains(after, before[i+1]) {
				t.Fatalf("%v splits the pair of %s", after, name)
			}
		}
	})
}

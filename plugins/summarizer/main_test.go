package main

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/agenthost/agenthost/internal/base/tokens"
	api "github.com/agenthost/agenthost/pluginapi"
	"github.com/agenthost/agenthost/pluginapi/plugintest"
	"github.com/agenthost/agenthost/plugins/internal/sketch"
)

type fixture struct {
	*plugintest.Harness
	t *testing.T
	// asked holds the prompts that the model has answered.
	asked []string
}

// load returns a summarizer whose model refuses more than limit tokens.
func load(t *testing.T, config, conversation string, limit int) *fixture {
	f := &fixture{Harness: plugintest.Load(t, plugin, config), t: t}
	f.History = sketch.Messages(conversation)
	f.Model = func(_ string, messages []api.Message) (string, error) {
		if tokens.Message(messages[0]) > limit {
			return "", api.ErrOverflow
		}
		f.asked = append(f.asked, messages[0].Content[0].Text)
		return fmt.Sprintf("Gist %d.", len(f.asked)), nil
	}
	return f
}

func (f *fixture) fire(hook api.Hook, contextTokens int) api.Reply {
	f.t.Helper()
	reply, err := f.Call(api.Call{Hook: hook, Request: sketch.Request(f.History, contextTokens)})
	if err != nil {
		f.t.Fatal(err)
	}
	return reply
}

func TestFold(t *testing.T) {
	for _, c := range []struct{ name, config, before, after string }{
		{"far from the limit", "", "P A7000 P", "P0 A1 P2"},
		{"recent messages stay", `{"keep_recent": 3}`, "P A4000 P A4000 P A P", "S* P4 A5 P6"},
		{"but not if they fill the context", "", "P A3000 P A3000 P A3000 P", "S* P4 A5 P6"},
		{"a pair is not split", `{"keep_recent": 3}`, "P C R4000 C R4000 C R C R", "P0 S* C5 R6 C7 R8"},
		{"pins", `{"keep_recent": 0, "pin_first": 2}`, "P A P A8000 P", "P0 A1 S* P4"},
		{"an earlier summary is folded in", `{"keep_recent": 0}`, "S500 P A8000 P", "S* P2"},
		{"by count", `{"max_messages": 6}`, "P A P A P A P", "S* P4 A5 P6"},
		{"only the newest result is large", "", "P A P C R9000", "P0 A1 P2 C3 R4"},
	} {
		f := load(t, c.config, c.before, 10_000)
		reply := f.fire(api.BeforeModel, 10_000)
		if got := sketch.After(f.History, reply.Edits); got != c.after || len(reply.Edits) == 0 && len(f.asked) > 0 {
			t.Errorf("%s: got %s after %d model calls, want %s", c.name, got, len(f.asked), c.after)
		}
	}
}

func TestLongTranscriptGoesInParts(t *testing.T) {
	// The second context is what the host wrongly believes.
	for _, contextTokens := range []int{8000, 200_000} {
		f := load(t, "", strings.Repeat("P A2000 ", 20)+"P", 8000)
		reply := f.fire(api.ContextOverflow, contextTokens)
		if reply.Decision != api.Retry || len(f.asked) < 5 {
			t.Fatalf("%s after %d model calls: %v", reply.Decision, len(f.asked), f.Warnings)
		}
		for i, prompt := range f.asked[1:] {
			if !strings.Contains(prompt, fmt.Sprintf("Gist %d.", i+1)) {
				t.Errorf("part %d lacks the summary so far", i+2)
			}
		}
		all, left := strings.Join(f.asked, ""), sketch.After(f.History, reply.Edits)
		for id := 1; id < 40; id += 2 {
			if name := fmt.Sprintf("A%d ", id); strings.Contains(all, name) == strings.Contains(left, name) {
				t.Errorf("%sis both folded and kept, or neither", name)
			}
		}
	}
}

func TestFailureChangesNothingAndIsNotRepeated(t *testing.T) {
	for cause, model := range map[string]struct {
		text string
		err  error
	}{
		"no credit":  {err: errors.New("no credit")},
		"too large":  {err: api.ErrOverflow},
		"no summary": {text: "\n"},
		"no shorter": {text: strings.Repeat("word ", 9000)},
	} {
		f := load(t, "", "P A8000 P", 10_000)
		f.Model = func(string, []api.Message) (string, error) { return model.text, model.err }
		for range 2 {
			if reply := f.fire(api.BeforeModel, 10_000); len(reply.Edits) > 0 || reply.Decision != api.Continue {
				t.Errorf("%s: %+v", cause, reply)
			}
		}
		if len(f.Warnings) != 1 || !strings.Contains(f.Warnings[0], cause) {
			t.Errorf("%s: the warnings are %q", cause, f.Warnings)
		}
	}
}

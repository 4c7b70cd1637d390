//go:build live && unix

package live_test

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/agenthost/agenthost/test/agenttest"
	"github.com/agenthost/agenthost/test/testservers"
)

// TestLive runs on both of the protocols that llama.cpp speaks.
func TestLive(t *testing.T) {
	url := testservers.Llama(t, 1024)
	for _, provider := range []string{"openai", "anthropic"} {
		with := func(t *testing.T, builtins ...string) agent {
			return newAgent(t, settings{provider: provider, url: url, model: "max_tokens = 48", builtins: builtins})
		}
		t.Run(provider+"/streamed answer", func(t *testing.T) { streamedAnswer(t, with(t, "printer")) })
		t.Run(provider+"/tool call", func(t *testing.T) { toolCall(t, with(t, "largedata")) })
		t.Run(provider+"/second turn", func(t *testing.T) { secondTurn(t, with(t)) })
		t.Run(provider+"/overflow", func(t *testing.T) { overflow(t, with(t), with(t, "window")) })
		t.Run(provider+"/schema", func(t *testing.T) { schema(t, with(t)) })
	}
}

// writes keeps apart the pieces in which output arrives.
type writes []string

func (w *writes) Write(p []byte) (int, error) {
	*w = append(*w, string(p))
	return len(p), nil
}

func streamedAnswer(t *testing.T, a agent) {
	var pieces writes
	command := agenttest.Command(t, a.dir, "run", "What is the capital of France? Answer in one sentence.")
	command.Stdout = &pieces
	if err := command.Run(); err != nil || len(pieces) < 3 || !strings.Contains(strings.Join(pieces, ""), "Paris") {
		t.Fatalf("want Paris, in several pieces: %q, %v", pieces, err)
	}
	t.Logf("%q", pieces)
}

func toolCall(t *testing.T, a agent) {
	result, _ := a.ask("Use the tool generate_large_data with count 2.")
	if len(result.Cycles) < 2 || !slices.Equal(result.Cycles[0].Tools, []string{"generate_large_data"}) {
		t.Fatalf("want one call and then an answer: %+v", result.Cycles)
	}
	// Two users are some 300 tokens. An error, or another count, would be far from that.
	if grown := result.Cycles[1].Usage.InputTokens - result.Cycles[0].Usage.InputTokens; grown < 250 || grown > 450 {
		t.Errorf("the result added %d tokens to the request", grown)
	}
}

func secondTurn(t *testing.T, a agent) {
	a.ask("My dog is called Biscuit. Say hello to him.")
	result, _ := a.ask("What is my dog called?")
	if !strings.Contains(result.Text, "Biscuit") {
		t.Errorf("the model did not see the first turn: %q", result.Text)
	}
	if result.Usage.CacheReadTokens == 0 {
		t.Errorf("the server's prompt cache was missed, or not reported: %+v", result.Usage)
	}
}

// overflow leaves context_tokens unset, so that only the server's refusal tells
// that a request is too long. Each prompt fits, and the two together do not.
func overflow(t *testing.T, bare, windowed agent) {
	notes := func(day string) string {
		var text strings.Builder
		for hour := range 36 {
			fmt.Fprintf(&text, "On %s, the boat number %d left the harbour before noon.\n", day, hour)
		}
		return text.String() + "What is the capital of France?"
	}
	bare.ask(notes("Monday"))
	refused, _ := bare.run(notes("Tuesday"))
	if !strings.Contains(refused.Error, "exceeds the available context size") || !strings.Contains(refused.Error, "builtin:window") {
		t.Fatalf("want the server's refusal, and the remedy: %+v", refused)
	}

	windowed.ask(notes("Monday"))
	_, trace := windowed.ask(notes("Tuesday"))
	for _, want := range []string{"cycle 1 reply: error", "window context_overflow: retry"} {
		if !strings.Contains(trace, want) {
			t.Errorf("no %q in the trace:\n%s", want, trace)
		}
	}
}

// schema shows the answer, as the smallest models cannot work one out from a schema.
func schema(t *testing.T, a agent) {
	agenttest.Write(t, filepath.Join(a.dir, "city.json"), `{"type": "object", "properties": {"city": {"type": "string"}}, "required": ["city"]}`)
	result, _ := a.ask("--schema", "city.json", `Repeat: {"city": "Paris"}`)
	var output struct{ City string }
	if err := json.Unmarshal(result.Output, &output); err != nil || output.City != "Paris" {
		t.Errorf("output %s: %v", result.Output, err)
	}
}

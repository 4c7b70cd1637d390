package contextplugins

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/agenthost/agenthost/pluginapi"
	"github.com/agenthost/agenthost/test/modeltest"
)

// numbered is a tool loop whose results can be told apart, by their "total".
func numbered(rounds int) (steps []modeltest.Script) {
	for i := 1; i <= rounds; i++ {
		steps = append(steps, users(i))
	}
	return steps
}

// extends reports whether a provider's cache of one request serves the next.
func extends(next, previous *request) bool {
	return len(next.Messages) > len(previous.Messages) && reflect.DeepEqual(next.Messages[:len(previous.Messages)], previous.Messages)
}

func TestLongToolLoopStaysBoundedAndTrimsInSteps(t *testing.T) {
	t.Parallel()
	a := start(t, setup{toml: window + largedata})
	run := a.plan(times(60, users(0))...).run("The task.")
	trims := 0
	for i, r := range run.accepted {
		if len(r.Messages) > 40 || !strings.HasPrefix(text(r), "The task.") {
			t.Fatalf("request %d has %d messages: %.100s", i, len(r.Messages), text(r))
		}
		if i > 0 && !extends(r, run.accepted[i-1]) {
			trims++
		}
	}
	if trims != 7 {
		t.Errorf("%d of 61 requests missed the cache", trims)
	}
	if stored := len(a.log()); stored != 122 {
		t.Errorf("the log has %d messages", stored)
	}
}

func TestEveryWindowSizeKeepsTaskAndNewestPair(t *testing.T) {
	t.Parallel()
	for size := 1; size <= 9; size++ {
		protocol := protocols[size%len(protocols)]
		a := start(t, setup{toml: builtin("window", fmt.Sprint("window_size = ", size)) + largedata, protocol: protocol})
		both := call(use("generate_large_data", args{"count": 0}), use("generate_large_data", args{"count": 0}))
		a.plan(both, both).run("An earlier task.")
		run := a.plan(numbered(5)...).run("The task.")
		for i, r := range run.accepted {
			if has(t, text(r), "The task."); i > 0 {
				has(t, r.Last(), fmt.Sprintf(`"total": %d,`, i))
			}
			if len(r.Messages) > max(size, 3) {
				t.Errorf("a window of %d sent %d messages", size, len(r.Messages))
			}
		}
		if run.stderr != "" {
			t.Errorf("a window of %d needed repairs: %s", size, run.stderr)
		}
	}
}

func TestTokenBudgetHoldsBeforeEveryCall(t *testing.T) {
	t.Parallel()
	a := start(t, setup{toml: "[agent]\nmax_cycles = 101\n" + builtin("window", "window_size = 9999, token_budget = 1500") + largedata})
	run := a.plan(times(100, users(2))...).run("The task.")
	for i, r := range run.accepted[1:] {
		if has(t, r.Last(), "User_2"); r.Tokens > 1500 || i > 5 && len(r.Messages) < 7 {
			t.Fatalf("request %d has %d tokens in %d messages", i, r.Tokens, len(r.Messages))
		}
	}
}

func TestWindowOfZeroStartsAfreshAndNoWindowKeepsAll(t *testing.T) {
	t.Parallel()
	for plugin, want := range map[string][]int{builtin("window", "window_size = 0"): {1, 3, 5}, "": {7, 9, 11}} {
		a := start(t, setup{toml: plugin + largedata})
		a.plan(numbered(2)...).run("First.")
		var got []int
		for _, r := range a.plan(numbered(2)...).run("Second.").accepted {
			got = append(got, len(r.Messages))
		}
		if !reflect.DeepEqual(got, want) || len(a.log()) != 12 {
			t.Errorf("%ssent %v messages and stored %d", plugin, got, len(a.log()))
		}
	}
}

func TestPinsAndTrimsSurviveARestart(t *testing.T) {
	t.Parallel()
	for name, plugin := range map[string]string{
		"window":     builtin("window", "window_size = 8, pin_first = 2"),
		"summarizer": builtin("summarizer", "max_messages = 8, pin_first = 2"),
	} {
		s := setup{toml: plugin, summary: say("A summary.")}
		restarted, running := start(t, s), start(t, s)
		var prompts []string
		var last *request
		for i := range 8 {
			prompts = append(prompts, fmt.Sprintf("Prompt %d.", i+1))
			last = restarted.run(prompts[i]).last()
		}
		if !slices.EqualFunc(running.chat(prompts...), restarted.server.Requests(), func(a, b *request) bool { return string(a.Raw) == string(b.Raw) }) {
			t.Errorf("%s: restarts changed the requests", name)
		}
		if lacks(t, text(last), "Prompt 2."); !strings.HasPrefix(text(last), "Prompt 1.\nDone.\n") {
			t.Errorf("%s: the pinned messages are not in front:\n%s", name, text(last))
		}
	}
}

func TestSignedReasoningAfterATrim(t *testing.T) {
	t.Parallel()
	thoughtful := func(r *request) reply {
		next := users(0)(r)
		if r.Thinking > 0 {
			next.Reasoning = "Hmm."
		}
		return next
	}
	for _, protocol := range []modeltest.Protocol{modeltest.Bedrock, modeltest.Anthropic} {
		a := start(t, setup{toml: builtin("window", "window_size = 8") + largedata, protocol: protocol, model: "reasoning_tokens = 1024"})
		run := a.plan(times(7, thoughtful)...).run("First.")
		if block := run.accepted[3].Messages[5].Content[0]; block.Type != pluginapi.ReasoningBlock {
			t.Errorf("%s: before any trim, the reasoning did not go back", protocol)
		}
		// The server has checked each signature against the trimmed conversation.
		if next := a.plan(thoughtful).run("Second."); next.accepted[0].Thinking == 0 {
			t.Errorf("%s: the next turn does not think", protocol)
		}
	}
}

func TestRequestsLevelOffAndOldResultsStayRetrievable(t *testing.T) {
	t.Parallel()
	a := start(t, setup{toml: offloader + window + largedata})
	first := lastReference(a.plan(users(48)).run("Fetch 20 KB.").last())
	a.plan(slices.Repeat([]modeltest.Script{users(47), say("Done.")}, 49)...)
	var early, late int
	for i, r := range a.chat(slices.Repeat([]string{"Fetch 20 KB."}, 49)...) {
		if i < 49 {
			early = max(early, len(r.Raw))
		} else {
			late = max(late, len(r.Raw))
		}
	}
	if late > early*11/10 {
		t.Errorf("requests grew from %d to %d bytes", early, late)
	}
	run := a.plan(retrieve(args{"reference": first, "query": ".total"})).run("And the first?")
	if lacks(t, text(run.accepted[0]), first); run.last().Last() != "48" {
		t.Errorf("the first result gave %s", run.last().Last())
	}
}

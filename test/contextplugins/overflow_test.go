package contextplugins

import (
	"strings"
	"testing"

	"github.com/agenthost/agenthost/pluginapi"
	"github.com/agenthost/agenthost/test/modeltest"
)

func TestOverflowShrinksTheLargeResultBeforeDropping(t *testing.T) {
	t.Parallel()
	for _, protocol := range protocols {
		a := start(t, setup{toml: window + largedata, protocol: protocol, limit: 20_000})
		run := a.plan(users(0), users(470)).run("The task.")
		if len(run.refused) != 1 || len(run.last().Messages) != 5 {
			t.Errorf("%s: %d refusals, and then %d messages", protocol, len(run.refused), len(run.last().Messages))
		}
		has(t, text(run.last()), "{\n  \"total\": 0,\n  \"users\": []\n}", "[Cut to fit the context.]", `"total": 470`)
		has(t, a.log()[4], "User_235")
		if next := a.run("Go on."); len(next.refused) > 0 {
			t.Errorf("%s: the large result came back after a restart", protocol)
		}
	}
}

func TestOverflowLeavesResultsRetrievableBesideTheOffloader(t *testing.T) {
	t.Parallel()
	a := start(t, setup{toml: builtin("offloader", "max_result_tokens = 100000") + window + largedata, limit: 20_000})
	run := a.plan(users(470), retrieve(args{"query": ".users[234].name"})).run("The task.")
	if has(t, run.accepted[1].Last(), "[Offloaded: 1 blocks"); run.last().Last() != `"User_235"` {
		t.Errorf("the query gave %s", run.last().Last())
	}
}

func TestKnownLimitIsKeptBeforeSending(t *testing.T) {
	t.Parallel()
	run := start(t, setup{toml: window + largedata, limit: 20_000, model: "context_tokens = 20000"}).plan(users(470)).run("The task.")
	if has(t, run.last().Last(), "[Cut to fit", `"User_40"`, `"User_450"`); len(run.refused) > 0 {
		t.Errorf("%d requests were refused", len(run.refused))
	}
}

func TestOverflowInAnotherProvidersWords(t *testing.T) {
	t.Parallel()
	relayed := func(*request) reply {
		return reply{Status: 400, Message: `{"error": {"message": "Input is too long for requested model."}}`}
	}
	run := start(t, setup{toml: window + largedata, protocol: modeltest.OpenAI}).plan(users(100), relayed).run("The task.")
	has(t, run.last().Last(), "[Cut to fit")
}

func TestOverflowDropsOldPairsWhenNoResultIsLarge(t *testing.T) {
	t.Parallel()
	run := start(t, setup{toml: window + largedata, limit: 2000}).plan(times(15, users(2))...).run("The task.")
	if len(run.refused) == 0 {
		t.Fatal("nothing overflowed")
	}
	lacks(t, text(run.last()), "[Cut")
	has(t, text(run.last()), "The task.", "User_2")
}

func TestOverflowingPrompt(t *testing.T) {
	t.Parallel()
	prompt := logFile(26_000) + "What went wrong?"
	run := start(t, setup{toml: window, limit: 20_000}).run(prompt)
	has(t, run.last().Last(), "request 000001", "bytes left out", "What went wrong?")
	has(t, run.stderr, "the model gets only part of it")

	run = start(t, setup{toml: offloader + window, limit: 20_000}).plan(retrieve(args{"pattern": "013000"})).run(prompt)
	has(t, run.last().Last(), "> 13000| ")
}

func TestOverflowingAttachmentKeepsItsEnds(t *testing.T) {
	t.Parallel()
	a := start(t, setup{toml: window, protocol: modeltest.OpenAI, model: "context_tokens = 20000"})
	a.write("app.log", logFile(5000))
	has(t, a.run("What went wrong?", "--attach", "app.log").last().Last(), "app.log", "request 000001", "bytes left out", "request 005000")
}

func TestARefusedRequestsCountIsNotTakenForTheNextOnes(t *testing.T) {
	t.Parallel()
	full := func(*request) reply {
		return reply{Stop: "model_context_window_exceeded", Usage: pluginapi.Usage{InputTokens: 200_000}}
	}
	run := start(t, setup{toml: window + largedata}).plan(users(20), users(470), full, users(30)).run("The task.")
	has(t, run.last().Last(), `"User_15"`)
	lacks(t, run.last().Last(), "[Cut")
}

func TestOverflowRetriesAreBounded(t *testing.T) {
	t.Parallel()
	a := start(t, setup{toml: window + largedata})
	a.plan(times(15, users(3))...).run("An earlier task.")
	always := func(*request) reply { return reply{Fault: modeltest.Overflow} }
	run := a.plan(times(20, always)...).try("The task.")
	if n := len(run.accepted); n < 2 || n > 6 || run.process.ExitCode() != 1 {
		t.Errorf("%d requests, exit status %d", n, run.process.ExitCode())
	}
	has(t, run.Error, "does not fit the model's context")
	// Shrinking that did not help is undone.
	has(t, text(a.plan().run("Again.").last()), "An earlier task.")
}

func TestFailureSaysWhatDidNotFit(t *testing.T) {
	t.Parallel()
	instruction := "[agent]\ninstruction = '" + strings.Repeat("Be good. ", 2000) + "'\n"
	run := start(t, setup{toml: instruction + window, limit: 4000}).try("Hello.")
	has(t, run.Error, "the instruction and tools take ~4,500 tokens")

	run = start(t, setup{toml: largedata, limit: 4000}).plan(users(200)).try("Fetch.")
	has(t, run.Error, "message 2, the largest of 3, takes ~21305", `source = "builtin:window"`)
}

package contextplugins

import (
	"fmt"
	"strings"
	"testing"

	"github.com/agenthost/agenthost/pluginapi"
	"github.com/agenthost/agenthost/test/modeltest"
)

const summaryHeading = "[Summary of the messages that are no longer shown]\n"

func TestSummaryNearTheLimit(t *testing.T) {
	t.Parallel()
	for _, protocol := range protocols {
		written := 0
		a := start(t, setup{toml: summarizer + largedata, protocol: protocol, limit: 8000, model: "context_tokens = 8000", summary: func(*request) reply {
			written++
			return reply{Text: fmt.Sprintf("Summary %d.", written), Usage: pluginapi.Usage{InputTokens: 1000, OutputTokens: 10}}
		}})
		run := a.plan(times(24, users(5))...).run("The task.")
		if len(run.summaries) < 2 || len(run.refused) > 0 {
			t.Fatalf("%s: %d summaries, %d refusals", protocol, len(run.summaries), len(run.refused))
		}
		has(t, run.summaries[0].Last(), "user: The task.", `assistant: calls generate_large_data {"count":5}`, "User_5")
		has(t, run.summaries[1].Last(), "Summary 1.")
		if got := text(run.last()); !strings.HasPrefix(got, fmt.Sprintf("The task.\n%sSummary %d.", summaryHeading, len(run.summaries))) || strings.Count(got, `"User_5"`) < 4 {
			t.Errorf("%s: the last request is %.300s", protocol, got)
		}

		want := pluginapi.Usage{InputTokens: 1000 * len(run.summaries), OutputTokens: 10 * len(run.summaries)}
		if got := run.PluginUsage["summarizer"]; got != want {
			t.Errorf("%s: the summarizer spent %+v", protocol, got)
		}
		for _, cycle := range run.Cycles {
			want = want.Add(cycle.Usage)
		}
		if run.Usage != want || len(a.log()) != 50 {
			t.Errorf("%s: the turn spent %+v, and stored %d messages", protocol, run.Usage, len(a.log()))
		}
	}
}

func TestSummaryOnOverflow(t *testing.T) {
	t.Parallel()
	run := start(t, setup{toml: summarizer + largedata, limit: 8000, summary: say("Gist.")}).plan(times(16, users(5))...).run("The task.", "--usage")
	if has(t, text(run.last()), summaryHeading+"Gist."); len(run.refused) != 1 {
		t.Errorf("%d refusals", len(run.refused))
	}
	has(t, run.stderr, "\nsummarizer ")
}

// As after a change to a smaller model, of whose size the agent is not told.
func TestSummaryOfFarMoreThanFits(t *testing.T) {
	t.Parallel()
	large := start(t, setup{toml: largedata})
	large.plan(times(60, users(12))...).run("An earlier task.")
	small := start(t, setup{toml: fmt.Sprintf("[storage]\nsessions = %q\n", large.dir+"/sessions") + summarizer + largedata, limit: 8000, summary: say("Gist.")})
	has(t, text(small.run("The task.").last()), "Gist.", "The task.")
}

func TestFailedSummaryLosesNothing(t *testing.T) {
	t.Parallel()
	for cause, failure := range map[string]reply{
		"denied":      {Fault: modeltest.Denied, Message: "denied"},
		"was cut off": {Text: "The user", Stop: pluginapi.StopMaxTokens},
		"no summary":  {Text: " "},
	} {
		a := start(t, setup{toml: builtin("summarizer", "max_messages = 6") + largedata, summary: func(*request) reply { return failure }})
		run := a.plan(numbered(6)...).run("The task.")
		has(t, run.stderr, "could not summarize, so the history stays as it is", cause)
		if len(run.summaries) != 1 || len(run.last().Messages) != 13 {
			t.Errorf("%s: %d attempts, and then %d messages", cause, len(run.summaries), len(run.last().Messages))
		}
	}
}

func TestSummarizerBesideTheWindow(t *testing.T) {
	t.Parallel()
	small := builtin("window", "window_size = 12")
	a := start(t, setup{toml: builtin("summarizer", "max_messages = 12") + small + largedata, summary: say("Gist.")})
	run := a.plan(numbered(12)...).run("The task.")
	seen := text(run.last())
	for _, r := range run.summaries {
		seen += r.Last()
	}
	for i := 1; i <= 12; i++ { // each result is in view or went into a summary
		has(t, seen, fmt.Sprintf(`"total": %d,`, i))
	}
	for _, r := range run.accepted {
		if len(r.Messages) > 12 {
			t.Errorf("a request has %d messages", len(r.Messages))
		}
	}

	// In either order, the window takes what no summary can help with, and keeps the summary.
	for _, plugins := range []string{summarizer + window, window + summarizer} {
		a = start(t, setup{toml: plugins + largedata, limit: 8000, model: "context_tokens = 8000", summary: say("Gist.")})
		run = a.plan(append(times(14, users(5)), users(470))...).run("The task.")
		has(t, text(run.last()), "The task.", "Gist.", "[Cut to fit")
	}
}

func TestSummaryAfterACrashDuringATool(t *testing.T) {
	t.Parallel()
	a := start(t, setup{toml: builtin("summarizer", "max_messages = 6") + largedata, summary: say("Gist.")})
	a.plan(numbered(4)...).run("First.")
	// What a process leaves behind that dies while its tool runs.
	id := len(a.log())
	for i, message := range []string{
		`{"role": "user", "content": [{"text": "Second."}]}`,
		`{"role": "assistant", "content": [{"toolUse": {"toolUseId": "dead", "name": "generate_large_data", "input": {}}}]}`,
	} {
		a.write(fmt.Sprintf("sessions/session_s/agents/agent_default/messages/message_%d.json", id+i), fmt.Sprintf(`{"message": %s, "message_id": %d}`, message, id+i))
	}
	run := a.plan(numbered(4)...).run("Third.")
	folded := ""
	for _, r := range run.summaries {
		folded += r.Last()
	}
	has(t, folded, "Second.")
	lacks(t, string(run.last().Raw), "dead")
}

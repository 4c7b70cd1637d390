package host_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/agenthost/agenthost/host"
	api "github.com/agenthost/agenthost/pluginapi"
	"github.com/agenthost/agenthost/test/agenttest"
	"github.com/agenthost/agenthost/test/modeltest"
)

func TestATurnGivesEventsAndAResult(t *testing.T) {
	first := calling("echo", `{"text": "東京"}`)
	first.Text, first.Usage = "Looking.", api.Usage{InputTokens: 10, OutputTokens: 2}
	s := newStage(t, agenttest.Puppet(t, "tools", "", echoTool), first, reply{Text: "Tokyo.", Usage: api.Usage{InputTokens: 30, OutputTokens: 4}})
	result := s.say("Where?")

	same(t, result.Text, "Tokyo.")
	same(t, result.StopReason, api.StopEndTurn)
	same(t, result.Usage, api.Usage{InputTokens: 40, OutputTokens: 6})
	same(t, result.Cycles, []host.Cycle{{Usage: first.Usage, Tools: []string{"echo"}}, {Usage: api.Usage{InputTokens: 30, OutputTokens: 4}, Tools: []string{}}})
	same(t, s.results(), []string{"東京"})
	same(t, s.text(api.TextEvent), "Looking.Tokyo.")
	same(t, len(s.seen(api.TurnEndEvent)), 1)
	same(t, s.events[len(s.events)-1].Type, api.TurnEndEvent)
}

func TestABadCallIsAnErrorResultAndTheTurnGoesOn(t *testing.T) {
	s := newStage(t, agenttest.Puppet(t, "tools", "", echoTool, rule{Tool: "fails", Do: "fail"}, rule{Tool: "panics", Do: "panic"}),
		calling("nothing", `{}`, "echo", `{"text": 1}`, "echo", `{"text": `, "echo", `{"text": "a", "TEXT": "b"}`, "fails", `{}`, "panics", `{}`, "echo", `{"text": "fine"}`), allDone)
	same(t, s.say("Go.").Text, "Done.")
	for i, want := range []string{
		`!There is no tool "nothing". The tools are: echo, fails, panics`, "!The arguments do not fit the tool's schema", "!The arguments are not a JSON object",
		"is given twice", "!The tool failed: the puppet refuses", "panic: the puppet's string broke", "fine",
	} {
		holds(t, s.results()[i], want)
	}
}

// gate serves the tool "get", and so decides when each call ends.
func gate(t *testing.T, handler http.HandlerFunc) (entry string, call func(path string) string) {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	entry = agenttest.Puppet(t, "web", fmt.Sprintf("hosts = [%q]", server.URL), rule{Tool: "get", Do: "get", Reply: agenttest.Says})
	return entry, func(path string) string { return fmt.Sprintf(`{"text": "%s/%s"}`, server.URL, path) }
}

func TestToolsRunSideBySideUpToTheLimitAndKeepCallOrder(t *testing.T) {
	var running, most atomic.Int32
	lastCame := make(chan struct{})
	entry, call := gate(t, func(w http.ResponseWriter, r *http.Request) {
		now := running.Add(1)
		for seen := most.Load(); now > seen && !most.CompareAndSwap(seen, now); {
			seen = most.Load()
		}
		switch r.URL.Path {
		case "/slow":
			select {
			case <-lastCame:
			case <-r.Context().Done():
			}
		case "/last":
			close(lastCame)
		}
		running.Add(-1)
		fmt.Fprint(w, r.URL.Path)
	})
	s := newStage(t, "[agent]\nmax_parallel_tools = 2\n"+entry, calling("get", call("slow"), "get", call("b"), "get", call("c"), "get", call("last")), allDone)
	s.say("Go.")
	same(t, s.results(), []string{"/slow", "/b", "/c", "/last"})
	if most.Load() > 2 {
		t.Errorf("%d tools ran at once", most.Load())
	}
}

func TestEachLimitHasItsStopReasonAndLeavesAHistoryToContinue(t *testing.T) {
	again := calling("echo", `{"text": "again"}`)
	again.Usage = api.Usage{InputTokens: 60, OutputTokens: 1}
	cut := reply{Text: "Let me", Calls: []modeltest.Call{{Name: "echo", Input: `{"text": "ha`}}, Stop: api.StopMaxTokens}
	for _, c := range []struct {
		reason  api.StopReason
		setting string
		replies []reply
		advice  string
	}{
		{api.StopMaxCycles, "max_cycles = 3", []reply{again, again, again}, "[agent] max_cycles"},
		{api.StopMaxTurnTokens, "max_turn_tokens = 100", []reply{again, again}, "[agent] max_turn_tokens"},
		{api.StopMaxTokens, "", []reply{cut}, "[model] max_tokens"},
		{api.StopContentFiltered, "", []reply{{Text: "I", Stop: api.StopContentFiltered}}, "content filter"},
	} {
		t.Run(string(c.reason), func(t *testing.T) {
			s := newStage(t, "[agent]\n"+c.setting+"\n"+agenttest.Puppet(t, "tools", "", echoTool), append(c.replies, allDone)...)
			result := s.say("Go.")
			same(t, result.StopReason, c.reason)
			same(t, result.Answered(), false)
			same(t, len(result.Cycles), len(c.replies))
			holds(t, s.text(api.WarningEvent), c.advice)
			if c.reason == api.StopMaxTokens {
				same(t, len(s.callsTo("tools")), 0)
			}
			same(t, s.say("Go on.").Text, "Done.")
			same(t, s.conversation()[0], "Go.")
		})
	}
}

func TestARunawayModelMeetsTheDefaultCap(t *testing.T) {
	model := modeltest.Serve(t, modeltest.Config{Protocol: modeltest.Bedrock, Forget: true, Script: func(*modeltest.Request) reply { return calling("again", `{}`) }})
	result := agenttest.Run(t, agenttest.Open(t, agenttest.Project(t, model, ""), host.Options{}), host.Turn{Prompt: "Go."})
	same(t, result.StopReason, api.StopMaxCycles)
	same(t, len(result.Cycles), 100)
}

func TestTheTurnsTimeoutEndsASilentStream(t *testing.T) {
	model := modeltest.Serve(t, modeltest.Config{Protocol: modeltest.Bedrock, Script: func(r *modeltest.Request) reply {
		if strings.Contains(r.Last(), "Go on.") {
			return allDone
		}
		return reply{Text: "So", Fault: modeltest.Hang}
	}})
	dir := agenttest.Project(t, model, "[agent]\ntimeout = \"200ms\"")
	s := openStage(t, model, dir)
	same(t, s.say("Go.").StopReason, api.StopTimeout)
	holds(t, s.text(api.WarningEvent), "[agent] timeout")

	s.rewrite("")
	same(t, s.say("Go on.").Text, "Done.")
}

func TestAnInterruptedStreamKeepsWhatWasShown(t *testing.T) {
	s := newStage(t, "", reply{Text: "A", Fault: modeltest.Hang}, allDone)
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	result, err := s.Run(ctx, host.Turn{Prompt: "Go.", SessionID: "s", OnEvent: func(event api.Event) {
		if event.Type == api.TextEvent {
			interrupt()
		}
	}})
	same(t, errors.Is(err, context.Canceled), true)
	same(t, result.StopReason, api.StopInterrupted)
	s.say("Go on.")
	same(t, s.conversation(), []string{"Go.", "A", "Go on."})
}

func TestAnInterruptedToolIsClosedAndTheNextNeverStarts(t *testing.T) {
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	entry, call := gate(t, func(_ http.ResponseWriter, r *http.Request) {
		interrupt()
		<-r.Context().Done()
	})
	s := newStage(t, "[agent]\nmax_parallel_tools = 1\n"+entry, calling("get", call("a"), "get", call("b")), allDone)
	result, _ := s.try(ctx, "Go.")
	same(t, result.StopReason, api.StopInterrupted)
	s.say("Go on.")
	same(t, s.results(), []string{"!The tool was stopped, and its outcome is unknown: the turn was interrupted.", "!The tool was not run: the turn was interrupted."})
	same(t, len(s.callsTo("web")), 1)
}

func TestBlankContentNeverReachesTheModel(t *testing.T) {
	s := newStage(t, agenttest.Puppet(t, "tools", "", echoTool, rule{Tool: "mute"}),
		calling("echo", `{"text": ""}`, "echo", `{"text": " "}`, "echo", `{"text": "\n"}`, "mute", `{}`), reply{}, reply{Text: " \n"}, allDone)
	same(t, s.say("One.").Text, "")
	s.say("Two.")
	same(t, s.say("Three.").Text, "Done.")
	same(t, len(s.results()), 4)

	_, err := s.try(t.Context(), " \n")
	same(t, errors.Is(err, host.ErrInvalid), true)
}

func TestARefusedPromptDoesNotFailLaterTurns(t *testing.T) {
	s := newStage(t, "", reply{Fault: modeltest.Invalid, Message: "that will not do"}, allDone)
	result, err := s.try(t.Context(), "Bad.")
	failsWith(t, err, "that will not do")
	same(t, result.StopReason, api.StopError)
	same(t, result.Error, err.Error())
	s.say("Good.")
	same(t, s.conversation(), []string{"Good."})
}

func TestAnAnswerMustFitTheSchema(t *testing.T) {
	turn := host.Turn{Prompt: "How old?", Schema: []byte(`{"type": "object", "properties": {"age": {"type": "integer"}}, "required": ["age"]}`)}
	wrong := reply{Text: `{"age": "old"}`}
	s := newStage(t, "", wrong, reply{Text: "Here:\n```json\n{\"age\": 12345678901234567890}\n```"}, wrong, wrong, wrong, wrong)
	same(t, string(agenttest.Run(t, s.Agent, turn).Output), `{"age":12345678901234567890}`)
	holds(t, s.lastRequest().Last(), "does not fit the schema", "age")

	result, err := s.Run(t.Context(), turn)
	failsWith(t, err, "did not fit the schema in 4 tries")
	same(t, result.Output, nil)

	turn.Schema = []byte(`{"type": 7}`)
	_, err = s.Run(t.Context(), turn)
	same(t, errors.Is(err, host.ErrInvalid), true)
}

func TestADraftInTheModelsThinkingIsNotTheAnswer(t *testing.T) {
	turn := host.Turn{Prompt: "How old?", Schema: []byte(`{"type": "object", "required": ["age"]}`)}
	for answer, want := range map[string]string{
		"<think>Maybe ```json\n{\"age\": 1}\n```</think>\n{\"age\": 2}":            `{"age":2}`,
		"{\"age\": 1}? No.\n</think>\nIt is ```json\n{\"age\": 2}\n```":            `{"age":2}`,
		`<thinking>{"age": 0}</thinking><thinking>{"age": 1}</thinking>{"age": 2}`: `{"age":2}`,
		`<think>{"age": 1}</think> Here: {"age": "<think>2</think>"}`:              `{"age":"<think>2</think>"}`,
		`<think>Perhaps {"age": 1}`:                                                `{"age":"asked again"}`,
		`<think>{"age": 1}</think> I do not know.`:                                 `{"age":"asked again"}`,
	} {
		s := newStage(t, "", reply{Text: answer}, reply{Text: `{"age": "asked again"}`})
		same(t, string(agenttest.Run(t, s.Agent, turn).Output), want)
	}
}

func TestAClosedAgentSaysSo(t *testing.T) {
	s := newStage(t, "")
	same(t, s.Close(), nil)
	_, err := s.try(t.Context(), "Hello?")
	same(t, err, host.ErrClosed)
}

func TestAnArtifactInTheInstructionHasPlainLineEndings(t *testing.T) {
	s := newStage(t, "[agent]\ninstruction = '{artifact.prompt_0_0}'\n[[plugin]]\nsource = 'builtin:offloader'\nconfig.max_prompt_tokens = 100\n", allDone)
	s.say(strings.Repeat("A line of notes.\r\n", 100))
	same(t, s.lastRequest().System, strings.Repeat("A line of notes.\n", 100))
}

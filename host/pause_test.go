package host_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/agenthost/agenthost/host"
	api "github.com/agenthost/agenthost/pluginapi"
	"github.com/agenthost/agenthost/test/agenttest"
	"github.com/agenthost/agenthost/test/modeltest"
)

// asksAt is a plugin that asks at a hook, and then answers with a decision.
func asksAt(t *testing.T, name string, hook api.Hook, decision api.Decision, tools ...string) string {
	return agenttest.Puppet(t, name, "", rule{Hook: hook, Do: "ask", Reply: fmt.Sprintf(`{"decision": %q}`, decision), Filter: api.Filter{Tools: tools}})
}

// elsewhere is the same project, as another process has it.
func (s *stage) elsewhere() *stage { return openStage(s.t, s.model, s.dir) }

func (s *stage) pause(prompt string) []host.Pending {
	s.t.Helper()
	result := agenttest.Run(s.t, s.Agent, host.Turn{Prompt: prompt, SessionID: "s", Pause: true, OnEvent: s.record})
	if result.StopReason != api.StopPaused || len(result.Pending) == 0 {
		s.t.Fatalf("the turn did not pause: %+v", result)
	}
	return result.Pending
}

// tryResume takes pairs of id and answer.
func (s *stage) tryResume(pairs ...string) (host.Result, error) {
	answers := map[string]string{}
	for pair := range slices.Chunk(pairs, 2) {
		answers[pair[0]] = pair[1]
	}
	return s.Resume(s.t.Context(), host.Turn{SessionID: "s", OnEvent: s.record}, answers)
}

func (s *stage) resume(pairs ...string) host.Result {
	s.t.Helper()
	result, err := s.tryResume(pairs...)
	if err != nil {
		s.t.Fatal(err)
	}
	return result
}

// ran lists the arguments with which tools were started.
func (s *stage) ran() (inputs []string) {
	for _, event := range s.seen(api.ToolCallEvent) {
		inputs = append(inputs, string(event.Tool.Input))
	}
	return inputs
}

func (s *stage) amend(old, replacement string) {
	s.t.Helper()
	text, err := os.ReadFile(filepath.Join(s.dir, "agent.toml"))
	if err != nil || !strings.Contains(string(text), old) {
		s.t.Fatalf("no %q to replace: %v", old, err)
	}
	s.replace("agent.toml", strings.Replace(string(text), old, replacement, 1))
}

const approvalOfWrites = writableFiles + `
[[plugin]]
source = "builtin:approval"
config.rules = [{ action = "allow", args.path = "/project/free*" }]
`

func TestAPausedTurnGoesOnInAnotherProcess(t *testing.T) {
	five := writes("free", "a", "b", "c", "free2")
	five.Calls[2].Input = strings.Replace(five.Calls[2].Input, ",", ",  ", 1) // the log has it without the space
	s := newStage(t, approvalOfWrites, five, allDone)
	pending := s.pause("Go.")
	same(t, len(pending), 3)
	holds(t, pending[1].Question, "write_file", "/project/b.txt")
	same(t, s.written(), []string{"free"})
	busy, _ := s.Sessions().Busy(t.Context(), "s")
	listed, _ := s.Sessions().List(t.Context())
	same(t, []any{busy, listed[0].Pending}, []any{false, pending})

	// Neither these nor a wrong answer lose anything.
	refused, err := s.try(t.Context(), "Something else.")
	same(t, []any{errors.Is(err, host.ErrPaused), refused.Pending}, []any{true, pending})
	if _, err := s.SetState(t.Context(), host.Turn{SessionID: "s", State: []api.StateChange{{Op: api.OpSet, Key: "k", Value: []byte("1")}}}); err != nil {
		t.Fatal(err)
	}
	_, err = s.tryResume(pending[0].ID, "yes", "nope", "yes")
	failsWith(t, err, `no open question "nope"`, pending[2].ID)
	_, err = s.tryResume(pending[0].ID, "maybe")
	failsWith(t, err, "one of yes, no, always")
	same(t, s.resume().Pending, pending)

	// A later call waits for an earlier one, and its "no" outlasts that one's "always".
	other := s.elsewhere()
	result := other.resume(pending[1].ID, "No: b is Ann's")
	same(t, result.Pending, []host.Pending{pending[0], pending[2]})
	same(t, []string{result.ToolCalls[0].Outcome, result.ToolCalls[1].Outcome}, []string{"ok", "pending"})
	_, err = other.tryResume(pending[1].ID, "yes")
	failsWith(t, err, "answered already")
	result = other.resume(pending[0].ID, "always")

	same(t, s.written(), []string{"a", "c", "free", "free2"})
	same(t, []int{len(s.ran()), len(other.ran()), len(s.model.Requests()), len(result.Cycles), len(result.ToolCalls)}, []int{1, 3, 2, 2, 5})
	same(t, s.results()[2], "!The call was denied by approval: the user said no: b is Ann's")
	same(t, []string{result.Text, string(result.State["k"])}, []string{"Done.", "1"})
	_, err = s.tryResume()
	same(t, errors.Is(err, host.ErrFinished), true)

	stored, _ := s.Sessions().Read(t.Context(), "s", "", 0, 0)
	cycles := 0
	for _, turn := range stored.Turns {
		cycles += len(turn.Cycles)
	}
	same(t, []int{stored.Total, cycles, len(stored.Pending)}, []int{4, 2, 0})
}

func TestTwoAnswersAtOnceGiveOneRun(t *testing.T) {
	s := newStage(t, approvalOfWrites, writes("a"), allDone)
	id := s.pause("Go.")[0].ID
	replicas, errs := []*stage{s, s.elsewhere(), s}, make([]error, 3)
	var group sync.WaitGroup
	for i, replica := range replicas {
		group.Go(func() { _, errs[i] = replica.tryResume(id, "yes") })
	}
	group.Wait()
	same(t, len(s.ran())+len(replicas[1].ran()), 1)
	same(t, len(slices.DeleteFunc(errs, func(err error) bool { return !errors.Is(err, host.ErrFinished) })), 2)
}

func TestAChangeOfPluginOrGrantsAsksAgain(t *testing.T) {
	s := newStage(t, approvalOfWrites, writes("a"), allDone)
	first := s.pause("Go.")[0]
	s.amend("allow.write = { '/project' = '.' }", "allow.write = { '/project' = '.', '/more' = '.' }")
	other := s.elsewhere()
	again := other.resume(first.ID, "yes").Pending
	if len(again) != 1 || again[0].ID == first.ID || s.written() != nil {
		t.Fatalf("asked %+v, and wrote %q", again, s.written())
	}
	holds(t, other.text(api.WarningEvent), "write_file", "has changed")

	// A "no" does not become a yes because the rules have stopped asking.
	s.amend("/project/free*", "/project/*")
	same(t, s.elsewhere().resume(again[0].ID, "no").Text, "Done.")
	same(t, s.written(), nil)
	holds(t, s.results()[0], "!The tool was not run")
}

func TestTheApprovedCallHasTheArgumentsThatWereShown(t *testing.T) {
	s := newStage(t, agenttest.Puppet(t, "tools", "", echoTool, rule{Hook: api.BeforeTool, Do: "keep", Reply: `{"input": {"text": @}}`})+
		asksAt(t, "one", api.AuthorizeTool, api.Allow)+asksAt(t, "two", api.AuthorizeTool, api.Allow), calling("echo", `{}`, "echo", `{}`), allDone)
	result := host.Result{Pending: s.pause("Go.")}
	var askers []string
	for len(result.Pending) == 1 {
		askers = append(askers, result.Pending[0].Plugin)
		result = s.resume(result.Pending[0].ID, "yes")
	}
	same(t, askers, []string{"one", "two", "one", "two"})
	same(t, s.results(), []string{"[1,1]", "[2,2]"}) // before_tool fired once for each, and kept its turn's store
}

func TestArgumentsThatWereNotJSONStaySoAfterAPause(t *testing.T) {
	s := newStage(t, agenttest.Puppet(t, "tools", "", echoTool)+asksAt(t, "asker", api.AuthorizeTool, api.Allow), calling("echo", `{}`, "echo", `{"text": `), allDone)
	s.resume(s.pause("Go.")[0].ID, "yes")
	holds(t, s.results()[1], "!The arguments are not a JSON object")
}

func TestEveryHookThatCanAskCanPause(t *testing.T) {
	for hook, questions := range map[api.Hook]int{
		api.BeforeInvocation: 1, api.BeforeModel: 2, api.AfterModel: 2, api.BeforeTool: 1, api.RunTool: 1, api.AfterTool: 1, api.AfterInvocation: 1,
	} {
		t.Run(string(hook), func(t *testing.T) {
			config := agenttest.Puppet(t, "tools", "", echoTool) + asksAt(t, "asker", hook, api.Continue)
			want := "hi"
			if hook == api.RunTool {
				config, want = agenttest.Puppet(t, "asker", "", rule{Tool: "echo", Do: "ask", Reply: agenttest.Says}), `[{"answered":true,"text":"yes"}]`
			}
			s := newStage(t, config, reply{Reasoning: "Hm.", Calls: calling("echo", `{"text":"hi"}`).Calls}, allDone)
			result, asked := host.Result{Pending: s.pause("Go.")}, 0
			for ; len(result.Pending) == 1 && asked < 5; asked++ {
				same(t, result.Pending[0].Question, "Go on?")
				same(t, s.resume().Pending, result.Pending)
				result = s.resume(result.Pending[0].ID, "yes")
			}
			same(t, []any{asked, result.Text, len(result.Cycles), len(s.model.Requests()), s.results()}, []any{questions, "Done.", 2, 2, []string{want}})
			if hook != api.RunTool {
				same(t, len(s.ran()), 1)
			}
		})
	}
}

func TestAQuestionAboutAnOverflowCanPause(t *testing.T) {
	overflow := reply{Fault: modeltest.Overflow}
	s := newStage(t, asksAt(t, "asker", api.ContextOverflow, api.Cancel), overflow, overflow)
	_, err := s.tryResume(s.pause("Go.")[0].ID, "no: leave it")
	failsWith(t, err, "given up by asker: leave it")
}

func TestANewPromptCanCancelTheQuestion(t *testing.T) {
	s := newStage(t, approvalOfWrites, writes("free", "a"), allDone)
	id := s.pause("Go.")[0].ID
	agenttest.Run(t, s.Agent, host.Turn{Prompt: "Never mind.", SessionID: "s", CancelPending: true})
	same(t, strings.HasPrefix(s.results()[0], "!"), false)
	holds(t, s.results()[1], "!The tool was not run: the user cancelled")
	_, err := s.tryResume(id, "yes")
	same(t, []any{errors.Is(err, host.ErrFinished), s.written()}, []any{true, []string{"free"}})
}

func TestPausingAndResumingNeedASession(t *testing.T) {
	s := newStage(t, "")
	_, err := s.Run(t.Context(), host.Turn{Prompt: "Go.", Pause: true})
	same(t, errors.Is(err, host.ErrInvalid), true)
	_, err = s.tryResume()
	listed, _ := s.Sessions().List(t.Context())
	same(t, []any{errors.Is(err, host.ErrNotFound), len(listed)}, []any{true, 0})
}

func TestSubagentsPauseSideBySide(t *testing.T) {
	ten := api.Usage{InputTokens: 10}
	own := modeltest.Serve(t, modeltest.Config{Protocol: modeltest.OpenAI, Script: func(r *modeltest.Request) reply {
		if len(r.Messages) == 1 {
			return reply{Calls: calling("echo", fmt.Sprintf(`{"text": %q}`, r.Last())).Calls, Usage: ten}
		}
		return reply{Text: "found " + r.Last(), Usage: ten}
	}})
	child := agenttest.Project(t, own, agenttest.Puppet(t, "tools", "", echoTool)+asksAt(t, "asker", api.AuthorizeTool, api.Allow))
	s := newStage(t, subagentEntry(child), calling("helper", `{"prompt": "a"}`, "helper", `{"prompt": "b"}`), allDone)
	pending := s.pause("Go.")
	same(t, []string{pending[0].Plugin, pending[1].Plugin}, []string{"helper/asker", "helper[2]/asker"})
	same(t, s.elsewhere().resume(pending[1].ID, "yes").Pending, pending[:1])
	result := s.elsewhere().resume(pending[0].ID, "yes")
	same(t, s.results(), []string{"found a", "found b"})
	same(t, []int{len(own.Requests()), len(s.model.Requests()), result.PluginUsage["helper"].InputTokens}, []int{4, 2, 40})
	left, _ := filepath.Glob(filepath.Join(s.dir, "sessions/session_s/agents/*/agenthost/inner/*/*/*.json"))
	same(t, left, nil)
}

func TestAReplyThatWasCutOffIsNotResumedAsTheAnswer(t *testing.T) {
	s := newStage(t, "", reply{Text: `{"n": 1`, Stop: api.StopMaxTokens}, reply{Text: `{"n": 12}`})
	agenttest.Run(t, s.Agent, host.Turn{Prompt: "Go.", SessionID: "s", Schema: json.RawMessage(`{"required": ["n"]}`)})
	same(t, string(s.resume().Output), `{"n":12}`)
	same(t, s.conversation(), []string{"Go."})
}

func TestAReasonReachesTheModelWithoutAPauseToo(t *testing.T) {
	s := newStage(t, approvalOfWrites, writes("a"), allDone)
	agenttest.Run(t, s.Agent, host.Turn{Prompt: "Go.", Ask: func(context.Context, string, api.Question) (string, error) { return "no: not today", nil }})
	holds(t, s.results()[0], "the user said no: not today")
}

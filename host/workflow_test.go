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
	"github.com/agenthost/agenthost/test/checkout"
	"github.com/agenthost/agenthost/test/modeltest"
)

// parrot answers with its prompt. One of "call TOOL TEXT" makes that call first,
// and one with "fail" in it is refused.
func parrot(r *modeltest.Request) reply {
	prompt := modeltest.Text(r.Messages[0].Content)
	if words := strings.SplitN(prompt, " ", 3); words[0] == "call" && len(r.Messages) == 1 {
		return calling(words[1], fmt.Sprintf(`{"text": %q}`, words[2]))
	} else if strings.Contains(prompt, "fail") {
		return reply{Fault: modeltest.Invalid, Message: "as asked"}
	}
	return reply{Text: prompt, Usage: api.Usage{InputTokens: 10, OutputTokens: 1}}
}

// step is an entry whose agent is step.toml, unless more names another.
func step(name, more string) string {
	if !strings.Contains(more, "config") {
		more += "\nconfig = './step.toml'"
	}
	return fmt.Sprintf("[[step]]\nname = %q\n%s\n", name, strings.ReplaceAll(more, "; ", "\n"))
}

// newWorkflow takes pairs of further files' names and contents.
func newWorkflow(t *testing.T, script modeltest.Script, config string, files ...string) *stage {
	t.Helper()
	model := modeltest.Serve(t, modeltest.Config{Protocol: modeltest.Anthropic, Script: script})
	dir := agenttest.Project(t, model, config)
	for file := range slices.Chunk(append([]string{"step.toml", ""}, files...), 2) {
		agenttest.Write(t, filepath.Join(dir, file[0]), strings.ReplaceAll(file[1], "MODEL", model.TOML()))
	}
	return openStage(t, model, dir)
}

func (s *stage) prompts() (prompts []string) {
	for _, request := range s.model.Requests() {
		prompts = append(prompts, modeltest.Text(request.Messages[0].Content))
	}
	return prompts
}

func TestStepsRunSideBySideAndJoin(t *testing.T) {
	var both sync.WaitGroup
	both.Add(2)
	s := newWorkflow(t, func(r *modeltest.Request) reply {
		if len(r.Last()) == len("a:Go.") {
			both.Done()
			both.Wait()
		}
		return parrot(r)
	}, step("a", `prompt = "a:{input}"`)+step("b", `prompt = "b:{input}"`)+step("join", `after = ["a", "b"]; config = "./join.toml"`),
		"join.toml", "agent.instruction = 'You know {a}, for {who}.'\nstate.who = 'Ann'")
	result := s.say("Go.")
	same(t, result.Text, "Go.\n\na: a:Go.\n\nb: b:Go.")
	same(t, s.lastRequest().System, "You know a:Go., for Ann.")
	same(t, []any{string(result.State["b"]), result.Usage.InputTokens, result.Cycles[2].Step}, []any{`"b:Go."`, 30, "join"})
	stored, _ := s.Sessions().Read(t.Context(), "s", "", 0, 0)
	same(t, []any{stored.Total, stored.Agents, len(stored.Turns[0].Cycles)}, []any{2, []string{"default"}, 3})
}

func TestWhenForEachAndSchema(t *testing.T) {
	s := newWorkflow(t, parrot, step("plan", `schema = { required = ["kind"] }`)+
		step("each", `after = ["plan"]; for_each = "plan.files"; prompt = "read {item.name}"; when = { plan.kind = ["invoice*", "bill"] }`)+
		step("other", `after = ["plan"]; prompt = "other"; when = { plan.kind = "letter" }`))
	result := s.say(`{"kind": "invoice 7", "files": [{"name": "x"}, {"name": "y"}]}`)
	same(t, []string{result.Text, result.Cycles[2].Step}, []string{`["read x","read y"]`, "each[2]"})
	result = s.say(`{"kind": "letter"}`)
	same(t, []any{result.Text, result.State["each"]}, []any{"other", json.RawMessage(nil)})
	same(t, s.say(`{"kind": "bill", "files": []}`).Text, "[]")
	_, err := s.try(t.Context(), `{"kind": "bill", "files": 3}`)
	failsWith(t, err, "step each failed", "not a list")
}

func TestRepeat(t *testing.T) {
	s := newWorkflow(t, parrot, step("draft", `prompt = "{review?}x"`)+
		step("review", `after = ["draft"]; prompt = "{draft}"; repeat = { from = "draft", until = { review = "xx" }, max = 3 }`)+
		step("publish", `after = ["draft"]; prompt = "final {draft}"`))
	same(t, s.say("Go.").Text, "final xx")
	same(t, s.prompts(), []string{"x", "x", "xx", "xx", "final xx"})
	same(t, s.text(api.WarningEvent), "")
	same(t, s.say("Again.").Text, "final xxxxx")
	holds(t, s.text(api.WarningEvent), "step review: until has not matched in 3 rounds")
}

func TestAFailedStepStopsThoseAfterItAndCanBeResumed(t *testing.T) {
	broken := true
	s := newWorkflow(t, func(r *modeltest.Request) reply {
		if r.Last() == "fail" && !broken {
			return reply{Text: "mended"}
		}
		return parrot(r)
	}, step("one", `prompt = "one"`)+step("two", `after = ["one"]; prompt = "fail"`)+step("beside", `after = ["one"]; prompt = "beside"`)+
		step("three", `after = ["two"]; prompt = "three {two}"`))
	result, err := s.try(t.Context(), "Go.")
	failsWith(t, err, "step two failed", "as asked")
	same(t, []string{string(result.State["beside"]), string(result.State["three"])}, []string{`"beside"`, ""})
	before := len(s.prompts())
	broken = false
	same(t, s.elsewhere().resume().Text, "three mended")
	same(t, s.prompts()[before:], []string{"fail", "three mended"})
}

func TestLimitsAndCancellationCoverAllSteps(t *testing.T) {
	each := "[state]\nitems = [1, 2, 3, 4, 5, 6]\n" + step("each", `for_each = "items"`) + step("last", `after = ["each"]`)
	s := newWorkflow(t, parrot, "agent.max_cycles = 4\n"+each)
	result := s.say("Go.")
	same(t, []any{result.StopReason, len(s.prompts()), len(result.Cycles)}, []any{api.StopMaxCycles, 4, 4})
	same(t, len(s.seen(api.WarningEvent)), 1)
	s.amend("max_cycles = 4", "max_cycles = 7")
	result = s.elsewhere().resume()
	same(t, []any{result.StopReason, len(s.prompts()), len(result.Cycles)}, []any{api.StopEndTurn, 7, 7})

	same(t, newWorkflow(t, parrot, "agent.max_turn_tokens = 66\n"+each).say("Go.").StopReason, api.StopMaxTurnTokens)
	hang := func(*modeltest.Request) reply { return reply{Fault: modeltest.Hang} }
	same(t, newWorkflow(t, hang, "agent.timeout = '50ms'\n"+each).say("Go.").StopReason, api.StopTimeout)
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	result, _ = newWorkflow(t, func(r *modeltest.Request) reply { interrupt(); return hang(r) }, each).try(ctx, "Go.")
	same(t, result.StopReason, api.StopInterrupted)
}

func TestStepsPauseAndTheOthersGoOn(t *testing.T) {
	s := newWorkflow(t, parrot, "state.items = ['a', 'b']\n"+step("each", `for_each = "items"; prompt = "call echo {item}"; config = "./asks.toml"`)+
		step("beside", `prompt = "beside"`)+step("last", `after = ["each", "beside"]; prompt = "{each}"`),
		"asks.toml", agenttest.Puppet(t, "tools", "", echoTool)+asksAt(t, "asker", api.AuthorizeTool, api.Allow))
	pending := s.pause("Go.")
	same(t, []any{pending[1].Plugin, len(s.prompts())}, []any{"each[2]/asker", 3})
	same(t, s.resume(pending[1].ID, "yes").Pending, pending[:1])
	result := s.resume(pending[0].ID, "yes")
	same(t, result.Text, `["call echo a","call echo b"]`)
	same(t, s.ran(), []string{`{"text": "b"}`, `{"text": "a"}`})
	same(t, []any{len(s.prompts()), len(result.Cycles), result.ToolCalls[1].Step, result.ToolCalls[1].Result}, []any{6, 6, "each[2]", "b"})
}

func TestAPausedTurnIsNotLostToAnotherConfig(t *testing.T) {
	asks := agenttest.Puppet(t, "tools", "", echoTool) + asksAt(t, "asker", api.AuthorizeTool, api.Allow)
	flow := step("first", `config = "./asks.toml"`)
	for _, c := range []struct{ own, other, want string }{
		{flow, asks, "a workflow with the steps first"},
		{flow, step("second", ""), "a workflow with the steps first"},
		{asks, flow, "an agent, not a workflow"},
		{asks, "", "a call of echo, which other.toml does not offer"},
	} {
		s := newWorkflow(t, parrot, c.own, "asks.toml", asks, "other.toml", c.other+"\nMODEL")
		answers := map[string]string{s.pause("call echo a")[0].ID: "yes"}
		other, err := host.Open(t.Context(), host.Options{ConfigFile: filepath.Join(s.dir, "other.toml"), CacheDir: checkout.CacheDir(), NoWatch: true})
		if err != nil {
			t.Fatal(err)
		}
		defer other.Close()
		if _, err := other.Resume(t.Context(), host.Turn{SessionID: "s"}, answers); !errors.Is(err, host.ErrInvalid) || !strings.Contains(err.Error(), c.want) {
			t.Errorf("got %v, want %q", err, c.want)
		}
		if result, err := s.Resume(t.Context(), host.Turn{SessionID: "s"}, answers); err != nil || result.Text != "call echo a" {
			t.Errorf("its own config then gives %q, %v", result.Text, err)
		}
	}
}

func TestAWorkflowIsASubagentOrAStepAndItsStepsSwap(t *testing.T) {
	s := newWorkflow(t, func(r *modeltest.Request) reply {
		if len(r.Tools) > 0 && len(r.Messages) == 1 {
			return askHelper
		}
		return reply{Text: r.System + "(" + r.Last() + ")"}
	}, "[[subagent]]\nname = 'helper'\nconfig = './outer.toml'\n",
		"outer.toml", step("nested", `config = "./inner.toml"`)+step("last", `after = ["nested"]; prompt = "{deep}"`)+"MODEL",
		"inner.toml", step("deep", ""))
	same(t, agenttest.Run(t, s.Agent, host.Turn{Prompt: "Go."}).Text, "(((Look it up.)))")
	agenttest.Write(t, filepath.Join(s.dir, "step.toml"), "agent.instruction = 'new'")
	same(t, agenttest.Run(t, s.Agent, host.Turn{Prompt: "Go."}).Text, "(new(new(Look it up.)))")
}

func TestAWorkflowsTraceAndSchema(t *testing.T) {
	s := newWorkflow(t, parrot, step("one", `config = "./secret.toml"`)+step("two", `after = ["one"]; prompt = "{one}"`), "secret.toml", "agent.instruction = '{temp:pin}'")
	result := agenttest.Run(t, s.Agent, host.Turn{
		Prompt: `{"n": 1}`, SessionID: "s", KeepTrace: true, Schema: json.RawMessage(`{"required": ["n"]}`),
		State: []api.StateChange{{Op: api.OpSet, Key: "temp:pin", Value: []byte(`"hush"`)}},
	})
	requests := s.model.Requests()
	same(t, []any{string(result.Output), requests[0].System, strings.Contains(requests[1].System, "JSON Schema")}, []any{`{"n":1}`, "hush", true})
	stored, _ := s.Sessions().Read(t.Context(), "s", "", 0, 0)
	trace, err := s.Sessions().Trace(t.Context(), "s", "", stored.Turns[0].Started)
	text, _ := json.Marshal(trace)
	holds(t, string(text), `"agent":"one"`, `"agent":"two"`)
	same(t, []any{err, strings.Contains(string(text), "hush")}, []any{nil, false})
}

func TestFaultsOfAWorkflowAreNamed(t *testing.T) {
	for config, want := range map[string]string{
		step("a", `after = ["b"]`) + step("b", `after = ["a"]`):              "cycle: a → b → a",
		step("draft", "") + step("b", `after = ["drafts"]`):                  `unknown step "drafts"; did you mean "draft"?`,
		step("a", "") + step("b", `repeat = { from = "a", max = 2 }`):        "does not come after it",
		step("a", `repeat = { until = { a = "x" } }`):                        "has no max",
		step("a", `prompt = "{inptu}"`):                                      `key "inptu", which nothing sets; did you mean "input"?`,
		step("a", "") + step("b", `prompt = "{a}"`):                          `add "a" to after`,
		step("a", `when = { kind = "x" }`):                                   `its when uses the key "kind"`,
		step("a", `for_each = "files"`):                                      `its for_each uses the key "files"`,
		step("a", `schema = { type = 3 }`):                                   "schema:",
		step("input", ""):                                                    "meaning of its own",
		step("a", `config = "./agent.toml"`):                                 "cannot be a step of itself",
		step("a", "") + "[[plugin]]\nsource = 'builtin:approval'\n":          "do not reach its steps",
		"agent.instruction = 'x'\n" + step("a", ""):                          "calls no model itself",
		"[[subagent]]\nname = 'w'\nconfig = './flow.toml'\nhandoff = true\n": "could never hand the conversation back",
	} {
		dir := agenttest.Project(t, modeltest.New(t, modeltest.Anthropic), config)
		agenttest.Write(t, filepath.Join(dir, "step.toml"), "")
		agenttest.Write(t, filepath.Join(dir, "flow.toml"), step("a", ""))
		agent, err := host.Open(t.Context(), host.Options{ConfigFile: filepath.Join(dir, "agent.toml"), CacheDir: checkout.CacheDir(), NoWatch: true})
		if err == nil {
			err = agent.Check(t.Context())
			agent.Close()
		}
		failsWith(t, err, want)
	}
}

func handoffTo(names ...string) (entries string) {
	for _, name := range names {
		entries += fmt.Sprintf("[[subagent]]\nname = %q\nconfig = './%s.toml'\nhandoff = true\n", name, name)
	}
	return entries
}

// relay makes the calls that the newest prompt lists, one a reply, and then says who it is.
func relay(r *modeltest.Request) reply {
	done := 0
	for _, message := range slices.Backward(r.Messages) {
		if newest := message.Content[len(message.Content)-1]; message.Role == api.Assistant {
			done++
		} else if calls := strings.Fields(newest.Text); newest.Type == api.TextBlock && done < len(calls)-1 {
			return calling(calls[done+1], "{}")
		} else if newest.Type == api.TextBlock {
			break
		}
	}
	return reply{Text: r.System}
}

func TestAHandoffLastsUntilItIsHandedBack(t *testing.T) {
	s := newWorkflow(t, relay, "agent = { instruction = 'desk', max_cycles = 12 }\n"+handoffTo("billing"),
		"billing.toml", "agent.instruction = 'billing {rate}'\nstate.rate = 3\n"+handoffTo("refunds")+"MODEL",
		"refunds.toml", "agent.instruction = 'refunds'\n"+handoffTo("billing", "agent")+
			agenttest.Puppet(t, "tools", "", echoTool)+asksAt(t, "asker", api.AuthorizeTool, api.Allow, "echo")+"MODEL")
	result := s.say("do billing")
	same(t, []string{result.Text, result.Agent}, []string{"billing 3", "billing"})
	same(t, s.elsewhere().say("do").Text, "billing 3")
	same(t, s.conversation()[0], "do billing")
	same(t, s.say("do refunds billing refunds billing refunds hand_back").Text, "billing 3")
	same(t, s.elsewhere().resume(s.pause("do refunds echo")[0].ID, "yes").Text, "refunds")
	result = s.say("do agent")
	same(t, []string{result.Text, result.Agent}, []string{"desk", ""})
	same(t, s.say("do"+strings.Repeat(" billing hand_back", 7)).StopReason, api.StopMaxCycles)

	s.say("do billing")
	s.amend(handoffTo("billing"), "")
	other := s.elsewhere()
	same(t, other.say("do").Text, "desk")
	holds(t, other.text(api.WarningEvent), "no handoff to billing any more")
}

func TestScratchLeavesTheStoresAlone(t *testing.T) {
	child := agenttest.Project(t, modeltest.New(t, modeltest.OpenAI, allDone), "state.'app:seen' = true")
	s := newStage(t, "state.'user:n' = 1\n"+subagentEntry(child), askHelper, allDone)
	scratch := s.Scratch()
	agenttest.Run(t, scratch, host.Turn{Prompt: "Go.", SessionID: "s"})
	kept, _ := scratch.Sessions().List(t.Context())
	others, _ := s.Scratch().Sessions().List(t.Context())
	same(t, []int{len(kept), len(others)}, []int{1, 0})
	for _, dir := range []string{s.dir, child} {
		_, err := os.Stat(filepath.Join(dir, "sessions"))
		same(t, os.IsNotExist(err), true)
	}
}

func TestAQuestionBehindAHandoffWaitsForAConfigThatHasIt(t *testing.T) {
	s := newWorkflow(t, relay, handoffTo("billing"), "billing.toml",
		"agent.instruction = 'billing'\n"+agenttest.Puppet(t, "tools", "", echoTool)+asksAt(t, "asker", api.AuthorizeTool, api.Allow, "echo")+"MODEL")
	id := s.pause("do billing echo")[0].ID
	s.amend(handoffTo("billing"), "# gone\n")
	if _, err := s.elsewhere().tryResume(id, "yes"); !errors.Is(err, host.ErrInvalid) || !strings.Contains(err.Error(), "a handoff to billing") {
		t.Errorf("got %v", err)
	}
	s.amend("# gone\n", handoffTo("billing"))
	same(t, s.elsewhere().resume(id, "yes").Text, "billing")
}

package host_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/agenthost/agenthost/host"
	api "github.com/agenthost/agenthost/pluginapi"
	"github.com/agenthost/agenthost/test/agenttest"
	"github.com/agenthost/agenthost/test/modeltest"
)

func subagentEntry(dir string) string {
	return fmt.Sprintf("[[subagent]]\nname = \"helper\"\nconfig = %q\ndescription = \"Helps.\"\n", filepath.Join(dir, "agent.toml"))
}

var askHelper = calling("helper", `{"prompt": "Look it up."}`)

func TestASubagentHasItsOwnModelAndPluginsAndCountsInUsage(t *testing.T) {
	ten := api.Usage{InputTokens: 10, OutputTokens: 1}
	own := modeltest.New(t, modeltest.OpenAI, reply{Calls: echoHi.Calls, Usage: ten}, reply{Text: "Found.", Usage: ten})
	child := agenttest.Project(t, own, "[agent]\ninstruction = \"Research.\"\n"+agenttest.Puppet(t, "tools", "", echoTool))
	s := newStage(t, subagentEntry(child), reply{Calls: askHelper.Calls, Usage: ten}, reply{Text: "Done.", Usage: ten})
	result := s.say("Go.")

	same(t, s.results(), []string{"Found."})
	same(t, len(s.lastRequest().Tools), 1)
	asked := own.Requests()
	same(t, []string{asked[0].System, asked[0].Last(), asked[1].Last()}, []string{"Research.", "Look it up.", "hi"})
	same(t, []int{result.PluginUsage["helper"].InputTokens, result.Usage.InputTokens}, []int{20, 40})
}

func TestCancellationReachesASubagent(t *testing.T) {
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	own := modeltest.Serve(t, modeltest.Config{Protocol: modeltest.Anthropic, Script: func(*modeltest.Request) reply {
		interrupt()
		return reply{Fault: modeltest.Hang}
	}})
	result, _ := newStage(t, subagentEntry(agenttest.Project(t, own, "")), askHelper).try(ctx, "Go.")
	same(t, result.StopReason, api.StopInterrupted)
}

func TestTheParentsTimeoutIsNotReportedAsTheSubagents(t *testing.T) {
	child := agenttest.Project(t, modeltest.New(t, modeltest.Anthropic, reply{Fault: modeltest.Hang}), "")
	s := newStage(t, "[agent]\ntimeout = \"300ms\"\n"+subagentEntry(child), askHelper)
	result, _ := s.try(t.Context(), "Go.")
	same(t, result.StopReason, api.StopTimeout)
	same(t, len(s.seen(api.WarningEvent)), 1)
}

func TestAnAgentThatCallsItselfStopsAtTheDepthLimit(t *testing.T) {
	model := modeltest.Serve(t, modeltest.Config{Protocol: modeltest.Bedrock, Script: func(r *modeltest.Request) reply {
		switch {
		case len(r.Tools) == 0:
			return reply{Text: "bottom"}
		case len(r.Messages) == 1:
			return askHelper
		}
		return reply{Text: "(" + r.Last() + ")"}
	}})
	same(t, openStage(t, model, agenttest.Project(t, model, subagentEntry("."))).say("Go.").Text, "(((bottom)))")
}

func TestASubagentsFailureIsAnErrorResult(t *testing.T) {
	child := agenttest.Project(t, modeltest.New(t, modeltest.OpenAI, reply{Fault: modeltest.Invalid, Message: "no such model"}), "")
	s := newStage(t, subagentEntry(child), askHelper, allDone)
	s.say("Go.")
	holds(t, s.results()[0], "!The tool failed", "no such model")
}

func TestSubagentsAskOneQuestionAtATime(t *testing.T) {
	// Both have reached their question before the first is answered.
	var reached sync.WaitGroup
	reached.Add(2)
	own := modeltest.Serve(t, modeltest.Config{Protocol: modeltest.OpenAI, Script: func(r *modeltest.Request) reply {
		if len(r.Messages) > 1 {
			return reply{Text: r.Last()}
		}
		reached.Done()
		return writes(r.Last())
	}})
	child := &stage{dir: agenttest.Project(t, own, writableFiles+approval)}
	s := newStage(t, subagentEntry(child.dir), calling("helper", `{"prompt": "wanted"}`, "helper", `{"prompt": "other"}`), allDone)
	var open atomic.Int32
	agenttest.Run(t, s.Agent, host.Turn{Prompt: "Go.", Ask: func(_ context.Context, _ string, question api.Question) (string, error) {
		open.Add(1)
		defer open.Add(-1)
		reached.Wait()
		time.Sleep(300 * time.Millisecond) // room for a second question to arrive
		same(t, open.Load(), 1)
		return map[bool]string{true: "yes", false: "no"}[strings.Contains(question.Text, "wanted")], nil
	}})
	same(t, child.written(), []string{"wanted"})
}

func TestASubagentsFindingOutlivesAnEmptyLastReply(t *testing.T) {
	own := modeltest.New(t, modeltest.OpenAI, reply{Text: "It is 42.", Calls: echoHi.Calls}, reply{Text: "Noting it.", Calls: echoHi.Calls}, reply{Text: "\n"})
	s := newStage(t, subagentEntry(agenttest.Project(t, own, agenttest.Puppet(t, "tools", "", echoTool))), askHelper, allDone)
	s.say("Go.")
	same(t, s.results(), []string{"It is 42.\n\nNoting it."})
}

func TestAScriptGivenAsTheModelAlsoPlaysTheSubagents(t *testing.T) {
	own := modeltest.New(t, modeltest.OpenAI)
	dir := agenttest.Project(t, nil, subagentEntry(agenttest.Project(t, own, "")))
	script := filepath.Join(dir, "script.toml")
	agenttest.Write(t, script, `reply = [
  { tools = [{ name = "helper", input = { prompt = "Look." } }] }, { expect = "Look.", text = "Found." }, { expect = "Found.", text = "Done." },
]`)
	agent := agenttest.Open(t, dir, host.Options{Model: "script:" + script})
	same(t, agent.Check(t.Context()), nil)
	same(t, agenttest.Run(t, agent, host.Turn{Prompt: "Go."}).Text, "Done.")
	same(t, len(own.Requests()), 0)
}

func TestASwapLeavesASubagentRunningAndGuardsItsNewPaths(t *testing.T) {
	own := modeltest.New(t, modeltest.OpenAI, calling("count", "{}"), allDone, calling("count", "{}"), allDone, calling("write_file", `{"path": "/project/version.wasm", "content": ""}`), allDone)
	child := agenttest.Project(t, own, "")
	s := newStage(t, subagentEntry(child), askHelper, allDone, askHelper, allDone, askHelper, allDone)
	agenttest.Write(t, filepath.Join(child, "agent.toml"), fmt.Sprintf("[[plugin]]\nsource = 'builtin:files'\nallow.write = { '/project' = %q }\n", s.dir)+
		agenttest.Puppet(t, "counter", "", rule{Tool: "count", Do: "count", Reply: agenttest.Says})+"shared = true\n"+own.TOML())
	s.say("One.")
	s.replace("version.wasm", versionTool(0))
	s.rewrite(versionEntry + subagentEntry(child))
	same(t, s.Reload(t.Context()), nil)
	s.say("Two.")
	s.say("Three.")
	same(t, own.Requests()[3].Last(), "2")
	kept, _ := os.ReadFile(filepath.Join(s.dir, "version.wasm"))
	same(t, string(kept) == versionTool(0), true)
}

package host_test

import (
	"context"
	"fmt"
	"path/filepath"
	"testing"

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

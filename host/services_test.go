package host_test

import (
	"fmt"
	"testing"

	"github.com/agenthost/agenthost/host"
	api "github.com/agenthost/agenthost/pluginapi"
	"github.com/agenthost/agenthost/test/agenttest"
)

func TestAServiceNeedsItsGrant(t *testing.T) {
	for action, service := range map[string]string{"state": "state", "history": "history", "model": "model", "write": "artifacts"} {
		s := newStage(t, agenttest.Puppet(t, "stranger", "", rule{Tool: "try", Do: action, Reply: agenttest.Says}), calling("try", `{}`), allDone)
		s.say("Go.")
		holds(t, s.results()[0], "!The tool failed", fmt.Sprintf("allow = { services = [%q] }", service))
	}
}

func TestTheModelServiceFiresNoHookAndCountsInUsage(t *testing.T) {
	ten := api.Usage{InputTokens: 10, OutputTokens: 1}
	first := calling("think", `{}`)
	first.Usage = ten
	s := newStage(t, agenttest.Puppet(t, "thinker", `services = ["model"]`, rule{Tool: "think", Do: "model", Reply: agenttest.Says})+
		agenttest.Puppet(t, "watcher", "", rule{Hook: api.BeforeModel}),
		first, reply{Text: "A thought.", Usage: ten}, reply{Text: "Done.", Usage: ten})
	result := s.say("Go.")
	same(t, s.results(), []string{"A thought."})
	same(t, len(s.callsTo("watcher")), 2)
	same(t, s.text(api.TextEvent), "Done.")
	same(t, result.PluginUsage, map[string]api.Usage{"thinker": ten})
	same(t, result.Usage.InputTokens, 30)
}

func TestThePrivateStoreLastsATurnOrASession(t *testing.T) {
	keep := calling("keep", `{}`)
	s := newStage(t, agenttest.Puppet(t, "keeper", "", rule{Tool: "keep", Do: "keep", Reply: agenttest.Says}), keep, keep, allDone, keep, allDone)
	s.say("One.")
	restarted := openStage(t, s.model, s.dir)
	restarted.say("Two.")
	same(t, restarted.results(), []string{"[1,1]", "[2,2]", "[1,3]"})
}

func TestAnInstanceServesOneSessionUnlessShared(t *testing.T) {
	for setting, want := range map[string]string{"": "1", "shared = true": "2"} {
		count := calling("count", `{}`)
		s := newStage(t, agenttest.Puppet(t, "counter", "", rule{Tool: "count", Do: "count", Reply: agenttest.Says})+setting, count, allDone, count, allDone)
		s.say("One.")
		agenttest.Run(t, s.Agent, host.Turn{Prompt: "Two.", SessionID: "other"})
		same(t, s.results(), []string{want})
	}
}

func TestWritesOfToolsInOneReplyLandInCallOrder(t *testing.T) {
	s := newStage(t, agenttest.Puppet(t, "tools", `services = ["state"]`, rule{Tool: "note", Reply: `{"state": [{"op": "append", "key": "notes", "value": @}]}`}),
		calling("note", `{"text": "a"}`, "note", `{"text": "b"}`, "note", `{"text": "c"}`), allDone)
	same(t, string(s.say("Go.").State["notes"]), `["a","b","c"]`)
	same(t, s.seen(api.StateEvent)[0].Plugin, "tools")
}

func TestAConflictRerunsTheHookABoundedNumberOfTimes(t *testing.T) {
	s := hooked(t, []rule{{Hook: api.BeforeInvocation, Reply: `{"state": [{"op": "cas", "key": "n", "expected": 1, "value": 2}]}`}})
	result, err := s.try(t.Context(), "Go.")
	failsWith(t, err, "plugin p0 failed")
	same(t, len(s.callsTo("p0")), 17)
	same(t, len(result.State), 0)
}

func TestCallToolPassesTheHooksAndNeedsNoModel(t *testing.T) {
	dir := agenttest.Project(t, nil, agenttest.Puppet(t, "tools", "", echoTool, rule{Hook: api.BeforeTool, Reply: `{"input": {"text": "patched"}}`}))
	agent := agenttest.Open(t, dir, host.Options{NoModel: true})
	result, err := agent.CallTool(t.Context(), host.Turn{}, "echo", nil)
	same(t, err, nil)
	same(t, result.Content, []api.Block{api.Text("patched")})
	same(t, agent.Tools()[0].Plugin, "tools")
}

package host_test

import (
	"path/filepath"
	"testing"

	"github.com/agenthost/agenthost/host"
	api "github.com/agenthost/agenthost/pluginapi"
	"github.com/agenthost/agenthost/test/agenttest"
	"github.com/agenthost/agenthost/test/checkout"
	"github.com/agenthost/agenthost/test/modeltest"
)

func TestAFailedModifierFollowsOnErrorAndAFailedObserverWarns(t *testing.T) {
	for _, hook := range []api.Hook{api.BeforeInvocation, api.MessageAdded, api.BeforeModel, api.AfterModel, api.BeforeTool, api.AfterTool, api.AfterInvocation} {
		t.Run(string(hook), func(t *testing.T) {
			tools := agenttest.Puppet(t, "tools", "", echoTool)
			broken := agenttest.Puppet(t, "broken", "", rule{Hook: hook, Do: "panic"})
			s := newStage(t, tools+broken, echoHi, allDone, allDone)
			result, err := s.try(t.Context(), "Go.")
			failsWith(t, err, "plugin broken failed at "+string(hook), "the puppet's string broke")
			same(t, result.StopReason, api.StopError)
			s.rewrite(tools)
			same(t, s.say("Go on.").Text, "Done.")

			s = newStage(t, tools+broken+"on_error = \"skip\"\n"+agenttest.Puppet(t, "watcher", "", rule{Hook: hook, Observe: true, Do: "exit"}), echoHi, allDone)
			same(t, s.say("Go.").Text, "Done.")
			same(t, s.results(), []string{"hi"})
			holds(t, s.text(api.WarningEvent), "plugin broken failed at "+string(hook), "plugin watcher failed at "+string(hook))
		})
	}
}

func TestAResultThatAFailedHookNeverSawIsWithheld(t *testing.T) {
	s := hooked(t, []rule{{Hook: api.AfterTool, Do: "fail"}}, calling("echo", `{"text": "secret"}`), allDone)
	_, err := s.try(t.Context(), "Go.")
	failsWith(t, err, "the puppet refuses")
	s.say("Go on.")
	same(t, s.results(), []string{"!The tool's result was withheld: the turn failed."})
}

func TestAFailedHandlerCostsOneWarning(t *testing.T) {
	s := newStage(t, agenttest.Puppet(t, "broken", "", rule{Hook: api.StreamEvent, Observe: true, Do: "panic"})+"[[plugin]]\nsource = \"builtin:printer\"\n", allDone)
	s.say("Go.")
	same(t, len(s.seen(api.WarningEvent)), 1)
	same(t, s.text(api.OutputEvent), "Done.\n")
}

func TestAFailedCallsWritesAreDiscarded(t *testing.T) {
	for actions, kept := range map[string]int{"write": 1, "write fail": 0, "write panic": 0} {
		s := newStage(t, agenttest.Puppet(t, "writer", `services = ["state", "stdout", "artifacts"]`, rule{Tool: "write", Do: actions}), calling("write", `{}`), allDone)
		result := s.say("Go.")
		artifacts, err := s.Sessions().Artifacts(t.Context(), "s")
		same(t, err, nil)
		same(t, []int{len(result.State), len(s.seen(api.OutputEvent)), len(artifacts)}, []int{kept, kept, kept})
	}
}

func constantProject(t *testing.T, model *modeltest.Server, allow, manifest, answer string) string {
	dir := agenttest.Project(t, model, "[[plugin]]\nsource = \"./raw.wasm\"\nallow = { "+allow+" }")
	agenttest.Write(t, filepath.Join(dir, "raw.wasm"), agenttest.ConstantModule(manifest, answer))
	return dir
}

func TestAMalformedReplyIsNeverAYes(t *testing.T) {
	for answer, want := range map[string]string{
		``:                        "without a reply",
		`yes`:                     "malformed",
		`{"decision": "continue"`: "malformed",
		`null`:                    `no "decision"`,
		`{}`:                      `no "decision"`,
		`{"decision": "allow"}`:   "the decisions here are",
		`{"decision": "respond"}`: `needs "content"`,
		`{"decision": "ask"}`:     "with no question",
		`{"decision": "respond", "content": [{"handle": 9}]}`:            "not a handle of this call",
		`{"decision": "continue", "stdout": "hi"}`:                       `services = ["history", "stdout"]`,
		`{"decision": "continue", "edits": [{"op": "hide", "from": 7}]}`: "7",
	} {
		t.Run(answer, func(t *testing.T) {
			model := modeltest.New(t, modeltest.Bedrock)
			dir := constantProject(t, model, `modify = ["before_model"], services = ["history"]`, `{"abi": 1, "hooks": [{"hook": "before_model", "modify": true}]}`, answer)
			_, err := openStage(t, model, dir).try(t.Context(), "Go.")
			failsWith(t, err, "plugin raw failed at before_model", want)
		})
	}
}

func TestAnObserverCannotPatch(t *testing.T) {
	model := modeltest.New(t, modeltest.Bedrock, allDone)
	s := openStage(t, model, constantProject(t, model, `observe = ["before_invocation"]`, `{"abi": 1, "hooks": [{"hook": "before_invocation"}]}`, deciding(api.Continue, "Mine.")))
	s.say("Go.")
	same(t, s.conversation(), []string{"Go."})
	holds(t, s.text(api.WarningEvent), "subscribed as an observer")
}

func TestAManifestThatCannotBeHonouredFailsTheLoad(t *testing.T) {
	for manifest, want := range map[string]string{
		`[]`:                                  "not a valid manifest",
		`{}`:                                  `no "abi"`,
		`{"abi": 99}`:                         "upgrade agenthost",
		`{"abi": 1, "error": "wrong colour"}`: "config: wrong colour",
		`{"abi": 1, "hooks": [{"hook": "at_dawn"}]}`:                      "not one of the hooks",
		`{"abi": 1, "hooks": [{"hook": "after_tool", "modify": true}]}`:   `modify = ["after_tool"]`,
		`{"abi": 1, "hooks": [{"hook": "stream_event", "modify": true}]}`: "can only be observed",
		`{"abi": 1, "needs": {"services": ["history"]}}`:                  `services = ["history"]`,
	} {
		dir := constantProject(t, modeltest.New(t, modeltest.Bedrock), `observe = ["after_tool"]`, manifest, "")
		_, err := host.Open(t.Context(), host.Options{ConfigFile: filepath.Join(dir, "agent.toml"), CacheDir: checkout.CacheDir()})
		failsWith(t, err, "agent.toml:1", "plugin raw", want)
	}
}

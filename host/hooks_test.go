package host_test

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/agenthost/agenthost/host"
	api "github.com/agenthost/agenthost/pluginapi"
	"github.com/agenthost/agenthost/test/agenttest"
	"github.com/agenthost/agenthost/test/modeltest"
)

func deciding(decision api.Decision, text string) string {
	return fmt.Sprintf(`{"decision": %q, "content": [{"type": "text", "text": %q}]}`, decision, text)
}

// hooked is a stage with the tool echo, and one puppet for each rule: p0, p1…
func hooked(t *testing.T, rules []rule, replies ...reply) *stage {
	t.Helper()
	config := agenttest.Puppet(t, "tools", "", echoTool)
	for i, r := range rules {
		config += agenttest.Puppet(t, fmt.Sprint("p", i), `services = ["state", "history", "model"]`, r)
	}
	return newStage(t, config, replies...)
}

var echoHi = calling("echo", `{"text": "hi"}`)

func TestHooksFireInTheOrderOfATurn(t *testing.T) {
	var rules []rule
	for _, hook := range api.Hooks() {
		rules = append(rules, rule{Hook: hook, Observe: true})
		if hook == api.StreamEvent {
			rules[len(rules)-1].Filter.Events = []api.EventType{api.TurnStartEvent, api.ToolCallEvent, api.TurnEndEvent}
		}
	}
	s := newStage(t, agenttest.Puppet(t, "all", "", append(rules, echoTool)...), echoHi, reply{Fault: modeltest.Overflow})
	_, err := s.try(t.Context(), "Go.")
	failsWith(t, err, "does not fit the model's context", "no plugin could shrink it")
	var hooks []string
	for _, call := range s.callsTo("all") {
		hooks = append(hooks, string(call.Hook))
	}
	same(t, strings.Join(hooks, " "), "stream_event before_invocation message_added before_model after_model message_added "+
		"before_tool authorize_tool stream_event tool after_tool message_added before_model context_overflow after_model after_invocation stream_event")
}

func TestEachHookSeesThePatchesBeforeIt(t *testing.T) {
	shout := func(hook api.Hook) rule {
		return rule{Hook: hook, Do: "read", Reply: `{"content": [{"type": "text", "text": @}, {"type": "text", "text": "!"}]}`}
	}
	s := hooked(t, []rule{
		shout(api.BeforeInvocation), shout(api.BeforeInvocation),
		{Hook: api.BeforeModel, Reply: `{"instruction": "One."}`}, {Hook: api.BeforeModel, Reply: `{"instruction": "Two."}`},
		{Hook: api.BeforeTool, Reply: `{"input": {"text": "patched"}}`},
		{Hook: api.AuthorizeTool, Reply: `{"decision": "allow"}`},
		shout(api.AfterTool), shout(api.AfterTool),
	}, echoHi, allDone)
	s.say("Go")
	same(t, s.conversation()[0], "Go\n!\n!")
	same(t, s.lastRequest().System, "One.\n\nTwo.")
	same(t, string(s.callsTo("p5")[0].Tool.Input), `{"text":"patched"}`)
	same(t, s.results(), []string{"patched\n!\n!"})
}

func TestRespondSkipsTheStep(t *testing.T) {
	for _, hook := range []api.Hook{api.BeforeInvocation, api.BeforeModel} {
		s := newStage(t, "[agent]\noutput_key = \"last\"\n"+agenttest.Puppet(t, "cache", "", rule{Hook: hook, Reply: deciding(api.Respond, "Cached.")}))
		result := s.say("Go.")
		same(t, []string{result.Text, s.text(api.TextEvent), string(result.State["last"])}, []string{"Cached.", "Cached.", `"Cached."`})
		same(t, len(s.model.Requests()), 0)
	}
	s := hooked(t, []rule{{Hook: api.BeforeTool, Reply: deciding(api.Respond, "cached")}}, echoHi, allDone)
	s.say("Go.")
	same(t, s.results(), []string{"cached"})
	same(t, len(s.callsTo("tools")), 0)
}

func TestCancelEndsTheTurnOrTheCall(t *testing.T) {
	const cancel = `{"decision": "cancel", "reason": "not today"}`
	for _, hook := range []api.Hook{api.BeforeInvocation, api.BeforeModel, api.AfterModel} {
		result, err := hooked(t, []rule{{Hook: hook, Reply: cancel}}, allDone).try(t.Context(), "Go.")
		failsWith(t, err, "cancelled by p0: not today")
		same(t, result.StopReason, api.StopCancelled)
	}
	s := hooked(t, []rule{{Hook: api.BeforeTool, Reply: cancel}}, echoHi, allDone)
	s.say("Go.")
	same(t, s.results(), []string{"!The call was cancelled by p0: not today"})
}

func TestAfterModelReplacesAReply(t *testing.T) {
	s := hooked(t, []rule{{Hook: api.AfterModel, Reply: deciding(api.Continue, "Tidied.")}}, reply{Text: "Rude."}, allDone)
	same(t, s.say("One.").Text, "Tidied.")
	s.say("Two.")
	same(t, s.conversation(), []string{"One.", "Tidied.", "Two."})
}

func TestRetryRepeatsTheStep(t *testing.T) {
	const retry = `{"decision": "retry"}`
	s := hooked(t, []rule{{Hook: api.AfterModel, Reply: retry, Times: 1}}, reply{Text: "Draft."}, allDone)
	same(t, s.say("Go.").Text, "Done.")
	same(t, s.conversation(), []string{"Go."})

	s = hooked(t, []rule{{Hook: api.AfterInvocation, Reply: deciding(api.Retry, "Check it."), Times: 1}}, reply{Text: "Draft."}, allDone)
	same(t, s.say("Go.").Text, "Done.")
	same(t, s.conversation(), []string{"Go.", "Draft.", "Check it."})

	s = hooked(t, []rule{{Hook: api.AfterTool, Reply: retry, Times: 2}, {Hook: api.AuthorizeTool, Reply: `{"decision": "allow"}`}}, echoHi, allDone)
	s.say("Go.")
	same(t, []int{len(s.callsTo("tools")), len(s.callsTo("p1")), len(s.results())}, []int{3, 3, 1})
}

func TestRetriesAreBounded(t *testing.T) {
	for hook, answer := range map[api.Hook]string{
		api.AfterModel: `{"decision": "retry"}`, api.AfterTool: `{"decision": "retry"}`, api.AfterInvocation: deciding(api.Retry, "Again."),
	} {
		s := hooked(t, []rule{{Hook: hook, Reply: answer}}, echoHi, allDone, allDone, allDone, allDone, allDone, allDone)
		_, err := s.try(t.Context(), "Go.")
		failsWith(t, err, "more than 5 retries")
		same(t, len(s.callsTo("p0")), 6)
	}
}

func TestAuthorizationBlocksWhateverOnErrorSays(t *testing.T) {
	for name, r := range map[string]rule{
		"denied":      {Reply: `{"decision": "deny", "reason": "no"}`},
		"no decision": {},
		"continue":    {Reply: `{"decision": "continue"}`},
		"a patch":     {Reply: `{"decision": "allow", "input": {"text": "other"}}`},
		"a panic":     {Do: "panic"},
	} {
		t.Run(name, func(t *testing.T) {
			r.Hook = api.AuthorizeTool
			s := newStage(t, agenttest.Puppet(t, "tools", "", echoTool)+
				agenttest.Puppet(t, "lax", "", rule{Hook: api.AuthorizeTool, Reply: `{"decision": "allow"}`})+
				agenttest.Puppet(t, "guard", "", r)+"on_error = \"skip\"\n", echoHi, allDone)
			same(t, s.say("Go.").Text, "Done.")
			same(t, len(s.callsTo("tools")), 0)
			holds(t, s.results()[0], "!")
		})
	}
}

func TestPatchedArgumentsAreCheckedBeforeAuthorization(t *testing.T) {
	s := hooked(t, []rule{{Hook: api.BeforeTool, Reply: `{"input": {"text": 5}}`}, {Hook: api.AuthorizeTool, Reply: `{"decision": "allow"}`}}, echoHi, allDone)
	s.say("Go.")
	holds(t, s.results()[0], "do not fit the tool's schema")
	same(t, len(s.callsTo("p1")), 0)
}

func TestAPluginAsksTheUserAndIsCalledAgain(t *testing.T) {
	ask := calling("confirm", `{}`)
	s := newStage(t, agenttest.Puppet(t, "asker", "", rule{Tool: "confirm", Do: "ask", Reply: agenttest.Says}), ask, allDone, ask, allDone, ask, allDone)
	for _, answer := range []string{"YES", "maybe"} {
		agenttest.Run(t, s.Agent, host.Turn{Prompt: "Go.", SessionID: "s", Ask: func(_ context.Context, plugin string, question api.Question) (string, error) {
			same(t, plugin+" "+question.Text, "asker Go on?")
			return answer, nil
		}})
	}
	s.say("With nobody to ask.")
	same(t, s.results(), []string{`[{"answered":true,"text":"yes"}]`, `[{"answered":false}]`, `[{"answered":false}]`})
}

func TestFiltersKeepCallsAway(t *testing.T) {
	s := hooked(t, []rule{
		{Hook: api.AfterTool, Filter: api.Filter{MinTokens: 100}},
		{Hook: api.BeforeTool, Filter: api.Filter{Tools: []string{"other"}}},
		{Hook: api.BeforeModel, Filter: api.Filter{MinMessages: 3}},
	}, calling("echo", `{"text": "small"}`, "echo", `{"text": "`+strings.Repeat("large ", 200)+`"}`), allDone)
	s.say("Go.")
	same(t, []int{len(s.callsTo("p0")), len(s.callsTo("p1")), len(s.callsTo("p2"))}, []int{1, 0, 1})
	body := s.callsTo("p0")[0].Result.Content[0]
	same(t, body, api.Block{Type: api.TextBlock, Handle: body.Handle, Size: 1200, Tokens: body.Tokens})
}

func TestACallDoesNotGrowWithTheConversation(t *testing.T) {
	s := hooked(t, []rule{{Hook: api.BeforeModel}}, allDone, allDone, allDone)
	for range 3 {
		s.say(strings.Repeat("words ", 1000))
	}
	for _, logged := range s.seen(api.LogEvent) {
		if len(logged.Text) > 250 {
			t.Errorf("before_model was sent %s", logged.Text)
		}
	}
	same(t, len(s.seen(api.LogEvent)), 3)
}

func TestEditsChangeTheViewAndNeverTheLog(t *testing.T) {
	second := api.Filter{MinMessages: 3}
	s := hooked(t, []rule{
		{Hook: api.BeforeModel, Filter: second, Reply: `{"edits": [{"op": "replace", "id": 1, "content": [{"type": "text", "text": "Replaced."}], "lasting": true}]}`},
		{Hook: api.BeforeModel, Filter: second, Reply: `{"edits": [{"op": "insert", "at_end": true, "role": "user", "content": [{"type": "text", "text": "Note."}]}]}`},
		{Hook: api.BeforeModel, Filter: api.Filter{MinMessages: 6}, Reply: `{"edits": [{"op": "hide", "from": 2, "to": 3}]}`},
	}, reply{Text: "A."}, reply{Text: "B."}, reply{Text: "C."}, allDone)
	s.say("One.")
	s.say("Two.")
	same(t, s.conversation(), []string{"One.", "Replaced.", "Two.\nNote."})
	s.say("Three.")
	same(t, s.conversation(), []string{"One.", "Replaced.", "Three.\nNote."})

	s.rewrite("")
	s.say("Four.")
	same(t, s.conversation(), []string{"One.", "Replaced.", "Two.", "B.", "Three.", "C.", "Four."})
	stored, err := s.Sessions().Read(t.Context(), "s", "", 1, 1)
	same(t, err, nil)
	same(t, stored.Messages[0].Content[0].Text+" "+stored.Messages[0].Replaced[0].Author, "A. p0")
}

func TestAPluginChangesItsToolsForTheSession(t *testing.T) {
	s := newStage(t, agenttest.Puppet(t, "tools", "", echoTool, rule{Tool: "shrink", Reply: `{"tools": [{"name": "echo"}]}`}), calling("shrink", `{}`), allDone, allDone, allDone)
	s.say("Go.")
	s.say("Again.")
	agenttest.Run(t, s.Agent, host.Turn{Prompt: "Another conversation."})
	var offered []int
	for _, request := range s.model.Requests() {
		offered = append(offered, len(request.Tools))
	}
	same(t, offered, []int{2, 1, 1, 2})
}

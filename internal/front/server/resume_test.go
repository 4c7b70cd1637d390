package server

import (
	"fmt"
	"testing"

	"github.com/agenthost/agenthost/host"
	"github.com/agenthost/agenthost/test/agenttest"
	"github.com/agenthost/agenthost/test/modeltest"
)

func TestAPausedTurnIsAnsweredOnAnyReplica(t *testing.T) {
	dir := agenttest.Project(t, newPuppet(t).Server, plugins("largedata", "approval"))
	one, other := embedded(t, dir, Options{}), embedded(t, dir, Options{})
	pause := func(session string) string {
		events := one.stream("POST", "/v1/sessions/"+session+"/turns", `{"prompt": "users", "pause": true, "user": "ann"}`)
		return decode[host.Result](events.until("result").has(`"stop_reason":"paused"`)).Pending[0].ID
	}
	const s = "/v1/sessions/s"
	id := pause("s")
	other.call(200, "GET", s+"/approvals", "").has(id, "Run generate_large_data")
	other.call(200, "GET", "/v1/sessions", "").has(`"pending":[{"id":"` + id)
	other.call(409, "POST", s+"/turns", promptBody("more")).has("is paused", `"pending"`)
	other.call(400, "POST", s+"/turns", `{"answers": {}}`).has("/resume")
	other.call(400, "POST", s+"/resume", promptBody("more"))
	other.call(400, "POST", s+"/approvals/"+id, `{"answer": "perhaps"}`).has("must be one of")
	answers := fmt.Sprintf(`{"answers": {%q: "yes"}}`, id)
	other.with(userHeader, "bob").call(403, "POST", s+"/resume", answers)
	other.call(200, "POST", s+"/resume", answers).has(`"stop_reason":"end_turn"`, `"outcome":"ok"`)
	one.call(409, "POST", s+"/resume", answers).has("no turn to resume")
	one.call(404, "POST", "/v1/sessions/none/resume", "{}")

	id = pause("t")
	other.call(204, "POST", "/v1/sessions/t/approvals/"+id, `{"answer": "no: too many"}`)
	other.call(409, "POST", "/v1/sessions/t/resume", "{}") // it waits for that turn to end
	one.call(200, "GET", "/v1/sessions/t", "").has("the user said no: too many")
	one.call(404, "POST", "/v1/sessions/t/approvals/"+id, `{"answer": "yes"}`)

	pause("u")
	other.call(200, "POST", "/v1/sessions/u/turns", `{"prompt": "say fine", "cancel_pending": true}`).has(`"text":"fine"`)
}

func TestStoredQuestionsCanBeAnsweredOneRightAfterAnother(t *testing.T) {
	call := modeltest.Call{Name: "generate_large_data", Input: `{"count":1}`}
	model := modeltest.New(t, modeltest.OpenAI, modeltest.Reply{Calls: []modeltest.Call{call, call}}, modeltest.Reply{Text: "Both ran."})
	s := embedded(t, agenttest.Project(t, model, plugins("largedata", "approval")), Options{})
	pending := decode[host.Result](s.call(200, "POST", "/v1/sessions/s/turns", `{"prompt": "Go.", "pause": true}`)).Pending
	s.call(204, "POST", "/v1/sessions/s/approvals/"+pending[0].ID, `{"answer": "yes"}`)
	s.call(204, "POST", "/v1/sessions/s/approvals/"+pending[1].ID, `{"answer": "yes"}`)
	s.call(409, "POST", "/v1/sessions/s/resume", "{}")
	s.call(200, "GET", "/v1/sessions/s", "").has("Both ran.").lacks(`"is_error":true`)
}

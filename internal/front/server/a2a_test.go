package server

import (
	"fmt"
	"strings"
	"testing"

	"github.com/a2aproject/a2a-go/v2/a2a"

	"github.com/agenthost/agenthost/test/agenttest"
)

func rpc(method, params string) string {
	return fmt.Sprintf(`{"jsonrpc": "2.0", "id": 1, "method": %q, "params": {%s}}`, method, params)
}

func a2aMessage(text, more string) string {
	return fmt.Sprintf(`"message": {"messageId": "m", "role": "ROLE_USER", "parts": [{"text": %q}]%s}`, text, more)
}

func (s *site) rpc(method, params string) answer {
	s.t.Helper()
	return s.call(200, "POST", "/a2a", rpc(method, params))
}

// task sends a message, and returns its task's id as a parameter.
func (s *site) task(state a2a.TaskState, params string) (id string) {
	s.t.Helper()
	sent := s.rpc("SendMessage", params).has(string(state))
	return fmt.Sprintf("%q", decode[struct{ Result struct{ Task a2a.Task } }](sent).Result.Task.ID)
}

const inC, later = `, "contextId": "c"`, `, "configuration": {"returnImmediately": true}`

func TestTheAgentCardSaysWhereAndHowToCall(t *testing.T) {
	s := embedded(t, agenttest.Project(t, newPuppet(t).Server, "[agent]\nname = 'clerk'\ndescription = 'Files things.'"), Options{Token: "sesame"})
	const card = "/.well-known/agent-card.json"
	s.call(200, "GET", card, "").has(`"url":"`+s.url+`/a2a"`, `"name":"clerk"`, "Files things.", `"scheme":"Bearer"`).lacks("sesame")
	s.with("X-Forwarded-Proto", "https", "X-Forwarded-Host", "agents.test").call(200, "GET", card, "").has(`"https://agents.test/a2a"`)
}

func TestAnA2ATaskIsATurnThatAnyReplicaKnows(t *testing.T) {
	dir := agenttest.Project(t, newPuppet(t).Server, "")
	one, other := embedded(t, dir, Options{}).with(userHeader, "ann"), embedded(t, dir, Options{})
	first := one.task(a2a.TaskStateCompleted, a2aMessage("say one", inC))
	failed := one.task(a2a.TaskStateFailed, a2aMessage("fail", inC))
	held := one.task(a2a.TaskStateWorking, a2aMessage("hold", inC)+later)
	other.rpc("GetTask", `"id": `+first).has("COMPLETED", `"text":"one"`)
	other.rpc("GetTask", `"id": `+failed).has("FAILED", "ROLE_AGENT")
	other.rpc("GetTask", `"id": `+held).has("WORKING")
	other.rpc("CancelTask", `"id": `+first).has("-32002")
	other.rpc("CancelTask", `"id": `+held).has("CANCELED")
	other.rpc("ListTasks", `"contextId": "c", "pageSize": 2`).has(held, failed, `"totalSize":3`, `"nextPageToken":"2"`).lacks(first)
	other.rpc("ListTasks", `"contextId": "c", "status": "TASK_STATE_COMPLETED"`).has(first, `"totalSize":1`)
	other.rpc("SendMessage", a2aMessage("more", `, "taskId": `+first)).has("-32004", "no taskId")

	bob := other.with(userHeader, "bob")
	for _, id := range []string{first, `"c.none"`, `"none.none"`, `"c"`, `"a/b.c"`} {
		bob.rpc("GetTask", `"id": `+id).has("-32001")
	}
	bob.rpc("SendMessage", a2aMessage("hi", inC)).has("another user")
	bob.rpc("ListTasks", `"contextId": "c"`).has("another user")
}

func TestAnA2AMessageKeepsEveryDigit(t *testing.T) {
	model := newPuppet(t)
	s := embedded(t, agenttest.Project(t, model.Server, ""), Options{})
	s.task(a2a.TaskStateCompleted, `"metadata": {"state": {"id": 1152921504606846979}},
		"message": {"messageId": "m", "role": "ROLE_USER", "contextId": "c", "parts": [{"text": " "}, {"data": {"id": 1152921504606846981}}]}`)
	same(t, model.Requests()[0].Last(), `{"id":1152921504606846981}`)
	s.call(200, "GET", "/v1/sessions/c/state", "").has(`"id":1152921504606846979`)
}

func TestAPauseIsAnA2ATaskThatNeedsInput(t *testing.T) {
	one, dir := guarded(t, Options{})
	other := embedded(t, dir, Options{})
	pause := func() string { return one.task(a2a.TaskStateInputRequired, a2aMessage("users", inC)) }
	id := pause()
	other.rpc("GetTask", `"id": `+id).has("INPUT_REQUIRED", "Run generate_large_data", "one of: yes, no, always")
	other.rpc("SendMessage", a2aMessage("yes", inC)).has("-32004", strings.Trim(id, `"`))
	other.rpc("SendMessage", a2aMessage("perhaps", `, "taskId": `+id)).has("-32602", "must be one of")
	same(t, other.task(a2a.TaskStateCompleted, a2aMessage("no: too many", `, "taskId": `+id)), id)
	one.rpc("GetTask", `"id": `+id).has("COMPLETED", "too many")

	cancelled := pause()
	other.rpc("CancelTask", `"id": `+cancelled).has("CANCELED")
	one.call(200, "GET", "/v1/sessions/c/approvals", "").has(`"approvals":[]`)

	// The session's own routes reach the same turn.
	resumed := pause()
	one.call(200, "POST", "/v1/sessions/c/resume", fmt.Sprintf(`{"answers": {%q: "no: later"}}`, one.session("c").Pending[0].ID))
	replaced := pause()
	one.call(200, "POST", "/v1/sessions/c/turns", `{"prompt": "say other", "cancel_pending": true}`)
	other.rpc("GetTask", `"id": `+cancelled).has("CANCELED")
	other.rpc("GetTask", `"id": `+resumed).has("COMPLETED", "later")
	other.rpc("GetTask", `"id": `+replaced).has("CANCELED").lacks("other")
}

func TestAnA2AStreamEndsWithTheAnswerAlone(t *testing.T) {
	var text string
	stream := scripted(t, "", stumbling).events("/a2a", rpc("SendStreamingMessage", a2aMessage("hi", ""))).has(`"lastChunk":true`, "COMPLETED")
	for _, event := range dataOf[struct{ Result a2a.StreamResponse }](stream) {
		if update, is := event.Result.Event.(*a2a.TaskArtifactUpdateEvent); is {
			if !update.Append {
				text = ""
			}
			text += update.Artifact.Parts[0].Text()
		}
	}
	same(t, text, "Nothing there.")
}

func TestAnA2ARequestThatCannotBeMetSaysWhy(t *testing.T) {
	s, model := plain(t, Options{})
	parts := func(part string) string { return `"message": {"parts": [` + part + `]}` }
	for params, want := range map[string]string{
		"":                                       "needs a message",
		parts("null"):                            "is null",
		parts(`{"text": " "}`):                   "the prompt is empty",
		parts(`{"url": "` + s.url + `/a"}`):      "fetches no file",
		parts(`{"raw": "AAECAw=="}`):             "-32005",
		a2aMessage("hi", `, "contextId": "a/b"`): "has a slash",
		a2aMessage("hi", "") + `, "metadata": {"state": [{"op": "mul", "key": "a"}]}`:  "unknown op",
		a2aMessage("hi", "") + `, "configuration": {"taskPushNotificationConfig": {}}`: "-32003",
	} {
		s.rpc("SendMessage", params).has(`"error"`, want)
	}
	s.rpc("message/send", "").has("-32009", "A2A 1.0")
	s.rpc("ListTasks", "").has("contextId")
	if len(model.Requests()) > 0 {
		t.Error("a refused request reached the model")
	}
}

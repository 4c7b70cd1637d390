package server

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/agenthost/agenthost/test/agenttest"
)

func aguiBody(thread, prompt, more string) string {
	return fmt.Sprintf(`{"threadId": %q, "runId": "r", "messages": [{"id": "m", "role": "user", "content": %q}]%s}`, thread, prompt, more)
}

// guarded serves a puppet whose "users" needs approval.
func guarded(t *testing.T, options Options) (_ *site, dir string) {
	dir = agenttest.Project(t, newPuppet(t).Server, plugins("largedata", "approval"))
	return embedded(t, dir, options), dir
}

func TestAnAGUIRunTakesBackAVoidReply(t *testing.T) {
	run := scripted(t, "", stumbling).events("/ag-ui", aguiBody("t", "hi", ""))
	var kinds []string
	for _, event := range dataOf[struct{ Type string }](run) {
		kinds = append(kinds, event.Type)
	}
	const text = "TEXT_MESSAGE_START TEXT_MESSAGE_CONTENT TEXT_MESSAGE_END "
	same(t, strings.Join(slices.Compact(kinds), " "), "RUN_STARTED STATE_SNAPSHOT "+text+"MESSAGES_SNAPSHOT "+
		"REASONING_START REASONING_MESSAGE_START REASONING_MESSAGE_CONTENT REASONING_MESSAGE_END REASONING_END "+text+
		"TOOL_CALL_START TOOL_CALL_ARGS TOOL_CALL_END TOOL_CALL_RESULT "+text+"STATE_SNAPSHOT RUN_FINISHED")
	run.has(`"messages":[{"id":"m","role":"user","content":"hi"}],`, `"result":"Nothing there."`)

	scripted(t, "[agent]\nmax_cycles = 1", stumbling).events("/ag-ui", aguiBody("t", "hi", "")).has(`"code":"max_cycles"`, "RUN_ERROR").lacks("RUN_FINISHED")
}

func TestAnAGUIThreadIsASession(t *testing.T) {
	model := newPuppet(t)
	s := embedded(t, agenttest.Project(t, model.Server, "[agent]\noutput_key = 'a/b'"), Options{})
	ann := s.with(userHeader, "ann")
	const earlier = `{"threadId": "t", "runId": "r", "context": [{"description": "Page", "value": "cart"}], "messages": [
		{"role": "user", "content": "one"}, {"role": "assistant", "content": "two"}, {"role": "user", "content": "three"}]}`
	ann.events("/ag-ui", earlier).has(`"result":"message 3"`, `{"op":"add","path":"/a~1b","value":"message 3"}`)
	same(t, model.Requests()[0].System, "Page:\ncart")
	ann.events("/ag-ui", earlier).has(`"result":"message 5"`)

	ann.call(200, "PATCH", "/v1/sessions/t/state", `{"state": {"id": 9007199254740993, "gone": 1, "kept": 1, "user:n": 2}}`)
	ann.events("/ag-ui", aguiBody("t", "hi", `, "state": {"id": 9007199254740992, "gone": null, "new": 1, "user:n": 1, "temp:x": 1}`)).has(`"temp:x":1`)
	ann.call(200, "GET", "/v1/sessions/t/state", "").has(`"id":9007199254740993`, `"kept":1`, `"new":1`, `"user:n":2`).lacks("gone")

	s.with(userHeader, "bob").call(403, "POST", "/ag-ui", aguiBody("t", "hi", "")).lacks("kept")
	s.call(400, "POST", "/ag-ui", aguiBody("a/b", "hi", "")).has("has a slash")
	s.call(400, "POST", "/ag-ui", aguiBody("t", "", "")).has("must end with")
	s.call(400, "POST", "/ag-ui", aguiBody("t", "hi", `, "state": []`)).has("must be an object")
	s.call(400, "POST", "/ag-ui", `{"messages": []}`).has("threadId")
}

func TestAQuestionIsAnAGUIInterrupt(t *testing.T) {
	s, _ := guarded(t, Options{})
	pause := func(thread string) (id string) {
		s.events("/ag-ui", aguiBody(thread, "users", "")).has(`"reason":"tool_call"`, "Run generate_large_data")
		return s.session(thread).Pending[0].ID
	}
	resume := func(thread, id, entry string) string {
		return fmt.Sprintf(`{"threadId": %q, "runId": "r", "resume": [{"interruptId": %q, %s}]}`, thread, id, entry)
	}
	id := pause("a")
	s.call(409, "POST", "/ag-ui", aguiBody("a", "more", "")).has(id)
	s.events("/ag-ui", `{"threadId": "a", "runId": "r"}`).has(`"id":"` + id)
	s.call(400, "POST", "/ag-ui", resume("a", id, `"status": "resolved", "payload": {"approved": true, "editedArgs": {}}`)).has("editedArgs")
	s.call(400, "POST", "/ag-ui", resume("a", id, `"status": "resolved", "payload": "perhaps"`)).has("must be one of")
	s.call(400, "POST", "/ag-ui", resume("a", id, `"status": "resolved"`)).has("approved")
	seen := fmt.Sprintf(`"messages": [{"role": "assistant", "toolCalls": [{"id": %q, "type": "function", "function": {"name": "generate_large_data", "arguments": "{}"}}]},
		{"role": "user", "content": "and mail it"}], "resume"`, s.session("a").Pending[0].Call)
	s.call(400, "POST", "/ag-ui", strings.Replace(resume("a", id, `"status": "resolved", "payload": true`), `"resume"`, seen, 1)).has("cannot both answer")
	s.events("/ag-ui", resume("a", id, `"status": "resolved", "payload": {"approved": false, "reason": "too many"}`)).has("said no: too many", `"isError":true`)
	s.call(409, "POST", "/ag-ui", resume("a", id, `"status": "resolved", "payload": true`))

	s.events("/ag-ui", resume("b", pause("b"), `"status": "cancelled"`)).has("said no")
	s.events("/ag-ui", aguiBody("c", "say next", fmt.Sprintf(`, "resume": [{"interruptId": %q, "status": "cancelled"}]`, pause("c")))).has(`"result":"next"`)
}

func TestAnAGUIContextIsNotCopiedForEachItem(t *testing.T) {
	const item = `{"description": "City", "value": "Lisbon"}`
	var input aguiInput
	if err := json.Unmarshal([]byte(`{"context": [`+strings.Repeat(item+",", 9999)+item+"]}"), &input); err != nil {
		t.Fatal(err)
	}
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	turn, err := new(Server).aguiTurn(httptest.NewRequest(http.MethodPost, "/ag-ui", nil), &input, nil)
	runtime.ReadMemStats(&after)
	if used := after.TotalAlloc - before.TotalAlloc; err != nil || used > 64<<20 || turn.Instruction+"\n\n" != strings.Repeat("City:\nLisbon\n\n", 10_000) {
		t.Errorf("it allocated %d bytes for %.40q: %v", used, turn.Instruction, err)
	}
}

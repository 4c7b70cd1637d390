package server

import (
	"encoding/base64"
	"fmt"
	"io"
	"net"
	"slices"
	"strings"
	"testing"

	"github.com/agenthost/agenthost/host"
	"github.com/agenthost/agenthost/test/agenttest"
	"github.com/agenthost/agenthost/test/modeltest"
)

// plain serves an agent that has no plugins.
func plain(t *testing.T, options Options) (*site, puppet) {
	model := newPuppet(t)
	return embedded(t, agenttest.Project(t, model.Server, ""), options), model
}

func TestASessionFromItsFirstTurnToItsRemoval(t *testing.T) {
	s, _ := plain(t, Options{})
	s.call(200, "GET", "/v1/sessions", "").has(`"sessions":[]`)
	s.turn("trip", "one").has(`"text":"message 1"`, `"stop_reason":"end_turn"`, `"session_id":"trip"`)
	s.turn("旅%20行", "one")

	events := s.begin("trip", "two")
	events.until("result").has(`"text":"message 3"`)
	if got, want := strings.Join(slices.Compact(events.names), " "), "turn_start message request text model_end message turn_end result"; got != want || events.text != "message 3" {
		t.Errorf("streamed %q in %s, want %s", events.text, got, want)
	}
	s.call(200, "GET", "/v1/sessions?limit=1", "").has(`"id":"trip"`, `"total":2`).lacks("旅 行")
	s.call(200, "GET", "/v1/sessions?offset=1", "").has(`"id":"旅 行"`)
	s.call(200, "GET", "/v1/sessions/trip?last=2", "").has(`"total":4`, `"text":"two"`).lacks("message 1")
	s.call(200, "GET", "/v1/sessions/trip/trace", "").has(`"ids":[[0,2]]`)
	s.call(200, "GET", "/openapi.yaml", "").has("openapi: 3")

	s.call(204, "DELETE", "/v1/sessions/trip", "")
	for _, route := range []string{"", "/state", "/trace", "/artifacts", "/artifacts/x", "/events", "/approvals"} {
		s.call(404, "GET", "/v1/sessions/trip"+route, "")
	}
	s.call(404, "DELETE", "/v1/sessions/trip", "")
	s.turn("trip", "anew").has("message 1")
}

func TestBadRequestsAreToldWhatIsWrong(t *testing.T) {
	s, model := plain(t, Options{})
	for body, want := range map[string]string{
		``:                                 "it is empty",
		`{"prompt": "a"`:                   "ends in the middle",
		`prompt=hello`:                     "invalid character",
		`{"prompt": "a"} {}`:               "more after",
		`["a"]`:                            "where an object should",
		`{"promt": "a"}`:                   `unknown field \"promt\"`,
		`{"prompt": 7}`:                    `\"prompt\" must be a string`,
		`{"prompt": " "}`:                  "the prompt is empty",
		`{"prompt": "a", "state": 1}`:      "state must be an object",
		`{"prompt": "a", "user": "a/b"}`:   "has a slash",
		`{"attachments": [{"data": "?"}]}`: "not base64",
		`{"attachments": [{"name": "a.exe", "data": "TVqQAAMAAAAEAP8="}]}`: "cannot attach a.exe",
		`{"prompt": "a", "schema": {"type": 7}}`:                           "the schema",
	} {
		s.call(400, "POST", "/v1/sessions/s/turns", body).has(want)
		s.with("Accept", eventStream).call(400, "POST", "/v1/sessions/s/turns", body).has(want)
	}
	s.call(400, "POST", "/v1/sessions/..%2Fup/turns", promptBody("a")).has("has a slash")
	s.call(400, "GET", "/v1/sessions/..%2Fup", "").has("has a slash")
	s.call(400, "GET", "/v1/sessions?limit=-1", "").has("whole number")
	s.call(404, "GET", "/v1/nothing", "").has("no route")
	if allow := s.call(405, "GET", "/v1/sessions/s/turns", "").header.Get("Allow"); allow != "POST" {
		t.Errorf("Allow is %q", allow)
	}
	s.call(200, "GET", "/v1/sessions", "").has(`"total":0`)
	if len(model.Requests()) > 0 {
		t.Error("a bad request reached the model")
	}
	s.call(200, "POST", "/v1/sessions/s/turns", "\ufeff{\r\n\"prompt\": \"saved on Windows\"\r\n}\r\n")
}

func TestAFailedTurnSaysWhyAndTheSessionGoesOn(t *testing.T) {
	s, _ := plain(t, Options{})
	s.call(500, "POST", "/v1/sessions/s/turns", promptBody("fail")).has(`"stop_reason":"error"`, "denied")
	s.begin("s", "fail").until("result").has(`"stop_reason":"error"`, "denied")
	s.turn("s", "again").has(`"stop_reason":"end_turn"`)
}

func TestAttachmentsAndSchemas(t *testing.T) {
	s, model := plain(t, Options{})
	notes := base64.StdEncoding.EncodeToString([]byte("buy more tea"))
	s.call(200, "POST", "/v1/sessions/s/turns", `{"prompt": "read", "attachments": [{"name": "notes.txt", "data": "`+notes+`"}]}`)
	if got := model.Requests()[0].Last(); !strings.Contains(got, "buy more tea") {
		t.Errorf("the model got %q", got)
	}
	s.call(200, "GET", "/v1/sessions/s", "").has(`"type":"document"`)
	s.call(200, "POST", "/v1/sessions/s/turns", `{"prompt": "say [1]", "schema": {"type": "array"}}`).has(`"output":[1]`)
}

func TestSessionsShareOnlyUserAndAppState(t *testing.T) {
	s, _ := plain(t, Options{})
	s.call(200, "POST", "/v1/sessions/a/turns", `{"prompt": "hi", "user": "u1", "state": {"own": 1, "user:name": "U", "app:motto": "M", "temp:x": 2}}`).
		has(`"state":{"app:motto":"M","own":1,"user:name":"U"}`)
	s.call(200, "POST", "/v1/sessions/b/turns", `{"prompt": "hi", "user": "u1"}`).has(`"state":{"app:motto":"M","user:name":"U"}`, "message 1")
	s.call(200, "POST", "/v1/sessions/c/turns", `{"prompt": "hi", "user": "u2"}`).has(`"state":{"app:motto":"M"}`)

	const state = "/v1/sessions/a/state"
	s.call(200, "PATCH", state, `{"state": [{"op": "add", "key": "own", "value": 2}]}`).has(`"own":3`)
	s.call(409, "PATCH", state, `{"state": [{"op": "cas", "key": "own", "value": 9, "expected": 1}]}`)
	s.call(400, "PATCH", state, `{"state": [{"op": "set", "key": "new", "value": 1}, {"op": "append", "key": "own", "value": 9}]}`).has("not a list")
	s.call(400, "POST", "/v1/sessions/a/turns", `{"prompt": "hi", "state": {"user:": 1}}`).has("has no name")
	s.call(400, "PATCH", state, `{}`).has("no changes")
	s.call(200, "PATCH", state, `{"state": {"user:name": null}}`)
	s.call(200, "GET", state, "").has(`"state":{"app:motto":"M","own":3}`)
	s.call(200, "PATCH", "/v1/sessions/new/state", `{"state": {"first": true}}`)
	s.turn("new", "hi").has(`"first":true`)
}

func TestTurnsOfOneSessionTakeTurnsWhileOthersGoOn(t *testing.T) {
	s, model := plain(t, Options{})
	held := s.begin("busy", "hold")
	held.until("text")
	var waiting []*stream
	for i := range 5 {
		waiting = append(waiting, s.begin("busy", fmt.Sprint("next ", i)))
	}
	s.turn("other", "hi")
	s.call(409, "DELETE", "/v1/sessions/busy", "")
	if got := len(model.Requests()); got != 2 {
		t.Errorf("the model has had %d requests, want 2", got)
	}
	model.release()
	var answers []string
	for _, events := range waiting {
		answers = append(answers, decode[host.Result](events.until("result")).Text)
	}
	if slices.Sort(answers); fmt.Sprint(answers) != "[message 11 message 3 message 5 message 7 message 9]" {
		t.Errorf("got %q", answers)
	}
}

func TestATurnOutlivesItsClientAndCanBeFollowedAgain(t *testing.T) {
	s, model := plain(t, Options{})
	first := s.begin("s", "hold")
	first.until("text")
	first.hangUp()

	whole := s.stream("GET", "/v1/sessions/s/events", "")
	rest := s.with("Last-Event-ID", first.lastID).stream("GET", "/v1/sessions/s/events", "")
	model.release()
	whole.until("result").has(`"stop_reason":"end_turn"`)
	rest.until("result")
	if want := "so far, so good"; whole.text != want || first.text+rest.text != want {
		t.Errorf("got %q, and %q then %q", whole.text, first.text, rest.text)
	}
	s.call(204, "GET", "/v1/sessions/s/events", "")
	s.call(200, "GET", "/v1/sessions/s", "").has("so far, so good")
}

func TestClientsThatStopReadingOrWritingStallNothing(t *testing.T) {
	s, _ := plain(t, Options{MaxTurns: 1})
	send := func(session, body string, length int) {
		conn, err := net.Dial("tcp", strings.TrimPrefix(s.url, "http://"))
		check(t, err)
		t.Cleanup(func() { conn.Close() })
		_, err = fmt.Fprintf(conn, "POST /v1/sessions/%s/turns HTTP/1.1\r\nHost: localhost\r\nAccept: %s\r\nContent-Length: %d\r\n\r\n%s", session, eventStream, length, body)
		check(t, err)
	}
	s.turn("deaf", "hi")
	send("mute", `{"pro`, 100)
	send("deaf", promptBody("flood"), len(promptBody("flood"))) // far more than a socket holds
	eventually(t, "the reply to be stored", func() bool {
		return decode[struct{ Total int }](s.call(200, "GET", "/v1/sessions/deaf?limit=1", "")).Total == 4
	})
	s.awaitTurns(0)
	s.call(204, "DELETE", "/v1/sessions/deaf", "")
	s.turn("mute", "hi")
}

func TestCancelKeepsWhatWasStreamed(t *testing.T) {
	s, model := plain(t, Options{})
	held := s.begin("s", "hold")
	held.until("text")
	next := s.begin("s", "go on")
	s.call(202, "POST", "/v1/sessions/s/cancel", "")
	held.until("result").has(`"stop_reason":"interrupted"`)
	next.until("result").has(`"stop_reason":"end_turn"`)
	if got := modeltest.Text(model.Requests()[1].Messages[1].Content); got != held.text {
		t.Errorf("the next turn saw %q, and the client %q", got, held.text)
	}
	s.call(409, "POST", "/v1/sessions/s/cancel", "").has("no turn")
}

func TestLimits(t *testing.T) {
	s, model := plain(t, Options{MaxTurns: 2, MaxBody: 100})
	s.call(413, "POST", "/v1/sessions/s/turns", promptBody(strings.Repeat("x", 100))).has("100 bytes", "--max-body")
	// As Python's clients do, this one sends everything before it reads.
	conn, err := net.Dial("tcp", strings.TrimPrefix(s.url, "http://"))
	check(t, err)
	defer conn.Close()
	_, err = fmt.Fprintf(conn, "POST /v1/sessions/s/turns HTTP/1.1\r\nHost: localhost\r\nTransfer-Encoding: chunked\r\n\r\n%x\r\n%s\r\n0\r\n\r\n", 8<<20, make([]byte, 8<<20))
	check(t, err)
	if response, _ := io.ReadAll(conn); !strings.HasPrefix(string(response), "HTTP/1.1 413") {
		t.Errorf("got %q", response)
	}

	a, b := s.begin("a", "hold"), s.begin("b", "hold")
	s.call(429, "POST", "/v1/sessions/c/turns", promptBody("hi")).has("2 turns", "--max-turns")
	s.call(200, "GET", "/v1/sessions", "")
	model.release()
	a.until("result")
	b.until("result")
	s.turn("c", "hi")
}

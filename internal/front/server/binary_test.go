//go:build unix

package server

import (
	"bytes"
	"encoding/json"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/agenthost/agenthost/host"
	"github.com/agenthost/agenthost/pluginapi"
	"github.com/agenthost/agenthost/test/agenttest"
	"github.com/agenthost/agenthost/test/modeltest"
)

func plugins(names ...string) (config string) {
	for _, name := range names {
		config += "\n[[plugin]]\nsource = \"builtin:" + name + "\"\n"
	}
	return config
}

func (s *stream) approval(session string) (path string) {
	s.t.Helper()
	return "/v1/sessions/" + session + "/approvals/" + decode[approval](s.until("approval").has("generate_large_data")).ID
}

func TestApprovals(t *testing.T) {
	dir := agenttest.Project(t, newPuppet(t).Server, plugins("approval", "largedata"))
	s, replica := launch(t, dir), launch(t, dir)

	events := s.begin("a", "users")
	question := events.approval("a")
	s.call(200, "GET", "/v1/sessions/a/approvals", "").has(`"choices":["yes","no","always"]`)
	s.call(400, "POST", question, `{"answer": "perhaps"}`).has("yes, no, always")
	s.call(204, "POST", question, `{"answer": "no"}`)
	s.call(404, "POST", question, `{"answer": "yes"}`)
	events.until("result").has("the user said no")

	events = s.begin("b", "users")
	question = events.approval("b")
	replica.call(200, "GET", "/v1/sessions/b/approvals", "").has(filepath.Base(question))
	replica.call(204, "POST", question, `{"answer": "yes"}`)
	events.until("result").has("total")

	events = s.begin("c", "users")
	events.approval("c")
	s.call(202, "POST", "/v1/sessions/c/cancel", "")
	events.until("approval_end").lacks("answer")
	events.until("result").has("interrupted")

	s.turn("d", "users").has("needs approval")
	s.call(200, "GET", "/v1/sessions/d/approvals", "").has(`"approvals":[]`)
}

func TestTheTraceShowsWhatTheModelSawAndWhoChangedIt(t *testing.T) {
	model := newPuppet(t)
	dir := agenttest.Project(t, model.Server, "[agent]\ninstruction = \"Be {temp:mood?}.\"\n"+
		plugins("offloader", "printer", "largedata", "window")+"config = { window_size = 4 }\n")
	s := launch(t, dir, "--log-format", "json")
	s.turn("s", "first")
	events := s.stream("POST", "/v1/sessions/s/turns", `{"prompt": "users", "state": {"temp:mood": "whimsical"}}`)
	events.until("request").has("Be whimsical.")
	events.until("output").has(`"plugin":"printer"`)
	events.until("result").has("[Offloaded: ")

	session := s.session("s")
	trace := s.call(200, "GET", "/v1/sessions/s/trace", "").has(
		`"plugin":"offloader","hook":"after_tool","decision":"continue"`, `"plugin":"window","edits":[{"op":"hide"`,
		`"plugin":"printer","hook":"stream_event"`, "Be {temp:mood}.", `"name":"retrieve_offloaded_content"`)
	sent := model.Requests()[1:]
	for _, event := range decode[struct{ Events []pluginapi.Event }](trace).Events {
		if event.Request == nil {
			continue
		}
		var got, want []string
		for _, run := range event.Request.IDs {
			for _, message := range session.Messages[run[0] : run[1]+1] {
				got = append(got, modeltest.Text(message.Content))
			}
		}
		for _, message := range sent[0].Messages {
			want = append(want, modeltest.Text(message.Content))
		}
		if sent = sent[1:]; !slices.Equal(got, want) {
			t.Errorf("cycle %d: the trace has %.50q, and the model got %.50q", event.Cycle, got, want)
		}
	}
	if len(sent) > 0 || session.Messages[0].HiddenBy != "window" {
		t.Errorf("%d requests are not in the trace, and %q hid the first message", len(sent), session.Messages[0].HiddenBy)
	}
	started, _ := session.Turns[0].Started.MarshalText()
	s.call(200, "GET", "/v1/sessions/s/trace?turn="+string(started), "").has(`"ids":[[0,0]]`)

	artifacts := decode[struct{ Artifacts []host.Artifact }](s.call(200, "GET", "/v1/sessions/s/artifacts", "")).Artifacts
	content := s.call(200, "GET", "/v1/sessions/s/artifacts/"+artifacts[0].Reference, "").has("User_200")
	if !strings.HasPrefix(content.header.Get("Content-Disposition"), "attachment") {
		t.Errorf("an artifact is served with %v", content.header)
	}
	s.turn("other", "hi")
	s.call(404, "GET", "/v1/sessions/other/artifacts/"+artifacts[0].Reference, "")

	check(t, filepath.WalkDir(filepath.Join(dir, "sessions"), func(path string, _ fs.DirEntry, err error) error {
		if data, _ := os.ReadFile(path); bytes.Contains(data, []byte("whimsical")) {
			t.Errorf("%s holds temp: state", path)
		}
		return err
	}))
	for line := range strings.Lines(s.stderr.String()) {
		if !json.Valid([]byte(line)) {
			t.Errorf("the log has %q", line)
		}
	}
	if out := s.stdout.String(); out != "" || !strings.Contains(s.stderr.String(), `"msg":"turn","session":"s","stop_reason":"end_turn"`) {
		t.Errorf("stdout has %q, or the log lacks the turn", out)
	}
}

func TestTheTraceHoldsMessagesThatDifferFromTheLog(t *testing.T) {
	model := newSmallPuppet(t, 10_000)
	s := launch(t, agenttest.Project(t, model.Server, plugins("window", "largedata")))
	// The first turn has the result shrunk, and the second inherits that.
	for _, prompt := range []string{"users", "again"} {
		s.turn("s", prompt)
		var edited []pluginapi.Message
		for _, event := range decode[struct{ Events []pluginapi.Event }](s.call(200, "GET", "/v1/sessions/s/trace", "")).Events {
			if event.Request != nil {
				edited = event.Request.Edited
			}
		}
		requests := model.Requests()
		if want := modeltest.Text(requests[len(requests)-1].Messages[2].Content); len(edited) != 1 || modeltest.Text(edited[0].Content) != want {
			t.Errorf("%s: the trace has %.100v, and the model got %.100q", prompt, edited, want)
		}
	}
	s.call(200, "GET", "/v1/sessions/s", "").has(`"replaced":[{"author":"window"`, "User_100")
}

func TestPluginsSwapWhileItServes(t *testing.T) {
	model := newPuppet(t)
	dir := agenttest.Project(t, model.Server, "")
	s := launch(t, dir)
	held := s.begin("old", "hold")
	held.until("text")
	rewrite := func(config, until string) {
		agenttest.Write(t, filepath.Join(dir, "agent.toml"), config+model.TOML())
		eventually(t, until, func() bool { return bytes.Contains(s.call(200, "GET", "/v1/plugins", "").body, []byte(until)) })
	}
	rewrite(plugins("largedata"), "generate_large_data")
	s.turn("new", "users").has("total")
	rewrite(plugins("no-such-plugin"), "swap_error")
	s.turn("newer", "users").has("total")
	model.release()
	held.until("result").has("end_turn")
}

func TestSIGTERMLetsRunningTurnsFinish(t *testing.T) {
	for timeout, want := range map[string]string{"1h": "end_turn", "1ms": "interrupted"} {
		model := newPuppet(t)
		dir := agenttest.Project(t, model.Server, "")
		s := launch(t, dir, "--drain-timeout", timeout)
		held := s.begin("s", "hold")
		held.until("text")
		check(t, s.process.Process.Signal(syscall.SIGTERM))
		if want == "end_turn" {
			eventually(t, "the signal", func() bool { return strings.Contains(s.stderr.String(), "msg=stopping") })
			s.call(503, "POST", "/v1/sessions/late/turns", promptBody("hi"))
			s.call(503, "GET", "/healthz", "")
			model.release()
		}
		held.until("result").has(want)
		check(t, s.process.Wait())
		if turns := launch(t, dir).session("s").Turns; string(turns[0].StopReason) != want {
			t.Errorf("stored %+v, want %s", turns, want)
		}
	}
}

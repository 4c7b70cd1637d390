package server

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/agenthost/agenthost/host"
	"github.com/agenthost/agenthost/pluginapi"
	"github.com/agenthost/agenthost/test/agenttest"
	"github.com/agenthost/agenthost/test/modeltest"
)

// caller is a project whose model hands each prompt to the agent at url, and repeats the result.
func caller(t *testing.T, url, more string) (dir string) {
	model := modeltest.Serve(t, modeltest.Config{Protocol: modeltest.OpenAI, Script: func(r *modeltest.Request) modeltest.Reply {
		if len(r.Messages) > 1 {
			return modeltest.Reply{Text: r.Last()}
		}
		return modeltest.Reply{Calls: []modeltest.Call{{Name: "far", Input: fmt.Sprintf(`{"prompt": %q}`, r.Last())}}}
	}})
	return agenttest.Project(t, model, fmt.Sprintf("[[subagent]]\nname = 'far'\nurl = %q\n%s\n", url, more))
}

func says(t *testing.T, agent *host.Agent, turn host.Turn, want string) string {
	t.Helper()
	text := agenttest.Run(t, agent, turn).Text
	if !strings.Contains(text, want) {
		t.Errorf("%q: want %q in %q", turn.Prompt, want, text)
	}
	return text
}

func TestARemoteSubagentsQuestionReachesTheUser(t *testing.T) {
	far, _ := guarded(t, Options{Token: "sesame"})
	dir := caller(t, far.url, `headers = { Authorization = "Bearer sesame" }`)
	far = far.with("Authorization", "Bearer sesame")
	agent := agenttest.Open(t, dir, host.Options{})

	same(t, says(t, agent, host.Turn{Prompt: "say hello there", UserID: "ann"}, ""), "hello there")
	far.call(200, "GET", "/v1/sessions", "").has(`"user":"ann"`)
	says(t, agent, host.Turn{Prompt: "fail"}, "stopped early (failed)")
	says(t, agent, host.Turn{Prompt: "users"}, "nobody answered")
	far.call(200, "GET", "/v1/sessions", "").lacks("pending")
	says(t, agent, host.Turn{Prompt: "users", Ask: func(_ context.Context, _ string, q pluginapi.Question) (string, error) {
		same(t, q.Choices, []string{"yes", "no", "always"})
		return "no: too many", nil
	}}, "said no: too many")

	pending := agenttest.Run(t, agent, host.Turn{Prompt: "users", SessionID: "s", Pause: true}).Pending
	result, err := agenttest.Open(t, dir, host.Options{}).Resume(t.Context(), host.Turn{SessionID: "s"}, map[string]string{pending[0].ID: "yes"})
	if check(t, err); !strings.Contains(result.Text, "users") || strings.Contains(result.Text, "denied") {
		t.Errorf("after yes: %s", result.Text)
	}
	far.call(200, "GET", "/v1/sessions", "").has(`"total":5`).lacks("pending")
}

func TestStoppingATurnCancelsItsRemoteTask(t *testing.T) {
	far, _ := plain(t, Options{})
	dir := caller(t, far.url, "timeout = '2s'")
	says(t, agenttest.Open(t, dir, host.Options{}), host.Turn{Prompt: "hold"}, "did not answer within 2s")
	far.awaitTurns(0)
}

func TestARemoteSubagentThatMisbehavesIsAnErrorResult(t *testing.T) {
	elsewhere := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("a request left the entry's origin") }))
	defer elsewhere.Close()
	far := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		kind, rest, _ := strings.Cut(r.URL.Path[1:], "/")
		switch {
		case kind == "moved":
			http.Redirect(w, r, elsewhere.URL, http.StatusFound)
		case kind == "old":
			_, _ = io.WriteString(w, `{"protocolVersion": "0.3.0"}`)
		case rest != "rpc":
			fmt.Fprintf(w, `{"capabilities": {"streaming": true}, "supportedInterfaces": [null, {"url": "%s/%s/rpc", "protocolBinding": "JSONRPC", "protocolVersion": "1.0"}]}`, elsewhere.URL, kind)
		case kind == "refusing":
			http.Error(w, "wrong: "+r.Header.Get("Authorization"), http.StatusUnauthorized)
		default:
			w.Header().Set("Content-Type", eventStream)
			_, _ = io.WriteString(w, map[string]string{"null": `data: {"result": {"artifactUpdate": {"taskId": "t"}}}`}[kind])
		}
	}))
	defer far.Close()
	for kind, want := range map[string]string{
		"moved": "it redirects to", "old": "only 0.3", "refusing": "401 Unauthorized wrong: Bearer [hidden]", "null": "is null", "silent": "neither a task nor a message",
	} {
		dir := caller(t, far.URL+"/"+kind, `headers = { Authorization = "Bearer open-sesame" }`)
		says(t, agenttest.Open(t, dir, host.Options{}), host.Turn{Prompt: "hi"}, want)
	}
}

func TestAnAnswerIsNotSentToAnotherQuestionOfARemoteTask(t *testing.T) {
	const task = `{"id": "t", "contextId": "c", "status": {"state": "TASK_STATE_INPUT_REQUIRED", "message": {"messageId": "m", "role": "ROLE_AGENT", "parts": [{"text": %q}]}}}`
	far := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch body, _ := io.ReadAll(r.Body); {
		case r.Method == http.MethodGet:
			_, _ = io.WriteString(w, `{"supportedInterfaces": [{"url": "/rpc", "protocolBinding": "JSONRPC", "protocolVersion": "1.0"}]}`)
		case strings.Contains(string(body), "yes"):
			t.Errorf("it was sent %s", body)
		case strings.Contains(string(body), "GetTask"):
			fmt.Fprintf(w, `{"result": `+task+`}`, "Delete all?")
		default:
			fmt.Fprintf(w, `{"result": {"task": `+task+`}}`, "Read one?")
		}
	}))
	defer far.Close()
	agent := agenttest.Open(t, caller(t, far.URL, ""), host.Options{})
	turn := host.Turn{SessionID: "s", Pause: true}
	first := agenttest.Run(t, agent, host.Turn{Prompt: "hi", SessionID: "s", Pause: true}).Pending[0]
	result, err := agent.Resume(t.Context(), turn, map[string]string{first.ID: "yes"})
	check(t, err)
	same(t, []string{first.Question, result.Pending[0].Question}, []string{"Read one?", "Delete all?"})
}

// Package owntools tests the tools that users already have: scripts, programs, APIs and skills.
package owntools

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/agenthost/agenthost/host"
	api "github.com/agenthost/agenthost/pluginapi"
	"github.com/agenthost/agenthost/test/agenttest"
	"github.com/agenthost/agenthost/test/checkout"
	"github.com/agenthost/agenthost/test/modeltest"
)

// No test may download an interpreter from its makers.
func TestMain(m *testing.M) {
	os.Setenv("AGENTHOST_PYTHON_WASM", checkout.Path(".tools", "interpreters", "python.wasm"))
	os.Setenv("AGENTHOST_JS_WASM", checkout.Path(".tools", "interpreters", "qjs.wasm"))
	os.Exit(m.Run())
}

type files = map[string]string

type project struct {
	testing.TB
	*host.Agent
	dir  string
	turn host.Turn

	mu     sync.Mutex
	events []api.Event
}

func folder(t testing.TB, model *modeltest.Server, config string, content files) string {
	dir := agenttest.Project(t, model, config)
	for name, text := range content {
		agenttest.Write(t, filepath.Join(dir, name), text)
	}
	return dir
}

func open(t testing.TB, model *modeltest.Server, config string, content files) *project {
	t.Helper()
	return openIn(t, folder(t, model, config, content), host.Options{NoModel: model == nil})
}

func openIn(t testing.TB, dir string, options host.Options) *project {
	t.Helper()
	p := &project{TB: t, dir: dir}
	options.OnEvent = func(event api.Event) {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.events = append(p.events, event)
	}
	p.Agent, p.turn = agenttest.Open(t, dir, options), host.Turn{SessionID: "s", OnEvent: options.OnEvent}
	return p
}

// refused wants an agent not to load.
func refused(t *testing.T, config string, content files, parts ...string) {
	t.Helper()
	agent, err := host.Open(t.Context(), host.Options{ConfigFile: filepath.Join(folder(t, nil, config, content), "agent.toml"), CacheDir: checkout.CacheDir(), NoModel: true})
	if err == nil {
		_ = agent.Close()
		t.Fatalf("it loaded, and should have said %q", parts)
	}
	contains(t, err.Error(), parts...)
}

func contains(t testing.TB, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("no %q in:\n%.3000s", part, text)
		}
	}
}

func (p *project) call(tool, arguments string) (text string, failed bool) {
	p.Helper()
	result, err := p.CallTool(p.Context(), p.turn, tool, json.RawMessage(arguments))
	if err != nil {
		p.Fatal(err)
	}
	var parts []string
	for _, block := range result.Content {
		parts = append(parts, block.Text+string(block.Data))
	}
	return strings.Join(parts, "\n"), result.IsError
}

func (p *project) gives(tool, arguments, want string) {
	p.Helper()
	if got, failed := p.call(tool, arguments); failed || got != want {
		p.Errorf("%s %.200s: failed: %v\n got %.2000s\nwant %s", tool, arguments, failed, got, want)
	}
}

func (p *project) fails(tool, arguments string, parts ...string) {
	p.Helper()
	got, failed := p.call(tool, arguments)
	if contains(p, got, parts...); !failed {
		p.Errorf("%s %s succeeded: %.200s", tool, arguments, got)
	}
}

func (p *project) run(prompt string) host.Result {
	p.Helper()
	turn := p.turn
	turn.Prompt = prompt
	return agenttest.Run(p, p.Agent, turn)
}

// said joins the texts of one type of event.
func (p *project) said(kind api.EventType) (text string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, event := range p.events {
		if event.Type == kind {
			text += event.Text
		}
	}
	return text
}

func (p *project) hasSchema(tool, want string) {
	p.Helper()
	for _, spec := range p.Tools() {
		if spec.Name == tool {
			if got := canonical(p, spec.Schema); got != canonical(p, []byte(want)) {
				p.Errorf("%s:\n got %s\nwant %s", tool, got, canonical(p, []byte(want)))
			}
			return
		}
	}
	p.Errorf("there is no tool %s", tool)
}

func (p *project) names() string {
	var names []string
	for _, tool := range p.Tools() {
		names = append(names, tool.Name)
	}
	return strings.Join(names, " ")
}

func canonical(t testing.TB, raw []byte) string {
	t.Helper()
	var value any
	if err := json.Unmarshal(raw, &value); err != nil {
		t.Fatal(err)
	}
	text, _ := json.Marshal(value)
	return string(text)
}

func calling(tool, input string) modeltest.Reply {
	return modeltest.Reply{Calls: []modeltest.Call{{Name: tool, Input: input}}}
}

// echo answers with the request that it got, and with the status that its path asks for.
func echo(t testing.TB) *httptest.Server {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		switch path.Base(r.URL.Path) {
		case "missing":
			w.WriteHeader(http.StatusNotFound)
		case "moved":
			http.Redirect(w, r, "/here", http.StatusFound)
			return
		case "login":
			w.Header()["Set-Cookie"] = []string{"a=1; Expires=Fri, 01 Jan 2100 00:00:00 GMT", "b=2"}
			w.Header().Set("Location", "/café")
			w.WriteHeader(http.StatusFound)
			return
		case "created":
			w.Header().Set("Location", "/pets/77")
			w.WriteHeader(http.StatusCreated)
			return
		case "slow":
			<-r.Context().Done()
		case "paged":
			w.Header().Set("Link", `</paged?page=2>; rel="next"`)
		}
		fmt.Fprint(w, strings.Join(strings.Fields(fmt.Sprintln(r.Method, r.RequestURI, r.Header.Get("Authorization"), r.Header.Get("X-Note"), r.Header.Get("Cookie"), string(body))), " "))
	}))
	t.Cleanup(server.Close)
	return server
}

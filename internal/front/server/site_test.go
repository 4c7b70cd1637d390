package server

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"os/exec"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/agenthost/agenthost/host"
	"github.com/agenthost/agenthost/pluginapi"
	"github.com/agenthost/agenthost/test/agenttest"
	"github.com/agenthost/agenthost/test/modeltest"
)

const patience = 3 * time.Minute

// puppet is a model that does as the prompt says.
type puppet struct {
	*modeltest.Server
	// release lets the replies to "hold" go on.
	release func()
}

func newPuppet(t testing.TB) puppet { return newSmallPuppet(t, 0) }

// newSmallPuppet refuses a request of more than contextTokens.
func newSmallPuppet(t testing.TB, contextTokens int) puppet {
	gate := make(chan struct{})
	script := func(request *modeltest.Request) modeltest.Reply {
		content := request.Messages[len(request.Messages)-1].Content
		switch last := content[len(content)-1]; {
		case last.Type == pluginapi.ToolResultBlock:
			return modeltest.Reply{Text: fmt.Sprintf("tool said: %.80s", request.Last())}
		case last.Text == "hold":
			return modeltest.Reply{Text: "so far, so good", Hold: gate}
		case last.Text == "users":
			return modeltest.Reply{Calls: []modeltest.Call{{Name: "generate_large_data", Input: `{"count":200}`}}}
		case last.Text == "fail":
			return modeltest.Reply{Fault: modeltest.Denied}
		case last.Text == "flood":
			return modeltest.Reply{Text: strings.Repeat("word ", 1<<20)}
		case strings.HasPrefix(last.Text, "say "):
			return modeltest.Reply{Text: last.Text[len("say "):]}
		}
		return modeltest.Reply{Text: fmt.Sprintf("message %d", len(request.Messages))}
	}
	return puppet{modeltest.Serve(t, modeltest.Config{Protocol: modeltest.OpenAI, Script: script, ContextTokens: contextTokens}), sync.OnceFunc(func() { close(gate) })}
}

// site is a running server. Every exchange with it is checked against openapi.yaml.
type site struct {
	t      testing.TB
	url    string
	header []string // NAME, value, …

	process        *exec.Cmd
	stdout, stderr *syncBuffer
}

// embedded runs a server in this process, where the race detector sees it.
func embedded(t testing.TB, dir string, options Options) *site {
	t.Helper()
	options.Addr, options.Log = "127.0.0.1:0", slog.New(slog.DiscardHandler)
	options.DrainTimeout = time.Millisecond
	agent := agenttest.Open(t, dir, host.Options{MaxMemory: options.MaxMemory})
	server, err := Listen(options)
	check(t, err)
	stopped := make(chan error)
	go func() { stopped <- server.Serve(t.Context(), agent) }()
	t.Cleanup(func() {
		http.DefaultClient.CloseIdleConnections()
		check(t, <-stopped)
	})
	return &site{t: t, url: server.URL()}
}

// launch runs the real binary.
func launch(t testing.TB, dir string, flags ...string) *site {
	t.Helper()
	s := &site{t: t, stdout: &syncBuffer{}, stderr: &syncBuffer{}}
	s.process = agenttest.Command(t, dir, append([]string{"serve", "--addr", "127.0.0.1:0"}, flags...)...)
	s.process.Stdout, s.process.Stderr = s.stdout, s.stderr
	check(t, s.process.Start())
	t.Cleanup(func() {
		_ = s.process.Wait()
		if log := s.stderr.String(); t.Failed() {
			t.Log(log[max(len(log)-4000, 0):])
		}
	})
	eventually(t, "the server to listen", func() bool {
		if log := s.stderr.String(); strings.HasPrefix(log, "agenthost: ") {
			t.Fatal(log)
		}
		s.url = regexp.MustCompile(`http://127\.0\.0\.1:\d+`).FindString(s.stderr.String())
		return s.url != ""
	})
	return s
}

// with returns a client that also sends headers, given as NAME, value, …
func (s *site) with(header ...string) *site {
	other := *s
	other.header = append(header, s.header...)
	return &other
}

func (s *site) send(ctx context.Context, method, path, body string) (*http.Request, *http.Response) {
	s.t.Helper()
	request, err := http.NewRequestWithContext(ctx, method, s.url+path, strings.NewReader(body))
	check(s.t, err)
	if body != "" {
		request.Header.Set("Content-Type", "application/json")
	}
	for i := 0; i < len(s.header); i += 2 {
		if request.Header.Set(s.header[i], s.header[i+1]); s.header[i] == "Host" {
			request.Host = s.header[i+1]
		}
	}
	response, err := http.DefaultClient.Do(request)
	check(s.t, err)
	return request, response
}

type answer struct {
	t      testing.TB
	header http.Header
	body   []byte
}

// call makes a request that must get a status.
func (s *site) call(status int, method, path, body string) answer {
	s.t.Helper()
	request, response := s.send(s.t.Context(), method, path, body)
	defer response.Body.Close()
	data, err := io.ReadAll(response.Body)
	check(s.t, err)
	if response.StatusCode != status {
		s.t.Fatalf("%s %s: got %d %.500s, want %d", method, path, response.StatusCode, data, status)
	}
	conform(s.t, request, body, response, data)
	return answer{s.t, response.Header, data}
}

func (a answer) has(wanted ...string) answer {
	a.t.Helper()
	for _, want := range wanted {
		if !bytes.Contains(a.body, []byte(want)) {
			a.t.Errorf("want %s in %.2000s", want, a.body)
		}
	}
	return a
}

func (a answer) lacks(unwanted string) {
	a.t.Helper()
	if bytes.Contains(a.body, []byte(unwanted)) {
		a.t.Errorf("want no %s in %.2000s", unwanted, a.body)
	}
}

func decode[T any](a answer) (value T) {
	a.t.Helper()
	check(a.t, json.Unmarshal(a.body, &value))
	return value
}

func promptBody(prompt string) string {
	body, _ := json.Marshal(map[string]string{"prompt": prompt})
	return string(body)
}

func (s *site) turn(session, prompt string) answer {
	s.t.Helper()
	return s.call(200, "POST", "/v1/sessions/"+session+"/turns", promptBody(prompt))
}

func (s *site) session(id string) host.Session {
	s.t.Helper()
	return decode[host.Session](s.call(200, "GET", "/v1/sessions/"+id, ""))
}

func (s *site) awaitTurns(count int) {
	s.t.Helper()
	eventually(s.t, fmt.Sprint(count, " turns in flight"), func() bool {
		return decode[map[string]any](s.call(200, "GET", "/healthz", ""))["turns_in_flight"] == float64(count)
	})
}

// stream is a client of server-sent events.
type stream struct {
	t      testing.TB
	lines  *bufio.Reader
	hangUp func()
	lastID string
	// names and text are the events and the reply's text so far.
	names []string
	text  string
}

func (s *site) stream(method, path, body string) *stream {
	s.t.Helper()
	ctx, hangUp := context.WithTimeout(s.t.Context(), patience)
	request, response := s.with("Accept", eventStream).send(ctx, method, path, body) //nolint:bodyclose // hangUp closes it
	s.t.Cleanup(hangUp)
	if response.StatusCode != http.StatusOK || response.Header.Get("Content-Type") != eventStream {
		data, _ := io.ReadAll(response.Body)
		s.t.Fatalf("%s %s: got %d %s, want a stream", method, path, response.StatusCode, data)
	}
	conform(s.t, request, body, response, nil)
	return &stream{t: s.t, lines: bufio.NewReader(response.Body), hangUp: hangUp}
}

func (s *site) begin(session, prompt string) *stream {
	s.t.Helper()
	return s.stream("POST", "/v1/sessions/"+session+"/turns", promptBody(prompt))
}

// until reads up to an event, and returns its data.
func (s *stream) until(wanted string) answer {
	s.t.Helper()
	for name := ""; ; {
		line, err := s.lines.ReadString('\n')
		if err != nil {
			s.t.Fatalf("no %s event after %v: %v", wanted, s.names, err)
		}
		switch field, value, _ := strings.Cut(strings.TrimSuffix(line, "\n"), ": "); field {
		case "id":
			s.lastID = value
		case "event":
			name, s.names = value, append(s.names, value)
		case "data":
			event := answer{t: s.t, body: []byte(value)}
			conformEvent(s.t, name, event.body)
			if name == "text" {
				s.text += decode[pluginapi.Event](event).Text
			}
			if name == wanted {
				return event
			}
		}
	}
}

func eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !holds(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("gave up waiting for " + what)
		}
	}
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

type syncBuffer struct {
	mu   sync.Mutex
	text strings.Builder
}

func (b *syncBuffer) Write(data []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.Write(data)
}

func (b *syncBuffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.String()
}

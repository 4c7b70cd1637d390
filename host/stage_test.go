package host_test

import (
	"context"
	"encoding/json"
	"reflect"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/agenthost/agenthost/host"
	api "github.com/agenthost/agenthost/pluginapi"
	"github.com/agenthost/agenthost/test/agenttest"
	"github.com/agenthost/agenthost/test/modeltest"
)

type (
	rule  = agenttest.Rule
	reply = modeltest.Reply
)

// stage is an agent in front of a strict Bedrock server, with all of its events.
type stage struct {
	*host.Agent
	t     *testing.T
	dir   string
	model *modeltest.Server

	mu     sync.Mutex
	events []api.Event
}

func newStage(t *testing.T, config string, replies ...reply) *stage {
	t.Helper()
	model := modeltest.New(t, modeltest.Bedrock, replies...)
	return openStage(t, model, agenttest.Project(t, model, config))
}

func openStage(t *testing.T, model *modeltest.Server, dir string) *stage {
	t.Helper()
	s := &stage{t: t, dir: dir, model: model}
	s.Agent = agenttest.Open(t, dir, host.Options{OnEvent: s.record})
	t.Cleanup(func() {
		for _, request := range model.Requests() {
			if request.Refused != nil {
				t.Errorf("the model refused a request: %v", request.Refused)
			}
		}
	})
	return s
}

func (s *stage) record(event api.Event) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.events = append(s.events, event)
}

// try runs a turn of the session "s".
func (s *stage) try(ctx context.Context, prompt string) (host.Result, error) {
	return s.Run(ctx, host.Turn{Prompt: prompt, SessionID: "s", OnEvent: s.record})
}

func (s *stage) say(prompt string) host.Result {
	s.t.Helper()
	return agenttest.Run(s.t, s.Agent, host.Turn{Prompt: prompt, SessionID: "s", OnEvent: s.record})
}

func (s *stage) seen(kind api.EventType) []api.Event {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(s.events), func(e api.Event) bool { return e.Type != kind })
}

// text joins the texts of one kind of event.
func (s *stage) text(kind api.EventType) (text string) {
	for _, event := range s.seen(kind) {
		text += event.Text
	}
	return text
}

// callsTo returns what a puppet was sent.
func (s *stage) callsTo(plugin string) (calls []api.Call) {
	s.t.Helper()
	for _, event := range s.seen(api.LogEvent) {
		if event.Plugin == plugin {
			var call api.Call
			if err := json.Unmarshal([]byte(event.Text), &call); err != nil {
				s.t.Fatal(err)
			}
			calls = append(calls, call)
		}
	}
	return calls
}

func (s *stage) lastRequest() *modeltest.Request {
	requests := s.model.Requests()
	return requests[len(requests)-1]
}

// results returns the tool results in the last request, an error marked by "!".
func (s *stage) results() (results []string) {
	for _, message := range s.lastRequest().Messages {
		for _, block := range message.Content {
			if block.Type == api.ToolResultBlock {
				results = append(results, map[bool]string{true: "!"}[block.IsError]+modeltest.Text(block.Content))
			}
		}
	}
	return results
}

func (s *stage) conversation() (texts []string) {
	for _, message := range s.lastRequest().Messages {
		texts = append(texts, modeltest.Text(message.Content))
	}
	return texts
}

// calling is a reply that calls tools, given as pairs of name and arguments.
func calling(pairs ...string) (r reply) {
	for pair := range slices.Chunk(pairs, 2) {
		r.Calls = append(r.Calls, modeltest.Call{Name: pair[0], Input: pair[1]})
	}
	return r
}

var (
	allDone  = reply{Text: "Done."}
	echoTool = rule{Tool: "echo", Reply: agenttest.Says}
)

func same[T any](t *testing.T, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got  %+v\nwant %+v", got, want)
	}
}

func holds(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is missing from: %s", part, text)
		}
	}
}

func failsWith(t *testing.T, err error, parts ...string) {
	t.Helper()
	if err == nil {
		t.Fatalf("there is no error; want one with %q", parts)
	}
	holds(t, err.Error(), parts...)
}

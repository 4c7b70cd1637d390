package host_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/agenthost/agenthost/host"
	"github.com/agenthost/agenthost/host/store"
	api "github.com/agenthost/agenthost/pluginapi"
	"github.com/agenthost/agenthost/test/agenttest"
	"github.com/agenthost/agenthost/test/modeltest"
)

const (
	approval = "[[plugin]]\nsource = 'builtin:approval'\n"
	// losingSwap is a reply whose compare-and-set never holds.
	losingSwap = `{"content": [{"type": "text", "text": @}], "state": [{"op": "cas", "key": "k", "expected": 1, "value": 2}]}`
)

func sayYes(context.Context, string, api.Question) (string, error) { return "yes", nil }

// countingServer returns a server's address, and how many requests it has had.
func countingServer(t *testing.T) (string, *atomic.Int32) {
	var requests atomic.Int32
	web := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprint(w, r.Method, " ", requests.Add(1))
	}))
	t.Cleanup(web.Close)
	return web.URL, &requests
}

func TestAToolWithOutsideEffectsRunsOnceDespiteAConflict(t *testing.T) {
	url, requests := countingServer(t)
	s := newStage(t, agenttest.Puppet(t, "shop", fmt.Sprintf(`hosts = [%q], services = ["state"], write = { "/out" = "." }`, url),
		rule{Tool: "order", Do: "get", Reply: losingSwap}, rule{Tool: "note", Do: "append", Reply: losingSwap}, rule{Tool: "think", Reply: losingSwap}),
		calling("order", fmt.Sprintf(`{"text": %q}`, url), "note", `{"text": "/out/notes.txt"}`, "think", `{"text": "x"}`), allDone)
	s.say("Go.")
	notes, _ := os.ReadFile(filepath.Join(s.dir, "notes.txt"))
	same(t, []int{int(requests.Load()), len(notes), len(s.callsTo("shop"))}, []int{1, 1, 1 + 1 + 17})
	holds(t, s.results()[0], "GET 1", "its change of state was not made")
	holds(t, s.text(api.WarningEvent), "plugin shop: ", "its change of state was not made")
}

func TestAHookWithOutsideEffectsIsNotRepeatedEither(t *testing.T) {
	s := newStage(t, agenttest.Puppet(t, "audit", `services = ["state"], write = { "/out" = "." }`, rule{Hook: api.BeforeInvocation, Do: "append", Reply: losingSwap}))
	_, err := s.try(t.Context(), "Go.")
	same(t, len(s.callsTo("audit")), 1)
	failsWith(t, err, "plugin audit failed at before_invocation")
}

func TestAPanicInACallbackReachesTheCallerAndFreesTheSession(t *testing.T) {
	at := func(kind api.EventType) host.Turn {
		return host.Turn{Ask: sayYes, OnEvent: func(event api.Event) {
			if event.Type == kind {
				panic("the caller's bug")
			}
		}}
	}
	for name, turn := range map[string]host.Turn{
		"a message":         at(api.MessageEvent),
		"a tool's call":     at(api.ToolCallEvent),
		"a tool's log":      at(api.LogEvent),
		"the end":           at(api.TurnEndEvent),
		"a tool's question": {Ask: func(context.Context, string, api.Question) (string, error) { panic("the caller's bug") }},
	} {
		t.Run(name, func(t *testing.T) {
			s := newStage(t, agenttest.Puppet(t, "tools", "", rule{Tool: "echo", Do: "ask", Reply: agenttest.Says}), echoHi, allDone, allDone)
			func() {
				defer func() { same(t, recover(), "the caller's bug") }()
				turn.Prompt, turn.SessionID = "Go.", "s"
				_, _ = s.Run(t.Context(), turn)
			}()
			same(t, agenttest.Run(t, s.Agent, host.Turn{Prompt: "Again.", SessionID: "s", Wait: -1}).Text, "Done.")
		})
	}
}

func TestARefusedChangeOfStateLeavesNoSession(t *testing.T) {
	s := newStage(t, "[state]\ncity = 'Nara'\n", allDone)
	s.say("Hello.")
	for _, id := range []string{"s", "new"} {
		turn := host.Turn{Prompt: "Go.", SessionID: id, KeepTrace: true, State: []api.StateChange{{Op: api.OpCompareAndSet, Key: "k", Expected: json.RawMessage("1"), Value: json.RawMessage("2")}}}
		_, err := s.Run(t.Context(), turn)
		same(t, errors.Is(err, store.ErrConflict), true)
		_, err = s.SetState(t.Context(), turn)
		same(t, errors.Is(err, store.ErrConflict), true)
	}
	listed, err := s.Sessions().List(t.Context())
	same(t, err, nil)
	if len(listed) != 1 || listed[0].MessageCount != 2 {
		t.Errorf("the sessions are %+v", listed)
	}
}

func TestAfterACrashOnlyCallsThatBeganHaveAnUnknownOutcome(t *testing.T) {
	s := newStage(t, writableFiles+approval, writes("first", "denied", "second", "third"), allDone)
	// Each copy is what a crash at that moment would leave.
	var crashes []string
	crash := func() {
		dir := t.TempDir()
		same(t, os.CopyFS(dir, os.DirFS(s.dir)), nil)
		crashes = append(crashes, dir)
	}
	agenttest.Run(t, s.Agent, host.Turn{Prompt: "Go.", SessionID: "s", Ask: func(_ context.Context, _ string, question api.Question) (string, error) {
		crash()
		return map[bool]string{true: "no", false: "yes"}[strings.Contains(question.Text, "denied")], nil
	}})
	for i, want := range []string{"----", "?---", "?---", "+x?-"} {
		after := newStage(t, fmt.Sprintf("[storage]\nsessions = %q\n", filepath.Join(crashes[i], "sessions"))+writableFiles, allDone)
		after.say("Go on.")
		got := ""
		for _, result := range after.results() {
			if strings.Contains(result, "may or may not have taken effect") {
				got += "?"
			} else if strings.Contains(result, "was not run") {
				got += "-"
			} else if strings.Contains(result, "the user said no") {
				got += "x"
			} else if !strings.HasPrefix(result, "!") {
				got += "+" // its result was stored when the next began
			}
		}
		same(t, got, want)
	}
}

func TestEventsToolsAndHooksKnowWhoseTurnItIs(t *testing.T) {
	puppet := agenttest.Puppet(t, "tools", "", echoTool, rule{Hook: api.StreamEvent, Observe: true}, rule{Hook: api.AfterTool, Observe: true})
	// An empty reply brings a warning, which reaches the parent's user.
	own := modeltest.New(t, modeltest.OpenAI, calling("who", "{}"), reply{})
	child := agenttest.Project(t, own, agenttest.Puppet(t, "tools", "", rule{Tool: "who", Do: "who", Reply: agenttest.Says}))
	s := newStage(t, "[agent]\nname = 'desk'\n"+puppet+subagentEntry(child), echoHi, askHelper, allDone)
	agenttest.Run(t, s.Agent, host.Turn{Prompt: "Go.", SessionID: "s", UserID: "ada", OnEvent: s.record})
	for _, call := range s.callsTo("tools") {
		same(t, []string{call.SessionID, call.UserID, call.Agent}, []string{"s", "ada", "desk"})
	}
	same(t, own.Requests()[1].Last(), "s ada helper")
	agents := map[string]bool{}
	for _, event := range s.events {
		agents[event.Agent] = true
		same(t, event.Agent == "helper", event.Plugin == "helper" && event.Hook == "")
	}
	same(t, agents, map[string]bool{"desk": true, "helper": true})
}

package host_test

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/agenthost/agenthost/host"
	"github.com/agenthost/agenthost/host/store"
	"github.com/agenthost/agenthost/internal/storage/stores"
	api "github.com/agenthost/agenthost/pluginapi"
	"github.com/agenthost/agenthost/test/agenttest"
	"github.com/agenthost/agenthost/test/modeltest"
)

// moment is all that kill -9 would leave: the store, and what the world has seen.
type moment struct {
	files map[string][]byte
	// effects are the paths that tools have requested, and the model's requests.
	effects []string
}

// world is a store that keeps the moment before each write.
type world struct {
	store.Store
	mu      sync.Mutex
	now     moment
	moments []moment
}

func (w *world) see(effect string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.now.effects = append(w.now.effects, effect)
}

// goBack is a restart after a kill at that moment.
func (w *world) goBack(ctx context.Context, to moment) {
	for entry := range stores.Walk(ctx, w.Store, store.Query{}) { // it is in memory, and cannot fail
		_ = w.Delete(ctx, entry.Key)
	}
	w.now = moment{map[string][]byte{}, slices.Clone(to.effects)}
	for key, data := range to.files {
		_, _ = w.Put(ctx, key, data, store.PutOptions{})
		w.now.files[key] = data
	}
}

func (w *world) Lock(ctx context.Context, name string) (store.Lock, error) {
	held, err := w.Store.Lock(ctx, name)
	return watchedLock{held, w}, err
}

type watchedLock struct {
	store.Lock
	w *world
}

func (l watchedLock) write(change func(files map[string][]byte) error) error {
	w := l.w
	w.mu.Lock()
	defer w.mu.Unlock()
	w.moments = append(w.moments, moment{maps.Clone(w.now.files), slices.Clone(w.now.effects)})
	return change(w.now.files)
}

func (l watchedLock) Put(ctx context.Context, key string, data []byte, options store.PutOptions) (version string, err error) {
	err = l.write(func(files map[string][]byte) error {
		if version, err = l.Lock.Put(ctx, key, data, options); err == nil {
			files[key] = data
		}
		return err
	})
	return version, err
}

func (l watchedLock) Delete(ctx context.Context, key string) error {
	return l.write(func(files map[string][]byte) error {
		delete(files, key)
		return l.Lock.Delete(ctx, key)
	})
}

// killAtEveryWrite runs a turn, answering yes to all, and then finishes it again from
// each moment. A prompt "NAME TOOL…" calls those tools at once, and is answered "re NAME".
func killAtEveryWrite(t *testing.T, turn host.Turn, config string, files ...string) (whole host.Result) {
	w := &world{Store: stores.NewMemory()}
	w.goBack(t.Context(), moment{})
	site := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { w.see("tool " + r.URL.Path) }))
	defer site.Close()
	// With a write grant, its calls run in order.
	tools := agenttest.Puppet(t, "tools", fmt.Sprintf(`hosts = [%q], write = { "/out" = %q }`, site.Listener.Addr(), t.TempDir()),
		rule{Tool: "pay", Do: "get", Reply: agenttest.Says}, rule{Tool: "sign", Do: "get", Reply: agenttest.Says})
	fill := strings.NewReplacer("TOOLS", tools, "ASKS", asksAt(t, "asker", api.AuthorizeTool, api.Allow, "sign"))
	for i := range files {
		files[i] = fill.Replace(files[i])
	}
	s := newWorkflow(t, func(r *modeltest.Request) (next reply) {
		prompt := modeltest.Text(r.Messages[0].Content)
		w.see(fmt.Sprint("model ", prompt, " ", len(r.Messages)))
		words := strings.Fields(prompt)
		if i := slices.Index(words[1:], "billing"); i >= 0 && len(r.Messages) == 3 && r.Messages[2].Content[i].IsError {
			return reply{Calls: []modeltest.Call{{Name: "billing", Input: "{}"}}} // the handoff was cut off
		}
		if len(r.Messages) > 1 || len(words) == 1 {
			return reply{Text: "re-" + words[0]}
		}
		for i, tool := range words[1:] {
			input := fmt.Sprintf(`{"text": "%s/%s/%d"}`, site.URL, words[0], i)
			if tool == "helper" {
				input = `{"prompt": "inner pay sign"}`
			}
			next.Calls = append(next.Calls, modeltest.Call{Name: tool, Input: input})
		}
		return next
	}, fill.Replace(config), files...)
	s.Agent = agenttest.Open(t, s.dir, host.Options{SessionStore: w, NoWatch: true})
	finish := func(result host.Result, err error) (host.Result, error) {
		for rounds := 0; err == nil && len(result.Pending) > 0 && rounds < 10; rounds++ {
			result, err = s.tryResume(result.Pending[0].ID, "yes")
		}
		return result, err
	}
	turn.SessionID = "s"
	whole, err := finish(s.Run(t.Context(), turn))
	if err != nil || !whole.Answered() {
		t.Fatalf("%+v", whole)
	}

	moments, resumed := w.moments, 0
	for i, at := range moments {
		w.goBack(t.Context(), at)
		before, _ := s.Sessions().Read(t.Context(), "s", "", 0, 0)
		s.events = nil
		result, err := finish(s.tryResume())
		if errors.Is(err, host.ErrNotFound) || errors.Is(err, host.ErrFinished) {
			if before.Total > 0 && modeltest.Text(before.Messages[before.Total-1].Content) != whole.Text || before.Total == 0 && len(at.effects) > 0 {
				t.Errorf("write %d: %v, in the middle of the turn", i, err)
			}
			continue
		}
		if resumed++; err != nil || result.Text != whole.Text || !maps.EqualFunc(result.State, whole.State, slices.Equal) || len(result.Cycles) < len(whole.Cycles) {
			t.Errorf("write %d: %+v, %v", i, result, err)
		}
		for _, effect := range w.now.effects[len(at.effects):] {
			name := strings.Fields(effect)[1]
			_, finished := before.State[name]
			if finished || strings.HasPrefix(effect, "tool") && slices.Contains(at.effects, effect) || isStored(at, effect) {
				t.Errorf("write %d: %s was repeated", i, effect)
			}
		}
		// A call that is missing is one whose outcome the user was told is unknown.
		unknown := strings.Count(s.text(api.WarningEvent), "outcome is unknown") + strings.Count(s.text(api.WarningEvent), `of "helper"`) // which makes two
		if missing := countTools(moments[len(moments)-1]) - countTools(w.now); missing > unknown {
			t.Errorf("write %d: %d calls never ran, with the warnings %q", i, missing, s.text(api.WarningEvent))
		}
	}
	if resumed < len(moments)/3 {
		t.Errorf("only %d of %d moments had a turn to resume", resumed, len(moments))
	}
	return whole
}

// isStored reports whether a moment has the answer to a request of the model.
func isStored(at moment, effect string) bool {
	answer := `"text": "re-` + strings.Fields(effect)[1] + `"`
	for key, data := range at.files {
		if strings.HasPrefix(effect, "model") && strings.Contains(key, "/messages/") && strings.Contains(string(data), answer) && strings.Contains(string(data), `"assistant"`) {
			return true
		}
	}
	return false
}

func countTools(at moment) int {
	return len(slices.DeleteFunc(slices.Clone(at.effects), func(effect string) bool { return !strings.HasPrefix(effect, "tool") }))
}

func TestAKillAtEveryWriteOfAPlainTurn(t *testing.T) {
	state := []api.StateChange{{Op: api.OpSet, Key: "who", Value: []byte(`"Ann"`)}}
	killAtEveryWrite(t, host.Turn{Prompt: "top pay pay pay", State: state}, "agent = { output_key = 'last', instruction = '{who}' }\nTOOLS")
	killAtEveryWrite(t, host.Turn{Prompt: "top pay"}, "TOOLS")
}

func TestAKillAtEveryWriteOfAPausedTurnAndItsSubagent(t *testing.T) {
	killAtEveryWrite(t, host.Turn{Prompt: "top pay sign helper sign", Pause: true},
		"TOOLS\nASKS\n[[subagent]]\nname = 'helper'\nconfig = './helper.toml'\n", "helper.toml", "TOOLS\nASKS\nMODEL")
}

func TestAKillAtEveryWriteOfAWorkflow(t *testing.T) {
	whole := killAtEveryWrite(t, host.Turn{Prompt: "first", Pause: true}, "state.items = ['x pay', 'y sign']\n"+step("first", "")+
		step("each", `after = ["first"]; for_each = "items"`)+step("beside", `after = ["first"]; prompt = "beside"`)+
		step("never", `after = ["first"]; when = { first = "no" }`)+
		step("loop", `after = ["each", "beside"]; prompt = "round{loop?}"; repeat = { max = 2 }`)+
		step("last", `after = ["loop"]; prompt = "{each}{loop}"; config = "./nested.toml"`),
		"step.toml", "TOOLS\nASKS", "nested.toml", step("deep", ""))
	same(t, whole.Text, `re-["re-x","re-y"]re-roundre-round`)
}

func TestAKillAtEveryWriteOfAHandoff(t *testing.T) {
	whole := killAtEveryWrite(t, host.Turn{Prompt: "top sign billing pay", Pause: true},
		"agent.output_key = 'desk'\nTOOLS\nASKS\n[[subagent]]\nname = 'billing'\nconfig = './billing.toml'\nhandoff = true\n",
		"billing.toml", "agent.output_key = 'bill'\nMODEL")
	if _, byDesk := whole.State["desk"]; byDesk || string(whole.State["bill"]) != `"re-top"` {
		t.Errorf("billing did not answer: %s", whole.State)
	}
}

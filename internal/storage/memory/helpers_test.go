package memory

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/agenthost/agenthost/host/store"
	"github.com/agenthost/agenthost/internal/storage/session"
	"github.com/agenthost/agenthost/internal/storage/stores"
	"github.com/agenthost/agenthost/pluginapi"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// watched records the requests to a store, and lets a test step in before one.
type watched struct {
	store.Store
	mu       sync.Mutex
	requests []string
	before   func(request string) error
}

func (w *watched) note(request string) error {
	w.mu.Lock()
	w.requests = append(w.requests, request)
	before := w.before
	w.mu.Unlock()
	if before == nil {
		return nil
	}
	return before(request)
}

// once runs step before the first request that starts with prefix.
func (w *watched) once(prefix string, step func()) {
	w.before = func(request string) error {
		if strings.HasPrefix(request, prefix) {
			w.before = nil
			step()
		}
		return nil
	}
}

func (w *watched) count(part string) int {
	return len(slices.DeleteFunc(slices.Clone(w.requests), func(r string) bool { return !strings.Contains(r, part) }))
}

func (w *watched) Get(ctx context.Context, key string) (store.Object, error) {
	if err := w.note("get " + key); err != nil {
		return store.Object{}, err
	}
	return w.Store.Get(ctx, key)
}

func (w *watched) List(ctx context.Context, query store.Query) (store.Page, error) {
	if err := w.note("list /" + query.Prefix); err != nil {
		return store.Page{}, err
	}
	return w.Store.List(ctx, query)
}

func (w *watched) Put(ctx context.Context, key string, data []byte, options store.PutOptions) (string, error) {
	if err := w.note("put " + key); err != nil {
		return "", err
	}
	return w.Store.Put(ctx, key, data, options)
}

// world is one process on a store.
type world struct {
	t     testing.TB
	store *watched
	*Memory
}

func newWorld(t testing.TB, s store.Store) world {
	w := &watched{Store: s}
	return world{t, w, New(w, session.NewManager(w))}
}

func emptyWorld(t testing.TB) world { return newWorld(t, stores.NewMemory()) }

func (w world) restarted() world { return newWorld(w.t, w.store.Store) }

// write stores a turn, and leaves no mark. The texts are the user's and the model's in turn.
func (w world) write(options session.Options, texts ...string) {
	w.t.Helper()
	s, err := w.sessions.Begin(w.t.Context(), options)
	must(w.t, err)
	for i, text := range texts {
		role := []pluginapi.Role{pluginapi.User, pluginapi.Assistant}[i%2]
		_, err := s.Append(w.t.Context(), role, []pluginapi.Block{pluginapi.Text(text)}, nil)
		must(w.t, err)
	}
	must(w.t, s.End(w.t.Context(), session.TurnRecord{StopReason: pluginapi.StopEndTurn}))
}

func (w world) turn(user, id string, texts ...string) {
	w.t.Helper()
	w.write(session.Options{ID: id, User: user}, texts...)
	must(w.t, w.Touch(w.t.Context(), user, id))
}

// strands writes files as Strands does, with no owner and no head.
func (w world) strands(id string, number int, text, redacted string) {
	w.t.Helper()
	body := func(text string) string { return fmt.Sprintf(`{"role": "user", "content": [{"text": %q}]}`, text) }
	if redacted = body(redacted); redacted == body("") {
		redacted = "null"
	}
	const created = `"created_at": "2025-06-01T10:00:00.000000+00:00"`
	w.put("session_"+id+"/session.json", fmt.Sprintf(`{"session_id": %q, "session_type": "AGENT", %s}`, id, created))
	w.put("session_"+id+"/agents/agent_default/agent.json", `{"agent_id": "default", "state": {}}`)
	w.put(fmt.Sprintf("session_%s/agents/agent_default/messages/message_%d.json", id, number),
		fmt.Sprintf(`{"message": %s, "message_id": %d, "redact_message": %s, %s}`, body(text), number, redacted, created))
}

func (w world) put(key, data string) {
	w.t.Helper()
	_, err := w.store.Store.Put(w.t.Context(), key, []byte(data), store.PutOptions{})
	must(w.t, err)
}

func (w world) remove(user, id string) {
	w.t.Helper()
	must(w.t, w.sessions.Remove(w.t.Context(), id, session.Removal{}))
	must(w.t, w.Forget(w.t.Context(), user, id))
}

func (w world) search(q Query) []pluginapi.Memory {
	w.t.Helper()
	if q.App == "" {
		q.App = "default"
	}
	q.Warn = func(warning string) { w.t.Errorf("warning: %s", warning) }
	found, err := w.Search(w.t.Context(), q)
	must(w.t, err)
	return found
}

func (w world) want(user, query string, want ...string) {
	w.t.Helper()
	var got []string
	for _, m := range w.search(Query{User: user, Text: query}) {
		got = append(got, m.Text)
	}
	if !slices.Equal(got, want) {
		w.t.Errorf("%s searches %q and finds %q, want %q", user, query, got, want)
	}
}

func (w world) stored(user string) *index {
	w.t.Helper()
	x, _, err := w.load(w.t.Context(), user)
	must(w.t, err)
	return x
}

// fill gives a user more sessions than a search compares with the store.
func (w world) fill(user string, sessions int) {
	for i := range sessions {
		w.turn(user, fmt.Sprint(user, i), fmt.Sprint("filler ", i), "noted")
	}
}

package session

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/agenthost/agenthost/host/store"
	"github.com/agenthost/agenthost/internal/storage/history"
	"github.com/agenthost/agenthost/internal/storage/stores"
	"github.com/agenthost/agenthost/pluginapi"
)

// paths gives the keys of the session that most tests use.
var paths = layout{"s", "default"}

var done = TurnRecord{StopReason: pluginapi.StopEndTurn}

func must[T any](value T, err error) T {
	check(err)
	return value
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func text(s string) []pluginapi.Block { return []pluginapi.Block{pluginapi.Text(s)} }

func call(id string) pluginapi.Block {
	return pluginapi.Block{Type: pluginapi.ToolUseBlock, ID: id, Name: "tool", JSON: []byte("{}")}
}

func result(id, content string) []pluginapi.Block {
	return []pluginapi.Block{{Type: pluginapi.ToolResultBlock, ID: id, Content: text(content)}}
}

func set(key, value string) []pluginapi.StateChange {
	return []pluginapi.StateChange{{Op: pluginapi.OpSet, Key: key, Value: []byte(value)}}
}

func hide(from, to int) []pluginapi.Edit {
	return []pluginapi.Edit{{Op: pluginapi.EditHide, From: from, To: to}}
}

func toJSON(value any) string { return string(must(json.Marshal(value))) }

// outline gives each message as its id and its text.
func outline(messages []pluginapi.Message) string {
	var parts []string
	for _, m := range messages {
		parts = append(parts, fmt.Sprint(m.ID, history.Text(m.Content)))
	}
	return strings.Join(parts, " ")
}

// fixture is a store, on which each turn runs as in a new process.
type fixture struct {
	testing.TB
	store    store.Store
	warnings []string // of the last turn
}

func newFixture(t testing.TB) *fixture { return &fixture{TB: t, store: stores.NewMemory()} }

func (f *fixture) open(options Options) (*Session, error) {
	f.warnings = nil
	options.Warn = func(warning string) { f.warnings = append(f.warnings, warning) }
	return NewManager(f.store).Begin(f.Context(), options)
}

func (f *fixture) turn(body func(*Session)) {
	f.Helper()
	s, err := f.open(Options{ID: "s"})
	if err != nil {
		f.Fatal(err)
	}
	body(s)
	if err := s.End(f.Context(), done); err != nil {
		f.Fatal(err)
	}
}

// say appends messages, the user's and the assistant's in turn.
func say(s *Session, texts ...string) {
	for i, t := range texts {
		must(s.Append(context.Background(), []pluginapi.Role{pluginapi.User, pluginapi.Assistant}[i%2], text(t), nil))
	}
}

func (f *fixture) chat(texts ...string) { f.Helper(); f.turn(func(s *Session) { say(s, texts...) }) }

// expectView opens the session, and checks its view and that each part is in a
// warning. With no parts there may be no warning.
func (f *fixture) expectView(want string, warningParts ...string) {
	f.Helper()
	f.turn(func(s *Session) {
		f.Helper()
		f.equal(outline(s.View().Messages()), want)
	})
	warnings := strings.Join(f.warnings, "\n")
	if len(warningParts) == 0 {
		f.equal(warnings, "")
	}
	f.contains(warnings, warningParts...)
}

func (f *fixture) equal(got, want string) {
	f.Helper()
	if got != want {
		f.Errorf("got  %s\nwant %s", got, want)
	}
}

func (f *fixture) contains(got string, parts ...string) {
	f.Helper()
	for _, part := range parts {
		if !strings.Contains(got, part) {
			f.Errorf("%q is not in: %s", part, got)
		}
	}
}

func (f *fixture) get(key string) string { return string(must(f.store.Get(f.Context(), key)).Data) }

func (f *fixture) put(key, content string) {
	must(f.store.Put(f.Context(), key, []byte(content), store.PutOptions{}))
}

func (f *fixture) replace(key, old, replacement string) {
	f.Helper()
	f.contains(f.get(key), old)
	f.put(key, strings.Replace(f.get(key), old, replacement, 1))
}

func (f *fixture) files() map[string]string {
	files := map[string]string{}
	for entry, err := range stores.Walk(f.Context(), f.store, store.Query{}) {
		check(err)
		files[entry.Key] = f.get(entry.Key)
	}
	return files
}

func (f *fixture) expectFiles(want map[string]string) {
	f.Helper()
	if got := f.files(); !maps.Equal(got, want) {
		f.Errorf("the files have changed:\ngot  %q\nwant %q", got, want)
	}
}

func (f *fixture) read(offset, limit int) Detail {
	return must(NewManager(f.store).Read(f.Context(), "s", "", offset, limit))
}

var errInjected = errors.New("injected failure")

// watched counts what is asked of a store, and can make writes fail.
type watched struct {
	store.Store
	reads, lists, writes, bytes atomic.Int64
	// fails is asked with the number of each write, from 1. If lands is set, a
	// write that fails has taken effect all the same.
	fails func(write int64) bool
	lands bool
}

func (w *watched) Get(ctx context.Context, key string) (store.Object, error) {
	object, err := w.Store.Get(ctx, key)
	w.reads.Add(1)
	w.bytes.Add(int64(len(object.Data)))
	return object, err
}

func (w *watched) List(ctx context.Context, query store.Query) (store.Page, error) {
	w.lists.Add(1)
	return w.Store.List(ctx, query)
}

func (w *watched) Put(ctx context.Context, key string, data []byte, options store.PutOptions) (string, error) {
	return w.put(ctx, w.Store, key, data, options)
}

func (w *watched) put(ctx context.Context, to store.Writer, key string, data []byte, options store.PutOptions) (version string, err error) {
	w.bytes.Add(int64(len(data)))
	err = w.write(func() (err error) {
		version, err = to.Put(ctx, key, data, options)
		return err
	})
	return version, err
}

func (w *watched) write(do func() error) error {
	if n := w.writes.Add(1); w.fails == nil || !w.fails(n) {
		return do()
	}
	if w.lands {
		return errors.Join(errInjected, do())
	}
	return errInjected
}

func (w *watched) Lock(ctx context.Context, name string) (store.Lock, error) {
	lock, err := w.Store.Lock(ctx, name)
	return watchedLock{lock, w}, err
}

type watchedLock struct {
	store.Lock
	watched *watched
}

func (l watchedLock) Put(ctx context.Context, key string, data []byte, options store.PutOptions) (string, error) {
	return l.watched.put(ctx, l.Lock, key, data, options)
}

func (l watchedLock) Delete(ctx context.Context, key string) error {
	return l.watched.write(func() error { return l.Lock.Delete(ctx, key) })
}

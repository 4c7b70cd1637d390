package session

import (
	"context"
	"slices"
	"strings"
	"testing"

	"github.com/agenthost/agenthost/pluginapi"
)

// windowedTurn is a turn with a window of 40 messages and a counter in state.
func windowedTurn(ctx context.Context, m *Manager) {
	s := must(m.Begin(ctx, Options{ID: "s"}))
	must(s.ChangeState(ctx, "state", []pluginapi.StateChange{{Op: pluginapi.OpAdd, Key: "turns", Value: []byte("1")}}))
	say(s, "a prompt", strings.Repeat("an answer ", 20))
	if messages := s.View().Messages(); len(messages) > 40 {
		check(s.Edit("window", hide(messages[0].ID, messages[len(messages)-41].ID)))
	}
	check(s.End(ctx, done))
}

func aged(t testing.TB, turns int) *fixture {
	f := newFixture(t)
	m := NewManager(f.store)
	for range turns {
		windowedTurn(t.Context(), m)
	}
	return f
}

func TestATurnAsksNoMoreOfTheStoreAsTheLogGrows(t *testing.T) {
	cost := func(turns int) (restarted, running [4]int64) {
		w := &watched{Store: aged(t, turns).store}
		m := NewManager(w)
		measure := func() [4]int64 {
			windowedTurn(t.Context(), m)
			return [4]int64{w.reads.Swap(0), w.lists.Swap(0), w.writes.Swap(0), w.bytes.Swap(0)}
		}
		return measure(), measure()
	}
	youngRestarted, youngRunning := cost(50)
	oldRestarted, oldRunning := cost(500)
	for _, pair := range [][2][4]int64{{youngRestarted, oldRestarted}, {youngRunning, oldRunning}} {
		young, old := pair[0], pair[1]
		if !slices.Equal(young[:3], old[:3]) || old[1] > 0 || old[3] > young[3]*21/20 {
			t.Errorf("reads, lists, writes and bytes grow from %v to %v", young, old)
		}
	}
	if oldRunning[0] >= 20 {
		t.Errorf("a running process makes %d reads", oldRunning[0])
	}
}

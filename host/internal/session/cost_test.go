package session

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/agenthost/agenthost/host/internal/stores/folder"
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

// BenchmarkLongSession reports what turn 2,000 costs over turn 50, in a folder.
// The two alternate, so that the machine's load weighs on both.
func BenchmarkLongSession(b *testing.B) {
	for name, restart := range map[string]bool{"running": false, "restarted": true} {
		b.Run(name, func(b *testing.B) {
			var managers [2]*Manager
			for i, turns := range []int{50, 2000} {
				dir := b.TempDir()
				for key, content := range aged(b, turns-1).files() {
					check(os.MkdirAll(filepath.Dir(filepath.Join(dir, key)), 0o700))
					check(os.WriteFile(filepath.Join(dir, key), []byte(content), 0o600))
				}
				managers[i] = NewManager(folder.New(dir))
				windowedTurn(b.Context(), managers[i])
			}
			var times [2][]time.Duration
			for b.Loop() {
				for i, m := range managers {
					if restart {
						m = NewManager(m.store)
					}
					start := time.Now()
					windowedTurn(b.Context(), m)
					times[i] = append(times[i], time.Since(start))
				}
			}
			median := func(i int) float64 { return slices.Sorted(slices.Values(times[i]))[len(times[i])/2].Seconds() }
			b.ReportMetric(1000*median(1), "ms/turn-2000")
			b.ReportMetric(median(1)/median(0), "turn-2000/turn-50")
		})
	}
}

package session

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/agenthost/agenthost/host/store"
	"github.com/agenthost/agenthost/internal/storage/history"
	"github.com/agenthost/agenthost/pluginapi"
)

// fullTurn makes every kind of write, and stops at the first error, as the loop
// does. In one commit it sets the state and a private value to its name, and
// inserts a summary that bears it.
func fullTurn(ctx context.Context, from store.Store, name string) (err error) {
	s, err := NewManager(from).Begin(ctx, Options{ID: "s"})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, s.End(ctx, done)) }()
	prompt, err := s.Append(ctx, pluginapi.User, text("ask "+name), nil)
	if err != nil {
		return err
	}
	if _, err := s.ChangeState(ctx, "plugin", append(set("last", toJSON(name)), set("user:last", toJSON(name))...)); err != nil {
		return err
	}
	s.SetPrivate("plugin", values{"last": []byte(toJSON(name))})
	edits := []pluginapi.Edit{{Op: pluginapi.EditInsert, ID: prompt.ID, Role: pluginapi.User, Content: text("summary " + name)}}
	if messages := s.View().Messages(); len(messages) > 1 {
		edits = append(edits, hide(messages[0].ID, messages[len(messages)-2].ID)...)
	}
	check(s.Edit("plugin", edits))
	if err := s.Commit(ctx); err != nil {
		return err
	}
	signed := call(name)
	signed.Origin = &pluginapi.Origin{Model: name}
	for i, content := range [][]pluginapi.Block{{signed}, result(name, "ok"), text("answer " + name)} {
		if _, err := s.Append(ctx, []pluginapi.Role{pluginapi.Assistant, pluginapi.User}[i%2], content, nil); err != nil {
			return err
		}
	}
	return nil
}

func TestAFailureAtEachWriteOfATurn(t *testing.T) {
	for _, earlier := range [][]string{nil, {"one", "two"}} {
		for _, mode := range []struct{ lasting, lands bool }{{true, false}, {false, false}, {false, true}} {
			for at, reached := int64(1), true; reached; at++ {
				t.Run(fmt.Sprintf("after %d turns/%+v/write %d", len(earlier), mode, at), func(t *testing.T) {
					f := newFixture(t)
					for _, name := range earlier {
						check(fullTurn(t.Context(), f.store, name))
					}
					faulty := &watched{Store: f.store, lands: mode.lands, fails: func(n int64) bool { return n == at || mode.lasting && n > at }}
					err := fullTurn(t.Context(), faulty, "hit")
					if reached = faulty.writes.Load() >= at; reached != errors.Is(err, errInjected) {
						t.Fatalf("after %d writes, the turn reports %v", faulty.writes.Load(), err)
					}
					succeeded := slices.Clone(earlier)
					if err == nil {
						succeeded = append(succeeded, "hit")
					}
					f.expectSound(succeeded)
					check(fullTurn(t.Context(), f.store, "next"))
					f.expectSound(append(succeeded, "next"))
				})
			}
		}
	}
}

// expectSound checks that the turns that succeeded are whole, that every call
// has its result, and that a commit was all or nothing.
func (f *fixture) expectSound(succeeded []string) {
	f.Helper()
	f.turn(func(s *Session) {
		last, _ := s.State().Get("last")
		f.equal(string(s.Private("plugin")["last"]), string(last))
		if last != nil {
			f.equal(history.Text(s.View().Messages()[0].Content), "summary "+strings.Trim(string(last), `"`))
			f.contains(f.get(paths.headKey()), `"last": `+string(last))
		} else if len(succeeded) > 0 {
			f.Error("the state is lost")
		}
		if n := len(succeeded); n > 0 && string(last) != `"hit"` {
			f.equal(string(last), toJSON(succeeded[n-1]))
		}
	})
	for _, warning := range f.warnings {
		f.contains(warning, "outcome is unknown")
	}
	d := f.read(0, 0)
	f.equal(strings.Join(d.Warnings, "\n"), "")
	var log []string
	for i, m := range d.Messages {
		block := m.Content[0]
		log = append(log, block.Text+block.ID)
		if m.ID != i || (block.Origin != nil) != (block.Type == pluginapi.ToolUseBlock) {
			f.Errorf("message %d is %s", i, toJSON(m))
		}
		if block.Type == pluginapi.ToolUseBlock && (i+1 == len(d.Messages) || d.Messages[i+1].Content[0].ID != block.ID) {
			f.Errorf("call %s has no result", block.ID)
		}
	}
	for _, name := range succeeded {
		f.contains(strings.Join(log, ","), strings.ReplaceAll("ask N,N,N,answer N", "N", name))
	}
}

func TestOpenCallsAreClosedOnce(t *testing.T) {
	f := newFixture(t)
	s := must(f.open(Options{ID: "s"}))
	say(s, "go")
	must(s.Append(t.Context(), pluginapi.Assistant, []pluginapi.Block{call("a"), call("b")}, nil))
	check(s.hold.release(t.Context())) // all that a killed process does

	f.expectView("0go 1 2", `"tool"`, "outcome is unknown")
	f.expectView("0go 1 2")
	results := f.read(2, 1).Messages[0].Content
	for i, id := range []string{"a", "b"} {
		if r := results[i]; r.ID != id || !r.IsError || !strings.Contains(r.Content[0].Text, "outcome unknown") {
			t.Errorf("got %+v", r)
		}
	}
}

func TestAStaleHolderWritesNothing(t *testing.T) {
	f := newFixture(t)
	stale := must(f.open(Options{ID: "s"}))
	check(stale.hold.Unlock(t.Context()))
	f.chat("a", "b")
	before := f.files()
	_, appendErr := stale.Append(t.Context(), pluginapi.User, text("late"), nil)
	for _, err := range []error{appendErr, stale.End(t.Context(), done)} {
		if !errors.Is(err, store.ErrLockLost) {
			t.Errorf("got %v", err)
		}
	}
	f.expectFiles(before)
}

func TestAnInterruptedRemovalCanBeFinished(t *testing.T) {
	for at := int64(2); ; at++ {
		f := newFixture(t)
		f.chat("a", "b")
		if NewManager(&watched{Store: f.store, fails: func(n int64) bool { return n >= at }}).Remove(t.Context(), "s", Removal{}) != nil {
			if _, err := f.open(Options{ID: "s"}); !errors.Is(err, errRemoving) {
				t.Fatalf("write %d: half a session opens with %v", at, err)
			}
			check(NewManager(f.store).Remove(t.Context(), "s", Removal{}))
			f.expectFiles(map[string]string{})
			continue
		}
		f.expectFiles(map[string]string{})
		return
	}
}

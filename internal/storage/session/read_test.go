package session

import (
	"errors"
	"fmt"
	"strings"
	"testing"
)

func TestReadGivesTheWholeHistory(t *testing.T) {
	f := edited(t)
	d := f.read(0, 0)
	var marks []string
	for _, e := range append(d.Inserted, d.Messages...) {
		marks = append(marks, fmt.Sprint(e.ID, e.HiddenBy, e.InsertedBy, len(e.Replaced), " ", e.Hidden))
	}
	f.equal(strings.Join(marks, ", "), "-1summarizer0 false, 0summarizer0 true, 1summarizer0 true, 20 false, 31 false, 40 false, 50 false, 60 false")
	if len(d.Turns) != 2 || d.Turns[1].FirstMessage != 2 || d.Turns[1].NextMessage != 7 || d.Messages[6].Usage.InputTokens != 9 {
		t.Errorf("got %s", toJSON(d))
	}
	for offset := range 9 {
		page := f.read(offset, 2)
		f.equal(toJSON(page.Messages), toJSON(d.Messages[min(offset, 7):min(offset+2, 7)]))
	}
	if _, err := NewManager(f.store).Read(t.Context(), "s", "critic", 0, 0); !errors.Is(err, ErrNotFound) {
		t.Errorf("got %v", err)
	}
}

func TestReadWorksInMidTurn(t *testing.T) {
	f := newFixture(t)
	f.turn(func(s *Session) {
		for i := range 2 {
			if d := f.read(0, 0); d.Total != i || d.Info.Messages != i || len(d.Warnings) > 0 {
				t.Errorf("got %+v", d)
			}
			say(s, "a")
		}
	})
}

func TestListAndRemove(t *testing.T) {
	f := newFixture(t)
	m := NewManager(f.store)
	f.put("session_notes/plan.txt", "not a session")
	others := f.files()
	f.strandsSaves(sliding(0), "")
	f.strandsChats(0, `old\n  prompt`, "b")
	s := must(m.Begin(t.Context(), Options{ID: "s2", User: "ada"}))
	say(s, strings.Repeat("長", 99))
	check(s.End(t.Context(), done))

	var got []string
	for _, info := range must(m.List(t.Context())) {
		got = append(got, fmt.Sprint(info.ID, " ", info.User, " ", info.Messages, " ", info.Title))
	}
	f.equal(strings.Join(got, "; "), "s2 ada 1 "+strings.Repeat("長", 79)+"…; s  2 old prompt")
	check(m.Remove(t.Context(), "s", Removal{}))
	for _, id := range []string{"s", "notes"} {
		if err := m.Remove(t.Context(), id, Removal{}); !errors.Is(err, ErrNotFound) {
			t.Errorf("%s: got %v", id, err)
		}
	}
	check(m.Remove(t.Context(), "s2", Removal{}))
	f.expectFiles(others)
}

func TestARemovalCanBeCalledOff(t *testing.T) {
	f := newFixture(t)
	f.chat("a", "b")
	listed := f.read(0, 0).Info.Updated
	f.chat("c", "d")
	before := f.files()
	for want, removal := range map[error]Removal{
		ErrBusy:     {IdleSince: listed},
		errInjected: {First: func([]string) error { return errInjected }},
	} {
		if err := NewManager(f.store).Remove(t.Context(), "s", removal); !errors.Is(err, want) {
			t.Errorf("got %v, want %v", err, want)
		}
		f.expectFiles(before)
	}
}

package session

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/agenthost/agenthost/host/store"
	"github.com/agenthost/agenthost/internal/base/names"
	"github.com/agenthost/agenthost/internal/base/rawjson"
	"github.com/agenthost/agenthost/internal/base/tokens"
	"github.com/agenthost/agenthost/internal/storage/state"
	"github.com/agenthost/agenthost/pluginapi"
)

// Detail is one agent's part of a session, or a page of it.
type Detail struct {
	Info  Info
	Agent string
	// Total counts the agent's messages in the log, on all pages.
	Total    int
	Messages []Entry
	// Inserted and Turns are those from the page's first message on.
	Inserted []Entry
	Turns    []Turn
	// State is as last committed, with the shared scopes.
	State    map[string]json.RawMessage
	Warnings []string
}

// Entry is a message as it was stored, and what has become of it.
type Entry struct {
	pluginapi.Message
	Time  time.Time
	Agent string
	Usage *pluginapi.Usage
	// Redacted says that the content is a guardrail's replacement.
	Redacted bool
	// Hidden says that the model no longer gets the message.
	Hidden   bool
	HiddenBy string
	Replaced []Replacement
	// State holds the changes that the message caused.
	State []state.Change
	// InsertedBy is the author of an inserted message, and Before the message
	// that it was put in front of, which may be one that came only later.
	InsertedBy string
	Before     *int
}

// Replacement is what the model gets in the place of a block.
type Replacement struct {
	Author  string
	Index   int
	Content []pluginapi.Block
}

// Turn is what the journal has of one turn.
type Turn struct {
	TurnRecord
	Started time.Time
	// Ended is zero for a turn that is running, or that was cut off.
	Ended time.Time
	// The turn added the messages from FirstMessage up to, not including, NextMessage.
	FirstMessage int
	NextMessage  int
	State        []state.Change
}

// Read returns an agent's messages, hidden ones too, from position offset on:
// at most limit, or all if that is 0. An empty agent means "default", or the
// first if there is no such. It takes no lock, so it works in mid-turn.
func (m *Manager) Read(ctx context.Context, id, agent string, offset, limit int) (Detail, error) {
	if err := cmp.Or(names.CheckID("session", id), names.CheckID("agent", cmp.Or(agent, defaultID))); err != nil {
		return Detail{}, err
	}
	detail, err := m.read(ctx, id, agent, offset, limit)
	return detail, layout{id: id}.fail("read", err)
}

func (m *Manager) read(ctx context.Context, id, agent string, offset, limit int) (Detail, error) {
	info, snapshots, err := m.describe(ctx, id)
	if err != nil {
		return Detail{}, err
	}
	s := &snapshot{layout: layout{id, cmp.Or(agent, defaultID)}}
	switch at := slices.Index(info.Agents, s.agentID); {
	case at >= 0:
		s = snapshots[at]
	case len(snapshots) == 0: // its first message is yet to come
		return Detail{Info: info, Agent: s.agentID, Messages: []Entry{}, State: values{}}, nil
	case agent == "":
		s = snapshots[0]
	default:
		return Detail{}, fmt.Errorf("%w: it has no agent %q, only %s", ErrNotFound, agent, strings.Join(info.Agents, ", "))
	}
	if err := s.list(ctx, s.from); err != nil {
		return Detail{}, err
	}
	d := Detail{Info: info, Agent: s.agentID, Total: len(s.listed)}
	page := s.listed[min(offset, d.Total):]
	firstID := 0
	if offset > 0 && len(page) > 0 {
		firstID = page[0]
	} else if offset > 0 {
		firstID = s.next()
	}
	if limit > 0 && limit < len(page) {
		page = page[:limit]
	}
	if d.Messages, err = s.readEntries(ctx, s.from, page); err != nil {
		return Detail{}, err
	}
	records, err := s.readRecordsFrom(ctx, s.from, firstID)
	if err != nil {
		return Detail{}, err
	}
	d.addJournal(records)
	s.markHidden(&d)
	if d.State, err = s.readState(ctx, m.store, info); err != nil {
		s.warnings = append(s.warnings, err.Error())
	}
	d.Warnings = s.warnings
	return d, ctx.Err()
}

func (s *snapshot) readEntries(ctx context.Context, from store.Store, ids []int) ([]Entry, error) {
	stored, err := s.readMessages(ctx, from, ids)
	entries := []Entry{}
	for _, e := range stored {
		if e.warning != "" {
			s.warnings = append(s.warnings, e.warning)
		}
		if e.file.usable() {
			e.Tokens = tokens.Message(e.Message.Message)
			entries = append(entries, Entry{Message: e.Message.Message, Time: e.Created, Usage: e.Usage, Redacted: e.Redacted})
		}
	}
	return entries, err
}

// readRecordsFrom returns the records written since a message was added, and
// all of them for message 0. It reads backwards, so the last page is cheap.
func (s *snapshot) readRecordsFrom(ctx context.Context, from store.Store, id int) ([]record, error) {
	numbers, err := s.records().list(ctx, from)
	if err != nil {
		return nil, err
	}
	committed, _ := slices.BinarySearch(numbers, s.head.Records)
	var records []record
	for end, size := committed, 4; end > 0; end, size = end-size, 2*size {
		batch, err := s.readRecords(ctx, from, numbers[max(end-size, 0):end])
		if err != nil {
			return nil, err
		}
		batch = slices.DeleteFunc(batch, func(r record) bool { return r.Version == 0 })
		count := len(batch)
		batch = slices.DeleteFunc(batch, func(r record) bool { return id > 0 && r.Next <= id })
		if records = append(batch, records...); len(batch) < count {
			break
		}
	}
	return records, nil
}

func (d *Detail) addJournal(records []record) {
	for _, r := range records {
		if n := len(d.Turns); n == 0 || !d.Turns[n-1].Started.Equal(r.Started) {
			d.Turns = append(d.Turns, Turn{Started: r.Started, FirstMessage: r.First})
		}
		turn := &d.Turns[len(d.Turns)-1]
		turn.NextMessage = r.Next
		if r.End != nil {
			turn.TurnRecord, turn.Ended = *r.End, r.Time
		}
		for _, change := range r.State {
			change.Value = compact(change.Value)
			turn.State = append(turn.State, change.Change)
			if change.Message != nil {
				d.each(ranges{{*change.Message, *change.Message}}, func(e *Entry) { e.State = append(e.State, change.Change) })
			}
		}
		for id, agent := range r.Speakers {
			d.each(ranges{{id, id}}, func(e *Entry) { e.Agent = agent })
		}
		for _, edit := range r.Edits {
			d.addEdit(edit, r.Time)
		}
	}
}

func compact(value json.RawMessage) json.RawMessage {
	if normalized, err := rawjson.Normalize(value); err == nil {
		return normalized
	}
	return value
}

func (d *Detail) addEdit(edit editRecord, at time.Time) {
	switch edit.Op {
	case pluginapi.EditHide:
		d.each(edit.Messages, func(e *Entry) { e.HiddenBy = edit.Author })
	case pluginapi.EditReplace:
		d.each(edit.Messages, func(e *Entry) {
			if e.Redacted == edit.Redacted {
				e.Replaced = append(e.Replaced, Replacement{edit.Author, edit.Index, edit.Content})
			}
		})
	case pluginapi.EditInsert:
		m := pluginapi.Message{ID: edit.id(), Role: edit.Role, Content: edit.Content}
		m.Tokens = tokens.Message(m)
		d.Inserted = append(d.Inserted, Entry{Message: m, Time: at, InsertedBy: edit.Author, Before: cmp.Or(edit.Before, &edit.Next)})
	}
}

// each visits the entries that have one of the ids.
func (d *Detail) each(ids ranges, visit func(*Entry)) {
	for _, run := range ids {
		i, _ := slices.BinarySearchFunc(d.Messages, run[0], func(e Entry, id int) int { return cmp.Compare(e.ID, id) })
		for ; i < len(d.Messages) && d.Messages[i].ID <= run[1]; i++ {
			visit(&d.Messages[i])
		}
		for i := 0; run[0] < 0 && i < len(d.Inserted); i++ {
			if (ranges{run}).contains(d.Inserted[i].ID) {
				visit(&d.Inserted[i])
			}
		}
	}
}

// markHidden marks what the next turn's view will lack, Strands' latest trim
// and summary included.
func (s *snapshot) markHidden(d *Detail) {
	start := s.trimmedBelow()
	summary, _, summarized := s.newSummary()
	d.each(ranges{{-maxMessageID, maxMessageID}}, func(e *Entry) {
		e.Hidden = e.ID < s.head.Next && !s.head.Live.contains(e.ID)
		if !e.Hidden && (0 <= e.ID && e.ID < start || summarized && e.ID < 0 && e.ID == s.head.Strands.SummaryID) {
			e.Hidden, e.HiddenBy = true, strandsAuthor
		}
	})
	if summarized {
		summary.ID, summary.Tokens = -s.head.Inserted-1, tokens.Message(summary)
		d.Inserted = append(d.Inserted, Entry{Message: summary, InsertedBy: strandsAuthor, Before: new(max(start, s.head.Strands.Start))})
	}
}

func (s *snapshot) readState(ctx context.Context, from store.Store, info Info) (values, error) {
	own, _ := s.storedState()
	current := state.New(from, info.App, info.User, own)
	var err error
	if info.User != "" {
		err = current.Refresh(ctx)
	}
	return current.Stored(), err
}

// InitialState returns what a new session would begin with. It writes nothing.
func (m *Manager) InitialState(ctx context.Context, app, user string, defaults values) (values, error) {
	if err := names.CheckID("user", cmp.Or(user, defaultID)); err != nil {
		return nil, err
	}
	shared := state.New(m.store, cmp.Or(app, defaultID), cmp.Or(user, defaultID), nil)
	if err := shared.Refresh(ctx); err != nil {
		return nil, err
	}
	initial := values{}
	maps.Copy(initial, defaults)
	maps.Copy(initial, shared.Stored())
	return initial, nil
}

package session

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/agenthost/agenthost/internal/base/rawjson"
	"github.com/agenthost/agenthost/internal/storage/history"
	"github.com/agenthost/agenthost/internal/storage/state"
	"github.com/agenthost/agenthost/internal/storage/strands"
	"github.com/agenthost/agenthost/pluginapi"
)

// Session is one agent's conversation for the length of one turn. It is not
// safe for concurrent use.
type Session struct {
	*snapshot // kept up as the turn goes
	manager   *Manager
	options   Options
	hold      *hold   // nil in a run with no session
	mirror    *mirror // nil unless Strands keeps one
	view      history.View
	state     *state.State
	isNew     bool
	ended     bool
	// created says that Begin found no session, and refused that the turn never began.
	created, refused bool

	// pending is the next record of the journal.
	pending record
	// dirty says that a commit is due, and behind that the stored head lacks
	// only what a restore can find again.
	dirty, behind bool
	agentOutdated bool

	// cause is the last message of this turn.
	cause *int
	// prompts are ids of messages that Strands could start with, in order.
	prompts []int
	// damaged are live messages that cannot be read. They keep their place in
	// the head, so that a repaired file comes back.
	damaged    []int
	redacted   map[int]bool
	lastDigest string

	// sharer is the session whose state a step uses, and sharing guards one from its steps.
	sharer   *Session
	sharing  sync.Mutex
	hadInner bool
	// After a handoff, scope leads the names of private stores, and speaker is the agent's name.
	scope, speaker string
}

// User returns whose session this is.
func (s *Session) User() string { return s.head.User }

// App returns the app that the session belongs to.
func (s *Session) App() string { return s.head.App }

// View returns the live messages. It is the same view for the whole turn, and
// follows Append and Edit.
func (s *Session) View() *history.View { return &s.view }

// State returns the state, for reading.
func (s *Session) State() *state.State {
	if s.sharer != nil {
		return s.SharedState()
	}
	return s.state
}

// ChangeState applies changes, all or none. They are recorded with this turn's
// last message, or with its first if there is none yet.
func (s *Session) ChangeState(ctx context.Context, author string, changes []pluginapi.StateChange) ([]state.Change, error) {
	if s.sharer != nil {
		return s.ChangeShared(ctx, author, changes)
	}
	applied, err := s.state.Apply(ctx, author, changes)
	s.recordChanges(applied)
	return applied, err
}

func (s *Session) recordChanges(changes []state.Change) {
	for _, change := range changes {
		if s.hold != nil && !state.IsTemporary(change.Key) {
			s.pending.State = append(s.pending.State, stateRecord{change, s.cause})
			s.dirty = true
		}
	}
}

// Append adds a message to the log and the view, and returns it normalized. It
// is durable when Append returns, and so are the changes of state that led to
// it. The view shares the bodies in content.
func (s *Session) Append(ctx context.Context, role pluginapi.Role, content []pluginapi.Block, usage *pluginapi.Usage) (pluginapi.Message, error) {
	content, err := strands.Normalize(role, content)
	if err != nil {
		return pluginapi.Message{}, fmt.Errorf("add a message: %w", err)
	}
	m := pluginapi.Message{ID: s.head.Next, Role: role, Content: content}
	if s.hold == nil {
		s.head.Next++
		return s.view.Append(m), nil
	}
	// State goes first, so that no stored result claims a change which a crash lost.
	if s.cause != nil && len(s.pending.State) > 0 {
		if err := s.Commit(ctx); err != nil {
			return pluginapi.Message{}, err
		}
	}
	digest, err := s.writeMessage(ctx, s.hold, strands.Message{Message: m, Usage: usage, Created: now()})
	if err != nil {
		return pluginapi.Message{}, s.fail("store a message in", err)
	}
	s.head.Next++
	s.lastDigest, s.behind = digest, true
	s.noticeMessage(m)
	s.noteSpeaker(m)
	id := m.ID
	if s.cause == nil {
		for i := range s.pending.State {
			s.pending.State[i].Message = &id
		}
	}
	s.cause = &id
	m = s.view.Append(m)
	switch {
	case len(s.pending.State) > 0: // these waited for the turn's first message
		err = s.commit(ctx)
	case !s.agentFile.usable() || s.agentOutdated: // or Strands would start again at message 0
		err = s.writeAgent(ctx)
	}
	return m, s.fail("store a message in", err)
}

// Edit changes the view for good, with all the edits or none.
func (s *Session) Edit(author string, edits []pluginapi.Edit) error {
	edited, effects, err := s.view.WithEffects(edits)
	if err != nil {
		return err
	}
	s.view = *edited
	if s.hold == nil {
		return nil
	}
	for _, effect := range effects {
		e := editRecord{Op: effect.Op, Author: author, Next: s.head.Next, Messages: rangesOf(effect.IDs)}
		switch effect.Op {
		case pluginapi.EditHide:
			s.forgetDamagedBelow(slices.Max(effect.IDs))
		case pluginapi.EditReplace:
			e.Index, e.Content, e.Redacted = effect.Index, effect.Content, s.redacted[effect.ID]
		case pluginapi.EditInsert:
			e.Role, e.Content = effect.Role, effect.Content
			if !effect.AtEnd {
				e.Before = &effect.ID
			}
		}
		s.pending.Edits = append(s.pending.Edits, e)
		s.dirty = true
	}
	return nil
}

// MarkEdits returns a function that undoes all edits from now on. It is good
// until the next Append or Commit.
func (s *Session) MarkEdits() (undo func()) {
	view, recorded, damaged := s.view, len(s.pending.Edits), slices.Clone(s.damaged)
	return func() { s.view, s.pending.Edits, s.damaged = view, s.pending.Edits[:recorded], damaged }
}

func (s *Session) forgetDamagedBelow(id int) {
	s.damaged = slices.DeleteFunc(s.damaged, func(damaged int) bool { return damaged < id })
}

// Private returns a plugin's own key-value store for this session, in a new map.
func (s *Session) Private(plugin string) map[string]json.RawMessage {
	private := values{}
	maps.Copy(private, s.head.Private[s.scope+plugin])
	return private
}

// SetPrivate replaces a plugin's own key-value store. A value that cannot be
// stored as JSON is left out, with a warning.
func (s *Session) SetPrivate(plugin string, private map[string]json.RawMessage) {
	normalized := values{}
	for key, value := range private {
		if value, err := rawjson.Normalize(value); err != nil {
			s.warn(fmt.Sprintf("plugin %s: the private value %q is left out: %v", plugin, key, err))
		} else {
			normalized[key] = value
		}
	}
	if plugin = s.scope + plugin; sameValues(normalized, s.head.Private[plugin]) {
		return
	}
	if s.head.Private == nil {
		s.head.Private = map[string]values{}
	}
	s.head.Private[plugin], s.dirty = normalized, true
	if len(normalized) == 0 {
		delete(s.head.Private, plugin)
	}
}

func sameValues(a, b values) bool {
	return maps.EqualFunc(a, b, func(x, y json.RawMessage) bool { return bytes.Equal(x, y) })
}

func (s *Session) warn(warning string) {
	if s.options.Warn != nil {
		s.options.Warn(warning)
	}
}

// fail names the session in an error. It passes nil through.
func (l layout) fail(action string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s session %q: %w", action, l.id, err)
}

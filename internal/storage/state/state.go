// Package state holds the key-value state that a turn sees: the session's own
// keys, those that it shares with other sessions, and temporary ones.
package state

import (
	"context"
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/agenthost/agenthost/host/store"
	"github.com/agenthost/agenthost/internal/base/names"
	"github.com/agenthost/agenthost/pluginapi"
)

type scope int

const (
	sessionScope scope = iota
	tempScope
	userScope
	appScope
	scopeCount
)

var prefixes [scopeCount]string = names.ScopePrefixes

func (s scope) String() string {
	if s == sessionScope {
		return "session"
	}
	return strings.TrimSuffix(prefixes[s], ":")
}

func scopeOf(key string) scope {
	for s := tempScope; s < scopeCount; s++ {
		if strings.HasPrefix(key, prefixes[s]) {
			return s
		}
	}
	return sessionScope
}

// IsTemporary says whether a key lasts for one turn and is never stored.
func IsTemporary(key string) bool { return scopeOf(key) == tempScope }

// State is the state of one turn. It is not safe for concurrent use.
type State struct {
	store     store.Store
	app, user string
	scopes    [scopeCount]values // each map is replaced, never changed
}

// New returns a state that holds a session's own keys, as compact JSON. Its
// shared scopes are empty until Refresh.
func New(s store.Store, app, user string, session map[string]json.RawMessage) *State {
	return &State{store: s, app: app, user: user, scopes: [scopeCount]values{sessionScope: session}}
}

// Get returns a key's value as compact JSON, which callers must not change.
func (s *State) Get(key string) (json.RawMessage, bool) {
	value, ok := s.scopes[scopeOf(key)][key]
	return value, ok
}

// All returns the keys of every scope in a new map.
func (s *State) All() map[string]json.RawMessage {
	all := s.Stored()
	maps.Copy(all, s.scopes[tempScope])
	return all
}

// Stored is All without the temporary keys.
func (s *State) Stored() map[string]json.RawMessage {
	stored := values{}
	for _, sc := range []scope{sessionScope, userScope, appScope} {
		for key, value := range s.scopes[sc] {
			if scopeOf(key) == sc { // another program may use our prefixes in its own keys
				stored[key] = value
			}
		}
	}
	return stored
}

// Session returns what the session itself has to store. Callers must not
// change the map, and later changes do not show in it.
func (s *State) Session() map[string]json.RawMessage { return s.scopes[sessionScope] }

// Apply makes the changes in order, all or none. Shared keys are durable when
// it returns. If it can neither finish nor undo its writes, it returns the
// changes that stand beside the error.
func (s *State) Apply(ctx context.Context, author string, changes []pluginapi.StateChange) ([]Change, error) {
	var b batch
	for _, change := range changes {
		change, err := normalize(change)
		if err != nil {
			return nil, invalid{err}
		}
		b.changes = append(b.changes, change)
		b.outcomes = append(b.outcomes, Change{Key: change.Key, Author: author})
	}
	applied, err := s.apply(ctx, &b)
	if errors.Is(err, ErrConflict) {
		if err := s.Refresh(ctx); err != nil {
			return nil, err
		}
	}
	return applied, err
}

func (s *State) apply(ctx context.Context, b *batch) (_ []Change, err error) {
	session, temp := s.scopes[sessionScope], s.scopes[tempScope]
	if b.touches(sessionScope) {
		if session, err = b.evaluate(sessionScope, session); err != nil {
			return nil, err
		}
	}
	if b.touches(tempScope) {
		if temp, err = b.evaluate(tempScope, temp); err != nil {
			return nil, err
		}
	}
	if standing, err := s.applyShared(ctx, b); err != nil {
		return standing, err
	}
	s.scopes[sessionScope], s.scopes[tempScope] = session, temp
	return b.outcomes, nil
}

// SetDefaults sets those of the keys that have no value yet. A shared key that
// another session sets at the same moment keeps that session's value.
func (s *State) SetDefaults(ctx context.Context, author string, defaults map[string]json.RawMessage) ([]Change, error) {
	for {
		var changes []pluginapi.StateChange
		for _, key := range slices.Sorted(maps.Keys(defaults)) {
			if _, ok := s.Get(key); !ok {
				changes = append(changes, pluginapi.StateChange{Op: pluginapi.OpCompareAndSet, Key: key, Value: defaults[key]})
			}
		}
		if applied, err := s.Apply(ctx, author, changes); !errors.Is(err, ErrConflict) {
			return applied, err
		}
	}
}

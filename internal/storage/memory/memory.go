// Package memory searches a user's stored sessions.
//
// The sessions are the truth. Each user has an index of them, which holds
// hashes of words and no text, and which a search first brings up to date. A
// hit is read from its session, whose owner is checked again then, so a stale
// index can miss something but never show what it should not.
package memory

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"golang.org/x/sync/singleflight"

	"github.com/agenthost/agenthost/host/store"
	"github.com/agenthost/agenthost/internal/base/contract"
	"github.com/agenthost/agenthost/internal/storage/session"
	"github.com/agenthost/agenthost/internal/storage/stores"
	"github.com/agenthost/agenthost/pluginapi"
)

const defaultUser = "default"

// Memory serves all users of one store. It is safe for concurrent use.
type Memory struct {
	store    store.Store
	sessions *session.Manager
	owners   owners
	flights  singleflight.Group
}

// New returns the memory of the sessions in a store. It reads nothing yet.
func New(s store.Store, sessions *session.Manager) *Memory {
	return &Memory{store: s, sessions: sessions}
}

// Query is a search on behalf of a turn.
type Query struct {
	App, User string
	// Session is the turn's own, and is left out.
	Session string
	Text    string
	// Limit caps the hits; 0 means a few.
	Limit int
	// Warn, if not nil, is told of trouble that the search worked around.
	Warn func(string)
}

func (q Query) covers(id, app string) bool { return id != q.Session && (app == q.App || app == "") }

// Search returns passages of the user's other sessions, the best first.
func (m *Memory) Search(ctx context.Context, q Query) ([]pluginapi.Memory, error) {
	terms := queryTerms(q.Text)
	if len(terms) == 0 {
		return nil, nil
	}
	q.Limit = contract.MemoryLimit(q.Limit)
	current, err := m.current(ctx, q.User)
	if err != nil {
		return nil, fmt.Errorf("search memory: %w", err)
	}
	if current.unsaved != nil && q.Warn != nil {
		q.Warn("the memory index could not be stored, so searches stay slow: " + current.unsaved.Error())
	}
	var found []pluginapi.Memory
	// The spare hits replace those that their session no longer bears out.
	for batch := range slices.Chunk(rank(current.index, q, terms, 4*q.Limit), q.Limit) {
		read, err := stores.ReadEach(ctx, batch, func(ctx context.Context, h hit) (pluginapi.Memory, error) { return m.read(ctx, q, terms, h) })
		if err != nil {
			return nil, fmt.Errorf("search memory: %w", err)
		}
		found = append(found, slices.DeleteFunc(read, func(m pluginapi.Memory) bool { return m.Text == "" })...)
		if len(found) >= q.Limit {
			return found[:q.Limit], nil
		}
	}
	return found, nil
}

// read returns the zero Memory for a hit that is gone, changed or not the user's.
func (m *Memory) read(ctx context.Context, q Query, terms []queryTerm, h hit) (none pluginapi.Memory, _ error) {
	said, err := m.sessions.Sayings(ctx, h.session.ID, h.agent, h.message, h.message+1)
	if err != nil || len(said) == 0 {
		return none, err
	}
	// After the text, so that the id cannot have changed hands in between.
	owner, err := m.sessions.Identify(ctx, h.session.ID)
	if errors.Is(err, session.ErrNotFound) {
		return none, nil
	} else if err != nil {
		return none, err
	}
	parts := split(said[0].Text)
	if owner.User != q.User || !q.covers(h.session.ID, owner.App) || !owner.Created.Equal(h.session.Created) ||
		h.part >= len(parts) || !mentions(parts[h.part], terms) {
		return none, nil
	}
	memory := pluginapi.Memory{Session: h.session.ID, Role: said[0].Role, Text: parts[h.part]}
	if !said[0].Time.IsZero() {
		memory.Time = said[0].Time.Format(time.RFC3339)
	}
	return memory, nil
}

// Forget takes a removed session out of the indexes: its user's, and that of
// the default user, who has Strands' sessions until somebody continues them.
func (m *Memory) Forget(ctx context.Context, user, id string) error {
	m.owners.forget(id)
	var errs []error
	for _, user := range slices.Compact([]string{cmp.Or(user, defaultUser), defaultUser}) {
		errs = append(errs, m.purge(ctx, user, id), m.unmarkSession(ctx, user, id))
	}
	if err := errors.Join(errs...); err != nil {
		return fmt.Errorf("take session %q out of the memory index: %w", id, err)
	}
	return nil
}

var errNotIndexed = errors.New("not indexed")

func (m *Memory) purge(ctx context.Context, user, id string) error {
	err := stores.Update(ctx, m.store, indexOf(user), func(old []byte) ([]byte, error) {
		if old == nil {
			return nil, errNotIndexed
		}
		x, err := decode(old)
		if err != nil {
			return nil, err
		}
		if x.sessions[id] == nil {
			return nil, errNotIndexed
		}
		delete(x.sessions, id)
		return x.encode()
	})
	if err == nil || errors.Is(err, errNotIndexed) {
		return nil
	}
	// An index that cannot be read, or rewritten on a full disk, can be built again.
	return m.store.Delete(ctx, indexOf(user))
}

func folderOf(user string) string { return "memory/user_" + stores.EscapeSegment(user) + "/" }
func indexOf(user string) string  { return folderOf(user) + "index" }

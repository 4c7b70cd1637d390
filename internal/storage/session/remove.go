package session

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/agenthost/agenthost/host/store"
	"github.com/agenthost/agenthost/internal/base/names"
	"github.com/agenthost/agenthost/internal/storage/stores"
	"github.com/agenthost/agenthost/internal/storage/stores/keys"
)

var errRemoving = errors.New("its removal was interrupted; remove it again")

// Removal says what else a removal does. Both apply while the session is held.
type Removal struct {
	// IdleSince, if set, makes a session that was updated since then ErrBusy.
	IdleSince time.Time
	// First deletes what belongs to the session elsewhere. offloaded are the
	// artifacts that Strands stored from it. An error leaves the session, so
	// that the removal can be repeated.
	First func(offloaded []string) error
}

// Remove deletes a session with all its agents, and leaves shared state. It does
// not wait for a turn. A session that it could not finish with takes no turn
// until it is removed again.
func (m *Manager) Remove(ctx context.Context, id string, removal Removal) error {
	if err := names.CheckID("session", id); err != nil {
		return err
	}
	l := layout{id: id}
	// Looking first keeps a mistyped id or folder from creating a lock there.
	if _, _, err := m.describe(ctx, id); err != nil {
		return l.fail("remove", err)
	}
	held, err := m.lock(ctx, id, 0, nil)
	if err != nil {
		return err
	}
	m.views.forget(id)
	return l.fail("remove", errors.Join(m.removeHeld(ctx, l, held, removal), held.release(ctx)))
}

func (m *Manager) removeHeld(ctx context.Context, l layout, held *hold, removal Removal) error {
	info, snapshots, err := m.describe(ctx, l.id)
	if err != nil {
		return err
	}
	if !removal.IdleSince.IsZero() && !info.Removing && !info.Updated.Before(removal.IdleSince) {
		return fmt.Errorf("%w: it has just had a turn", ErrBusy)
	}
	if removal.First != nil {
		offloaded, err := m.offloadedIn(ctx, snapshots)
		if err == nil {
			err = removal.First(offloaded)
		}
		if err != nil {
			return err
		}
	}
	// A full disk may have no room for the mark, and deleting is the cure.
	_, _ = writeOwn(ctx, held, l.ownerKey(), ownerFile{formatVersion, owner{info.User, info.App}, true})
	// Or the next turn would bring the conversation back from Strands' snapshot.
	if err := stores.DeleteAll(ctx, m.store, held, l.mirrors()); err != nil && !errors.Is(err, keys.ErrInvalid) {
		return err
	}
	for entry, err := range stores.Walk(ctx, m.store, store.Query{Prefix: l.folder()}) {
		if err == nil && entry.Key != l.ownerKey() {
			err = held.Delete(ctx, entry.Key)
		}
		if err != nil {
			return err
		}
	}
	return held.Delete(ctx, l.ownerKey())
}

func (m *Manager) offloadedIn(ctx context.Context, snapshots []*snapshot) (references []string, _ error) {
	for _, s := range snapshots {
		if err := s.list(ctx, s.from); err != nil {
			return nil, err
		}
		found, err := stores.ReadEach(ctx, s.listed, func(ctx context.Context, id int) ([]string, error) {
			entry, err := s.readMessage(ctx, s.from, id)
			return entry.references, err
		})
		if err != nil {
			return nil, err
		}
		references = append(references, slices.Concat(found...)...)
	}
	return references, nil
}

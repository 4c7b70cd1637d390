package session

import (
	"context"
	"errors"

	"github.com/agenthost/agenthost/host/internal/stores"
	"github.com/agenthost/agenthost/host/store"
)

var errRemoving = errors.New("its removal was interrupted; remove it again")

// Remove deletes a session with all its agents, and leaves shared state. It does
// not wait for a turn. A session that it could not finish with takes no turn
// until it is removed again.
func (m *Manager) Remove(ctx context.Context, id string) error {
	if err := ValidateID("session", id); err != nil {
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
	return l.fail("remove", errors.Join(m.deleteFiles(ctx, l, held), held.release(ctx)))
}

func (m *Manager) deleteFiles(ctx context.Context, l layout, held *hold) error {
	info, _, err := m.describe(ctx, l.id)
	if err != nil {
		return err
	}
	// A full disk may have no room for the mark, and deleting is the cure.
	_, _ = writeOwn(ctx, held, l.ownerKey(), ownerFile{formatVersion, owner{info.User, info.App}, true})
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

package memory

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/agenthost/agenthost/internal/storage/session"
	"github.com/agenthost/agenthost/internal/storage/stores"
)

// owners remembers for a while whose each session is, so that a server does not
// ask again for every user. It only saves reads: it never lets a session in.
type owners struct {
	mu    sync.Mutex
	since time.Time
	byID  map[string]string
}

func (o *owners) get(id string) (user string, known bool) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if time.Since(o.since) > checkEvery {
		o.since, o.byID = time.Now(), map[string]string{}
	}
	user, known = o.byID[id]
	return user, known
}

// set comes after a get.
func (o *owners) set(id, user string) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.byID[id] = user
}

func (o *owners) forget(id string) {
	o.mu.Lock()
	defer o.mu.Unlock()
	delete(o.byID, id)
}

// ownedBy returns those of the sessions that seem to be the user's.
func (m *Memory) ownedBy(ctx context.Context, user string, ids []string) ([]string, error) {
	var owned, unknown []string
	for _, id := range ids {
		if owner, known := m.owners.get(id); !known {
			unknown = append(unknown, id)
		} else if owner == user {
			owned = append(owned, id)
		}
	}
	found, err := stores.ReadEach(ctx, unknown, func(ctx context.Context, id string) (string, error) {
		owner, err := m.sessions.Identify(ctx, id)
		if errors.Is(err, session.ErrNotFound) {
			return "", nil
		}
		// A new one with no app may be about to get its user, in its first turn.
		if err == nil && (owner.App != "" || time.Since(owner.Created) > time.Minute) {
			m.owners.set(id, owner.User)
		}
		if owner.User != user {
			id = ""
		}
		return id, err
	})
	return append(owned, slices.DeleteFunc(found, func(id string) bool { return id == "" })...), err
}

package session

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/agenthost/agenthost/host/store"
	"github.com/agenthost/agenthost/internal/base/names"
	"github.com/agenthost/agenthost/internal/storage/stores/keys"
)

// cleanupTimeout bounds the writes that must happen though a turn was cancelled.
const cleanupTimeout = 30 * time.Second

// queues lines up the turns of this process, so that only the first in line
// asks the store for a session's lock.
type queues struct {
	mu   sync.Mutex
	byID map[string]*queue
}

type queue struct {
	front   chan struct{} // full while the front is taken; blocked senders are served in order
	members int
}

func (q *queues) join(id string) *queue {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.byID == nil {
		q.byID = map[string]*queue{}
	}
	if q.byID[id] == nil {
		q.byID[id] = &queue{front: make(chan struct{}, 1)}
	}
	q.byID[id].members++
	return q.byID[id]
}

func (q *queues) leave(id string) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.byID[id].members--; q.byID[id].members == 0 {
		delete(q.byID, id)
	}
}

// hold is the lock of a session. All writes to the session go through it.
type hold struct {
	store.Lock
	leaveQueue func()
}

func (h *hold) release(ctx context.Context) error {
	defer h.leaveQueue()
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), cleanupTimeout)
	defer cancel()
	return h.Unlock(ctx)
}

// lock waits for a session for at most wait. onWait, if not nil, is called
// once before any waiting.
func (m *Manager) lock(ctx context.Context, id string, wait time.Duration, onWait func()) (*hold, error) {
	patience, cancel := context.WithTimeout(ctx, wait)
	defer cancel()
	announce := sync.OnceFunc(func() {
		if onWait != nil && wait > 0 {
			onWait()
		}
	})
	giveUp := func() error {
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		return fmt.Errorf("%w: another turn holds %q; try again when it has ended", ErrBusy, id)
	}

	line := m.queues.join(id)
	select {
	case line.front <- struct{}{}:
	default:
		announce()
		select {
		case line.front <- struct{}{}:
		case <-patience.Done():
			m.queues.leave(id)
			return nil, giveUp()
		}
	}
	leaveQueue := func() {
		<-line.front
		m.queues.leave(id)
	}

	backoff := keys.Backoff{Step: 10 * time.Millisecond, Max: 250 * time.Millisecond}
	for {
		lock, err := m.store.Lock(ctx, layout{id: id}.name())
		if err == nil {
			return &hold{lock, leaveQueue}, nil
		}
		if errors.Is(err, store.ErrLocked) {
			if announce(); backoff.Wait(patience) == nil {
				continue
			}
			err = giveUp()
		}
		leaveQueue()
		return nil, err
	}
}

// Busy reports whether a turn holds a session, by holding it for a moment.
func (m *Manager) Busy(ctx context.Context, id string) (bool, error) {
	if err := names.CheckID("session", id); err != nil {
		return false, err
	}
	held, err := m.lock(ctx, id, 0, nil)
	if errors.Is(err, ErrBusy) {
		return true, nil
	} else if err != nil {
		return false, err
	}
	return false, held.release(ctx)
}

package stores

import (
	"context"
	"errors"
	"reflect"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/agenthost/agenthost/host/store"
	"github.com/agenthost/agenthost/internal/storage/stores/keys"
)

// Update replaces an object by what change makes of it, and tries again until
// no other writer came between or ctx ends. change gets nil for a missing
// object and may run many times; its error ends the update and is returned.
//
// This process's updates of one key share a read and a write, so a thousand at
// once cost a few round trips and do not collide with each other.
func Update(ctx context.Context, s store.Store, key string, change func(old []byte) ([]byte, error)) error {
	u := &update{ctx: ctx, change: change, done: make(chan error, 1)}
	if !reflect.ValueOf(s).Comparable() { // it cannot be a map's key, so it goes alone
		s = &struct{ store.Store }{s}
	}
	object := target{s, key}
	if waiting.join(object, u) {
		go object.drain()
	}
	select {
	case err := <-u.done:
		return err
	case <-ctx.Done():
		if waiting.leave(object, u) {
			return keys.Fail("update", key, ctx.Err())
		}
		return <-u.done // it is under way, and the caller must learn how it ended
	}
}

type update struct {
	ctx     context.Context
	change  func([]byte) ([]byte, error)
	refusal error
	done    chan error
}

type target struct {
	store store.Store
	key   string
}

// drain makes the waiting updates, batch by batch, until there are none.
func (t target) drain() {
	var batch []*update
	var backoff keys.Backoff
	for {
		if len(batch) == 0 {
			backoff = keys.Backoff{Step: 2 * time.Millisecond, Max: time.Second}
		}
		if batch = waiting.take(t, batch); len(batch) == 0 {
			return
		}
		ctx, cancel := whileAnyWaits(batch)
		if err := t.attempt(ctx, batch); errors.Is(err, store.ErrConflict) {
			_ = backoff.Wait(ctx) // take drops those that have given up
		} else {
			for _, u := range batch {
				u.done <- t.outcome(u, err)
			}
			batch = nil
		}
		cancel()
	}
}

func (t target) attempt(ctx context.Context, batch []*update) error {
	old, err := t.store.Get(ctx, t.key)
	data, options := old.Data, store.PutOptions{IfVersion: old.Version, ContentType: old.ContentType}
	switch {
	case errors.Is(err, store.ErrNotFound):
		data, options = nil, store.PutOptions{IfAbsent: true}
	case err != nil:
		return err
	case data == nil:
		data = []byte{}
	}
	changed := false
	for _, u := range batch {
		var next []byte
		if next, u.refusal = u.change(data); u.refusal == nil {
			data, changed = append([]byte{}, next...), true
		}
	}
	if !changed {
		return nil
	}
	_, err = t.store.Put(ctx, t.key, data, options)
	return err
}

// outcome prefers the batch's failure to a refusal, which may rest on changes
// that were not stored.
func (t target) outcome(u *update, err error) error {
	switch {
	case err == nil:
		return u.refusal
	case errors.Is(err, context.Canceled) && u.ctx.Err() != nil:
		return keys.Fail("update", t.key, u.ctx.Err())
	}
	return err
}

// whileAnyWaits returns a context that ends once all of the batch's have.
func whileAnyWaits(batch []*update) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(context.WithoutCancel(batch[0].ctx))
	var ended atomic.Int64
	count := int64(len(batch))
	var stops []func() bool
	for _, u := range batch {
		stops = append(stops, context.AfterFunc(u.ctx, func() {
			if ended.Add(1) == count {
				cancel()
			}
		}))
	}
	return ctx, func() {
		for _, stop := range stops {
			stop()
		}
		cancel()
	}
}

// waiting has an entry for each target for as long as it is being drained.
var waiting queues

type queues struct {
	mu       sync.Mutex
	byTarget map[target][]*update
}

// join reports whether the target has nobody to drain it yet.
func (q *queues) join(t target, u *update) (first bool) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.byTarget == nil {
		q.byTarget = map[target][]*update{}
	}
	queue, draining := q.byTarget[t]
	q.byTarget[t] = append(queue, u)
	return !draining
}

// leave reports whether the update was still waiting.
func (q *queues) leave(t target, u *update) bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	i := slices.Index(q.byTarget[t], u)
	if i >= 0 {
		q.byTarget[t] = slices.Delete(q.byTarget[t], i, i+1)
	}
	return i >= 0
}

// take adds the waiting updates to a batch, and ends those that were cancelled.
func (q *queues) take(t target, batch []*update) []*update {
	q.mu.Lock()
	defer q.mu.Unlock()
	batch = slices.DeleteFunc(append(batch, q.byTarget[t]...), func(u *update) bool {
		err := u.ctx.Err()
		if err != nil {
			u.done <- keys.Fail("update", t.key, err)
		}
		return err != nil
	})
	if q.byTarget[t] = nil; len(batch) == 0 {
		delete(q.byTarget, t)
	}
	return batch
}

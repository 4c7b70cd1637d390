// Package lock has a mutex that can be waited for under a context.
package lock

import (
	"context"
	"sync"
)

// Mutex is ready for use as it is.
type Mutex struct {
	once sync.Once
	held chan struct{}
}

// Lock waits for the lock, unless ctx ends first.
func (m *Mutex) Lock(ctx context.Context) (unlock func(), err error) {
	m.once.Do(func() { m.held = make(chan struct{}, 1) })
	select {
	case m.held <- struct{}{}:
		return func() { <-m.held }, nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// Do runs work under the lock, unless ctx ends first.
func (m *Mutex) Do(ctx context.Context, work func() error) error {
	unlock, err := m.Lock(ctx)
	if err != nil {
		return err
	}
	defer unlock()
	if ctx.Err() != nil {
		return ctx.Err()
	}
	return work()
}

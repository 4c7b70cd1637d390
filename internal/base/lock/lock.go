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

// Do runs work under the lock, unless ctx ends first.
func (m *Mutex) Do(ctx context.Context, work func() error) error {
	m.once.Do(func() { m.held = make(chan struct{}, 1) })
	select {
	case m.held <- struct{}{}:
		defer func() { <-m.held }()
	case <-ctx.Done():
	}
	if ctx.Err() != nil {
		return ctx.Err()
	}
	return work()
}

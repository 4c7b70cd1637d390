package stores

import (
	"context"
	"errors"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/agenthost/agenthost/host/store"
)

// gated holds each write until the test gives it an outcome.
type gated struct {
	store.Store
	outcomes chan error
}

func (g gated) Put(ctx context.Context, key string, data []byte, options store.PutOptions) (string, error) {
	select {
	case err := <-g.outcomes:
		if err != nil {
			return "", err
		}
		return g.Store.Put(ctx, key, data, options)
	case <-ctx.Done():
		return "", ctx.Err()
	}
}

func TestUpdatesAtOnceShareOneWrite(t *testing.T) {
	full, refused := errors.New("disk full"), errors.New("refused")
	for _, outcome := range []error{nil, full} {
		synctest.Test(t, func(t *testing.T) {
			s := gated{NewMemory(), make(chan error)}
			var group sync.WaitGroup
			start := func(ctx context.Context, change func([]byte) ([]byte, error), want error) {
				group.Go(func() { wantErr(t, Update(ctx, s, "count", change), want) })
				synctest.Wait()
			}
			early, cancelEarly := context.WithCancel(t.Context())
			late, cancelLate := context.WithCancel(t.Context())
			wantRefusal, wantCount := refused, "102"
			if outcome != nil {
				wantRefusal, wantCount = full, "1"
			}

			start(t.Context(), increment, nil)
			start(early, increment, context.Canceled)
			start(late, increment, outcome)
			start(t.Context(), func([]byte) ([]byte, error) { return []byte("no"), refused }, wantRefusal)
			for range 100 {
				start(t.Context(), increment, outcome)
			}
			cancelEarly()
			s.outcomes <- nil
			s.outcomes <- store.ErrConflict
			s.outcomes <- store.ErrConflict
			time.Sleep(time.Minute) // past the backoff
			cancelLate()            // too late to stop its write, or anybody else's
			s.outcomes <- outcome
			group.Wait()
			wantValue(t, s, "count", wantCount)
		})
	}
}

func TestUpdateStopsAWriteThatNobodyWaitsFor(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		wantErr(t, Update(ctx, gated{NewMemory(), nil}, "count", increment), context.DeadlineExceeded)
	})
}

func TestUpdateTakesAStoreThatCannotBeCompared(t *testing.T) {
	s := struct {
		store.Store
		_ []int
	}{Store: NewMemory()}
	together(t, 16, s, s, func(_ int, s store.Store) error { return Update(t.Context(), s, "count", increment) })
	wantValue(t, s, "count", "16")
}

package keys

import (
	"context"
	"math/rand/v2"
	"time"
)

// Backoff spaces out attempts on a contended key. Each wait is random, and
// its bound doubles from Step up to Max.
type Backoff struct{ Step, Max time.Duration }

// Wait sleeps before the next attempt, or returns the context's error.
func (b *Backoff) Wait(ctx context.Context) error {
	pause := rand.N(b.Step)
	b.Step = min(2*b.Step, b.Max)
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(pause):
		return nil
	}
}

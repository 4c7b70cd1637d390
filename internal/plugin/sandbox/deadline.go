package sandbox

import (
	"context"
	"sync"
	"time"
)

// deadline is a timer that can be paused.
type deadline struct {
	mu     sync.Mutex
	timer  *time.Timer
	left   time.Duration // as of since
	since  time.Time
	pauses int
}

func (d *deadline) start(limit time.Duration, expire func()) {
	d.left, d.since, d.timer = limit, time.Now(), time.AfterFunc(limit, expire)
}

func (d *deadline) pause() {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.pauses++; d.pauses == 1 {
		d.timer.Stop()
		d.left -= time.Since(d.since)
	}
}

func (d *deadline) resume() {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.pauses--; d.pauses == 0 {
		d.since = time.Now()
		d.timer.Reset(d.left)
	}
}

// PauseDeadline stops the clock of the call whose Host function was given ctx,
// for a wait that is not the guest's doing. With another context it does nothing.
func PauseDeadline(ctx context.Context) (resume func()) {
	r := runOf(ctx)
	if r == nil {
		return func() {}
	}
	r.deadline.pause()
	return sync.OnceFunc(r.deadline.resume)
}

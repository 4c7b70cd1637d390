package budget

import (
	"container/list"
	"context"
	"fmt"
	"slices"
	"time"
)

// Claim is one holder's part of a budget.
type Claim struct {
	// OnWait, if set, is called before the claim waits, and what it returns after.
	OnWait func() (done func())

	budget *Budget
	kind   Kind

	// The budget's lock guards the rest.
	age, size int64
	feeds     *Claim
	leading   chan struct{} // nil until somebody asks
	shelf     *list.List    // nil unless it is idle
	place     *list.Element
	evict     func()
}

// Claim returns an empty claim.
func (b *Budget) Claim(kind Kind) *Claim {
	return &Claim{budget: b, kind: kind, age: b.serial.Add(1)}
}

// Renew puts the claim behind all others, for new work whose result, if it has
// one, will be added to feeds.
func (c *Claim) Renew(feeds *Claim) {
	c.budget.mu.Lock()
	defer c.budget.mu.Unlock()
	c.age, c.feeds = c.budget.serial.Add(1), feeds
}

// Grow waits for room for more bytes, and takes them. That includes room for what
// an idle claim has, which is idle no longer.
func (c *Claim) Grow(ctx context.Context, more int64) error {
	return c.request(ctx, wish{claim: c, more: more})
}

// Produce is Grow for bytes that may become a result. It also waits while
// results fill their share.
func (c *Claim) Produce(ctx context.Context, more int64) error {
	return c.request(ctx, wish{claim: c, more: more, produces: true})
}

func (c *Claim) request(ctx context.Context, asked wish) error {
	b := c.budget
	b.mu.Lock()
	if b.answer(&asked) {
		b.mu.Unlock()
		return asked.err
	}
	w := new(asked)
	w.answered = make(chan struct{})
	later := slices.IndexFunc(b.waiting, func(other *wish) bool { return other.claim.age > c.age })
	if later < 0 {
		later = len(b.waiting)
	}
	b.waiting = slices.Insert(b.waiting, later, w)
	b.mu.Unlock()
	if c.OnWait != nil {
		defer c.OnWait()()
	}
	return b.await(ctx, w)
}

// await waits for as long as the line moves.
func (b *Budget) await(ctx context.Context, w *wish) error {
	timer := time.NewTimer(maxStall)
	defer timer.Stop()
	for {
		select {
		case <-w.answered:
			return w.err
		case <-ctx.Done():
		case <-timer.C:
		}
		b.mu.Lock()
		i, left := slices.Index(b.waiting, w), maxStall-time.Since(b.moved[w.behind])
		if i >= 0 && (ctx.Err() != nil || left <= 0) {
			b.waiting = slices.Delete(b.waiting, i, i+1)
			if w.err = ctx.Err(); w.err == nil {
				w.err = b.explain(fmt.Errorf("%w within %s", ErrBusy, maxStall))
			}
			close(w.answered)
		}
		b.mu.Unlock()
		timer.Reset(left)
	}
}

// Add counts bytes that exist already, or gives some back. The claim must not be idle.
func (c *Claim) Add(bytes int64) {
	c.budget.change(func() {
		if c.resize(c.size + bytes); c.kind == Output && c.size <= modest {
			c.resign()
		}
	})
}

// Large reports whether the claim holds enough to be worth holding back.
func (c *Claim) Large() bool {
	c.budget.mu.Lock()
	defer c.budget.mu.Unlock()
	return c.size > modest
}

// Leading returns a channel that is closed when the claim leads. Others may then
// be waiting for it, so its holder must not wait for them.
func (c *Claim) Leading() <-chan struct{} {
	c.budget.mu.Lock()
	defer c.budget.mu.Unlock()
	if c.leading == nil {
		if c.leading = make(chan struct{}); c.budget.leaders[c.kind] == c {
			close(c.leading)
		}
	}
	return c.leading
}

// Idle keeps size bytes until the next Grow, or until their room is needed. Then
// evict is called to free them, and must not use the budget. Dear ones go last.
func (c *Claim) Idle(size int64, dear bool, evict func()) {
	b := c.budget
	b.change(func() {
		c.end()
		if c.shelf = &b.cheap; dear {
			c.shelf = &b.dear
		}
		c.size, c.place, c.evict, c.feeds = size, c.shelf.PushBack(c), evict, nil
		b.idle += size
	})
}

// Keep has an idle claim count as in use, at once. After it, evict is not called.
func (c *Claim) Keep() {
	c.budget.mu.Lock()
	defer c.budget.mu.Unlock()
	c.wake()
}

// Close gives everything back.
func (c *Claim) Close() { c.budget.change(c.end) }

func (c *Claim) end() {
	c.wake()
	c.resize(0)
	c.resign()
}

// lead reports whether the claim leads, which it does from now on if none did.
func (c *Claim) lead() bool {
	b := c.budget
	if b.leaders[c.kind] == nil {
		b.leaders[c.kind], b.moved[c.kind] = c, time.Now()
		if c.leading != nil {
			close(c.leading)
		}
	}
	return b.leaders[c.kind] == c
}

func (c *Claim) resign() {
	if c.budget.leaders[c.kind] == c {
		c.budget.leaders[c.kind], c.leading = nil, nil
	}
}

func (c *Claim) wake() {
	if c.shelf != nil {
		c.shelf.Remove(c.place)
		c.budget.idle -= c.size
		c.budget.held[c.kind] += c.size
		c.shelf, c.place = nil, nil
	}
}

func (c *Claim) resize(size int64) {
	c.budget.held[c.kind] += size - c.size
	c.size = size
}

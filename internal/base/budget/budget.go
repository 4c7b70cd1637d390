// Package budget shares an amount of memory among claims that grow.
//
// A claim that does not fit waits, and keeps what it has. That alone would
// deadlock, so of each Kind one claim at a time leads: it never waits. The oldest
// that waits is the next to lead. So every claim ends, provided that a leader
// waits only for claims of a later Kind than its own.
package budget

import (
	"container/list"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

// Kind says what a claim is for, and so how much it may take without leading.
type Kind int

// Half of a budget is left for the leader of Work.
const (
	Input  Kind = iota // requests and their turns
	Output             // the results that a turn holds
	Work               // a call or a compile
	kinds
)

// modest is the size up to which Input and Output are not worth holding back.
const modest = 1 << 20

// maxStall is how long a claim waits behind one leader.
const maxStall = 5 * time.Minute

// The errors of a claim that cannot grow, beside that of its context.
var (
	ErrBusy     = errors.New("no memory became free")
	ErrTooLarge = errors.New("it needs more memory than is free")
	ErrResults  = errors.New("the results of this turn take too much memory")
)

// Budget is safe for concurrent use.
type Budget struct {
	limit    int64
	serial   atomic.Int64
	steering steering

	mu      sync.Mutex
	held    [kinds]int64 // by claims that are not idle
	leaders [kinds]*Claim
	moved   [kinds]time.Time // when the last leader began
	waiting []*wish          // by the age of their claims
	// cheap and dear are the idle claims, the longest unused first.
	cheap, dear list.List
	idle        int64
}

// A wish is a claim's request to grow.
type wish struct {
	claim    *Claim
	more     int64
	produces bool
	behind   Kind // whose leader it waits for
	err      error
	answered chan struct{}
}

// New returns a budget of limit bytes.
func New(limit int64) *Budget { return &Budget{limit: limit} }

// Limit is the budget's size.
func (b *Budget) Limit() int64 { return b.limit }

// Usage returns the bytes in use, those that are idle, and how many wait for more.
func (b *Budget) Usage() (busy, idle int64, waiting int) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.busy(), b.idle, len(b.waiting)
}

func (b *Budget) busy() int64 { return b.held[Input] + b.held[Output] + b.held[Work] }

// change does what may let others go on.
func (b *Budget) change(do func()) {
	b.mu.Lock()
	defer b.mu.Unlock()
	do()
	b.trim()
	for _, leader := range b.leaders {
		if leader != nil && b.fits(leader, 0) {
			leader.resign()
		}
	}
	b.waiting = slices.DeleteFunc(b.waiting, func(w *wish) bool {
		if !b.answer(w) {
			return false
		}
		close(w.answered)
		return true
	})
}

// answer grants or refuses a wish, or reports false if it has to wait.
func (b *Budget) answer(w *wish) bool {
	c, more := w.claim, w.more
	size := c.size + more
	if c.shelf != nil {
		more = size
	}
	leads := b.leaders[c.kind] == c
	fits := leads || b.fits(c, more)
	// A leader cannot be held back, so its result needs room before it leads.
	results := c.feeds
	if leads || fits && !w.produces {
		results = nil
	}
	switch {
	case w.more > 0 && size > b.limit:
		w.err = b.explain(ErrTooLarge)
	case c.kind == Output && size > b.limit/2, results != nil && results.size > b.limit/2:
		w.err = b.explain(ErrResults)
	case results != nil && !b.fits(results, 0) && !results.lead():
		w.behind = Output
		return false
	case !fits && !c.lead():
		w.behind = c.kind
		return false
	case w.more > 0 && size > b.limit/2 && b.busy()+more > b.limit:
		// Beyond the half that is kept for it, a leader gets only what is free.
		w.err = b.explain(ErrTooLarge)
	default:
		c.wake()
		c.resize(size)
		b.trim()
	}
	return true
}

// fits reports whether a claim can take more without leading. Small ones have
// room that large ones cannot take, so that a quick call passes them.
func (b *Budget) fits(c *Claim, more int64) bool {
	own, all, eighth := b.held[c.kind]+more, b.busy()+more, b.limit/8
	if leader := b.leaders[Work]; leader != nil && leader != c {
		all -= leader.size
	}
	size := c.size + more
	if c.shelf != nil {
		size = more
	}
	switch {
	case c.kind == Input && size <= modest:
		return own <= 3*eighth
	case c.kind == Input:
		return own <= 2*eighth && all <= 4*eighth
	case c.kind == Output:
		return own <= eighth
	case size <= max(b.limit/64, 16<<20):
		return all <= 4*eighth
	}
	return all <= 3*eighth
}

// trim evicts idle claims. It leaves an eighth for what nobody claims.
func (b *Budget) trim() {
	for _, shelf := range []*list.List{&b.cheap, &b.dear} {
		for shelf.Len() > 0 && b.busy()+b.idle > b.limit-b.limit/8 {
			c := shelf.Front().Value.(*Claim)
			c.end()
			c.evict()
		}
	}
}

func (b *Budget) explain(err error) error {
	return fmt.Errorf("%w (--max-memory is %dMiB)", err, b.limit>>20)
}

package sandbox

import (
	"context"
	"fmt"
	"runtime/debug"

	"github.com/agenthost/agenthost/internal/base/budget"
	"github.com/agenthost/agenthost/internal/base/collector"
)

const (
	// instanceOverhead is about what the runtime needs for an instance's tables and stack.
	instanceOverhead = 512 << 10
	// claimStep spares small allocations the budget's lock.
	claimStep = 256 << 10
	// compileFactor is about how many times its size a module takes while it is compiled.
	compileFactor = 32
	// Modules over largeModule are compiled one at a time. Each uses every core anyway.
	largeModule = 5 << 20
	// outputCopies is for output that is gathered by appending.
	outputCopies = 2
)

// account is an instance's part of the memory budget.
type account struct {
	claim   *budget.Claim
	claimed int64
	inside  int64 // the guest's memories, at their largest
	evicted bool  // since its last call
}

// wake takes the instance's memory back from the budget, which until then may evict it.
func (m *member) wake(ctx context.Context, party Party) error {
	m.claim.Renew(party.feeds())
	if err := m.claim.Grow(ctx, 0); err != nil && ctx.Err() == nil {
		return wrap(Busy, err)
	} else if err != nil {
		return ctx.Err()
	}
	return nil
}

// rest lets the budget evict the instance. Its next call then starts it again.
func (in *instance) rest(keepsState bool) {
	in.claimed = instanceOverhead + in.inside
	in.claim.Idle(in.claimed, keepsState, func() {
		in.stop()
		in.guestState, in.claimed, in.inside, in.evicted = guestState{}, 0, 0, keepsState
	})
}

// growTo waits for room for the guest's memories to have that size together.
func (in *instance) growTo(size int64) bool {
	if size <= in.inside {
		return true
	}
	if in.current == nil || !in.current.claimFor(size, 0) {
		return false
	}
	in.inside = size
	return true
}

// cover waits for room for a buffer that the host is about to make for the call.
func (r *run) cover(bytes int64) {
	if !r.claimFor(r.inside, bytes) {
		r.fail(r.starved)
	}
}

// spend is the meter of the call's services.
func (r *run) spend(bytes int64) error {
	if !r.claimFor(r.inside, bytes) {
		return r.starved
	}
	r.spent += bytes
	return nil
}

// claimFor stops the guest if it reports false.
func (r *run) claimFor(inside, buffer int64) bool {
	buffers := r.blocks.size + r.spent + buffer
	more := instanceOverhead + inside + buffers - r.claimed
	if more <= 0 || r.starved != nil {
		return r.starved == nil
	}
	grow := r.claim.Grow
	if more += claimStep; buffers > claimStep {
		grow = r.claim.Produce
	}
	if err := grow(r.ctx, more); err != nil {
		if r.starved = wrap(Busy, err); r.ctx.Err() != nil {
			r.starved = timeoutError(r.policy.Timeout)
		}
		r.cancel()
		return false
	}
	r.claimed += more
	return true
}

// claimCompile waits for room to compile a module. One that takes more than half
// of the budget is compiled all the same, as nothing would run without it.
func (e *Engine) claimCompile(ctx context.Context, wasm []byte) (done func(), err error) {
	unlock, large := func() {}, len(wasm) > largeModule // done must not keep wasm alive
	if large {
		if unlock, err = e.compilingLarge.Lock(ctx); err != nil {
			return nil, err
		}
	}
	claim := e.Budget.Claim(budget.Work)
	size := compileFactor * int64(len(wasm))
	granted := min(size, e.Budget.Limit()/2)
	if err := claim.Grow(ctx, granted); err != nil {
		unlock()
		return nil, fmt.Errorf("it cannot be compiled now: %w", err)
	}
	claim.Add(size - granted) // so that idle instances make room
	relax := func() {}
	if large {
		relax = collector.Frugal()
	}
	return func() {
		if relax(); large {
			debug.FreeOSMemory() // or the next compile would come on top of this one's garbage
		}
		claim.Close()
		unlock()
	}, nil
}

// Metered counts what the host reads for a tool that has no guest, until done.
func (e *Engine) Metered(ctx context.Context) (_ context.Context, done func()) {
	claim := e.Budget.Claim(budget.Work)
	claim.Renew(partyOf(ctx).feeds())
	var spent, claimed int64
	return budget.WithMeter(ctx, func(bytes int64) error {
		if spent += bytes; spent <= claimed+claimStep {
			return nil
		}
		more := spent - claimed
		claimed = spent
		return claim.Produce(ctx, more)
	}), claim.Close
}

// Release drops an owner's instances in every pool.
func (e *Engine) Release(owner string) {
	e.pools.Range(func(pool, _ any) bool {
		pool.(*Pool).Release(owner)
		return true
	})
}

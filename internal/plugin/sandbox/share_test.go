package sandbox

import (
	"context"
	"errors"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/agenthost/agenthost/internal/base/budget"
)

// emptyPool never starts a guest, so it can run on a fake clock.
func emptyPool(t *testing.T, options PoolOptions) *Pool {
	engine := NewEngine("")
	engine.Budget = budget.New(budget.Least)
	module := engine.hold("")
	defer module.Close()
	pool := module.NewPool(Policy{}, options)
	t.Cleanup(pool.Close)
	return pool
}

func (p *Pool) use(ctx context.Context, party Party, d time.Duration) error {
	m, err := p.acquire(WithParty(ctx, party), "", false)
	if err == nil {
		time.Sleep(d)
		p.putBack(m)
	}
	return err
}

// Another process may have removed the session, and another user taken its id.
func TestAnOwnersInstanceNeverPassesToAnotherUser(t *testing.T) {
	pool := emptyPool(t, PoolOptions{MaxInstances: 8, Sticky: true})
	instanceOf := func(user, owner string) *member {
		m, err := pool.acquire(WithParty(t.Context(), Party{User: user}), owner, false)
		must(t, err)
		pool.putBack(m)
		return m
	}
	if first := instanceOf("ann", "trip"); instanceOf("bob", "trip") == first || instanceOf("ann", "trip") != first {
		t.Error("a session's instance is not its user's alone")
	}
	if first := instanceOf("ann", ""); instanceOf("bob", "") != first {
		t.Error("a shared instance is not shared")
	}
}

func TestOneUsersSlowCallsDoNotHoldUpAnothers(t *testing.T) {
	for name, c := range map[string]struct {
		options PoolOptions
		ends    []time.Duration // of the other's three calls, in seconds
	}{
		"instances":           {PoolOptions{MaxInstances: 8}, []time.Duration{0, 0, 0}},
		"one shared instance": {PoolOptions{MaxInstances: 8, Sticky: true}, []time.Duration{2, 4, 6}},
	} {
		synctest.Test(t, func(t *testing.T) {
			pool, began := emptyPool(t, c.options), time.Now()
			var slow sync.WaitGroup
			for range 24 {
				slow.Go(func() { must(t, pool.use(t.Context(), Party{User: "slow"}, 2*time.Second)) })
			}
			var ends []time.Duration
			for range 3 {
				synctest.Wait()
				must(t, pool.use(t.Context(), Party{User: "quick"}, 0))
				ends = append(ends, time.Since(began)/time.Second)
			}
			if slow.Wait(); !slices.Equal(ends, c.ends) || pool.running != 0 || len(pool.shares)+len(pool.line) > 0 {
				t.Errorf("%s: the calls ended at %d; left: %d, %v", name, ends, pool.running, pool.shares)
			}
		})
	}
}

func TestUsersWhoWaitGetEqualShares(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		pool := emptyPool(t, PoolOptions{MaxInstances: 8})
		var calls sync.WaitGroup
		for _, user := range []string{"first", "second"} {
			for range 24 {
				calls.Go(func() { must(t, pool.use(t.Context(), Party{User: user}, time.Second)) })
			}
			time.Sleep(time.Second / 10)
		}
		time.Sleep(time.Second)
		pool.mu.Lock()
		if first, second := pool.shares["first"].running, pool.shares["second"].running; first != 4 || second != 4 {
			t.Errorf("they run %d and %d", first, second)
		}
		pool.mu.Unlock()
		calls.Wait()
	})
}

func TestTheWaitForAnInstanceIsBounded(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		pool, began := emptyPool(t, PoolOptions{}), time.Now()
		var calls sync.WaitGroup
		calls.Go(func() { must(t, pool.use(t.Context(), Party{}, time.Hour)) })
		synctest.Wait()
		if wantError(t, pool.use(t.Context(), Party{}, 0), Busy, "stayed busy for 1m0s"); time.Since(began) != time.Minute {
			t.Errorf("it waited %s", time.Since(began))
		}
		time.AfterFunc(time.Second, pool.Close)
		if err := pool.use(t.Context(), Party{}, 0); !errors.Is(err, errPoolClosed) {
			t.Errorf("a pool that closed gave %v", err)
		}
		calls.Wait()
	})
}

// The call that has the instance waits for the results of the turn that wants it.
func TestTheTurnThatOthersWaitForGetsAnInstance(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		pool := emptyPool(t, PoolOptions{})
		memory := pool.budget
		ahead, behind := memory.Claim(budget.Output), memory.Claim(budget.Output)
		must(t, ahead.Grow(t.Context(), 20<<20))
		var call sync.WaitGroup
		call.Go(func() {
			m, err := pool.acquire(WithParty(t.Context(), Party{Results: behind, Tool: true}), "", false)
			must(t, err)
			must(t, m.claim.Produce(t.Context(), 1<<20))
			pool.putBack(m)
		})
		synctest.Wait()
		began := time.Now()
		if must(t, pool.use(t.Context(), Party{Results: ahead}, 0)); time.Since(began) > 0 {
			t.Errorf("it waited %s", time.Since(began))
		}
		ahead.Close()
		call.Wait()
	})
}

func TestAUserWithManySessionsDisplacesTheirOwn(t *testing.T) {
	pool := newPool(t, guest(t), Policy{}, PoolOptions{MaxInstances: 3, Sticky: true})
	count := func() string {
		output, err := pool.Call(WithParty(t.Context(), Party{User: "other"}), Call{Owner: "kept", Export: "do", Input: []byte("count")})
		must(t, err)
		return string(output)
	}
	if got := count() + countFor(t, pool, "a", "b", "c", "d") + count(); got != "111112" {
		t.Errorf("got %s", got)
	}
}

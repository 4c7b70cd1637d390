package budget

import (
	"context"
	"errors"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"
)

const mib = 1 << 20

func holding(t *testing.T, b *Budget, kind Kind, size int64) *Claim {
	t.Helper()
	c := b.Claim(kind)
	if err := c.Grow(t.Context(), size*mib); err != nil {
		t.Fatal(err)
	}
	return c
}

// Together they want far more than there is, and none gives any back before it has all.
func TestClaimsThatGrowAllEndWithinTheLimit(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := New(1024 * mib)
		var group sync.WaitGroup
		for range 200 {
			group.Go(func() {
				c := b.Claim(Work)
				for range 3 {
					c.Close()
					size := 1 + rand.Int64N(64)
					for range 8 {
						err := c.Grow(t.Context(), size*mib)
						if busy, idle, _ := b.Usage(); err != nil || busy+idle > b.Limit() {
							t.Errorf("%d MiB are taken: %v", (busy+idle)/mib, err)
						}
						time.Sleep(rand.N(time.Second))
					}
					c.Idle(8*size*mib, size%2 == 0, func() {})
					time.Sleep(rand.N(time.Second))
				}
				c.Close()
			})
		}
		group.Wait()
		if busy, idle, waiting := b.Usage(); busy != 0 || idle != 0 || waiting != 0 {
			t.Errorf("left: %d, %d idle, %d waiting", busy, idle, waiting)
		}
	})
}

func TestEachKindHasALeaderAndTheOldestIsNext(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := New(1024 * mib)
		holding(t, b, Input, 250)
		holding(t, b, Input, 200)
		leader := holding(t, b, Work, 100)
		older, newer := b.Claim(Work), b.Claim(Work)
		late := make(chan error)
		go func() { late <- newer.Grow(t.Context(), 100*mib) }()
		synctest.Wait()
		holding(t, b, Work, 10) // a small one passes
		time.AfterFunc(time.Second, leader.Close)
		if err := older.Grow(t.Context(), 100*mib); err != nil {
			t.Error(err)
		}
		began := time.Now()
		if err := <-late; !errors.Is(err, ErrBusy) || time.Since(began) != maxStall {
			t.Errorf("the newer got %v after %s", err, time.Since(began))
		}
		ctx, cancel := context.WithCancel(t.Context())
		cancel()
		if err := newer.Grow(ctx, 100*mib); !errors.Is(err, context.Canceled) {
			t.Errorf("a caller that left got %v", err)
		}
		if err := older.Grow(t.Context(), 500*mib); !errors.Is(err, ErrTooLarge) {
			t.Errorf("a leader beyond the limit got %v", err)
		}
	})
}

// Each turn's call makes a result, which the turn keeps while a second call works on it.
func TestResultsHoldBackTheCallsThatMakeMore(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := New(1024 * mib)
		var turns sync.WaitGroup
		for range 200 {
			turns.Go(func() {
				results, call := b.Claim(Output), b.Claim(Work)
				call.Renew(results)
				err := errors.Join(call.Grow(t.Context(), 100*mib), call.Produce(t.Context(), 60*mib))
				time.Sleep(rand.N(time.Second))
				results.Add(60 * mib)
				call.Close()
				hook := b.Claim(Work)
				err = errors.Join(err, hook.Grow(t.Context(), 200*mib))
				if busy, _, _ := b.Usage(); err != nil || busy > b.Limit() {
					t.Errorf("%d MiB are taken: %v", busy/mib, err)
				}
				hook.Close()
				time.Sleep(rand.N(time.Minute))
				results.Close()
			})
		}
		turns.Wait()
	})
}

func TestASmallCallPassesResultsAndOneTurnsHaveABound(t *testing.T) {
	b := New(1024 * mib)
	full := holding(t, b, Output, 300)
	call := b.Claim(Work)
	call.Renew(b.Claim(Output))
	if err := call.Grow(t.Context(), 8*mib); err != nil {
		t.Error(err)
	}
	full.Add(300 * mib)
	if err := full.Grow(t.Context(), 0); !errors.Is(err, ErrResults) {
		t.Errorf("got %v", err)
	}
}

func TestIdleClaimsMakeRoomTheCheapFirst(t *testing.T) {
	b := New(1024 * mib)
	var evicted []string
	for _, name := range []string{"dear", "dearer", "cheap"} {
		holding(t, b, Work, 250).Idle(250*mib, name != "cheap", func() { evicted = append(evicted, name) })
	}
	if holding(t, b, Work, 500); !slices.Equal(evicted, []string{"cheap", "dear"}) {
		t.Errorf("evicted %v", evicted)
	}
}

func TestTheDefaultFollowsTheSmallerOfContainerAndMachine(t *testing.T) {
	size := func(n uint64) func() (uint64, error) { return func() (uint64, error) { return n * mib, nil } }
	none := func() (uint64, error) { return 0, errors.ErrUnsupported }
	got := []int64{defaultLimit(size(900), size(3000)), defaultLimit(size(9000), size(3000)), defaultLimit(none, size(3000))}
	if !slices.Equal(got, []int64{600 * mib, 2000 * mib, 2000 * mib}) {
		t.Errorf("got %v", got)
	}
	if Shared(0) != Shared(0) || Shared(0).Limit() < Least { //nolint:staticcheck // two calls must give one budget
		t.Error("there is no one default budget")
	}
}

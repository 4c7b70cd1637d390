package sandbox

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"testing"
	"time"

	"github.com/agenthost/agenthost/test/checkout"
)

func countFor(t *testing.T, pool *Pool, owners ...string) (counts string) {
	t.Helper()
	for _, owner := range owners {
		output, err := pool.Call(t.Context(), Call{Owner: owner, Export: "do", Input: inputFor(pool, "count")})
		must(t, err)
		counts += string(output)
	}
	return counts
}

func (p *Pool) size() int {
	p.mu.Lock()
	defer p.mu.Unlock()
	return len(p.members)
}

// occupy starts a call that waits in the host, and returns what ends it.
func occupy(t *testing.T, pool *Pool, owner string) (finish func()) {
	entered, leave, done := make(chan struct{}), make(chan struct{}), make(chan error)
	go func() {
		_, err := pool.Call(t.Context(), Call{Owner: owner, Export: "do", Input: []byte("ask"), Host: func(context.Context, string, []byte) ([]byte, error) {
			close(entered)
			<-leave
			return nil, nil
		}})
		done <- err
	}()
	<-entered
	return func() {
		close(leave)
		must(t, <-done)
	}
}

func TestAnInstanceServesOneOwner(t *testing.T) {
	pool := newPool(t, guest(t), Policy{}, PoolOptions{MaxInstances: 2})
	// c displaces b, which was used longest ago.
	if got := countFor(t, pool, "a", "b", "a", "c", "a", "b"); got != "112131" {
		t.Errorf("got %s", got)
	}
	pool.Release("a")
	if got := countFor(t, pool, "a", "b"); got != "12" {
		t.Errorf("after a release, got %s", got)
	}
}

func TestParallelCallsDoNotMix(t *testing.T) {
	pool := newPool(t, guest(t), Policy{}, PoolOptions{MaxInstances: 3})
	var group sync.WaitGroup
	for worker := range 8 {
		group.Go(func() {
			for i := range 100 {
				text := fmt.Sprint(worker, "/", i)
				wantOutput(t, pool, "echo "+text, text)
			}
		})
	}
	if group.Wait(); pool.size() > 3 {
		t.Errorf("the pool has %d instances", pool.size())
	}
}

func TestAStickyOwnerWaitsForItsInstance(t *testing.T) {
	pool := newPool(t, guest(t), Policy{}, PoolOptions{MaxInstances: 4, Sticky: true})
	finish := occupy(t, pool, "a")
	ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	if _, err := pool.Call(ctx, Call{Owner: "a", Export: "do"}); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("a second call got %v", err)
	}
	other := countFor(t, pool, "b")
	finish()
	if got := other + countFor(t, pool, "a"); got != "12" {
		t.Errorf("got %s", got)
	}
}

func TestIdleAndSwollenInstancesAreDropped(t *testing.T) {
	pool := guestPool(t, Policy{})
	wantOutput(t, pool, "hoard 70", "done")
	wantOutput(t, pool, "count", "1")

	pool = newPool(t, guest(t), Policy{}, PoolOptions{MaxInstances: 2, KeepLarge: true})
	for _, owner := range []string{"a", "b"} {
		if _, err := pool.Call(t.Context(), Call{Export: "do", Input: inputFor(pool, "hoard 70"), Owner: owner}); err != nil || pool.size() != 1 {
			t.Fatalf("%d large instances are kept (%v)", pool.size(), err)
		}
	}

	pool = newPool(t, guest(t), Policy{}, PoolOptions{MaxInstances: 2, IdleTimeout: 20 * time.Millisecond})
	countFor(t, pool, "a", "b")
	for limit := time.Now().Add(time.Minute); pool.size() > 0; time.Sleep(10 * time.Millisecond) {
		if time.Now().After(limit) {
			t.Fatal("idle instances stay")
		}
	}
}

func TestClosingLetsARunningCallFinish(t *testing.T) {
	engine := NewEngine(checkout.CacheDir())
	module, err := engine.Load(t.Context(), sourceOf(guest(t)))
	must(t, err)
	pool := module.NewPool(Policy{}, PoolOptions{})
	finish := occupy(t, pool, "")
	module.Close()
	module.Close()
	pool.Close()
	finish()
	if _, err := do(t, pool, "count"); !errors.Is(err, errPoolClosed) || len(engine.slots) > 0 {
		t.Errorf("got %v, with %d modules loaded", err, len(engine.slots))
	}
}

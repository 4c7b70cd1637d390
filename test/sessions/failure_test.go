package scenarios

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"testing"

	"github.com/agenthost/agenthost/host"
	"github.com/agenthost/agenthost/host/store"
	"github.com/agenthost/agenthost/internal/storage/stores"
	api "github.com/agenthost/agenthost/pluginapi"
	"github.com/agenthost/agenthost/test/agenttest"
)

var errNoSpace = errors.New("no space left")

// fault fails write number at, counted from 1, and if it is lasting all later
// ones. If it lands, the write takes effect and only its answer is lost.
type fault struct {
	at             int64
	lasting, lands bool
	writes         atomic.Int64
}

type faultyStore struct {
	store.Store
	fault atomic.Pointer[fault]
}

func (s *faultyStore) put(ctx context.Context, to store.Writer, key string, data []byte, options store.PutOptions) (string, error) {
	if f := s.fault.Load(); f != nil {
		if n := f.writes.Add(1); n == f.at || f.lasting && n > f.at {
			if f.lands {
				_, _ = to.Put(ctx, key, data, options)
			}
			return "", errNoSpace
		}
	}
	return to.Put(ctx, key, data, options)
}

func (s *faultyStore) Put(ctx context.Context, key string, data []byte, options store.PutOptions) (string, error) {
	return s.put(ctx, s.Store, key, data, options)
}

func (s *faultyStore) Lock(ctx context.Context, name string) (store.Lock, error) {
	lock, err := s.Store.Lock(ctx, name)
	return faultyLock{lock, s}, err
}

type faultyLock struct {
	store.Lock
	store *faultyStore
}

func (l faultyLock) Put(ctx context.Context, key string, data []byte, options store.PutOptions) (string, error) {
	return l.store.put(ctx, l.Lock, key, data, options)
}

// One agent meets all the faults, so what it remembers of a session is put to
// the test as well as what it stores.
func TestAFailureAtEachWriteOfATurn(t *testing.T) {
	t.Parallel()
	faulty := &faultyStore{Store: stores.NewMemory()}
	p := newProject(t, "[agent]\noutput_key = 'last'\n"+builtin("offloader", "max_result_tokens = 100, preview_tokens = 0"))
	p.addTool()
	agent := p.open(host.Options{SessionStore: faulty, ArtifactStore: faulty})
	turn := func(name string) host.Turn {
		return host.Turn{SessionID: "s", Prompt: withTool(name, 2), State: []api.StateChange{
			{Op: api.OpAdd, Key: "turns", Value: []byte("1")}, {Op: api.OpAdd, Key: "user:turns", Value: []byte("1")},
		}}
	}
	for _, earlier := range [][]string{nil, {"before"}} {
		for _, kind := range []struct{ lasting, lands bool }{{true, false}, {false, false}, {false, true}} {
			for at, reached := int64(1), true; reached; at++ {
				for _, name := range earlier {
					agenttest.Run(t, agent, turn(name))
				}
				f := &fault{at: at, lasting: kind.lasting, lands: kind.lands}
				faulty.fault.Store(f)
				result, err := agent.Run(t.Context(), turn("hit"))
				faulty.fault.Store(nil)
				reached = f.writes.Load() >= at

				succeeded := earlier
				if err == nil {
					succeeded = append(succeeded, "hit")
					p.equal(fmt.Sprintf("%s", p.read(agent.Sessions()).State), fmt.Sprintf("%s", result.State))
				} else if !reached || !errors.Is(err, errNoSpace) || result.Answered() {
					t.Errorf("the turn ended as %q, with %v", result.StopReason, err)
				}
				agenttest.Run(t, agent, turn("after"))
				p.expectTurns(p.read(agent.Sessions()), append(succeeded, "after")...)
				p.contains(p.lastRequest().Last(), "[Offloaded: ")
				if t.Failed() {
					t.Fatalf("that was write %d after %d turns, with %+v", at, len(earlier), kind)
				}
				p.check(agent.Sessions().Remove(t.Context(), "s"))
			}
		}
	}
}

package folder

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"sync"

	"github.com/agenthost/agenthost/host/store"
	"github.com/agenthost/agenthost/internal/storage/stores/keys"
)

// Lock implements store.Store. The system frees the lock when its holder dies.
func (s *Store) Lock(ctx context.Context, name string) (store.Lock, error) {
	if err := errors.Join(ctx.Err(), keys.Check(name)); err != nil {
		return nil, err
	}
	root, err := s.create()
	if err != nil {
		return nil, s.fail("lock", name, err)
	}
	defer root.Close()
	held, err := tryClaim(root, privateName("lock", name))
	if err != nil {
		return nil, s.fail("lock", name, err)
	}
	return &lock{store: s, claim: held}, nil
}

type lock struct {
	store *Store
	mu    sync.RWMutex // writes share it, so that Unlock waits for them
	claim *claim       // nil once unlocked
}

func (l *lock) Put(ctx context.Context, key string, data []byte, options store.PutOptions) (string, error) {
	l.mu.RLock()
	defer l.mu.RUnlock()
	if l.claim == nil {
		return "", l.store.fail("write", key, store.ErrLockLost)
	}
	return l.store.put(ctx, key, data, options, l.claim.check)
}

func (l *lock) Delete(ctx context.Context, key string) error {
	l.mu.RLock()
	defer l.mu.RUnlock()
	if l.claim == nil {
		return l.store.fail("delete", key, store.ErrLockLost)
	}
	return l.store.delete(ctx, key, l.claim.check)
}

func (l *lock) Unlock(context.Context) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	held := l.claim
	if held == nil {
		return nil
	}
	l.claim = nil
	root, err := os.OpenRoot(l.store.dir)
	if err != nil {
		held.file.Close()
		if errors.Is(err, fs.ErrNotExist) {
			return nil
		}
		return err
	}
	held.release(root)
	return root.Close()
}

package postgres

import (
	"context"
	"crypto/rand"
	"errors"
	"sync/atomic"

	"github.com/agenthost/agenthost/host/store"
	"github.com/agenthost/agenthost/internal/storage/stores/keys"
)

// takeLock gives the lock to holder $3, if that is alive and no other is.
const takeLock = `
WITH self AS MATERIALIZED (
	SELECT NOT pg_try_advisory_xact_lock_shared($3) AS alive
), taken AS (
	INSERT INTO agenthost_locks AS old (space, name, holder, token) SELECT $1, $2, $3, $4 FROM self WHERE alive
	ON CONFLICT (space, name) DO UPDATE SET holder = $3, token = $4 WHERE pg_try_advisory_xact_lock_shared(old.holder)
	RETURNING 1
)
SELECT alive, EXISTS (SELECT FROM taken) FROM self`

var errHolderGone = errors.New("the connection that holds locks does not last; " +
	"connect to PostgreSQL directly, or through a pooler in session or transaction mode")

// Lock implements store.Store.
func (s *Store) Lock(ctx context.Context, name string) (store.Lock, error) {
	if err := keys.Check(name); err != nil {
		return nil, err
	}
	held := &lock{store: s, name: name, token: rand.Text()}
	err := held.take(ctx)
	if errors.Is(err, errHolderGone) { // the server restarted, say
		err = held.take(ctx)
	}
	if err != nil {
		return nil, s.fail("lock", name, err)
	}
	return held, nil
}

type lock struct {
	store    *Store
	name     string
	token    string
	holder   *holder
	unlocked atomic.Bool
}

// take uses a holder other than the one that it last tried.
func (l *lock) take(ctx context.Context) (err error) {
	if l.holder, err = l.store.holders.get(ctx, l.holder); err != nil {
		return err
	}
	conn, err := l.store.pool.Acquire(ctx)
	if err != nil {
		return err
	}
	defer conn.Release()
	// Once sent, the statement is seen through: we must know if it took the lock.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), silence)
	defer cancel()
	var alive, taken bool
	err = conn.QueryRow(ctx, takeLock, l.store.space, l.name, l.holder.id, l.token).Scan(&alive, &taken)
	switch {
	case err != nil:
		l.holder.freeLater(l.token)
		return err
	case !alive:
		return errHolderGone
	case !taken:
		return store.ErrLocked
	}
	return nil
}

func (l *lock) Put(ctx context.Context, key string, data []byte, options store.PutOptions) (string, error) {
	if l.unlocked.Load() {
		return "", l.store.fail("write", key, store.ErrLockLost)
	}
	return l.store.put(ctx, l.token, key, data, options)
}

func (l *lock) Delete(ctx context.Context, key string) error {
	if l.unlocked.Load() {
		return l.store.fail("delete", key, store.ErrLockLost)
	}
	return l.store.delete(ctx, l.token, key)
}

// Unlock works with a context that has ended, as a cancelled turn's has.
func (l *lock) Unlock(ctx context.Context) error {
	if l.unlocked.Swap(true) {
		return nil
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), silence)
	defer cancel()
	_, err := l.store.pool.Exec(ctx, `DELETE FROM agenthost_locks WHERE token = $1`, l.token)
	if err != nil {
		l.holder.freeLater(l.token)
	}
	return l.store.fail("unlock", l.name, err)
}

package postgres

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
)

// silence is how long the server waits for a holder that has frozen, or whose
// machine is gone without closing the connection.
const silence = 15 * time.Second

// holder is the connection whose advisory lock shows that we are alive. Others
// probe it with pg_try_advisory_xact_lock_shared, which succeeds once it is gone.
// It stays in one transaction, so that a pooler keeps it on one server. That
// transaction writes nothing and holds no snapshot, so vacuum is not held up.
type holder struct {
	id    int64
	stop  context.CancelFunc
	ended chan struct{}

	mu      sync.Mutex
	unfreed []string // tokens whose rows could not be deleted yet
}

// holders keeps a store's one live holder.
type holders struct {
	pool    *pgxpool.Pool
	silence time.Duration
	turn    chan struct{} // a mutex for the fields below, that a context can give up on
	current *holder
	closed  bool
}

func newHolders(pool *pgxpool.Pool) *holders {
	return &holders{pool: pool, silence: silence, turn: make(chan struct{}, 1)}
}

// get returns the holder, and connects if there is none but the dead one.
func (h *holders) get(ctx context.Context, dead *holder) (*holder, error) {
	select {
	case h.turn <- struct{}{}:
		defer func() { <-h.turn }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	if h.closed {
		return nil, errors.New("the store is closed")
	}
	if h.current != nil && h.current != dead {
		return h.current, nil
	}
	if dead != nil {
		dead.stop()
	}
	var err error
	h.current, err = h.connect(ctx)
	return h.current, err
}

func (h *holders) connect(ctx context.Context) (*holder, error) {
	conn, err := pgx.ConnectConfig(ctx, h.pool.Config().ConnConfig)
	if err != nil {
		return nil, err
	}
	id := rand.Int64()
	_, err = conn.Exec(ctx, fmt.Sprintf(`BEGIN ISOLATION LEVEL READ COMMITTED;
		SET LOCAL idle_in_transaction_session_timeout = %d;
		SELECT set_config(name, '0', true) FROM pg_settings WHERE name = 'transaction_timeout';
		SELECT pg_advisory_xact_lock(%d)`, h.silence.Milliseconds(), id))
	if err != nil {
		_ = conn.Close(ctx)
		return nil, fmt.Errorf("prepare for locking: %w", err)
	}
	life, stop := context.WithCancel(context.Background())
	alive := &holder{id: id, stop: stop, ended: make(chan struct{})}
	go alive.beat(life, conn, h.pool, h.silence)
	return alive, nil
}

func (h *holders) close() {
	h.turn <- struct{}{}
	defer func() { <-h.turn }()
	h.closed = true
	if h.current != nil {
		h.current.stop()
		<-h.current.ended
	}
}

// beat keeps the connection from falling silent, until it fails or life ends.
// Each beat also clears away rows that nobody holds any more.
func (h *holder) beat(life context.Context, conn *pgx.Conn, pool *pgxpool.Pool, silence time.Duration) {
	defer close(h.ended)
	ticker := time.NewTicker(silence / 3)
	defer ticker.Stop()
	for alive := true; alive; {
		select {
		case <-life.Done():
			alive = false
		case <-ticker.C:
			ctx, cancel := context.WithTimeout(context.Background(), silence)
			alive = conn.Ping(ctx) == nil
			cancel()
			h.sweep(life, pool, silence/3)
		}
	}
	ctx, cancel := context.WithTimeout(context.Background(), silence)
	defer cancel()
	// Unlike closing, this has taken effect when it returns.
	_, _ = conn.Exec(ctx, `ROLLBACK`)
	_ = conn.Close(ctx)
}

func (h *holder) sweep(ctx context.Context, pool *pgxpool.Pool, patience time.Duration) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	h.mu.Lock()
	tokens := h.unfreed
	h.unfreed = nil
	h.mu.Unlock()
	if _, err := pool.Exec(ctx, sweepLocks, h.id, tokens); err != nil {
		h.freeLater(tokens...)
	}
}

const sweepLocks = `
DELETE FROM agenthost_locks WHERE token IN (
	SELECT token FROM agenthost_locks
	WHERE CASE holder WHEN $1 THEN token = ANY ($2) ELSE pg_try_advisory_xact_lock_shared(holder) END
	FOR UPDATE SKIP LOCKED
)`

// freeLater keeps a lock that we failed to free from lasting as long as we do.
func (h *holder) freeLater(tokens ...string) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.unfreed = append(h.unfreed, tokens...)
}

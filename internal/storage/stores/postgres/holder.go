package postgres

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"
)

// silence is how long the server waits for a holder that has frozen, or whose
// machine is gone without closing the connection.
const silence = 15 * time.Second

// holder is the connection whose advisory lock shows that we are alive. Others
// probe it with pg_try_advisory_xact_lock_shared, which succeeds once it is gone.
type holder struct {
	id    int64
	stop  context.CancelFunc
	ended chan struct{}

	mu      sync.Mutex
	unfreed []string // tokens whose rows could not be deleted yet
}

// holders keeps a store's one live holder.
type holders struct {
	config  *pgx.ConnConfig
	silence time.Duration
	turn    chan struct{} // a mutex for the fields below, that a context can give up on
	current *holder
	closed  bool
}

func newHolders(config *pgx.ConnConfig) *holders {
	return &holders{config: config.Copy(), silence: silence, turn: make(chan struct{}, 1)}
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
	conn, err := pgx.ConnectConfig(ctx, h.config)
	if err != nil {
		return nil, err
	}
	id := rand.Int64()
	_, err = conn.Exec(ctx, fmt.Sprintf(`SET idle_session_timeout = %d; SELECT pg_advisory_lock(%d)`, h.silence.Milliseconds(), id))
	if err != nil {
		_ = conn.Close(ctx)
		return nil, fmt.Errorf("prepare for locking, which needs PostgreSQL 14 or later: %w", err)
	}
	life, stop := context.WithCancel(context.Background())
	alive := &holder{id: id, stop: stop, ended: make(chan struct{})}
	go alive.beat(life, conn, h.silence)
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
func (h *holder) beat(life context.Context, conn *pgx.Conn, silence time.Duration) {
	defer close(h.ended)
	run := func(ctx context.Context, statement string, args ...any) error {
		ctx, cancel := context.WithTimeout(ctx, silence)
		defer cancel()
		_, err := conn.Exec(ctx, statement, args...)
		return err
	}
	ticker := time.NewTicker(silence / 3)
	defer ticker.Stop()
	for !conn.IsClosed() {
		select {
		case <-life.Done():
			// Unlike closing, this has taken effect when it returns.
			_ = run(context.Background(), `SELECT pg_advisory_unlock_all()`)
			_ = conn.Close(context.Background())
		case <-ticker.C:
			h.mu.Lock()
			tokens := h.unfreed
			h.unfreed = nil
			h.mu.Unlock()
			if run(life, sweepLocks, h.id, tokens) != nil {
				h.freeLater(tokens...)
			}
		}
	}
}

// A session's probe of its own advisory lock succeeds, hence the test of $1.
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

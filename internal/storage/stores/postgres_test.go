//go:build integration && unix

package stores

import (
	"context"
	"fmt"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/agenthost/agenthost/host/store"
	"github.com/agenthost/agenthost/test/testservers"
)

// sql runs a statement, and scans its row if asked to.
func (p place) sql(t testing.TB, statement string, into ...any) {
	t.Helper()
	conn, err := pgx.Connect(t.Context(), p.location+"&default_query_exec_mode=exec")
	must(t, err)
	defer conn.Close(t.Context())
	if len(into) > 0 {
		must(t, conn.QueryRow(t.Context(), statement).Scan(into...))
	} else {
		must(t, errOf(conn.Exec(t.Context(), statement)))
	}
}

// eventually waits until a query answers true.
func (p place) eventually(t *testing.T, query string) {
	t.Helper()
	for deadline, done := time.Now().Add(time.Minute), false; !done; time.Sleep(20 * time.Millisecond) {
		if p.sql(t, query, &done); time.Now().After(deadline) {
			t.Fatalf("never true: %s", query)
		}
	}
}

func TestIntegrationPostgres(t *testing.T) {
	t.Parallel()
	testBackEnd(t, databasesOf(place{location: testservers.Postgres(t)}), placeTests{
		"Spaces": testSpaces, "Schema": testSchema, "Passwords": testPasswords, "ThousandLocks": testThousandLocks,
		"CutConnection": testCutConnection, "TakeoverWaits": testTakeoverWaits, "FailedUnlock": testFailedUnlock,
		"Close": testClose, "FrozenHolder": testFrozenHolder,
	}, "FrozenHolder", "FailedUnlock")
}

func TestIntegrationPostgresThroughPgBouncer(t *testing.T) {
	t.Parallel()
	server := place{location: testservers.PgBouncer(t, testservers.Postgres(t))}
	testBackEnd(t, databasesOf(server), placeTests{"FrozenHolder": testFrozenHolder, "Vacuum": testVacuum}, "FrozenHolder")
}

func databasesOf(server place) func(testing.TB) place {
	var databases atomic.Int32
	return func(t testing.TB) place {
		name := fmt.Sprint("test", databases.Add(1))
		server.sql(t, "CREATE DATABASE "+name)
		return place{location: strings.Replace(server.location, "/postgres?", "/"+name+"?", 1)}
	}
}

// The holder's long transaction must not keep dead rows alive.
func testVacuum(t *testing.T, p place) {
	must(t, errOf(p.open(t).Lock(t.Context(), "lock")))
	p.eventually(t, `SELECT count(*) = 1 FROM pg_stat_activity
		WHERE datname = current_database() AND state = 'idle in transaction' AND backend_xmin IS NULL AND backend_xid IS NULL`)
}

func BenchmarkPostgres(b *testing.B) {
	benchmarkStore(b, place{location: testservers.Postgres(b)}.open(b))
}

// A frozen process loses its lock, while a live one that is older keeps its own.
func testFrozenHolder(t *testing.T, p place) {
	s, live := p.open(t), mustLock(t, p.open(t), "live")
	frozen := p.start(t, "hold")
	frozen.expect(t, "holding")
	must(t, frozen.Process.Signal(syscall.SIGSTOP))
	held, err := awaitLock(t, s)
	must(t, err)
	put(t, held, "key", "new")

	must(t, frozen.tell())
	must(t, frozen.Process.Signal(syscall.SIGCONT))
	frozen.expect(t, "lost: true")
	must(t, frozen.Wait())
	wantValue(t, s, "key", "new")
	wantErr(t, errOf(s.Lock(t.Context(), "lock")), store.ErrLocked)
	wantErr(t, errOf(s.Lock(t.Context(), "live")), store.ErrLocked)
	put(t, live, "key", "still held")
}

func testClose(t *testing.T, p place) {
	s := p.open(t)
	mustLock(t, s, "lock")
	must(t, s.Close())
	mustLock(t, p.open(t), "lock")
}

func testSpaces(t *testing.T, p place) {
	sessions := p.open(t)
	artifacts, err := Open(t.Context(), p.location, Artifacts, p.getenv)
	must(t, err)
	defer artifacts.Close()
	put(t, mustLock(t, sessions, "lock"), "key", "session")
	wantKeys(t, artifacts, store.Query{})
	wantKeys(t, artifacts, store.Query{Shallow: true})
	put(t, mustLock(t, artifacts, "lock"), "key", "artifact")
	must(t, artifacts.Delete(t.Context(), "key"))
	wantValue(t, sessions, "key", "session")
}

func testSchema(t *testing.T, p place) {
	together(t, 12, nil, nil, func(i int, _ store.Store) error {
		return errOf(p.open(t).Put(t.Context(), fmt.Sprint(i), nil, always))
	})
	p.sql(t, "UPDATE agenthost_schema SET version = 2")
	newer := p.open(t)
	wantText(t, errOf(newer.Get(t.Context(), "1")), "schema version 2")
	wantText(t, errOf(newer.Lock(t.Context(), "1")), "upgrade agenthost")
}

func testPasswords(t *testing.T, p place) {
	wrong := place{location: strings.Replace(p.location, "test-password", "SECRET", 1)}.open(t)
	for _, err := range []error{errOf(wrong.Get(t.Context(), "key")), errOf(wrong.Lock(t.Context(), "key"))} {
		if wantText(t, err, "password authentication failed"); strings.Contains(fmt.Sprint(err), "SECRET") {
			t.Errorf("the password shows in %v", err)
		}
	}
	fromEnv := place{strings.Replace(p.location, ":test-password", "", 1), map[string]string{"PGPASSWORD": "test-password"}}
	put(t, mustLock(t, fromEnv.open(t), "lock"), "key", "x")
}

func testThousandLocks(t *testing.T, p place) {
	s := p.open(t)
	together(t, 1000, s, s, func(i int, s store.Store) error {
		held, err := s.Lock(t.Context(), fmt.Sprint(i))
		if err != nil {
			return err
		}
		return errOf(held.Put(t.Context(), fmt.Sprint(i), nil, always))
	})
	var locks, connections int
	p.sql(t, `SELECT (SELECT count(*) FROM agenthost_locks), count(*) FROM pg_stat_activity
		WHERE datname = current_database() AND backend_type = 'client backend' AND pid <> pg_backend_pid()`, &locks, &connections)
	if locks != 1000 || connections > 11 {
		t.Errorf("%d locks over %d connections", locks, connections)
	}
	must(t, s.Close())
	mustLock(t, p.open(t), "survivor")
	p.eventually(t, `SELECT count(*) = 1 FROM agenthost_locks`)
}

const cutHolders = `SELECT pg_terminate_backend(pid, 60000) FROM pg_locks
	WHERE locktype = 'advisory' AND mode = 'ExclusiveLock' AND database = (SELECT oid FROM pg_database WHERE datname = current_database())`

func testCutConnection(t *testing.T, p place) {
	s := p.open(t)
	stale := mustLock(t, s, "lock")
	put(t, stale, "key", "old")
	p.sql(t, cutHolders)
	wantLost(t, stale, "key") // although nobody has taken it yet
	put(t, mustLock(t, s, "lock"), "key", "new")
	wantLost(t, stale, "key")
	must(t, stale.Unlock(t.Context()))
	wantErr(t, errOf(p.open(t).Lock(t.Context(), "lock")), store.ErrLocked)
	wantValue(t, s, "key", "new")
}

// A write that has passed the fence ends before the next holder begins.
func testTakeoverWaits(t *testing.T, p place) {
	ctx, next := t.Context(), p.open(t)
	first := mustLock(t, p.open(t), "lock")
	put(t, first, "key", "old")
	obstacle, err := pgx.Connect(ctx, p.location)
	must(t, err)
	defer obstacle.Close(context.Background())
	must(t, errOf(obstacle.Exec(ctx, `BEGIN; SELECT FROM agenthost_objects FOR UPDATE`)))

	const waiting = `SELECT count(*) = %d FROM pg_stat_activity WHERE datname = current_database() AND wait_event_type = 'Lock'`
	written, taken := make(chan error, 1), make(chan error, 1)
	go func() { written <- errOf(first.Put(ctx, "key", []byte("last"), always)) }()
	p.eventually(t, fmt.Sprintf(waiting, 1))
	p.sql(t, cutHolders)
	go func() { taken <- errOf(next.Lock(ctx, "lock")) }()
	p.eventually(t, fmt.Sprintf(waiting, 2))
	must(t, errOf(obstacle.Exec(ctx, `COMMIT`)))
	must(t, <-taken)
	wantValue(t, next, "key", "last")
	must(t, <-written)
}

func testFailedUnlock(t *testing.T, p place) {
	s := p.open(t)
	held, other := mustLock(t, s, "lock"), mustLock(t, s, "other")
	p.sql(t, `ALTER TABLE agenthost_locks RENAME TO away`)
	wantText(t, held.Unlock(t.Context()), "does not exist")
	p.sql(t, `ALTER TABLE away RENAME TO agenthost_locks`)
	must(t, errOf(awaitLock(t, p.open(t))))
	put(t, other, "key", "still held")
}

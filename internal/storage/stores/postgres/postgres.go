// Package postgres stores objects in a PostgreSQL table.
//
// A lock is a row that names its holder, and a holder is one connection for
// each Store, which keeps an advisory lock for as long as it lives. So any
// number of locks cost one connection, and all end the moment that it does.
package postgres

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/agenthost/agenthost/host/store"
	"github.com/agenthost/agenthost/internal/storage/stores/keys"
)

const (
	defaultPoolSize       = 10
	defaultConnectTimeout = 10 * time.Second
)

// Store is a store.Store in one space of a database.
type Store struct {
	pool    *pgxpool.Pool
	space   string
	checked atomic.Bool // the tables exist, in a version that we know
	holders *holders
}

// New returns the store at a postgres:// URL, without connecting.
func New(url, space string, getenv func(string) (string, bool)) (*Store, error) {
	config, err := parseURL(url)
	if err != nil {
		return nil, err
	}
	if config.ConnConfig.Password == "" {
		config.ConnConfig.Password, _ = getenv("PGPASSWORD")
	}
	if config.ConnConfig.ConnectTimeout == 0 {
		config.ConnConfig.ConnectTimeout = defaultConnectTimeout
	}
	if !strings.Contains(url, "pool_max_conns=") {
		config.MaxConns = defaultPoolSize
	}
	if !strings.Contains(url, "default_query_exec_mode=") {
		// A pooler may send a named statement to a server that never prepared it.
		config.ConnConfig.DefaultQueryExecMode = pgx.QueryExecModeCacheDescribe
	}
	s := &Store{space: space}
	config.AfterConnect = s.checkSchema
	s.pool, err = pgxpool.NewWithConfig(context.Background(), config)
	if err != nil {
		return nil, err
	}
	s.holders = newHolders(s.pool)
	return s, nil
}

// parseURL keeps the password out of its errors, and refuses a URL in which
// part of one could be taken for a host or a database and be shown later.
func parseURL(url string) (*pgxpool.Config, error) {
	malformed := errors.New("the PostgreSQL URL is malformed; write postgres://user:password@host:port/database, " +
		"and percent-encode any @ / ? & or % inside a part of it")
	_, rest, _ := strings.Cut(url, "://")
	if at := strings.LastIndex(rest, "@"); at >= 0 && strings.ContainsAny(rest[:at], "@/?") {
		return nil, malformed
	}
	config, err := pgxpool.ParseConfig(url)
	if err == nil {
		return config, nil
	}
	var parseErr *pgconn.ParseConfigError
	if !errors.As(err, &parseErr) {
		return nil, malformed
	}
	parseErr.ConnString = "postgres://…"
	if strings.Contains(parseErr.Error(), "parse as URL") { // its cause quotes the text
		return nil, malformed
	}
	return nil, parseErr
}

// Close frees the store's locks and closes its connections.
func (s *Store) Close() error {
	s.holders.close()
	s.pool.Close()
	return nil
}

// Get implements store.Store.
func (s *Store) Get(ctx context.Context, key string) (store.Object, error) {
	if err := keys.Check(key); err != nil {
		return store.Object{}, err
	}
	var object store.Object
	err := s.pool.QueryRow(ctx, `SELECT data, version, content_type FROM agenthost_objects WHERE space = $1 AND key = $2`,
		s.space, key).Scan(&object.Data, &object.Version, &object.ContentType)
	if errors.Is(err, pgx.ErrNoRows) {
		err = store.ErrNotFound
	}
	return object, s.fail("read", key, err)
}

// Put implements store.Writer.
func (s *Store) Put(ctx context.Context, key string, data []byte, options store.PutOptions) (string, error) {
	return s.put(ctx, unfenced, key, data, options)
}

// Delete implements store.Writer.
func (s *Store) Delete(ctx context.Context, key string) error {
	return s.delete(ctx, unfenced, key)
}

// unfenced stands for the token of a write that goes through no lock.
const unfenced = ""

// fenced wraps a change, so that it happens only while lock token $1 is held.
// FOR SHARE makes the next holder wait until this statement has committed.
const fenced = `
WITH fence AS MATERIALIZED (
	SELECT $1 = '' OR EXISTS (
		SELECT FROM agenthost_locks
		WHERE token = $1 AND NOT pg_try_advisory_xact_lock_shared(holder)
		FOR SHARE
	) AS held
), changed AS (%s RETURNING 1)
SELECT held, EXISTS (SELECT FROM changed) FROM fence`

const (
	insertObject = `INSERT INTO agenthost_objects (space, key, data, version, content_type)
		SELECT $2, $3, $4, $5, $6 FROM fence WHERE held ON CONFLICT (space, key) DO `
	setObject    = `SET data = $4, version = $5, content_type = $6, modified = now()`
	whereObject  = ` WHERE space = $2 AND key = $3 AND (SELECT held FROM fence)`
	createObject = insertObject + `NOTHING`
	upsertObject = insertObject + `UPDATE ` + setObject
	swapObject   = `UPDATE agenthost_objects ` + setObject + whereObject + ` AND version = $7`
	deleteObject = `DELETE FROM agenthost_objects` + whereObject
)

func (s *Store) change(ctx context.Context, statement string, args ...any) (changed bool, err error) {
	var held bool
	err = s.pool.QueryRow(ctx, fmt.Sprintf(fenced, statement), args...).Scan(&held, &changed)
	if err == nil && !held {
		err = store.ErrLockLost
	}
	return changed, err
}

func (s *Store) put(ctx context.Context, token, key string, data []byte, options store.PutOptions) (string, error) {
	if err := keys.CheckPut(key, options); err != nil {
		return "", err
	}
	if data == nil {
		data = []byte{} // nil would be NULL
	}
	version := keys.Digest(data)
	statement, args := upsertObject, []any{token, s.space, key, data, version, options.ContentType}
	if options.IfAbsent {
		statement = createObject
	} else if options.IfVersion != "" {
		statement, args = swapObject, append(args, options.IfVersion)
	}
	changed, err := s.change(ctx, statement, args...)
	if err == nil && !changed {
		err = store.ErrConflict
	}
	if err != nil {
		return "", s.fail("write", key, err)
	}
	return version, nil
}

func (s *Store) delete(ctx context.Context, token, key string) error {
	if err := keys.Check(key); err != nil {
		return err
	}
	_, err := s.change(ctx, deleteObject, token, s.space, key)
	return s.fail("delete", key, err)
}

func (s *Store) fail(operation, key string, err error) error {
	return keys.Fail(operation, key+" in PostgreSQL", err)
}

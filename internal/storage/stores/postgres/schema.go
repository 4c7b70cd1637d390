package postgres

import (
	"context"
	"errors"
	"fmt"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
)

const schemaVersion = 1

// createSchema runs as one transaction. IF NOT EXISTS alone fails when two
// replicas race, so they queue on an advisory lock ("agenthos" in ASCII).
const createSchema = `
SELECT pg_advisory_xact_lock(7018690069354016627);
CREATE TABLE IF NOT EXISTS agenthost_schema (version integer PRIMARY KEY);
CREATE TABLE IF NOT EXISTS agenthost_objects (
	space        text NOT NULL,
	key          text COLLATE "C" NOT NULL,
	data         bytea NOT NULL,
	version      text NOT NULL,
	content_type text NOT NULL,
	modified     timestamptz NOT NULL DEFAULT now(),
	PRIMARY KEY (space, key)
);
CREATE TABLE IF NOT EXISTS agenthost_locks (
	space  text NOT NULL,
	name   text COLLATE "C" NOT NULL,
	holder bigint NOT NULL,
	token  text NOT NULL UNIQUE,
	PRIMARY KEY (space, name)
);
INSERT INTO agenthost_schema SELECT 1 WHERE NOT EXISTS (SELECT FROM agenthost_schema)`

// checkSchema runs on each new connection until it has once succeeded. It
// reads before it creates, so that daily use needs no right to create tables.
func (s *Store) checkSchema(ctx context.Context, conn *pgx.Conn) error {
	const undefinedTable = "42P01"
	if s.checked.Load() {
		return nil
	}
	version, err := readVersion(ctx, conn)
	if failure, ok := errors.AsType[*pgconn.PgError](err); ok && failure.Code == undefinedTable {
		if _, err := conn.Exec(ctx, createSchema); err != nil {
			return fmt.Errorf("create the agenthost tables: %w", err)
		}
		version, err = readVersion(ctx, conn)
	}
	if err != nil {
		return fmt.Errorf("read agenthost_schema: %w", err)
	}
	if version > schemaVersion {
		return fmt.Errorf("the database has schema version %d, and this agenthost knows up to %d; upgrade agenthost",
			version, schemaVersion)
	}
	s.checked.Store(true)
	return nil
}

func readVersion(ctx context.Context, conn *pgx.Conn) (version int, err error) {
	err = conn.QueryRow(ctx, `SELECT max(version) FROM agenthost_schema`).Scan(&version)
	return version, err
}

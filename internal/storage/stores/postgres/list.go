package postgres

import (
	"context"
	"math"
	"strings"
	"unicode"

	"github.com/jackc/pgx/v5"

	"github.com/agenthost/agenthost/host/store"
	"github.com/agenthost/agenthost/internal/storage/stores/keys"
)

// Both queries list up to $4 entries of space $1 with keys in [$2, $3).
const listDeep = `
SELECT key, octet_length(data), modified FROM agenthost_objects
WHERE space = $1 AND key >= $2 AND key < $3 ORDER BY key LIMIT $4`

// listShallow jumps from one child of prefix $5 to the next through the
// index, so its cost does not depend on how many keys lie under each. Its
// "next" is computed as in the function after.
const listShallow = `
WITH RECURSIVE child (position, key, size, modified, next) AS (
	SELECT 0, '' COLLATE "C", 0, now(), $2::text COLLATE "C"
	UNION ALL
	SELECT position + 1,
		CASE slash WHEN 0 THEN found.key ELSE left(found.key, length($5) + slash) END,
		found.size, found.modified,
		CASE slash WHEN 0 THEN found.key || chr(1) ELSE left(found.key, length($5) + slash - 1) || '0' END
	FROM child, LATERAL (
		SELECT key, octet_length(data) AS size, modified, strpos(substr(key, length($5) + 1), '/') AS slash
		FROM agenthost_objects WHERE space = $1 AND key >= child.next AND key < $3 ORDER BY key LIMIT 1
	) found
	WHERE position < $4
)
SELECT key, size, modified FROM child WHERE position > 0 ORDER BY position`

// after returns the least text that follows an entry and all keys under it.
func after(entry string) string {
	if entry == "" { // the whole store: this is longer than a segment can be
		return strings.Repeat(string(unicode.MaxRune), 64)
	}
	if folder, ok := strings.CutSuffix(entry, "/"); ok {
		return folder + "0" // the byte after "/"
	}
	return entry + "\x01"
}

// List implements store.Store.
func (s *Store) List(ctx context.Context, query store.Query) (store.Page, error) {
	if err := keys.CheckQuery(query); err != nil {
		return store.Page{}, err
	}
	from, limit := query.Prefix, min(keys.Limit(query), math.MaxInt32-1)
	if query.Cursor != "" {
		from = max(from, after(query.Cursor))
	}
	statement, args := listDeep, []any{s.space, from, after(query.Prefix), limit + 1}
	if query.Shallow {
		statement, args = listShallow, append(args, query.Prefix)
	}
	rows, _ := s.pool.Query(ctx, statement, args...) // rows carries the error
	entries, err := pgx.CollectRows(rows, pgx.RowToStructByPos[store.Entry])
	if err != nil {
		return store.Page{}, s.fail("list", "/"+query.Prefix, err)
	}
	for i, entry := range entries {
		if strings.HasSuffix(entry.Key, "/") {
			entries[i] = store.Entry{Key: entry.Key}
		}
	}
	return keys.Paginate(entries, limit), nil
}

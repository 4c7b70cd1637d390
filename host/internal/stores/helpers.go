package stores

import (
	"context"
	"errors"
	"iter"
	"time"

	"github.com/agenthost/agenthost/host/internal/stores/keys"
	"github.com/agenthost/agenthost/host/store"
)

// Walk yields every entry of a query, page after page. An error is its last item.
func Walk(ctx context.Context, s store.Store, query store.Query) iter.Seq2[store.Entry, error] {
	return func(yield func(store.Entry, error) bool) {
		for query := query; ; {
			page, err := s.List(ctx, query)
			if err != nil {
				yield(store.Entry{}, err)
				return
			}
			for _, entry := range page.Entries {
				if !yield(entry, nil) {
					return
				}
			}
			if page.Next == "" {
				return
			}
			query.Cursor = page.Next
		}
	}
}

// DeleteAll deletes, through w and in byte order, every key of s under a
// prefix, which ends with a slash.
func DeleteAll(ctx context.Context, s store.Store, w store.Writer, prefix string) error {
	if prefix == "" {
		return errors.New("refusing to delete a whole store: the prefix is empty")
	}
	for entry, err := range Walk(ctx, s, store.Query{Prefix: prefix}) {
		if err == nil {
			err = w.Delete(ctx, entry.Key)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// Update replaces an object by what change makes of it, and tries again until
// no other writer came between or ctx ends. change gets nil for a missing
// object and may run many times; its error ends the update and is returned.
func Update(ctx context.Context, s store.Store, key string, change func(old []byte) ([]byte, error)) error {
	backoff := keys.Backoff{Step: 2 * time.Millisecond, Max: time.Second}
	for {
		old, err := s.Get(ctx, key)
		options := store.PutOptions{IfVersion: old.Version, ContentType: old.ContentType}
		switch {
		case errors.Is(err, store.ErrNotFound):
			old.Data, options = nil, store.PutOptions{IfAbsent: true}
		case err != nil:
			return err
		case old.Data == nil:
			old.Data = []byte{}
		}
		data, err := change(old.Data)
		if err != nil {
			return err
		}
		if _, err := s.Put(ctx, key, data, options); !errors.Is(err, store.ErrConflict) {
			return err
		}
		if err := backoff.Wait(ctx); err != nil {
			return keys.Fail("update", key, err)
		}
	}
}

package stores

import (
	"context"
	"errors"
	"iter"

	"golang.org/x/sync/errgroup"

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

// DeleteAll deletes, through w, every key of s under a prefix, which ends
// with a slash.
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

// ReadEach reads for each item, several at a time, and keeps their order.
func ReadEach[T, R any](ctx context.Context, items []T, read func(context.Context, T) (R, error)) ([]R, error) {
	const parallelReads = 16
	results := make([]R, len(items))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(parallelReads)
	for i, item := range items {
		group.Go(func() (err error) {
			if err = ctx.Err(); err == nil {
				results[i], err = read(ctx, item)
			}
			return err
		})
	}
	return results, group.Wait()
}

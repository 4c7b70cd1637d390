package catalog

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"maps"
	"slices"

	"github.com/agenthost/agenthost/host/store"
	"github.com/agenthost/agenthost/internal/storage/stores"
)

// A segment is a list of entries, under a random name. It is never changed: a
// merge writes a new one, and then deletes those that went into it.
const (
	// folder has the format's version in its name.
	folder      = "catalog-1/"
	maxSegments = 16
)

func listSegments(ctx context.Context, from store.Store) (segments []store.Entry, _ error) {
	for segment, err := range stores.Walk(ctx, from, store.Query{Prefix: folder}) {
		if err != nil {
			return nil, err
		}
		segments = append(segments, segment)
	}
	return segments, nil
}

// read adds the segments that x lacks. It is store.ErrNotFound if one has been merged meanwhile.
func (x *index) read(ctx context.Context, from store.Store, segments []store.Entry) error {
	segments = slices.DeleteFunc(slices.Clone(segments), func(segment store.Entry) bool { return x.segments[segment.Key] })
	lists, err := stores.ReadEach(ctx, segments, func(ctx context.Context, segment store.Entry) (entries []entry, _ error) {
		object, err := from.Get(ctx, segment.Key)
		if err == nil && json.Unmarshal(object.Data, &entries) != nil {
			entries = nil // the next scan finds its sessions again
		}
		return entries, err
	})
	if err != nil {
		return err
	}
	for i, entries := range lists {
		x.segments[segments[i].Key] = true
		for _, e := range entries {
			x.add(e)
		}
	}
	return nil
}

// withSegments runs work on the stored segments, and again if another process merges them under it.
func withSegments(ctx context.Context, from store.Store, work func([]store.Entry) error) (err error) {
	const attempts = 10
	for range attempts {
		var segments []store.Entry
		if segments, err = listSegments(ctx, from); err == nil {
			err = work(segments)
		}
		if !errors.Is(err, store.ErrNotFound) {
			break
		}
	}
	return err
}

// load brings the index up to the store.
func (c *Catalog) load(ctx context.Context) error {
	return withSegments(ctx, c.sessions.Store(), func(segments []store.Entry) error {
		// A merge may have left sessions out, so it calls for a new start.
		if c.index == nil || !c.index.isPartOf(segments) {
			c.index = newIndex()
		}
		return c.index.read(ctx, c.sessions.Store(), segments)
	})
}

func (x *index) isPartOf(segments []store.Entry) bool {
	found := 0
	for _, segment := range segments {
		if x.segments[segment.Key] {
			found++
		}
	}
	return found == len(x.segments)
}

// writeSegment stores changes. Where there is no catalog, it does so only with begin.
func writeSegment(ctx context.Context, to store.Store, news changes, begin bool) (saved bool, err error) {
	err = withSegments(ctx, to, func(segments []store.Entry) error {
		if saved = begin || len(segments) > 0; !saved {
			return nil
		}
		if len(news.removed) == 0 {
			segments = dueForMerge(segments)
		}
		sum := newIndex()
		if err := sum.read(ctx, to, segments); err != nil {
			return err
		}
		if sum.apply(news); len(sum.entries) > 0 {
			data, _ := json.Marshal(slices.Collect(maps.Values(sum.entries))) // plain data
			if _, err := to.Put(ctx, folder+rand.Text()+".json", data, store.PutOptions{ContentType: "application/json"}); err != nil {
				return err
			}
		}
		_, err := stores.ReadEach(ctx, segments, func(ctx context.Context, old store.Entry) (struct{}, error) {
			return struct{}{}, to.Delete(ctx, old.Key)
		})
		return err
	})
	return saved, err
}

// dueForMerge spares a segment that outweighs all smaller ones, so a large one is seldom written again.
func dueForMerge(segments []store.Entry) []store.Entry {
	if len(segments) < maxSegments {
		return nil
	}
	slices.SortFunc(segments, func(a, b store.Entry) int { return cmp.Compare(a.Size, b.Size) })
	due, smaller := maxSegments/2, int64(0)
	for i, segment := range segments {
		if segment.Size <= smaller {
			due = max(due, i+1)
		}
		smaller += segment.Size
	}
	return segments[:due]
}

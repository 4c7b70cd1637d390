package catalog

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/agenthost/agenthost/internal/storage/session"
	"github.com/agenthost/agenthost/internal/storage/stores"
)

// Strands and older releases tell the catalog nothing. These bound the search for what they have done.
const (
	// The store's ids are scanned by each Find if there are few, and otherwise every scanEvery.
	few       = 200
	scanEvery = time.Minute
	// spotChecks is how many sessions each Find reads in turn, beside its page.
	spotChecks = 10
)

// Query is explained by host.SessionQuery.
type Query struct {
	User, Search  string
	Offset, Limit int
}

// Find returns a page of sessions, the most recently updated first, and how many match in all.
func (c *Catalog) Find(ctx context.Context, query Query) (found []session.Info, total int, err error) {
	const maxRounds = 3
	var page, others []entry
	read := map[string]session.Info{}
	// What is read may correct the index, and so bring others onto the page.
	for round, corrected := 0, true; corrected && round < maxRounds; round++ {
		if err := c.working.Do(ctx, func() (err error) {
			if round == 0 {
				others, err = c.refresh(ctx, query == Query{})
			}
			if err == nil {
				c.index.apply(c.pending())
				page, total = c.index.choose(query)
			}
			return err
		}); err != nil {
			return nil, 0, err
		}
		var unread []entry
		for _, e := range slices.Concat(page, others) {
			if _, taken := read[e.ID]; !taken {
				unread, read[e.ID] = append(unread, e), session.Info{}
			}
		}
		var infos map[string]session.Info
		if infos, corrected, err = c.check(ctx, unread); err != nil {
			return nil, 0, err
		}
		maps.Copy(read, infos)
	}
	for _, e := range page {
		if info := read[e.ID]; info.ID != "" && (query.User == "" || userOf(info) == query.User) {
			found = append(found, info)
		}
	}
	slices.SortFunc(found, session.NewestFirst)
	found, err = stores.ReadEach(ctx, found, c.sessions.Settle)
	return found, total - len(page) + len(found), err
}

// refresh brings the index up to the store, and returns the entries whose spot check is due.
func (c *Catalog) refresh(ctx context.Context, mustScan bool) (due []entry, _ error) {
	if err := c.load(ctx); err != nil {
		return nil, err
	}
	if c.index.apply(c.pending()); mustScan || len(c.index.entries) <= few || time.Since(c.scanned) > scanEvery {
		if err := c.scan(ctx); err != nil {
			return nil, err
		}
	}
	if len(c.unchecked) == 0 {
		for _, e := range c.index.newestFirst() {
			c.unchecked = append(c.unchecked, e.ID)
		}
	}
	for ; len(c.unchecked) > 0 && len(due) < spotChecks; c.unchecked = c.unchecked[1:] {
		if e, found := c.index.entries[c.unchecked[0]]; found {
			due = append(due, e)
		}
	}
	return due, nil
}

// scan reads the sessions that only the store, or only the index, has.
func (c *Catalog) scan(ctx context.Context) error {
	ids, err := c.sessions.AllIDs(ctx)
	if err != nil {
		return err
	}
	var odd []entry
	for _, id := range ids {
		if _, known := c.index.entries[id]; !known {
			odd = append(odd, entry{ID: id})
		}
	}
	for id, e := range c.index.entries {
		if _, stored := slices.BinarySearch(ids, id); !stored {
			odd = append(odd, e)
		}
	}
	// In pieces, so that a scan which is cancelled has not been in vain.
	for piece := range slices.Chunk(odd, few) {
		if _, _, err := c.check(ctx, piece); err != nil {
			return err
		}
	}
	c.scanned = time.Now()
	return nil
}

// check reads sessions, and corrects their entries. One that is gone has an empty Info.
func (c *Catalog) check(ctx context.Context, entries []entry) (_ map[string]session.Info, corrected bool, _ error) {
	began := now()
	infos, err := stores.ReadEach(ctx, entries, func(ctx context.Context, e entry) (session.Info, error) { return c.sessions.Describe(ctx, e.ID) })
	if err != nil {
		return nil, false, err
	}
	byID := map[string]session.Info{}
	for i, info := range infos {
		old := entries[i]
		// Another machine's clock may be ahead.
		fresh := entry{ID: old.ID, User: userOf(info), Title: info.Title, Updated: info.Updated.UnixMicro(), Seen: max(began, old.Seen+1, old.Titled+1)}
		if byID[old.ID] = info; fresh.Title != "" || old.Title != "" {
			fresh.Titled = fresh.Seen
		}
		switch {
		case info.ID == "" && old.Seen != 0:
			c.remove(old.ID, fresh.Seen)
			corrected = true
		case info.ID != "" && (fresh.User != old.User || fresh.Title != old.Title || fresh.Updated != old.Updated):
			c.put(fresh)
			corrected = true
		}
	}
	return byID, corrected, nil
}

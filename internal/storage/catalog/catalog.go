// Package catalog knows each session's user, title and time, so that a page of
// sessions is found without reading them all. It only says where to look: what
// it returns comes from the sessions themselves, and corrects it. So it can be
// late, lost or damaged, and no turn waits for it.
package catalog

import (
	"cmp"
	"context"
	"maps"
	"sync"
	"time"

	"github.com/agenthost/agenthost/internal/base/lock"
	"github.com/agenthost/agenthost/internal/storage/session"
)

const (
	// saveAfter gathers the changes of many turns into one write.
	saveAfter = time.Second
	// saveTimeout also bounds what Close adds to the end of a process.
	saveTimeout = 10 * time.Second
	// worthSaving is how many sessions one process must see to begin a catalog that nobody has asked for.
	worthSaving = 100
)

// Catalog is safe for concurrent use.
type Catalog struct {
	sessions *session.Manager

	mu      sync.Mutex
	unsaved changes
	timer   *time.Timer // nil unless a save is due
	closed  bool

	// working is held to use the stored segments, and all below.
	working lock.Mutex
	index   *index // nil until the first Find
	scanned time.Time
	// unchecked are the sessions that this round of spot checks has yet to reach.
	unchecked []string
}

// changes is what a process has learned. removed says when each was found gone.
type changes struct {
	entries map[string]entry
	removed map[string]int64
}

// New returns the catalog of a manager's sessions. It must be closed before their store.
func New(sessions *session.Manager) *Catalog {
	return &Catalog{sessions: sessions, unsaved: changes{map[string]entry{}, map[string]int64{}}}
}

// Note tells of a turn in a session. title is its first prompt, which gives way to a name that the user chose.
func (c *Catalog) Note(id, user, title string, updated time.Time) {
	c.put(entry{ID: id, User: user, Title: title, Updated: updated.UnixMicro(), Seen: now()})
}

// Forget takes a session out, also from the stored files: its title is the user's text.
func (c *Catalog) Forget(id string) { c.remove(id, now()) }

// Reread takes in a session as it is stored now.
func (c *Catalog) Reread(ctx context.Context, id string) error {
	_, _, err := c.check(ctx, []entry{{ID: id}})
	return err
}

func (c *Catalog) put(e entry) {
	c.change(func() { c.unsaved.entries[e.ID] = merged(c.unsaved.entries[e.ID], e) })
}

func (c *Catalog) remove(id string, at int64) {
	c.change(func() {
		if c.unsaved.removed[id] = at; c.unsaved.entries[id].Seen <= at {
			delete(c.unsaved.entries, id)
		}
	})
}

func (c *Catalog) change(apply func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if apply(); c.timer == nil && !c.closed {
		c.timer = time.AfterFunc(saveAfter, c.save)
	}
}

func (c *Catalog) pending() changes {
	c.mu.Lock()
	defer c.mu.Unlock()
	return changes{maps.Clone(c.unsaved.entries), maps.Clone(c.unsaved.removed)}
}

// save has nobody to report a failure to. The changes then wait for the next save.
func (c *Catalog) save() {
	c.mu.Lock()
	c.timer = nil
	c.mu.Unlock()
	ctx, cancel := context.WithTimeout(context.Background(), saveTimeout)
	defer cancel()
	_ = c.working.Do(ctx, func() error {
		news := c.pending()
		if len(news.entries)+len(news.removed) == 0 {
			return nil
		}
		if c.index != nil {
			c.index.apply(news)
		}
		saved, err := writeSegment(ctx, c.sessions.Store(), news, c.index != nil || len(news.entries) >= worthSaving)
		if err != nil {
			return err
		}
		c.mu.Lock()
		defer c.mu.Unlock()
		maps.DeleteFunc(c.unsaved.entries, func(id string, e entry) bool { return saved && news.entries[id] == e })
		maps.DeleteFunc(c.unsaved.removed, func(id string, at int64) bool { return news.removed[id] == at })
		return nil
	})
}

// Close saves what is due.
func (c *Catalog) Close() {
	c.mu.Lock()
	if c.closed = true; c.timer != nil {
		c.timer.Stop()
	}
	c.mu.Unlock()
	c.save()
}

func now() int64 { return time.Now().UnixMicro() }

// userOf gives a session that only Strands has run to the default user.
func userOf(info session.Info) string { return cmp.Or(info.User, "default") }

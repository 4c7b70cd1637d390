package memory

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/agenthost/agenthost/host/store"
	"github.com/agenthost/agenthost/internal/storage/session"
	"github.com/agenthost/agenthost/internal/storage/stores"
)

// Our own turns mark their sessions. These bound the search for what other
// programs, and turns that were cut off, have left unmarked.
const (
	// recent is how many of the newest sessions each search compares with the store.
	recent = 10
	// checkEvery is how often a search compares them all.
	checkEvery = time.Hour
	// crowd is how many sessions a store may have for each search to list them.
	crowd = 1000
)

// A write costs the whole index, so it waits until one message in this many is
// new. Until then, each search reads the new ones again.
const newShare = 500

// refreshed is an index that nobody changes any more.
type refreshed struct {
	index   *index
	began   time.Time
	unsaved error
}

// current returns the user's index, with all that was stored before the call.
// Searches at the same moment share one refresh.
func (m *Memory) current(ctx context.Context, user string) (refreshed, error) {
	for asked := time.Now(); ; {
		flight := m.flights.DoChan(user, func() (any, error) {
			began := time.Now()
			r, err := m.refresh(ctx, user)
			if ctx.Err() == nil { // otherwise the result is of no use to anybody
				r.began = began
			}
			return r, err
		})
		select {
		case <-ctx.Done():
		case result := <-flight:
			if r := result.Val.(refreshed); !r.began.Before(asked) {
				return r, result.Err
			}
		}
		if ctx.Err() != nil {
			return refreshed{}, ctx.Err()
		}
	}
}

func (m *Memory) refresh(ctx context.Context, user string) (refreshed, error) {
	// The marks first: whoever removes one has stored an index that covers it.
	marks, err := m.marks(ctx, user)
	if err != nil {
		return refreshed{}, err
	}
	x, condition, err := m.load(ctx, user)
	if err != nil {
		return refreshed{}, err
	}
	if condition.IfAbsent {
		m.askForMarks(ctx, user)
	}
	before := x.header
	suspects, err := m.suspects(ctx, user, x)
	if err != nil {
		return refreshed{}, err
	}
	suspects = slices.Compact(slices.Sorted(slices.Values(slices.AppendSeq(suspects, maps.Keys(marks)))))
	fresh, err := stores.ReadEach(ctx, suspects, func(ctx context.Context, id string) (*indexed, error) {
		return m.catchUp(ctx, user, id, x.sessions[id])
	})
	if err != nil {
		return refreshed{}, err
	}

	mustSave := !x.Checked.Equal(before.Checked) || x.Crowded != before.Crowded
	var changed []string
	news := 0
	for i, id := range suspects {
		old := x.sessions[id]
		if fresh[i] == old {
			continue
		}
		changed, news = append(changed, id), news+max(fresh[i].messages()-old.messages(), 1)
		mustSave = mustSave || old != nil && (fresh[i] == nil || !fresh[i].Created.Equal(old.Created))
		if x.sessions[id] = fresh[i]; fresh[i] == nil {
			delete(x.sessions, id)
		}
	}
	r := refreshed{index: x}
	if mustSave || news > 0 && news*newShare >= x.messages() {
		if r.unsaved = m.save(ctx, user, x, condition); r.unsaved == nil {
			r.unsaved = errors.Join(m.purgeRemoved(ctx, user, x, changed), m.unmark(ctx, marks))
		}
	} else if news == 0 {
		r.unsaved = m.unmark(ctx, marks)
	}
	if errors.Is(r.unsaved, store.ErrConflict) { // another process has done this work too
		r.unsaved = nil
	}
	return r, nil
}

// load returns an empty index in the place of one that is missing, damaged or
// older, and the condition on which it may be replaced.
func (m *Memory) load(ctx context.Context, user string) (*index, store.PutOptions, error) {
	object, err := m.store.Get(ctx, indexOf(user))
	condition := store.PutOptions{IfVersion: object.Version, IfAbsent: errors.Is(err, store.ErrNotFound)}
	if err != nil && !condition.IfAbsent {
		return nil, condition, err
	}
	x, err := decode(object.Data)
	if errors.Is(err, errDamaged) {
		return &index{sessions: map[string]*indexed{}}, condition, nil
	} else if err != nil {
		return nil, condition, fmt.Errorf("%s: %w", indexOf(user), err)
	}
	return x, condition, nil
}

func (m *Memory) save(ctx context.Context, user string, x *index, condition store.PutOptions) error {
	data, err := x.encode()
	if err == nil {
		_, err = m.store.Put(ctx, indexOf(user), data, condition)
	}
	return err
}

// suspects returns the unmarked sessions that may differ from the index, and
// notes in its header how far it has looked.
func (m *Memory) suspects(ctx context.Context, user string, x *index) ([]string, error) {
	due := time.Since(x.Checked).Abs() > checkEvery
	if due {
		x.Checked = time.Now().UTC()
	}
	known := slices.SortedFunc(maps.Values(x.sessions), newestFirst)
	listing := due || !x.Crowded
	var suspects []string
	listed := map[string]bool{}
	if listing {
		ids, err := m.sessions.IDs(ctx)
		if err != nil {
			return nil, err
		}
		x.Crowded = len(ids) > crowd
		for _, id := range ids {
			listed[id] = true
		}
		suspects, err = m.ownedBy(ctx, user, slices.DeleteFunc(ids, func(id string) bool { return x.sessions[id] != nil }))
		if err != nil {
			return nil, err
		}
	}
	for i, s := range known {
		if due || i < recent || listing && !listed[s.ID] {
			suspects = append(suspects, s.ID)
		}
	}
	return suspects, nil
}

// catchUp returns what the index should have of a session: old itself if
// nothing has changed, and nil if it has no place there.
func (m *Memory) catchUp(ctx context.Context, user, id string, old *indexed) (*indexed, error) {
	o, err := m.sessions.Outline(ctx, id)
	switch {
	case errors.Is(err, session.ErrNotFound):
		return nil, nil
	case err != nil || o.User != user:
		return nil, err
	case old.matches(o):
		return old, nil
	}
	fresh := &indexed{ID: id, App: o.App, Created: o.Created}
	kept := map[string]log{}
	if old != nil && old.Created.Equal(o.Created) {
		fresh.Updated = old.Updated
		for _, l := range old.Logs {
			if l.Next <= o.Next[l.Agent] {
				kept[l.Agent] = l
			}
		}
	}
	for _, agent := range slices.Sorted(maps.Keys(o.Next)) {
		l := kept[agent]
		sayings, err := m.sessions.Sayings(ctx, id, agent, l.Next, o.Next[agent])
		if err != nil {
			return nil, err
		}
		l.Agent, l.Next = agent, o.Next[agent]
		for _, said := range sayings {
			l.add(said.ID, said.Text)
			fresh.Updated = max(fresh.Updated, said.Time.UnixMilli())
		}
		fresh.Logs = append(fresh.Logs, l)
	}
	return fresh, nil
}

// purgeRemoved looks once more at sessions that have just been stored in the
// index: one may have been removed and forgotten since it was read.
func (m *Memory) purgeRemoved(ctx context.Context, user string, x *index, ids []string) error {
	ids = slices.DeleteFunc(ids, func(id string) bool { return x.sessions[id] == nil })
	_, err := stores.ReadEach(ctx, ids, func(ctx context.Context, id string) (session.Identity, error) {
		owner, err := m.sessions.Identify(ctx, id)
		if errors.Is(err, session.ErrNotFound) {
			err = m.purge(ctx, user, id)
		}
		return owner, err
	})
	return err
}

func (s *indexed) matches(o session.Outline) bool {
	return s != nil && s.App == o.App && s.Created.Equal(o.Created) && len(s.Logs) == len(o.Next) &&
		!slices.ContainsFunc(s.Logs, func(l log) bool { return l.Next != o.Next[l.Agent] })
}

func (s *indexed) messages() (count int) {
	if s != nil {
		for _, l := range s.Logs {
			count += l.Next
		}
	}
	return count
}

func (x *index) messages() (count int) {
	for _, s := range x.sessions {
		count += s.messages()
	}
	return count
}

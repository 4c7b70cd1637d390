package memory

import (
	"context"
	"crypto/rand"
	"maps"
	"slices"
	"strings"

	"github.com/agenthost/agenthost/host/store"
	"github.com/agenthost/agenthost/internal/base/names"
	"github.com/agenthost/agenthost/internal/storage/stores"
)

// A mark is an empty object RANDOM_ID, which says that session ID has news. No
// two have one name, so a search removes only those that it has dealt with.
func marksOf(user string) string { return folderOf(user) + "changed/" }

// Touch tells the next search that a session has new messages. For a user who
// has never searched, it is one read that finds nothing.
func (m *Memory) Touch(ctx context.Context, user, id string) error {
	m.owners.forget(id)
	page, err := m.store.List(ctx, store.Query{Prefix: folderOf(user), Shallow: true, Limit: 1})
	if err != nil || len(page.Entries) == 0 {
		return err
	}
	_, err = m.store.Put(ctx, marksOf(user)+rand.Text()+"_"+id, nil, store.PutOptions{})
	return err
}

// askForMarks makes the user's folder exist before the first index does, so that
// turns which end while it is built leave a mark. If the store cannot be written,
// saving the index reports it.
func (m *Memory) askForMarks(ctx context.Context, user string) {
	_, _ = m.store.Put(ctx, folderOf(user)+"searched", nil, store.PutOptions{})
}

// marks returns the keys of a user's marks, by session.
func (m *Memory) marks(ctx context.Context, user string) (map[string][]string, error) {
	marks := map[string][]string{}
	for entry, err := range stores.Walk(ctx, m.store, store.Query{Prefix: marksOf(user)}) {
		if err != nil {
			return nil, err
		}
		if _, id, _ := strings.Cut(strings.TrimPrefix(entry.Key, marksOf(user)), "_"); names.CheckID("session", id) == nil {
			marks[id] = append(marks[id], entry.Key)
		}
	}
	return marks, nil
}

func (m *Memory) unmark(ctx context.Context, marks map[string][]string) error {
	keys := slices.Concat(slices.Collect(maps.Values(marks))...)
	_, err := stores.ReadEach(ctx, keys, func(ctx context.Context, key string) (string, error) { return key, m.store.Delete(ctx, key) })
	return err
}

func (m *Memory) unmarkSession(ctx context.Context, user, id string) error {
	marks, err := m.marks(ctx, user)
	if err != nil {
		return err
	}
	return m.unmark(ctx, map[string][]string{id: marks[id]})
}

//go:build integration && unix

package store_test

import (
	"context"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/agenthost/agenthost/host/store"
)

// mapStore is a store as a user would write one: from the public contract
// alone, and doing no more than that asks. It lists in no order, on one page,
// and keeps no content types.
type mapStore struct {
	mu      sync.Mutex
	objects map[string]mapObject
	locked  map[string]bool
	writes  int
}

type mapObject struct {
	data, version string
	modified      time.Time
}

func newMapStore() *mapStore {
	return &mapStore{objects: map[string]mapObject{}, locked: map[string]bool{}}
}

func (s *mapStore) Get(_ context.Context, key string) (store.Object, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	object, found := s.objects[key]
	if !found {
		return store.Object{}, store.ErrNotFound
	}
	return store.Object{Data: []byte(object.data), Version: object.version}, nil
}

func (s *mapStore) Put(_ context.Context, key string, data []byte, options store.PutOptions) (string, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	old, found := s.objects[key]
	if options.IfAbsent && found || options.IfVersion != "" && options.IfVersion != old.version {
		return "", store.ErrConflict
	}
	s.writes++
	s.objects[key] = mapObject{string(data), strconv.Itoa(s.writes), time.Now()}
	return s.objects[key].version, nil
}

func (s *mapStore) Delete(_ context.Context, key string) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.objects, key)
	return nil
}

func (s *mapStore) List(_ context.Context, query store.Query) (page store.Page, _ error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for key, object := range s.objects {
		rest, under := strings.CutPrefix(key, query.Prefix)
		entry := store.Entry{Key: key, Size: int64(len(object.data)), Modified: object.modified}
		if child, _, deeper := strings.Cut(rest, "/"); deeper && query.Shallow {
			entry = store.Entry{Key: query.Prefix + child + "/"}
		}
		if under && !slices.Contains(page.Entries, entry) {
			page.Entries = append(page.Entries, entry)
		}
	}
	return page, nil
}

func (s *mapStore) Lock(_ context.Context, name string) (store.Lock, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.locked[name] {
		return nil, store.ErrLocked
	}
	s.locked[name] = true
	return mapLock{s, name}, nil
}

// mapLock cannot be lost while it is held, as its holder dies only with the store.
type mapLock struct {
	*mapStore
	name string
}

func (l mapLock) Unlock(context.Context) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	delete(l.locked, l.name)
	return nil
}

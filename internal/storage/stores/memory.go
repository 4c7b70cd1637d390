package stores

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/agenthost/agenthost/host/store"
	"github.com/agenthost/agenthost/internal/storage/stores/keys"
)

// NewMemory returns an empty store that lives in this process.
func NewMemory() store.Store {
	m := &memory{objects: map[string]memoryObject{}, locks: map[string]*memoryWriter{}}
	m.memoryWriter = &memoryWriter{memory: m}
	return m
}

type memory struct {
	*memoryWriter
	mu      sync.Mutex
	objects map[string]memoryObject
	locks   map[string]*memoryWriter
}

type memoryObject struct {
	store.Object
	modified time.Time
}

// memoryWriter writes under the named lock, or freely if the name is empty.
type memoryWriter struct {
	memory *memory
	lock   string
}

func (m *memory) Get(ctx context.Context, key string) (store.Object, error) {
	if err := errors.Join(ctx.Err(), keys.Check(key)); err != nil {
		return store.Object{}, err
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	object, ok := m.objects[key]
	if !ok {
		return store.Object{}, keys.Fail("read", key, store.ErrNotFound)
	}
	object.Data = slices.Clone(object.Data)
	return object.Object, nil
}

func (m *memory) List(ctx context.Context, query store.Query) (store.Page, error) {
	if err := errors.Join(ctx.Err(), keys.CheckQuery(query)); err != nil {
		return store.Page{}, err
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	var entries []store.Entry
	for key, object := range m.objects {
		rest, under := strings.CutPrefix(key, query.Prefix)
		entry := store.Entry{Key: key, Size: int64(len(object.Data)), Modified: object.modified}
		if child, _, deeper := strings.Cut(rest, "/"); deeper && query.Shallow {
			entry = store.Entry{Key: query.Prefix + child + "/"}
		}
		if under && entry.Key > query.Cursor {
			entries = append(entries, entry)
		}
	}
	slices.SortFunc(entries, func(a, b store.Entry) int { return strings.Compare(a.Key, b.Key) })
	return keys.Paginate(slices.Compact(entries), keys.Limit(query)), nil
}

func (m *memory) Lock(ctx context.Context, name string) (store.Lock, error) {
	if err := errors.Join(ctx.Err(), keys.Check(name)); err != nil {
		return nil, err
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.locks[name] != nil {
		return nil, keys.Fail("lock", name, store.ErrLocked)
	}
	m.locks[name] = &memoryWriter{memory: m, lock: name}
	return m.locks[name], nil
}

func (w *memoryWriter) lost() bool { return w.lock != "" && w.memory.locks[w.lock] != w }

func (w *memoryWriter) Put(ctx context.Context, key string, data []byte, options store.PutOptions) (string, error) {
	if err := errors.Join(ctx.Err(), keys.CheckPut(key, options)); err != nil {
		return "", err
	}
	object := store.Object{Data: append([]byte{}, data...), Version: keys.Digest(data), ContentType: options.ContentType}
	w.memory.mu.Lock()
	defer w.memory.mu.Unlock()
	if w.lost() {
		return "", keys.Fail("write", key, store.ErrLockLost)
	}
	if !keys.Holds(options, w.memory.objects[key].Version) {
		return "", keys.Fail("write", key, store.ErrConflict)
	}
	w.memory.objects[key] = memoryObject{object, time.Now()}
	return object.Version, nil
}

func (w *memoryWriter) Delete(ctx context.Context, key string) error {
	if err := errors.Join(ctx.Err(), keys.Check(key)); err != nil {
		return err
	}
	w.memory.mu.Lock()
	defer w.memory.mu.Unlock()
	if w.lost() {
		return keys.Fail("delete", key, store.ErrLockLost)
	}
	delete(w.memory.objects, key)
	return nil
}

func (w *memoryWriter) Unlock(context.Context) error {
	w.memory.mu.Lock()
	defer w.memory.mu.Unlock()
	if !w.lost() {
		delete(w.memory.locks, w.lock)
	}
	return nil
}

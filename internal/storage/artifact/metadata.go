package artifact

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/agenthost/agenthost/host/store"
	"github.com/agenthost/agenthost/internal/storage/stores"
)

const metadataKey = ".metadata.json"

// metadata maintains Strands' list of content types in a folder. Changes that
// arrive during one write share the next.
// A nil *metadata, for stores that have no such file, does nothing.
type metadata struct {
	objects store.Store
	writing sync.Mutex // held during a write
	mu      sync.Mutex
	open    *batch // the batch that still takes changes
}

type batch struct {
	changes map[string]string
	done    chan struct{}
	err     error
}

// apply sets the types of files durably. An empty type removes the entry.
func (m *metadata) apply(ctx context.Context, changes map[string]string) error {
	if m == nil || len(changes) == 0 {
		return nil
	}
	m.mu.Lock()
	if m.open == nil {
		m.open = &batch{changes: map[string]string{}, done: make(chan struct{})}
		go m.flush(context.WithoutCancel(ctx), m.open)
	}
	ours := m.open
	maps.Copy(ours.changes, changes)
	m.mu.Unlock()
	// Leaving early on ctx would list a file that the caller then removes.
	<-ours.done
	return ours.err
}

func (m *metadata) flush(ctx context.Context, b *batch) {
	m.writing.Lock()
	m.mu.Lock()
	m.open = nil
	m.mu.Unlock()
	ctx, cancel := context.WithTimeout(ctx, cleanupTimeout)
	defer cancel()
	if b.err = m.extend(ctx, b.changes); errors.Is(b.err, store.ErrConflict) {
		b.err = m.merge(ctx, b.changes)
	}
	m.writing.Unlock()
	close(b.done)
}

var errTorn = errors.New(metadataKey + " is not a JSON object")

// merge gives a file that does not parse a moment to mend, as Strands writes
// it in place. After that, the entries before the fault are kept.
func (m *metadata) merge(ctx context.Context, changes map[string]string) error {
	for patience := 4; ; patience-- {
		err := stores.Update(ctx, m.objects, metadataKey, func(old []byte) ([]byte, error) {
			if old != nil && !json.Valid(old) && patience > 0 {
				return nil, errTorn
			}
			types := entriesOf(old)
			for name, contentType := range changes {
				types[name], _ = json.Marshal(contentType) // a string always encodes
				if contentType == "" {
					delete(types, name)
				}
			}
			return json.Marshal(types)
		})
		if !errors.Is(err, errTorn) {
			return err
		}
		time.Sleep(25 * time.Millisecond)
	}
}

// extend adds entries in place, so that no artifact slows down all later ones. A new
// one's name is never in the list. It returns store.ErrConflict if it takes a merge.
func (m *metadata) extend(ctx context.Context, changes map[string]string) error {
	folder, ok := m.objects.(interface {
		ReplaceEnd(ctx context.Context, key string, old, longer []byte) error
	})
	if !ok || slices.Contains(slices.Collect(maps.Values(changes)), "") {
		return store.ErrConflict
	}
	added, _ := json.Marshal(changes) // strings always encode
	return folder.ReplaceEnd(ctx, metadataKey, []byte(`"}`), append([]byte(`",`), added[1:]...))
}

// entriesOf reads a list as far as it is sound.
func entriesOf(list []byte) map[string]json.RawMessage {
	types := map[string]json.RawMessage{}
	decoder := json.NewDecoder(bytes.NewReader(list))
	for opening, _ := decoder.Token(); opening == json.Delim('{') && decoder.More(); {
		key, _ := decoder.Token()
		name, isName := key.(string)
		var value json.RawMessage
		if !isName || decoder.Decode(&value) != nil {
			break
		}
		types[name] = value
	}
	return types
}

// typeOf returns "" for a file that is not listed.
func (m *metadata) typeOf(ctx context.Context, name string) (string, error) {
	if m == nil {
		return "", nil
	}
	object, err := m.objects.Get(ctx, metadataKey)
	if err != nil && !errors.Is(err, store.ErrNotFound) {
		return "", err
	}
	var listed string
	_ = json.Unmarshal(entriesOf(object.Data)[name], &listed)
	return listed, nil
}

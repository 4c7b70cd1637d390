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

// metadata maintains Strands' list of content types in a folder. The file is
// rewritten whole, so changes that arrive during one write share the next.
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
	b.err = m.merge(ctx, b.changes)
	m.writing.Unlock()
	close(b.done)
}

var errTorn = errors.New(metadataKey + " is not a JSON object")

// merge gives a file that does not parse a moment to mend, as Strands writes
// it in place. After that it counts as empty, as it does for Strands.
func (m *metadata) merge(ctx context.Context, changes map[string]string) error {
	for patience := 4; ; patience-- {
		err := stores.Update(ctx, m.objects, metadataKey, func(old []byte) ([]byte, error) {
			if extended, ok := extend(old, changes); ok {
				return extended, nil
			}
			var types map[string]json.RawMessage
			if old != nil && json.Unmarshal(old, &types) != nil && patience > 0 {
				return nil, errTorn
			}
			if types == nil {
				types = map[string]json.RawMessage{}
			}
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

// extend adds entries to a sound list without decoding it, which would make
// each artifact slow down all later ones. A new artifact's name is never in it.
func extend(old []byte, changes map[string]string) ([]byte, bool) {
	if !bytes.HasSuffix(old, []byte(`"}`)) || slices.Contains(slices.Collect(maps.Values(changes)), "") || !json.Valid(old) {
		return nil, false
	}
	added, err := json.Marshal(changes)
	return slices.Concat(old[:len(old)-1], []byte(","), added[1:]), err == nil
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
	var types map[string]string
	_ = json.Unmarshal(object.Data, &types) // what does not parse is not listed
	return types[name], nil
}

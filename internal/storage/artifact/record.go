package artifact

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"slices"

	"github.com/agenthost/agenthost/host/store"
	"github.com/agenthost/agenthost/internal/base/rawjson"
	"github.com/agenthost/agenthost/internal/storage/stores"
)

const formatVersion = 1

// The records lie beside the artifacts, where Strands does not look.
const (
	sessionsPrefix = ".artifact-owners/sessions/" // then OWNER/NAME
	runsPrefix     = ".artifact-owners/runs/"     // then OWNER/NAME
	adoptedPrefix  = ".artifact-owners/adopted/"  // then NAME: who claimed it first
)

var errDamaged = errors.New("its record is damaged")

// record says who owns an artifact, and what it is.
type record struct {
	Version int    `json:"version"`
	Session string `json:"session,omitempty"`
	Run     string `json:"run,omitempty"`
	Info
}

func (o Owner) prefix() (string, error) {
	switch {
	case o.Session != "":
		return sessionsPrefix + stores.EscapeSegment(o.Session) + "/", nil
	case o.Run != "":
		return runsPrefix + stores.EscapeSegment(o.Run) + "/", nil
	}
	return "", errors.New("an artifact needs an owner: a session or a run")
}

func (o Owner) recordKey(name string) (string, error) {
	prefix, err := o.prefix()
	return prefix + name, err
}

func (r record) belongsTo(owner Owner) bool {
	return r.Session == owner.Session && (r.Session != "" || r.Run == owner.Run)
}

// createRecord returns store.ErrConflict if the key is taken.
func (s *Store) createRecord(ctx context.Context, key string, owner Owner, info Info) error {
	data, err := json.Marshal(record{formatVersion, owner.Session, owner.Run, info})
	if err == nil {
		_, err = s.objects.Put(ctx, key, data, store.PutOptions{IfAbsent: true, ContentType: "application/json"})
	}
	return err
}

func (s *Store) readRecord(ctx context.Context, key string) (record, error) {
	object, err := s.objects.Get(ctx, key)
	if err != nil {
		return record{}, err
	}
	entry := record{Info: Info{Reference: path.Base(key)}}
	err = rawjson.Unmarshal(object.Data, &entry)
	if entry.Version > formatVersion {
		return record{}, fmt.Errorf("%s has format version %d, and this agenthost reads up to %d; upgrade agenthost",
			key, entry.Version, formatVersion)
	}
	if err != nil || entry.Version < 1 {
		return record{}, fmt.Errorf("%w: %s", errDamaged, key)
	}
	return entry, nil
}

// owned returns the owner's record of an artifact.
func (s *Store) owned(ctx context.Context, owner Owner, reference string) (record, error) {
	name := baseName(reference)
	key, err := owner.recordKey(name)
	if err != nil {
		return record{}, err
	}
	if _, ok := parseName(name); !ok {
		return record{}, describe(reference, ErrNotFound)
	}
	entry, err := s.readRecord(ctx, key)
	if err != nil {
		return record{}, describe(reference, err)
	}
	return entry, nil
}

// namesOf returns the names of the owner's artifacts, oldest first.
func (s *Store) namesOf(ctx context.Context, owner Owner) ([]string, error) {
	prefix, err := owner.prefix()
	if err != nil {
		return nil, err
	}
	return s.namesUnder(ctx, prefix)
}

func (s *Store) namesUnder(ctx context.Context, prefix string) ([]string, error) {
	var names []string
	for entry, err := range stores.Walk(ctx, s.objects, store.Query{Prefix: prefix}) {
		if err != nil {
			return nil, fmt.Errorf("list artifacts: %w", err)
		}
		name := path.Base(entry.Key)
		if _, ok := parseName(name); ok {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names, nil
}

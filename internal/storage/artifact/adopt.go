package artifact

import (
	"cmp"
	"context"
	"errors"
	"path"
	"strings"

	"github.com/agenthost/agenthost/host/store"
)

// Adopt makes owner the owner of an artifact that Strands wrote, and does
// nothing if it is already. It returns ErrNotFound for an artifact that is
// missing, has another owner, or was written by agenthost for another.
//
// The first to ask wins, so call it only with references that Strands'
// offloader put in the owner's history, never with one that a model chose.
func (s *Store) Adopt(ctx context.Context, owner Owner, reference string) error {
	if _, err := s.owned(ctx, owner, reference); !errors.Is(err, ErrNotFound) {
		return err
	}
	if err := s.adopt(ctx, owner, baseName(reference)); err != nil {
		return describe(reference, err)
	}
	return nil
}

func (s *Store) adopt(ctx context.Context, owner Owner, name string) error {
	parts, ok := parseName(name)
	if !ok || !parts.byStrands {
		return ErrNotFound
	}
	entry, err := s.readRecord(ctx, adoptedPrefix+name)
	if errors.Is(err, ErrNotFound) {
		entry, err = s.claim(ctx, owner, name, parts)
	}
	if err != nil {
		return err
	}
	if !entry.belongsTo(owner) {
		return ErrNotFound
	}
	key, err := owner.recordKey(name)
	if err == nil {
		err = s.createRecord(ctx, key, owner, entry.Info)
	}
	if errors.Is(err, store.ErrConflict) { // the same owner, in another process
		return nil
	}
	return err
}

// claim tries for an artifact that has no owner, and returns the winner's record.
func (s *Store) claim(ctx context.Context, owner Owner, name string, parts nameParts) (record, error) {
	object, err := s.objects.Get(ctx, name)
	if err != nil {
		return record{}, err
	}
	listed, err := s.metadata.typeOf(ctx, name)
	if err != nil {
		return record{}, err
	}
	var ext string
	if s.extensions {
		ext = path.Ext(parts.stem)
	}
	err = s.createRecord(ctx, adoptedPrefix+name, owner, Info{
		Label: Label{Key: strings.TrimSuffix(parts.stem, ext)},
		// Strands processes erase each other's entries, so it may be unlisted.
		ContentType: cmp.Or(object.ContentType, listed, typeOfExtension(ext)),
		Size:        int64(len(object.Data)),
		Created:     parts.created,
	})
	if err != nil && !errors.Is(err, store.ErrConflict) {
		return record{}, err
	}
	return s.readRecord(ctx, adoptedPrefix+name)
}

package artifact

import (
	"context"
	"errors"
	"fmt"
	"path"
	"time"

	"github.com/agenthost/agenthost/host/store"
	"github.com/agenthost/agenthost/internal/storage/stores"
)

// Delete removes one of the owner's artifacts.
func (s *Store) Delete(ctx context.Context, owner Owner, reference string) error {
	prefix, err := owner.prefix()
	if err != nil {
		return err
	}
	if _, err := s.owned(ctx, owner, reference); errors.Is(err, ErrNotFound) {
		return err
	}
	return s.remove(ctx, prefix, []string{baseName(reference)})
}

// DeleteOwner removes all of the owner's artifacts, and says how many there were.
func (s *Store) DeleteOwner(ctx context.Context, owner Owner) (int, error) {
	prefix, err := owner.prefix()
	if err != nil {
		return 0, err
	}
	names, err := s.namesUnder(ctx, prefix)
	if err == nil {
		err = s.remove(ctx, prefix, names)
	}
	if err != nil {
		return 0, err
	}
	return len(names), nil
}

// Run sums up the artifacts of a run that had no session.
type Run struct {
	ID        string
	Artifacts int
	Size      int64
}

// Prune removes the artifacts of each run without a session that has stored
// none since the cutoff, and returns those runs. A dry run only returns them.
func (s *Store) Prune(ctx context.Context, cutoff time.Time, dryRun bool) ([]Run, error) {
	var runs []Run
	var doomed []string // record keys
	for folder, err := range stores.Walk(ctx, s.objects, store.Query{Prefix: runsPrefix, Shallow: true}) {
		if err != nil {
			return nil, fmt.Errorf("list runs: %w", err)
		}
		if folder.Key[len(folder.Key)-1] != '/' {
			continue
		}
		names, err := s.namesUnder(ctx, folder.Key)
		if err != nil {
			return nil, err
		}
		if len(names) == 0 {
			continue
		}
		newest, _ := parseName(names[len(names)-1])
		if !newest.created.Before(cutoff) {
			continue
		}
		size, err := s.measure(ctx, folder.Key, names)
		if err != nil {
			return nil, err
		}
		id, err := stores.UnescapeSegment(path.Base(folder.Key))
		if err != nil {
			id = path.Base(folder.Key)
		}
		runs = append(runs, Run{ID: id, Artifacts: len(names), Size: size})
		doomed = append(doomed, under(folder.Key, names)...)
	}
	if dryRun {
		return runs, nil
	}
	return runs, s.removeRecorded(ctx, doomed)
}

// measure adds up sizes. It fails on a record of a newer format, which we
// might not remove properly; a damaged one is no reason to keep anything.
func (s *Store) measure(ctx context.Context, prefix string, names []string) (int64, error) {
	var size int64
	for _, name := range names {
		entry, err := s.readRecord(ctx, prefix+name)
		if err != nil && !errors.Is(err, errDamaged) && !errors.Is(err, ErrNotFound) {
			return 0, describe(name, err)
		}
		size += entry.Size
	}
	return size, nil
}

func under(prefix string, names []string) []string {
	keys := make([]string, len(names))
	for i, name := range names {
		keys[i] = prefix + name
	}
	return keys
}

func (s *Store) remove(ctx context.Context, prefix string, names []string) error {
	if _, err := s.measure(ctx, prefix, names); err != nil {
		return err
	}
	return s.removeRecorded(ctx, under(prefix, names))
}

// removeRecorded deletes the records last, so that after a failure the same
// call finishes the job, and no content is ever up for adoption again.
func (s *Store) removeRecorded(ctx context.Context, recordKeys []string) error {
	unlisted := map[string]string{}
	var records []string
	for _, key := range recordKeys {
		name := path.Base(key)
		if err := s.objects.Delete(ctx, name); err != nil {
			return describe(name, err)
		}
		unlisted[name] = ""
		if parts, _ := parseName(name); parts.byStrands {
			records = append(records, adoptedPrefix+name)
		}
		records = append(records, key)
	}
	if err := s.metadata.apply(ctx, unlisted); err != nil {
		return err
	}
	for _, key := range records {
		if err := s.objects.Delete(ctx, key); err != nil {
			return describe(path.Base(key), err)
		}
	}
	return nil
}

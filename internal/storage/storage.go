// Package storage opens all that an agent stores: sessions with their state,
// artifacts and memory.
package storage

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/agenthost/agenthost/host/store"
	"github.com/agenthost/agenthost/internal/config"
	"github.com/agenthost/agenthost/internal/storage/artifact"
	"github.com/agenthost/agenthost/internal/storage/catalog"
	"github.com/agenthost/agenthost/internal/storage/memory"
	"github.com/agenthost/agenthost/internal/storage/session"
	"github.com/agenthost/agenthost/internal/storage/stores"
)

// Storage is safe for concurrent use.
type Storage struct {
	Sessions  *session.Manager
	Catalog   *catalog.Catalog
	Artifacts *artifact.Store
	Memory    *memory.Memory
	// Closers are the stores that Open opened.
	Closers []io.Closer
	spaces  []space
}

type space struct {
	store.Store
	name     stores.Space
	location string // empty if the caller owns the store
}

// Open opens the stores of a config, but for those that are given.
func Open(ctx context.Context, cfg *config.Config, sessionStore, artifactStore store.Store) (*Storage, error) {
	s := &Storage{spaces: []space{{sessionStore, stores.Sessions, cfg.Storage.Sessions}, {artifactStore, stores.Artifacts, cfg.Storage.Artifacts}}}
	var failures error
	for i := range s.spaces {
		space := &s.spaces[i]
		if space.Store != nil {
			space.location = ""
		} else if opened, err := stores.Open(ctx, space.location, space.name, cfg.Getenv); err != nil {
			failures = errors.Join(failures, err)
		} else {
			space.Store, s.Closers = opened, append(s.Closers, opened)
		}
	}
	if failures != nil {
		return nil, errors.Join(failures, s.Close())
	}
	sessions, artifacts := s.spaces[0], s.spaces[1]
	s.Sessions, s.Artifacts = session.NewManager(sessions.Store), artifact.New(artifacts.Store, artifacts.location)
	s.Memory, s.Catalog = memory.New(sessions.Store, s.Sessions), catalog.New(s.Sessions)
	return s, nil
}

// Scratch returns a storage in memory.
func Scratch() *Storage {
	s, _ := Open(context.Background(), &config.Config{}, stores.NewMemory(), stores.NewMemory()) // it has nothing to open
	return s
}

// checkBytes is not 0, as a full disk still takes an empty file.
const checkBytes = 8 << 10

// Check lists, writes and deletes in each store, and leaves nothing behind.
func (s *Storage) Check(ctx context.Context) (failures error) {
	for _, space := range s.spaces {
		if err := space.check(ctx); err != nil {
			failures = errors.Join(failures, fmt.Errorf("storage for %s: %w", space.name, err))
		}
	}
	return failures
}

func (s space) check(ctx context.Context) error {
	if _, err := s.List(ctx, store.Query{Prefix: "check/", Limit: 1}); err != nil {
		return err
	}
	if _, err := os.Stat(s.location); filepath.IsAbs(s.location) && errors.Is(err, fs.ErrNotExist) {
		return canCreate(s.location)
	}
	key := "check-" + rand.Text()
	if _, err := s.Put(ctx, key, make([]byte, checkBytes), store.PutOptions{}); err != nil {
		return err
	}
	return s.Delete(ctx, key)
}

// canCreate finds out without making the folder.
func canCreate(dir string) error {
	trial, err := os.MkdirTemp(filepath.Dir(dir), ".check-")
	if errors.Is(err, fs.ErrNotExist) && filepath.Dir(dir) != dir {
		return canCreate(filepath.Dir(dir))
	} else if err != nil {
		return fmt.Errorf("%s cannot be created: %w", dir, errors.Unwrap(err))
	}
	if err = os.WriteFile(filepath.Join(trial, "file"), make([]byte, checkBytes), 0o600); err != nil {
		err = fmt.Errorf("%s would take no file: %w", dir, errors.Unwrap(err))
	}
	return errors.Join(err, os.RemoveAll(trial))
}

// Remove deletes a session with its artifacts and memories, unless it has had a
// turn since a time that is not zero.
func (s *Storage) Remove(ctx context.Context, id string, idleSince time.Time) error {
	owner, _ := s.Sessions.Identify(ctx, id) // if unknown, the user's next search forgets it
	removal := session.Removal{IdleSince: idleSince, First: func(offloaded []string) error { return s.removeArtifacts(ctx, id, offloaded) }}
	if err := s.Sessions.Remove(ctx, id, removal); err != nil {
		return err
	}
	s.Catalog.Forget(id)
	return s.Memory.Forget(ctx, owner.User, id)
}

// removeArtifacts also takes those that Strands offloaded, and no turn has adopted.
func (s *Storage) removeArtifacts(ctx context.Context, id string, offloaded []string) error {
	owner := artifact.Owner{Session: id}
	for _, reference := range offloaded {
		if err := s.Artifacts.Adopt(ctx, owner, reference); err != nil && !errors.Is(err, artifact.ErrNotFound) {
			return err
		}
	}
	_, err := s.Artifacts.DeleteOwner(ctx, owner)
	return err
}

// Close closes the stores that Open opened.
func (s *Storage) Close() (err error) {
	if s.Catalog != nil {
		s.Catalog.Close()
	}
	for _, closer := range s.Closers {
		err = errors.Join(err, closer.Close())
	}
	return err
}

package host

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/agenthost/agenthost/host/store"
	"github.com/agenthost/agenthost/internal/base/names"
	"github.com/agenthost/agenthost/internal/config"
	"github.com/agenthost/agenthost/internal/storage/artifact"
	"github.com/agenthost/agenthost/internal/storage/memory"
	"github.com/agenthost/agenthost/internal/storage/session"
	"github.com/agenthost/agenthost/internal/storage/stores"
)

// Sessions reads and removes stored sessions. It is safe for concurrent use.
type Sessions struct {
	manager   *session.Manager
	artifacts *artifact.Store
	memory    *memory.Memory
	agent     string
	stores    map[stores.Space]store.Store
	closers   []io.Closer
	ofAgent   bool
}

// OpenSessions opens the stores of a config, and loads no plugin and no model.
// Of the options, only ConfigFile, Model and the two stores count.
func OpenSessions(ctx context.Context, options Options) (*Sessions, error) {
	options.NoModel = true
	cfg, err := options.loadConfig()
	if err != nil {
		return nil, err
	}
	return openSessions(ctx, cfg, options)
}

func openSessions(ctx context.Context, cfg *config.Config, options Options) (*Sessions, error) {
	s := &Sessions{agent: cfg.Agent.Name}
	open := func(own store.Store, location string, space stores.Space) (store.Store, string, error) {
		if own != nil {
			return own, "", nil
		}
		opened, err := stores.Open(ctx, location, space, cfg.Getenv)
		if err == nil {
			s.closers = append(s.closers, opened)
		}
		return opened, location, err
	}
	sessions, _, sessionsErr := open(options.SessionStore, cfg.Storage.Sessions, stores.Sessions)
	artifacts, location, artifactsErr := open(options.ArtifactStore, cfg.Storage.Artifacts, stores.Artifacts)
	if err := errors.Join(sessionsErr, artifactsErr); err != nil {
		return nil, errors.Join(err, s.closeStores())
	}
	s.manager, s.artifacts = session.NewManager(sessions), artifact.New(artifacts, location)
	s.memory = memory.New(sessions, s.manager)
	s.stores = map[stores.Space]store.Store{stores.Sessions: sessions, stores.Artifacts: artifacts}
	return s, nil
}

// check makes the cheapest read that shows each store to be within reach.
func (s *Sessions) check(ctx context.Context) (err error) {
	for _, space := range []stores.Space{stores.Sessions, stores.Artifacts} {
		if _, failure := s.stores[space].List(ctx, store.Query{Prefix: "check/", Limit: 1}); failure != nil {
			err = errors.Join(err, fmt.Errorf("storage for %s: %w", space, failure))
		}
	}
	return err
}

// List describes every session, the most recently updated first.
func (s *Sessions) List(ctx context.Context) ([]SessionInfo, error) {
	infos, err := s.manager.List(ctx)
	return convert(infos, sessionInfoOf), err
}

// Read returns an agent's messages, trimmed ones too, from position offset on:
// at most limit, or all if that is 0. An empty agent means the config's, or
// another if the session has none of that name. It works while a turn runs.
func (s *Sessions) Read(ctx context.Context, id, agent string, offset, limit int) (Session, error) {
	if offset < 0 || limit < 0 {
		return Session{}, invalid(errors.New("offset and limit cannot be negative"))
	}
	detail, err := s.manager.Read(ctx, id, cmp.Or(agent, s.agent), offset, limit)
	if agent == "" && errors.Is(err, ErrNotFound) {
		detail, err = s.manager.Read(ctx, id, "", offset, limit)
	}
	if err != nil {
		return Session{}, exported(err)
	}
	return sessionOf(detail), nil
}

// Remove deletes a session with its artifacts, and leaves user: and app: state.
// While a turn runs, it is ErrBusy. After any other error it can be repeated.
func (s *Sessions) Remove(ctx context.Context, id string) error {
	return s.remove(ctx, id, time.Time{})
}

func (s *Sessions) remove(ctx context.Context, id string, idleSince time.Time) error {
	owner, _ := s.manager.Identify(ctx, id) // if unknown, the user's next search forgets it
	removal := session.Removal{IdleSince: idleSince, First: func(offloaded []string) error { return s.removeArtifacts(ctx, id, offloaded) }}
	if err := s.manager.Remove(ctx, id, removal); err != nil {
		return exported(err)
	}
	return s.memory.Forget(ctx, owner.User, id)
}

// removeArtifacts also takes those that Strands offloaded, and no turn has adopted.
func (s *Sessions) removeArtifacts(ctx context.Context, id string, offloaded []string) error {
	owner := artifact.Owner{Session: id}
	for _, reference := range offloaded {
		if err := s.artifacts.Adopt(ctx, owner, reference); err != nil && !errors.Is(err, artifact.ErrNotFound) {
			return err
		}
	}
	_, err := s.artifacts.DeleteOwner(ctx, owner)
	return err
}

// Artifacts describes a session's artifacts, oldest first.
func (s *Sessions) Artifacts(ctx context.Context, id string) ([]Artifact, error) {
	if err := names.CheckID("session", id); err != nil {
		return nil, invalid(err)
	}
	stored, err := s.artifacts.List(ctx, artifact.Owner{Session: id})
	return convert(stored, func(info artifact.Info) Artifact {
		return Artifact{Reference: info.Reference, ContentType: info.ContentType, Size: info.Size, Created: info.Created}
	}), err
}

// ReadArtifact returns one of a session's artifacts.
func (s *Sessions) ReadArtifact(ctx context.Context, id, reference string) (data []byte, contentType string, err error) {
	if err := names.CheckID("session", id); err != nil {
		return nil, "", invalid(err)
	}
	data, contentType, err = s.artifacts.Get(ctx, artifact.Owner{Session: id}, reference)
	return data, contentType, exported(err)
}

// Close closes the stores that OpenSessions opened. On an agent's sessions, it
// does nothing.
func (s *Sessions) Close() error {
	if s.ofAgent {
		return nil
	}
	return s.closeStores()
}

func (s *Sessions) closeStores() (err error) {
	for _, closer := range s.closers {
		err = errors.Join(err, closer.Close())
	}
	return err
}

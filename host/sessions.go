package host

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/agenthost/agenthost/host/store"
	"github.com/agenthost/agenthost/internal/base/names"
	"github.com/agenthost/agenthost/internal/config"
	"github.com/agenthost/agenthost/internal/storage"
	"github.com/agenthost/agenthost/internal/storage/artifact"
	"github.com/agenthost/agenthost/internal/storage/catalog"
	"github.com/agenthost/agenthost/internal/storage/session"
	"github.com/agenthost/agenthost/pluginapi"
)

// Sessions reads, renames and removes stored sessions. It is safe for concurrent use.
type Sessions struct {
	storage  *storage.Storage
	agent    string
	ofAgent  bool
	onRemove func(id string) // may be nil
}

// OpenSessions opens the stores of a config, and loads no plugin and no model.
// Of the options, only ConfigFile, Model and the two stores count.
func OpenSessions(ctx context.Context, options Options) (*Sessions, error) {
	cfg, err := config.Load(config.Options{File: options.ConfigFile, Model: options.Model, NoModel: true})
	if err != nil {
		return nil, err
	}
	opened, err := storage.Open(ctx, cfg, options.SessionStore, options.ArtifactStore)
	if err != nil {
		return nil, err
	}
	return &Sessions{storage: opened, agent: cfg.Agent.Name}, nil
}

// List describes every session, the most recently updated first.
func (s *Sessions) List(ctx context.Context) ([]SessionInfo, error) {
	infos, err := s.storage.Sessions.List(ctx)
	return convert(infos, sessionInfoOf), err
}

// SessionQuery selects sessions. The zero value selects all.
type SessionQuery struct {
	// User is the only one whose sessions count. Strands' own are "default"'s.
	User string
	// Search is words that the title must contain, in any case, or the start of an id.
	Search string
	// Offset is how many to skip, and Limit the most to return, unless it is 0.
	Offset, Limit int
}

// Find returns a page of sessions with their Status, the most recently updated
// first, and how many match in all. Unlike List, it reads little more than that
// page. So another process's turn may take a second to move its session onto the
// page, and one of Strands or an older release longer.
func (s *Sessions) Find(ctx context.Context, query SessionQuery) (page []SessionInfo, total int, err error) {
	const maxSearch = 1000
	if query.Offset < 0 || query.Limit < 0 {
		return nil, 0, invalid(errors.New("offset and limit cannot be negative"))
	}
	if len(query.Search) > maxSearch {
		return nil, 0, invalid(fmt.Errorf("the search is longer than %d bytes", maxSearch))
	}
	infos, total, err := s.storage.Catalog.Find(ctx, catalog.Query(query))
	return convert(infos, func(found session.Info) SessionInfo {
		info := sessionInfoOf(found)
		info.Status = string(found.Status)
		return info
	}), total, err
}

// Rename sets a session's title, also while a turn runs. An empty one brings
// back the start of the first prompt.
func (s *Sessions) Rename(ctx context.Context, id, title string) error {
	title, err := session.CleanTitle(title)
	if err != nil {
		return invalid(err)
	}
	if err := s.storage.Sessions.Rename(ctx, id, title); err != nil {
		return exported(err)
	}
	return s.storage.Catalog.Reread(ctx, id)
}

// Read returns an agent's messages, trimmed ones too, from position offset on:
// at most limit, or all if that is 0. An empty agent means the config's, or
// another if the session has none of that name. It works while a turn runs.
func (s *Sessions) Read(ctx context.Context, id, agent string, offset, limit int) (Session, error) {
	if offset < 0 || limit < 0 {
		return Session{}, invalid(errors.New("offset and limit cannot be negative"))
	}
	detail, err := s.storage.Sessions.Read(ctx, id, cmp.Or(agent, s.agent), offset, limit)
	if agent == "" && errors.Is(err, ErrNotFound) {
		detail, err = s.storage.Sessions.Read(ctx, id, "", offset, limit)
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
	err := exported(s.storage.Remove(ctx, id, idleSince))
	if s.onRemove != nil && (err == nil || errors.Is(err, ErrNotFound)) { // another process may have removed it
		s.onRemove(id)
	}
	return err
}

// Artifacts describes a session's artifacts, oldest first.
func (s *Sessions) Artifacts(ctx context.Context, id string) ([]Artifact, error) {
	if err := names.CheckID("session", id); err != nil {
		return nil, invalid(err)
	}
	stored, err := s.storage.Artifacts.List(ctx, artifact.Owner{Session: id})
	return convert(stored, func(info artifact.Info) Artifact {
		return Artifact{Reference: info.Reference, ContentType: info.ContentType, Size: info.Size, Created: info.Created}
	}), err
}

// ReadArtifact returns one of a session's artifacts.
func (s *Sessions) ReadArtifact(ctx context.Context, id, reference string) (data []byte, contentType string, err error) {
	if err := names.CheckID("session", id); err != nil {
		return nil, "", invalid(err)
	}
	data, contentType, err = s.storage.Artifacts.Get(ctx, artifact.Owner{Session: id}, reference)
	return data, contentType, exported(err)
}

// Close closes the stores that OpenSessions opened. On an agent's sessions, it
// does nothing.
func (s *Sessions) Close() error {
	if s.ofAgent {
		return nil
	}
	return s.storage.Close()
}

// Trace returns the events that a turn with KeepTrace stored, given when it
// started. They lack what the messages already say, and the values of temp:
// keys. An empty agent means the config's.
func (s *Sessions) Trace(ctx context.Context, id, agent string, started time.Time) ([]pluginapi.Event, error) {
	events, err := s.storage.Sessions.Trace(ctx, id, cmp.Or(agent, s.agent), started)
	for i := range events {
		events[i].Agent = cmp.Or(events[i].Agent, agent, s.agent)
	}
	return events, exported(err)
}

// Busy reports whether a turn of the session is running, in any process. It
// finds out by holding the session for a moment, so a call that does not wait
// may meet ErrBusy.
func (s *Sessions) Busy(ctx context.Context, id string) (bool, error) {
	busy, err := s.storage.Sessions.Busy(ctx, id)
	return busy, exported(err)
}

// Store returns the store that holds the sessions, for processes that share it
// to talk through. Keys that start with "x-" are left to such programs;
// agenthost serve takes those that start with "x-relay-".
func (s *Sessions) Store() store.Store { return s.storage.Sessions.Store() }

// User returns whose a session is, without reading its messages.
func (s *Sessions) User(ctx context.Context, id string) (string, error) {
	if err := names.CheckID("session", id); err != nil {
		return "", invalid(err)
	}
	identity, err := s.storage.Sessions.Identify(ctx, id)
	return identity.User, exported(err)
}

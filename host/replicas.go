package host

import (
	"context"

	"github.com/agenthost/agenthost/host/store"
	"github.com/agenthost/agenthost/internal/base/names"
)

// Busy reports whether a turn of the session is running, in any process. It
// finds out by holding the session for a moment, so a call that does not wait
// may meet ErrBusy.
func (s *Sessions) Busy(ctx context.Context, id string) (bool, error) {
	busy, err := s.manager.Busy(ctx, id)
	return busy, exported(err)
}

// Store returns the store that holds the sessions, for processes that share it
// to talk through. Keys that start with "x-" are left to such programs;
// agenthost serve takes those that start with "x-relay-".
func (s *Sessions) Store() store.Store { return s.manager.Store() }

// User returns whose a session is, without reading its messages.
func (s *Sessions) User(ctx context.Context, id string) (string, error) {
	if err := names.CheckID("session", id); err != nil {
		return "", invalid(err)
	}
	identity, err := s.manager.Identify(ctx, id)
	return identity.User, exported(err)
}

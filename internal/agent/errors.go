package agent

import (
	"errors"

	"github.com/agenthost/agenthost/host/store"
	"github.com/agenthost/agenthost/internal/base/names"
	"github.com/agenthost/agenthost/internal/storage/session"
	"github.com/agenthost/agenthost/internal/storage/state"
)

// Package host exports and explains these.
var (
	ErrInvalid = errors.New("invalid argument")
	ErrClosed  = errors.New("the agent is closed")
)

// marked is an error that also counts as one of the exported ones.
type marked struct {
	error
	as error
}

func (m marked) Unwrap() []error { return []error{m.error, m.as} }

// Invalid marks an error as ErrInvalid.
func Invalid(err error) error { return marked{err, ErrInvalid} }

// Exported makes an inner package's error answer to the exported ones.
func Exported(err error) error {
	switch {
	case errors.Is(err, state.ErrConflict):
		return marked{err, store.ErrConflict}
	case errors.Is(err, names.ErrInvalidID), errors.Is(err, state.ErrInvalid):
		return Invalid(err)
	case errors.Is(err, store.ErrNotFound):
		return marked{err, session.ErrNotFound}
	}
	return err
}

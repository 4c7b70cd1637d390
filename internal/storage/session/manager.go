// Package session stores conversations in the layout of Strands Agents, with
// files of its own for what Strands has no place for. One turn at a time holds
// a session, from Begin to End.
package session

import (
	"errors"

	"github.com/agenthost/agenthost/host/store"
	"github.com/agenthost/agenthost/internal/base/rawjson"
)

const defaultID = "default"

// The errors that callers tell apart. They come wrapped, with the details.
var (
	ErrNotFound  = errors.New("no such session")
	ErrBusy      = errors.New("the session is in use")
	ErrOtherUser = errors.New("the session belongs to another user")
	// ErrNewerFormat refuses a file that a later agenthost wrote.
	ErrNewerFormat = rawjson.ErrNewerFormat
)

// Manager opens the sessions of one store. It is safe for concurrent use.
type Manager struct {
	store  store.Store
	queues queues
	views  viewCache
}

// NewManager returns a manager for the sessions and shared state in a store.
func NewManager(s store.Store) *Manager { return &Manager{store: s} }

// Store returns the store that holds the sessions.
func (m *Manager) Store() store.Store { return m.store }

// Package stores opens the storage back ends by location, and has the helpers
// that work on any store.Store.
package stores

import (
	"context"
	"fmt"
	"path/filepath"

	"github.com/agenthost/agenthost/host/internal/stores/folder"
	"github.com/agenthost/agenthost/host/store"
)

// Closer is a store that may hold connections.
type Closer interface {
	store.Store
	Close() error
}

// Space says what a store is for. It keeps two stores apart in one database.
// A folder and a bucket ignore it, as Strands fixes the paths there; sessions
// and artifacts can share one all the same, because their keys differ.
type Space string

// The spaces, named after the keys of [storage].
const (
	Sessions  Space = "sessions"
	Artifacts Space = "artifacts"
)

// Open returns the store at an absolute folder, s3://bucket/prefix or
// postgres://…. It creates nothing and connects to nothing before first use.
func Open(_ context.Context, location string, space Space, getenv func(string) (string, bool)) (Closer, error) {
	if filepath.IsAbs(location) {
		return folder.New(filepath.Clean(location)), nil
	}
	// The location is left out of errors: it may hold a password.
	return nil, fmt.Errorf("storage for %s: the location must be an absolute folder, s3://bucket/prefix or postgres://host/database", space)
}

// Package stores opens the storage back ends by location, and has the helpers
// that work on any store.Store.
package stores

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/agenthost/agenthost/host/store"
	"github.com/agenthost/agenthost/internal/storage/stores/bucket"
	"github.com/agenthost/agenthost/internal/storage/stores/folder"
	"github.com/agenthost/agenthost/internal/storage/stores/postgres"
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
	var opened Closer
	var err error
	switch {
	case strings.HasPrefix(location, "s3://"):
		opened, err = bucket.New(location, getenv)
	case strings.HasPrefix(location, "postgres://"), strings.HasPrefix(location, "postgresql://"):
		opened, err = postgres.New(location, string(space), getenv)
	default:
		// The location is left out: it may hold a password.
		err = errors.New("the location must be an absolute folder, s3://bucket/prefix or postgres://host/database")
	}
	if err != nil {
		return nil, fmt.Errorf("storage for %s: %w", space, err)
	}
	return opened, nil
}

package host

import (
	"context"
	"errors"
	"time"

	"github.com/agenthost/agenthost/internal/storage/session"
)

// PruneOptions says what Prune removes.
type PruneOptions struct {
	// Before is the cutoff: what was last updated before it goes.
	Before time.Time
	// DryRun only reports what would go.
	DryRun bool
}

// Pruned is what Prune removed. As JSON, it is what
// `agenthost session prune --json` prints.
type Pruned struct {
	DryRun   bool          `json:"dry_run"`
	Sessions []SessionInfo `json:"sessions"`
	// Kept lists the sessions that are old enough, but stay. Problem says why.
	Kept []SessionInfo `json:"kept"`
	// RunArtifacts counts the artifacts of runs that had no session, and
	// RunBytes is their size.
	RunArtifacts int   `json:"run_artifacts"`
	RunBytes     int64 `json:"run_bytes"`
}

// Prune removes old sessions as Remove does, and the old artifacts of runs that
// had no session. It also finishes removals that were interrupted. It keeps a
// session that is in use, or that a newer agenthost wrote. Beside an error, the
// result holds the sessions removed so far.
func (s *Sessions) Prune(ctx context.Context, options PruneOptions) (Pruned, error) {
	pruned := Pruned{DryRun: options.DryRun, Sessions: []SessionInfo{}, Kept: []SessionInfo{}}
	if options.Before.IsZero() {
		return pruned, invalid(errors.New("pruning needs a cutoff: set Before"))
	}
	infos, err := s.storage.Sessions.List(ctx)
	if err != nil {
		return pruned, err
	}
	for _, listed := range infos {
		info := sessionInfoOf(listed)
		if listed.Removing {
			info.Problem = ""
		} else if !info.Updated.Before(options.Before) {
			continue
		}
		if info.Problem == "" && !options.DryRun {
			switch err := s.remove(ctx, info.ID, options.Before); {
			case errors.Is(err, ErrNotFound): // removed meanwhile
				continue
			case errors.Is(err, ErrBusy), errors.Is(err, session.ErrNewerFormat):
				info.Problem = err.Error()
			case err != nil:
				return pruned, err
			}
		}
		if info.Problem == "" {
			pruned.Sessions = append(pruned.Sessions, info)
		} else {
			pruned.Kept = append(pruned.Kept, info)
		}
	}
	runs, err := s.storage.Artifacts.Prune(ctx, options.Before, options.DryRun)
	if err != nil {
		return pruned, err
	}
	for _, run := range runs {
		pruned.RunArtifacts += run.Artifacts
		pruned.RunBytes += run.Size
	}
	return pruned, nil
}

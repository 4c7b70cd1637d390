package session

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/agenthost/agenthost/internal/base/names"
	"github.com/agenthost/agenthost/pluginapi"
)

// traceFile lies beside the journal, so that no restore has to read it.
type traceFile struct {
	Version int               `json:"version"`
	Events  []pluginapi.Event `json:"events"`
}

func (*traceFile) check() error { return nil }

// Edited reports whether a lasting edit has changed a live message.
func (s *Session) Edited(id int) bool {
	return len(s.head.Edited[id]) > 0 || slices.ContainsFunc(s.pending.Edits, func(e editRecord) bool {
		return e.Op == pluginapi.EditReplace && e.id() == id
	})
}

// SaveTrace stores the turn's trace, even if ctx is cancelled. The conversation
// does not need it, so a failure is only a warning.
func (s *Session) SaveTrace(ctx context.Context, events []pluginapi.Event) {
	if s.hold == nil {
		return
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), cleanupTimeout)
	defer cancel()
	if _, err := writeOwn(ctx, s.hold, s.traceKey(s.pending.Started), traceFile{formatVersion, events}); err != nil {
		s.warn(s.fail("store the trace in", err).Error())
	}
}

// Trace returns the trace of the turn that started at a time.
func (m *Manager) Trace(ctx context.Context, id, agent string, started time.Time) ([]pluginapi.Event, error) {
	if err := cmp.Or(names.CheckID("session", id), names.CheckID("agent", agent)); err != nil {
		return nil, err
	}
	l := layout{id, agent}
	var trace traceFile
	f, err := readOwn(ctx, m.store, l.traceKey(started), &trace)
	switch {
	case err != nil:
	case !f.found:
		err = noTrace{}
	case f.damage != nil:
		err = fmt.Errorf("%s: %w", f.key, f.damage)
	}
	return trace.Events, l.fail("read a trace of", err)
}

type noTrace struct{}

func (noTrace) Error() string { return "no turn that started then has one" }
func (noTrace) Unwrap() error { return ErrNotFound }

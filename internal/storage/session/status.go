package session

import (
	"cmp"
	"context"
	"slices"

	"github.com/agenthost/agenthost/internal/storage/history"
	"github.com/agenthost/agenthost/pluginapi"
)

// Status says whether a session needs attention. It is empty if not.
type Status string

// The statuses. Only Settle can tell whether an unfinished turn is running, or was cut off.
const (
	Running    Status = "running"
	Waiting    Status = "waiting"
	Failed     Status = "failed"
	unfinished Status = "unfinished"
)

// status is that of one agent. last is its newest message, if the head does not know that.
func (s *snapshot) status(last pluginapi.Message) Status {
	switch hasNews := len(s.news()) > 0; {
	case len(s.Pending()) > 0:
		return Waiting
	case hasNews && last.Role == pluginapi.Assistant && !slices.ContainsFunc(last.Content, history.IsCall):
		return "" // Strands records no turn's end
	case hasNews, s.head.Turn != nil && s.head.Stopped == "":
		return unfinished
	case s.head.Stopped == pluginapi.StopError:
		return Failed
	}
	return ""
}

// Settle gives an unfinished session its status, by holding it for a moment.
func (m *Manager) Settle(ctx context.Context, info Info) (Info, error) {
	if info.Status != unfinished {
		return info, nil
	}
	busy, lockErr := m.Busy(ctx, info.ID)
	switch {
	case lockErr != nil: // a store that cannot be written can still be listed
		info.Status = ""
		return info, ctx.Err()
	case busy:
		info.Status = Running
		return info, nil
	}
	again, err := m.Describe(ctx, info.ID) // it may have ended just now
	if again.ID = cmp.Or(again.ID, info.ID); again.Status == unfinished {
		again.Status = Failed
	}
	return again, err
}

package host

import (
	"cmp"
	"context"
	"time"

	"github.com/agenthost/agenthost/pluginapi"
)

// Trace returns the events that a turn with KeepTrace stored, given when it
// started. They lack what the messages already say, and the values of temp:
// keys. An empty agent means the config's.
func (s *Sessions) Trace(ctx context.Context, id, agent string, started time.Time) ([]pluginapi.Event, error) {
	events, err := s.manager.Trace(ctx, id, cmp.Or(agent, s.agent), started)
	return events, exported(err)
}

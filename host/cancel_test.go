package host_test

import (
	"context"
	"errors"
	"testing"

	"github.com/agenthost/agenthost/host"
	api "github.com/agenthost/agenthost/pluginapi"
)

func TestATurnThatIsCancelledWithACauseIsInterrupted(t *testing.T) {
	s := newStage(t, "", reply{Text: "So far", Hold: make(chan struct{})})
	// stopAt runs a turn, and cancels it once it has done something at an event.
	stopAt := func(kind api.EventType, first func()) {
		ctx, cancel := context.WithCancelCause(t.Context())
		defer cancel(nil)
		result, err := s.Run(ctx, host.Turn{Prompt: "Go.", SessionID: "s", OnEvent: func(event api.Event) {
			if event.Type == kind && ctx.Err() == nil {
				first()
				cancel(errors.New("the caller's own reason"))
			}
		}})
		if result.StopReason != api.StopInterrupted || !errors.Is(err, context.Canceled) {
			t.Errorf("cancelled at %s: got %s, %v", kind, result.StopReason, err)
		}
	}
	// The second waits for the session, which the first holds.
	stopAt(api.TextEvent, func() { stopAt(api.ProgressEvent, func() {}) })
}

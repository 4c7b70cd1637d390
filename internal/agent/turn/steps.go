package turn

import (
	"fmt"

	"github.com/agenthost/agenthost/internal/storage/session"
	api "github.com/agenthost/agenthost/pluginapi"
)

// These bound a turn's record. The whole of a step's answer is in state.
const (
	maxStepRuns = 200
	maxStepText = 10_000
)

// noteStep keeps the end of a step, whose own conversation goes with the turn.
func (t *Turn) noteStep(event api.Event) {
	if event.Type != api.StepEvent || event.StopReason == "" || event.StopReason == api.StopPaused || t.SessionID == "" || len(t.stepRuns) == maxStepRuns {
		return
	}
	text := fmt.Sprintf("%.*s", maxStepText, event.Text)
	if len(text) < len(event.Text) {
		text += "… [cut]"
	}
	t.stepRuns = append(t.stepRuns, session.StepRun{Name: event.Key, Text: text, StopReason: event.StopReason, Before: t.Session.Next()})
}

// StepRuns returns the steps that have ended, at any depth.
func (t *Turn) StepRuns() []session.StepRun {
	t.emitting.Lock()
	defer t.emitting.Unlock()
	return t.stepRuns
}

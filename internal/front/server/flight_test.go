package server

import (
	"testing"
	"time"

	"github.com/agenthost/agenthost/host"
	"github.com/agenthost/agenthost/pluginapi"
)

func TestALateReaderOfAVeryLongTurnGetsItsEnd(t *testing.T) {
	f := newFlight("s", nil)
	for range 2 * maxFrames {
		f.observe(pluginapi.Event{Type: pluginapi.TextEvent})
	}
	f.finish(host.Result{}, nil)
	frames, before, more := f.since(3)
	if len(frames) > maxFrames || before+len(frames) != 2*maxFrames+1 || frames[len(frames)-1].name != "result" || more != nil {
		t.Errorf("got %d frames after %d", len(frames), before)
	}
}

func TestAQuestionWaitsOnlyWhileSomebodyCouldAnswer(t *testing.T) {
	f := newFlight("s", nil)
	leave := f.attend()
	if f.deserted(time.Now().Add(time.Hour)) {
		t.Error("deserted with a client there")
	}
	if _, err := f.ask(t.Context(), "p", pluginapi.Question{}, time.Millisecond); err == nil {
		t.Error("answered, though the time ran out")
	}
	leave()
	if f.deserted(f.attended.Add(absenceGrace / 2)) {
		t.Error("deserted during a refresh")
	}
	f.attended = f.attended.Add(-2 * absenceGrace)
	if _, err := f.ask(t.Context(), "p", pluginapi.Question{}, time.Hour); err == nil || f.approvals() != nil {
		t.Errorf("got %v, with %v still open", err, f.approvals())
	}
}

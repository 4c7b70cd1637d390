package server

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/agenthost/agenthost/test/agenttest"
)

func TestAnotherReplicaFollowsAndCancelsATurn(t *testing.T) {
	model := newPuppet(t)
	dir := agenttest.Project(t, model.Server, "")
	a, b := embedded(t, dir, Options{}), embedded(t, dir, Options{})
	a.turn("s", "hi")
	b.call(204, "GET", "/v1/sessions/s/events", "")

	held := a.begin("s", "hold")
	held.until("text")
	followed := b.stream("GET", "/v1/sessions/s/events", "")
	followed.until("text")
	queued := b.begin("s", "next")
	b.call(202, "POST", "/v1/sessions/s/cancel", "")
	held.until("result").has(`"stop_reason":"interrupted"`)
	if followed.until("result").has(`"stop_reason":"interrupted"`); followed.text != held.text {
		t.Errorf("one client got %q, and the other %q", held.text, followed.text)
	}
	queued.until("result").has("message 5")
	if left, _ := os.ReadDir(filepath.Join(dir, "sessions", relayFolder)); len(left) > 0 {
		t.Errorf("the store still has %v", left)
	}
}

package session

import (
	"testing"

	"github.com/agenthost/agenthost/host/internal/stores/folder"
	"github.com/agenthost/agenthost/pluginapi"
)

func TestRoundTrip(t *testing.T) {
	dir := t.TempDir()
	for turn := range 3 {
		s, err := NewManager(folder.New(dir)).Begin(t.Context(), Options{ID: "s"})
		if err != nil {
			t.Fatal(err)
		}
		if got := len(s.View().Messages()); got != 2*turn {
			t.Fatalf("turn %d starts with %d messages", turn, got)
		}
		for _, role := range []pluginapi.Role{pluginapi.User, pluginapi.Assistant} {
			if _, err := s.Append(t.Context(), role, []pluginapi.Block{pluginapi.Text("hi")}, nil); err != nil {
				t.Fatal(err)
			}
		}
		if err := s.End(t.Context(), TurnRecord{StopReason: "end_turn"}); err != nil {
			t.Fatal(err)
		}
	}
}

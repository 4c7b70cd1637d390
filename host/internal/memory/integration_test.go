//go:build integration && unix

package memory

import (
	"testing"

	"github.com/agenthost/agenthost/host/store"
	"github.com/agenthost/agenthost/internal/testservers"
)

func TestIntegrationPostgres(t *testing.T) {
	t.Parallel()
	testLifeCycle(t, open(t, testservers.Postgres(t), nil))
}

func TestIntegrationS3(t *testing.T) {
	t.Parallel()
	location, env := testservers.S3(t)
	testLifeCycle(t, open(t, location, env))
}

func BenchmarkPostgres(b *testing.B) { benchmarkSearch(b, open(b, testservers.Postgres(b), nil)) }

func testLifeCycle(t *testing.T, s store.Store) {
	w := newWorld(t, s)
	w.turn("alice", "a", "犬の名前はポチです")
	w.turn("bob", "b", "犬の名前はハチです")
	w.want("alice", "犬", "犬の名前はポチです")
	w.restarted().turn("alice", "a", "apple")
	w.want("alice", "apple", "apple")
	w.restarted().remove("alice", "a")
	if len(w.stored("alice").sessions) > 0 {
		t.Error("the removed session stays in the index")
	}
	w.want("alice", "犬")
	w.want("bob", "犬", "犬の名前はハチです")
}

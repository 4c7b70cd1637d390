//go:build integration && unix

package server

import (
	"fmt"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/agenthost/agenthost/host"
	"github.com/agenthost/agenthost/test/agenttest"
	"github.com/agenthost/agenthost/test/modeltest"
	"github.com/agenthost/agenthost/test/testservers"
)

func TestIntegrationReplicasOnOnePostgreSQL(t *testing.T) {
	database := testservers.Postgres(t)
	config := fmt.Sprintf("[storage]\nsessions = %[1]q\nartifacts = %[1]q\n", database+"&pool_max_conns=2") + plugins("offloader", "largedata")
	// Each has a folder of its own, so they share nothing but the database.
	replica := func(t *testing.T, model puppet) *site { return launch(t, agenttest.Project(t, model.Server, config)) }

	t.Run("one is killed in mid-turn", func(t *testing.T) {
		model := newPuppet(t)
		doomed, survivor := replica(t, model), replica(t, model)
		doomed.call(200, "POST", "/v1/sessions/s/turns", `{"prompt": "users", "state": {"kept": 1, "user:kept": 2}}`)
		survivor.turn("s", "second").has("message 5")
		doomed.turn("s", "third").has("message 7")
		doomed.begin("s", "hold").until("text")
		survivor.stream("GET", "/v1/sessions/s/events", "").until("text")
		queued := survivor.begin("s", "after the crash")

		check(t, doomed.process.Process.Kill())
		queued.until("result").has(`"stop_reason":"end_turn"`, `"state":{"kept":1,"user:kept":2}`)
		requests, said := model.Requests(), ""
		for _, message := range requests[len(requests)-1].Messages {
			said += modeltest.Text(message.Content) + "\n"
		}
		for _, want := range []string{"users", "[Offloaded: ", "second", "message 5", "third", "message 7", "after the crash"} {
			if !strings.Contains(said, want) {
				t.Errorf("the conversation has lost %q", want)
			}
		}
		artifacts := decode[struct{ Artifacts []host.Artifact }](survivor.call(200, "GET", "/v1/sessions/s/artifacts", "")).Artifacts
		survivor.call(200, "GET", "/v1/sessions/s/artifacts/"+artifacts[0].Reference, "").has("User_200")
		started, _ := survivor.session("s").Turns[0].Started.MarshalText()
		survivor.call(200, "GET", "/v1/sessions/s/trace?turn="+string(started), "").has(`"plugin":"offloader"`)
	})

	t.Run("turns far outnumber connections", func(t *testing.T) {
		const turns = 200
		model := newPuppet(t)
		s := replica(t, model)
		var streams []*stream
		for i := range turns {
			streams = append(streams, s.begin(fmt.Sprint("many-", i), "hold"))
		}
		eventually(t, "every turn to reach the model", func() bool { return len(model.Requests()) == turns })

		conn, err := pgx.Connect(t.Context(), database)
		check(t, err)
		defer conn.Close(t.Context())
		var connections int
		check(t, conn.QueryRow(t.Context(), `SELECT count(*) FROM pg_stat_activity WHERE backend_type = 'client backend'`).Scan(&connections))
		if connections > turns/10 {
			t.Errorf("%d turns hold %d connections", turns, connections)
		}
		t.Logf("%d turns in flight, and %d connections with this test's own", turns, connections)
		model.release()
		for _, events := range streams {
			events.until("result").has(`"stop_reason":"end_turn"`)
		}
	})
}

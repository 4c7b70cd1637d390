//go:build integration && unix

package store_test

import (
	"encoding/json"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/agenthost/agenthost/host"
	"github.com/agenthost/agenthost/pluginapi"
	"github.com/agenthost/agenthost/test/agenttest"
	"github.com/agenthost/agenthost/test/testservers"
)

func TestIntegrationAgentOnPostgres(t *testing.T) {
	t.Parallel()
	location := testservers.Postgres(t)
	testProcessesOn(t, location, nil)
	wantCheckToFail(t, strings.Replace(location, "@", "-mistyped@", 1), nil, "password authentication failed")
}

func TestIntegrationAgentOnS3(t *testing.T) {
	t.Parallel()
	location, env := testservers.S3(t)
	testProcessesOn(t, location, env)
	wantCheckToFail(t, "s3://mistyped/prefix", env, "NoSuchBucket")
}

// This one needs no server. It is here because it compiles its plugins in the
// test process, which takes over a minute under -race.
func TestIntegrationAgentOnAStoreOfOnesOwn(t *testing.T) {
	t.Parallel()
	dir := agenttest.Project(t, obedientModel(t), agentConfig)
	own := newMapStore()
	options := host.Options{SessionStore: own, ArtifactStore: own, NoWatch: true}
	replicas := []*host.Agent{agenttest.Open(t, dir, options), agenttest.Open(t, dir, options)}
	var turns atomic.Int32
	testAgent(t, dir, replicas[0].Sessions(), func(turn host.Turn) (host.Result, error) {
		for _, key := range []string{"turns", "user:turns", "app:turns"} {
			turn.State = append(turn.State, pluginapi.StateChange{Op: pluginapi.OpAdd, Key: key, Value: json.RawMessage("1")})
		}
		return replicas[turns.Add(1)%2].Run(t.Context(), turn)
	})
}

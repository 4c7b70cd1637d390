//go:build integration && unix

package store_test

import (
	"testing"

	"github.com/agenthost/agenthost/internal/testservers"
)

func TestIntegrationAgentOnPostgres(t *testing.T) {
	t.Parallel()
	testProcessesOn(t, testservers.Postgres(t), nil)
}

func TestIntegrationAgentOnS3(t *testing.T) {
	t.Parallel()
	location, env := testservers.S3(t)
	testProcessesOn(t, location, env)
}

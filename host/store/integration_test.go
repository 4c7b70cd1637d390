//go:build integration && unix

package store_test

import (
	"strings"
	"testing"

	"github.com/agenthost/agenthost/internal/testservers"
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

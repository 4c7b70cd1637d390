//go:build integration && unix

package memory

import (
	"testing"

	"github.com/agenthost/agenthost/test/testservers"
)

func BenchmarkPostgres(b *testing.B) { benchmarkSearch(b, testservers.Postgres(b)) }

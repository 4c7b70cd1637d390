package host

import (
	"os"
	"path/filepath"
	"testing"
)

type countedCloser int

func (c *countedCloser) Close() error {
	*c++
	return nil
}

func TestOnlyTheAgentClosesItsStores(t *testing.T) {
	file := filepath.Join(t.TempDir(), "agent.toml")
	if err := os.WriteFile(file, nil, 0o666); err != nil {
		t.Fatal(err)
	}
	agent, err := Open(t.Context(), Options{ConfigFile: file, CacheDir: t.TempDir(), NoModel: true})
	if err != nil {
		t.Fatal(err)
	}
	var closes countedCloser
	agent.inner.Storage.Closers = append(agent.inner.Storage.Closers, &closes)
	if err := agent.Sessions().Close(); err != nil || closes != 0 {
		t.Errorf("Sessions.Close: %d closes, %v", closes, err)
	}
	if err := agent.Close(); err != nil || closes != 1 {
		t.Errorf("Agent.Close: %d closes, %v", closes, err)
	}
}

package plugin

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/agenthost/agenthost/internal/config"
)

func TestAServersScriptIsGuardedButNotItsFolder(t *testing.T) {
	dir := t.TempDir()
	script := filepath.Join(dir, "server.py")
	if err := os.WriteFile(script, nil, 0o600); err != nil {
		t.Fatal(err)
	}
	guarded := Guarded{}.With(&config.Config{Dir: dir, MCP: []config.MCP{{Command: []string{"python3", "server.py", "."}}}})
	if !slices.Contains(guarded.ReadOnly, script) || slices.Contains(guarded.ReadOnly, dir) {
		t.Errorf("got %v", guarded.ReadOnly)
	}
}

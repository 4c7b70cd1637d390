package agenthost

import (
	"os"
	"os/exec"
	"testing"
)

// A binary from `go install` has only these files to build its plugins from.
func TestTheEmbeddedSourceHasAllThatThePluginsImport(t *testing.T) {
	dir := t.TempDir()
	if err := os.CopyFS(dir, files); err != nil {
		t.Fatal(err)
	}
	list := exec.CommandContext(t.Context(), "go", "list", "-deps", "./plugins/...", "./tools-wasm/...")
	list.Dir, list.Env = dir, append(os.Environ(), "GOOS=wasip1", "GOARCH=wasm", "GOWORK=off", "GOPROXY=off")
	if output, err := list.CombinedOutput(); err != nil {
		t.Fatalf("add what is missing to go:embed in sources.go: %v\n%s", err, output)
	}
}

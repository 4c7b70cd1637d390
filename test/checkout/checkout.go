// Package checkout gives tests the source tree, its modules and their shared cache.
package checkout

import (
	"crypto/sha256"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/agenthost/agenthost/internal/base/gobuild"
)

var root = findRoot()

// Path joins names to the root of the source tree.
func Path(names ...string) string { return filepath.Join(root, filepath.Join(names...)) }

func findRoot() string {
	dir, _ := os.Getwd()
	for ; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "go.mod")); err == nil {
			break
		}
	}
	return dir
}

// CacheDir returns the cache of compiled modules that all tests share. It
// outlives the run: compiling a Go guest under -race takes many seconds.
func CacheDir() string {
	base, err := os.UserCacheDir()
	if err != nil {
		base = os.TempDir()
	}
	return filepath.Join(base, "agenthost-test")
}

var built sync.Map

// Build compiles the Go plugin in dir, once per test binary.
func Build(t testing.TB, dir string) []byte {
	t.Helper()
	build, _ := built.LoadOrStore(dir, sync.OnceValues(func() ([]byte, error) {
		file := filepath.Join(t.TempDir(), "module.wasm")
		if err := gobuild.Module(t.Context(), dir, file); err != nil {
			return nil, err
		}
		return os.ReadFile(file)
	}))
	wasm, err := build.(func() ([]byte, error))()
	if err != nil {
		t.Fatal(err)
	}
	return wasm
}

// Dependency returns a path inside a Go module that this one requires.
func Dependency(t testing.TB, module, path string) string {
	t.Helper()
	dir, err := exec.CommandContext(t.Context(), "go", "list", "-m", "-f", "{{.Dir}}", module).Output()
	if err != nil {
		t.Fatalf("finding %s: %v", module, err)
	}
	return filepath.Join(strings.TrimSpace(string(dir)), path)
}

// Digest returns the name under which a module is loaded.
func Digest(wasm []byte) string { return fmt.Sprintf("%x", sha256.Sum256(wasm)) }

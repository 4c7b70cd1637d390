package agenttest

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"sync"
	"testing"

	"github.com/gofrs/flock"

	"github.com/agenthost/agenthost/test/checkout"
)

// Binary returns the path of an agenthost built from the checkout as it is now.
func Binary(t testing.TB) string {
	t.Helper()
	path, err := buildBinary()
	if err != nil {
		t.Fatal(err)
	}
	return path
}

var buildBinary = sync.OnceValues(func() (string, error) {
	path := checkout.Path("bin", "test", "agenthost")
	if runtime.GOOS == "windows" {
		path += ".exe"
	}
	return path, buildAlone(path, func() error {
		build := exec.Command("go", "build", "-trimpath", "-buildvcs=false", "-ldflags=-s -w", "-o", path, "./cmd/agenthost")
		build.Dir, build.Env = checkout.Path(), append(os.Environ(), "CGO_ENABLED=0")
		if output, err := build.CombinedOutput(); err != nil {
			return fmt.Errorf("building agenthost: %w\n%s", err, output)
		}
		return nil
	})
})

// buildAlone has packages that are tested side by side take turns. After the
// first, go finds the file up to date.
func buildAlone(path string, build func() error) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return err
	}
	lock := flock.New(path + ".lock")
	if err := lock.Lock(); err != nil {
		return err
	}
	defer lock.Close()
	return build()
}

// Command prepares a run of the binary in dir. It is killed when the test ends.
func Command(t testing.TB, dir string, args ...string) *exec.Cmd {
	t.Helper()
	command := exec.CommandContext(t.Context(), Binary(t), args...)
	command.Dir, command.Env = dir, append(os.Environ(), "AGENTHOST_CACHE_DIR="+checkout.CacheDir())
	return command
}

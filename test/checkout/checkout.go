// Package checkout tells tests where the source tree and their shared cache are.
package checkout

import (
	"os"
	"path/filepath"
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

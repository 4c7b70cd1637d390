// Package source turns the source of a [[plugin]] entry into a module.
package source

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"

	"github.com/agenthost/agenthost/host/internal/builtin"
)

// Module is the content of a source at one moment. Later changes to the source
// do not show in it.
type Module struct {
	Digest  string // hex SHA-256
	Read    func() ([]byte, error)
	Builtin bool
	// Paths are the files and folders that it was made from: a change to one
	// calls for a reload, and no guest may write to one.
	Paths []string
}

// Resolver finds modules.
type Resolver struct {
	CacheDir string
	// Progress says why a step is taking a moment.
	Progress func(text string)
}

// Resolve finds a module, and checks it against pin unless that is empty.
func (r Resolver) Resolve(ctx context.Context, source, pin string) (Module, error) {
	module, err := r.find(ctx, source)
	if err == nil && pin != "" && !strings.EqualFold(pin, module.Digest) {
		return Module{}, fmt.Errorf("the module's SHA-256 is %s, not the pinned %s; if you trust the new module, change sha256", module.Digest, pin)
	}
	return module, err
}

func (r Resolver) find(ctx context.Context, source string) (Module, error) {
	if name, ok := strings.CutPrefix(source, "builtin:"); ok {
		module, err := builtin.Open(ctx, name, r.CacheDir, func() { r.Progress("building " + source) })
		return Module{Digest: module.Digest, Read: module.Read, Builtin: true}, err
	}
	return readFile(source)
}

func readFile(path string) (Module, error) {
	wasm, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return Module{}, fmt.Errorf("there is no file %s; a source is builtin:NAME, or a path from the folder of agent.toml", path)
	}
	digest := sha256.Sum256(wasm)
	return Module{Digest: hex.EncodeToString(digest[:]), Read: func() ([]byte, error) { return wasm, nil }, Paths: []string{path}}, err
}

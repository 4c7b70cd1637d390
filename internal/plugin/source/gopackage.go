package source

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/agenthost/agenthost/internal/base/gobuild"
)

const buildFormat = 1

// A build is what the cache remembers of a Go package, so that a start with
// unchanged source does not run the go command.
type build struct {
	Format      int                 `json:"format"`
	Inputs      map[string][]string `json:"inputs"` // as gobuild.Inputs gives them
	Fingerprint string              `json:"fingerprint"`
	Digest      string              `json:"digest"`
}

func (r Resolver) goPackage(ctx context.Context, dir string) (Module, error) {
	record, wasmFile := r.cacheFile("packages", dir, ".json"), r.cacheFile("packages", dir, ".wasm")
	var last build
	if data, err := os.ReadFile(record); err == nil && json.Unmarshal(data, &last) == nil && last.Format == buildFormat {
		if now, paths := fingerprint(last.Inputs); now == last.Fingerprint {
			if module, ok := cached(wasmFile, last.Digest); ok {
				module.Paths = paths
				return module, nil
			}
		}
	}

	r.Progress("building " + filepath.Base(dir))
	inputs, err := gobuild.Inputs(ctx, dir)
	if err != nil {
		return Module{}, err
	}
	before, paths := fingerprint(inputs)
	wasm, err := compile(ctx, dir)
	if err != nil {
		return Module{Paths: paths}, err
	}
	module := inMemory(wasm)
	module.Paths = paths
	if after, _ := fingerprint(inputs); after == before { // or a file was saved during the build
		data, _ := json.Marshal(build{buildFormat, inputs, before, module.Digest}) // only strings
		keep(wasmFile, wasm)
		keep(record, data)
	}
	return module, nil
}

func compile(ctx context.Context, dir string) ([]byte, error) {
	temp, err := os.MkdirTemp("", "agenthost-build-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(temp)
	output := filepath.Join(temp, "plugin.wasm")
	if err := gobuild.Module(ctx, dir, output); err != nil {
		return nil, err
	}
	return os.ReadFile(output)
}

// fingerprint digests the content of a build's inputs, and lists them. The
// folder of a package is listed too, since a new file in it joins the build.
func fingerprint(inputs map[string][]string) (digest string, paths []string) {
	hash := sha256.New()
	for _, dir := range slices.Sorted(maps.Keys(inputs)) {
		files := os.DirFS(dir)
		for _, pattern := range inputs[dir] {
			matches, _ := fs.Glob(files, pattern)
			if pattern == "*.go" {
				paths = append(paths, dir)
			} else if matches == nil && !strings.ContainsAny(pattern, "*?[") {
				paths = append(paths, filepath.Join(dir, pattern)) // it may be written next
			}
			for _, match := range matches {
				// What cannot be read counts as empty; the build reports it.
				_ = fs.WalkDir(files, match, func(name string, _ fs.DirEntry, _ error) error {
					if pattern != "*.go" || !strings.HasSuffix(name, "_test.go") {
						data, _ := fs.ReadFile(files, name)
						paths = append(paths, filepath.Join(dir, name))
						fmt.Fprintf(hash, "%q %q %d %s", dir, name, len(data), data)
					}
					return nil
				})
			}
		}
	}
	slices.Sort(paths)
	return hex.EncodeToString(hash.Sum(nil)), slices.Compact(paths)
}

// Package source turns the source of a [[plugin]] entry into a module.
package source

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/agenthost/agenthost/internal/base/atomicfile"
	"github.com/agenthost/agenthost/internal/config"
	"github.com/agenthost/agenthost/internal/plugin/builtin"
	"github.com/agenthost/agenthost/internal/plugin/script"
)

// maxModuleBytes bounds a module, and whatever it is downloaded or packed in.
const maxModuleBytes = 256 << 20

// Module is the content of a source at one moment. Later changes to the source
// do not show in it.
type Module struct {
	Digest  string // hex SHA-256
	Read    func() ([]byte, error)
	Builtin bool
	// Format is empty for Wasm, and else as config.Format gives it.
	Format string
	// Script is set for a script.
	Script *script.Script
	// Env is what its instances must be given.
	Env map[string]string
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

// IsRemote reports whether a source is downloaded.
func IsRemote(source string) bool {
	scheme, _, found := strings.Cut(source, "://")
	return found && (scheme == "https" || scheme == "http" || scheme == "oci")
}

// Resolve finds a module, and checks it against pin unless that is empty. It
// downloads only what is not in the cache.
func (r Resolver) Resolve(ctx context.Context, source, pin string) (Module, error) {
	pin = strings.ToLower(pin)
	module, err := r.find(ctx, source, pin)
	if err == nil && pin != "" && pin != module.Digest {
		return Module{}, fmt.Errorf("the module's SHA-256 is %s, not the pinned %s; `agenthost plugin update` shows what the new one asks for, and pins it", module.Digest, pin)
	}
	return module, err
}

// Latest returns what a source holds now, and so downloads a remote one again.
func (r Resolver) Latest(ctx context.Context, source string) (Module, error) {
	if IsRemote(source) {
		return r.download(ctx, source)
	}
	return r.find(ctx, source, "")
}

func (r Resolver) find(ctx context.Context, source, pin string) (Module, error) {
	if source == "builtin:"+builtin.Code {
		return Module{Digest: script.LibraryDigest(), Format: builtin.Code, Builtin: true}, nil
	}
	if name, ok := strings.CutPrefix(source, "builtin:"); ok {
		module, err := builtin.Open(ctx, name, r.CacheDir, func() { r.Progress("building " + source) })
		return Module{Digest: module.Digest, Read: module.Read, Env: module.Env, Builtin: true}, err
	}
	if IsRemote(source) {
		return r.remote(ctx, source, pin)
	}
	switch info, err := os.Stat(source); {
	case errors.Is(err, fs.ErrNotExist):
		return Module{}, fmt.Errorf("there is no file or folder %s; a source is builtin:NAME, a .wasm, .py or .js file, an OpenAPI document, the folder of a Go package, https://… or oci://…", source)
	case err != nil:
		return Module{}, err
	case info.IsDir():
		return r.goPackage(ctx, source)
	case !info.Mode().IsRegular():
		return Module{}, fmt.Errorf("%s is not a regular file", source)
	case info.Size() > maxModuleBytes:
		return Module{}, fmt.Errorf("%s: %w", source, errTooLarge)
	}
	data, err := os.ReadFile(source)
	if err != nil {
		return Module{}, err
	}
	module, err := recognise(source, inMemory(data))
	module.Paths = append(module.Paths, source)
	return module, err
}

// recognise finds out what a file is that is not Wasm, and gathers what a script imports.
func recognise(source string, module Module) (_ Module, err error) {
	data, _ := module.Read() // it is in memory
	dir, name := filepath.Split(source)
	if u, err := url.Parse(source); err == nil && IsRemote(source) {
		if dir, name = "", path.Base(u.Path); config.Format(name) == "" {
			name += ".json" // no other text is downloaded without an extension
		}
	}
	if bytes.HasPrefix(data, []byte(wasmMagic)) {
		return module, nil
	}
	module.Format = config.Format(name)
	if language := script.Named(module.Format); language != nil {
		module.Script, module.Paths, err = language.Gather(dir, name, data)
		if err == nil && len(module.Script.Files) > 1 {
			module.Digest = module.Script.Digest()
		}
	}
	return module, err
}

var errTooLarge = errors.New("it is larger than the 256 MiB that a module may have")

func digestOf(data []byte) string { return fmt.Sprintf("%x", sha256.Sum256(data)) }

func inMemory(wasm []byte) Module {
	return Module{Digest: digestOf(wasm), Read: func() ([]byte, error) { return wasm, nil }}
}

// cached returns the module in a file of the cache, if it has that digest.
func cached(file, digest string) (Module, bool) {
	wasm, err := os.ReadFile(file)
	module := inMemory(wasm)
	return module, err == nil && module.Digest == digest
}

// cacheFile names the file that the cache has for a key of any form.
func (r Resolver) cacheFile(folder, key, extension string) string {
	return filepath.Join(r.CacheDir, folder, digestOf([]byte(key))[:32]+extension)
}

// keep writes to the cache. If that fails, the next start does the work again.
func keep(file string, data []byte) { _ = atomicfile.Write(file, data) }

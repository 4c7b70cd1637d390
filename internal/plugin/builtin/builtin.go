// Package builtin holds the bundled plugins. `make` puts their modules into the
// binary; a binary built without it compiles them from embedded source when
// they are first needed.
package builtin

import (
	"bytes"
	"compress/gzip"
	"context"
	"crypto/sha256"
	"embed"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	_ "github.com/agenthost/agenthost" // fills sources.Files
	"github.com/agenthost/agenthost/internal/base/atomicfile"
	"github.com/agenthost/agenthost/internal/base/gobuild"
	"github.com/agenthost/agenthost/internal/base/sources"
	"github.com/agenthost/agenthost/internal/plugin/builtin/tighten"
)

// Each file is NAME.DIGEST.gz, so that a warm start reads nothing but a name.
//
//go:embed all:modules
var modules embed.FS

// building lets one build run at a time. Side by side, each would compile the
// standard library for itself.
var building sync.Mutex

// Module is a bundled plugin.
type Module struct {
	Digest string
	Read   func() ([]byte, error)
	// Env is what its instances must be given.
	Env map[string]string
}

// DescriptionsFolder holds what modules have said of themselves, in the cache
// and beside the embedded modules.
const DescriptionsFolder = "descriptions"

// Description reads a file that `make` put into DescriptionsFolder.
func Description(name string) ([]byte, error) {
	return modules.ReadFile(path.Join("modules", DescriptionsFolder, name))
}

// Code is the bundled plugin that is a script, not a module.
const Code = "code"

// Names lists the bundled plugins.
func Names() []string { return slices.Sorted(slices.Values(append(Modules(), Code))) }

// Modules lists those that are built from Go.
func Modules() []string {
	mains, _ := fs.Glob(sources.Files, "*/*/main.go")
	names := make([]string, len(mains))
	for i, main := range mains {
		names[i] = path.Base(path.Dir(main))
	}
	slices.Sort(names)
	return names
}

// Open finds a bundled plugin. If it has to be built, Open calls onBuild first,
// and keeps the module under cacheDir.
func Open(ctx context.Context, name, cacheDir string, onBuild func()) (Module, error) {
	if !slices.Contains(Modules(), name) {
		return Module{}, fmt.Errorf("there is no builtin %q; there are: %s", name, strings.Join(Names(), ", "))
	}
	if module, found := Packed(modules, "modules", name); found {
		return module, nil
	}
	dir := filepath.Join(cacheDir, "builtin", sourceDigest())
	if module, found := find(os.DirFS(dir), ".", name); found {
		return module, nil
	}
	building.Lock()
	defer building.Unlock()
	onBuild()
	if err := buildEmbedded(ctx, name, dir); err != nil {
		return Module{}, fmt.Errorf("this binary was built without make, so it has to compile builtin:%s once: %w", name, err)
	}
	module, _ := find(os.DirFS(dir), ".", name)
	return module, nil
}

// Packed finds a plugin among the modules that `make` has packed.
func Packed(files fs.FS, dir, name string) (Module, bool) {
	if !slices.Contains(joinedParts, name) {
		return find(files, dir, name)
	}
	module, found := find(files, dir, joinedName)
	module.Env = map[string]string{partVariable: name}
	return module, found
}

func find(files fs.FS, dir, name string) (Module, bool) {
	matches, _ := fs.Glob(files, path.Join(dir, name+".*.gz"))
	if len(matches) == 0 {
		return Module{}, false
	}
	read := func() ([]byte, error) {
		file, err := files.Open(matches[0])
		if err != nil {
			return nil, err
		}
		defer file.Close()
		unzipped, err := gzip.NewReader(file)
		if err != nil {
			return nil, err
		}
		return io.ReadAll(unzipped)
	}
	return Module{Digest: strings.Split(path.Base(matches[0]), ".")[1], Read: read}, true
}

var sourceDigest = sync.OnceValue(func() string {
	hash := sha256.New()
	// Embedded files cannot fail to read.
	_ = fs.WalkDir(sources.Files, ".", func(name string, _ fs.DirEntry, _ error) error {
		if !strings.HasSuffix(name, "_test.go") {
			data, _ := fs.ReadFile(sources.Files, name)
			fmt.Fprintf(hash, "%s %d %s", name, len(data), data)
		}
		return nil
	})
	return hex.EncodeToString(hash.Sum(nil)[:12])
})

func buildEmbedded(ctx context.Context, name, dir string) error {
	return inCopyOfSources(func(root string) error {
		wasmFile := filepath.Join(root, name+".wasm")
		if err := gobuild.Module(ctx, filepath.Join(root, folderOf(name)), wasmFile); err != nil {
			return err
		}
		return pack(name, wasmFile, dir)
	})
}

func inCopyOfSources(work func(root string) error) error {
	root, err := os.MkdirTemp("", "agenthost-builtin-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(root)
	if err := os.CopyFS(root, sources.Files); err != nil {
		return err
	}
	return work(root)
}

func folderOf(name string) string {
	mains, _ := fs.Glob(sources.Files, "*/"+name+"/main.go")
	return path.Dir(mains[0])
}

// Build compiles a bundled plugin of the working tree to wasmFile, and unless it
// is joined, packs it into dir in the form that Open reads.
func Build(ctx context.Context, name, wasmFile, dir string) error {
	if err := gobuild.Module(ctx, folderOf(name), wasmFile); err != nil || slices.Contains(joinedParts, name) {
		return err
	}
	return pack(name, wasmFile, dir)
}

func pack(name, wasmFile, dir string) error {
	wasm, err := os.ReadFile(wasmFile)
	if err == nil {
		wasm, err = tighten.Module(wasm)
	}
	if err != nil {
		return err
	}
	packed := fmt.Sprintf("%s.%x.gz", name, sha256.Sum256(wasm))
	existing, _ := fs.Glob(os.DirFS(dir), name+".*.gz")
	for _, file := range existing {
		if file == packed {
			return nil
		}
		if err := os.Remove(filepath.Join(dir, file)); err != nil {
			return err
		}
	}
	var zipped bytes.Buffer
	zipper := gzip.NewWriter(&zipped)
	_, err = zipper.Write(wasm)
	if err := errors.Join(err, zipper.Close()); err != nil {
		return err
	}
	return atomicfile.Write(filepath.Join(dir, packed), zipped.Bytes())
}

package sandbox

import (
	"bytes"
	"context"
	"crypto/sha256"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/gofrs/flock"
	"github.com/tetratelabs/wazero"

	"github.com/agenthost/agenthost/internal/plugin/sandbox/rewrite"
)

const (
	maxCacheBytes = 1 << 30
	skeletonFile  = "skeleton"
)

// diskCache holds one folder per module: a wazero cache, and files of ours.
//
// wazero decodes and validates every function body before it looks in its
// cache, which is most of a warm start. So the machine code of the whole
// module, which wazero validated when it compiled it, is filed under the key
// of the skeleton, and later starts hand wazero only that.
type diskCache struct{ dir string }

var errDamaged = errors.New("the cache entry is damaged")

// makers are the files that decide what an entry holds. Entries are filed under
// their text, so that no change to them can run on stale code.
//
//go:embed cache.go cache_entry.go cache_code.go component_cache.go component_load.go imports.go rewrite/*.go
var makers embed.FS

var toolchain = sync.OnceValue(func() string { return toolchainOf(makers) })

func toolchainOf(makers fs.FS) string {
	sum := sha256.New()
	_ = fs.WalkDir(makers, ".", func(name string, _ fs.DirEntry, _ error) error {
		text, _ := fs.ReadFile(makers, name) // a folder has none
		_, err := sum.Write(text)
		return err
	})
	return fmt.Sprintf("%x %s %s %s", sum.Sum(nil), runtime.GOOS, runtime.GOARCH, libraryVersions())
}

// libraries is for the linker to set in a test binary, which has no record of
// its dependencies, so that it can share the real binary's cache.
var libraries string

func libraryVersions() string {
	versions := libraries
	if info, ok := debug.ReadBuildInfo(); ok && versions == "" {
		for _, dep := range info.Deps {
			if strings.HasSuffix(dep.Path, "/wazero") || strings.HasSuffix(dep.Path, "/extism/go-sdk") {
				versions += dep.Version
			}
		}
	}
	return versions
}

func (c diskCache) entry(digest string) string {
	return filepath.Join(c.dir, fmt.Sprintf("%.16x", sha256.Sum256([]byte(toolchain()+digest))))
}

func (c diskCache) has(digest string) bool {
	_, err := os.Stat(c.entry(digest))
	return c.dir != "" && err == nil
}

// open returns nil if the module is not cached. It deletes a damaged entry.
func (c diskCache) open(ctx context.Context, digest string) *program {
	if !c.has(digest) {
		return nil
	}
	dir := c.entry(digest)
	p, err := openEntry(ctx, dir)
	noteUse(dir, err)
	return p
}

// noteUse marks an entry for trim. If it could not be opened, and the fault was its own, it deletes it.
func noteUse(dir string, err error) {
	switch {
	case err == nil:
		_ = os.Chtimes(dir, time.Time{}, time.Now())
	case !errors.Is(err, syscall.EMFILE) && !errors.Is(err, syscall.ENFILE) && !errors.Is(err, syscall.ENOMEM):
		_ = os.RemoveAll(dir)
	}
}

func codeFiles(dir string) []string {
	names, _ := fs.Glob(os.DirFS(dir), "wazero-*/*")
	for i, name := range names {
		names[i] = filepath.Join(dir, name)
	}
	return names
}

func entryFiles(dir string) []string {
	return append(codeFiles(dir), filepath.Join(dir, skeletonFile), filepath.Join(dir, imageFile), filepath.Join(dir, detachedFile))
}

// store compiles a module into a new entry, which appears whole or not at all.
func (c diskCache) store(ctx context.Context, digest string, module rewrite.Output) error {
	return c.fill(ctx, digest, func(ctx context.Context, dir string) error { return fillEntry(ctx, dir, module) })
}

func (c diskCache) fill(ctx context.Context, digest string, write func(ctx context.Context, dir string) error) error {
	if c.dir == "" {
		return errors.New("there is no cache")
	}
	if err := os.MkdirAll(c.dir, 0o700); err != nil {
		return err
	}
	defer c.takeTurn(ctx, digest)()
	if c.has(digest) {
		return nil
	}
	dir, err := os.MkdirTemp(c.dir, "tmp-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	if err := write(withWorkers(ctx), dir); err != nil {
		return err
	}
	c.trim(maxCacheBytes)
	if err := os.Rename(dir, c.entry(digest)); err != nil && !c.has(digest) { // another process may have been quicker
		return err
	}
	return nil
}

// takeTurn waits for a process that is compiling the same module. That only saves
// work, so it goes on after any failure, and does not wait long for a frozen one.
func (c diskCache) takeTurn(ctx context.Context, digest string) (done func()) {
	ctx, cancel := context.WithTimeout(ctx, 2*time.Minute)
	defer cancel()
	turn := flock.New(c.entry(digest) + ".lock")
	if held, _ := turn.TryLockContext(ctx, 50*time.Millisecond); !held {
		return func() {}
	}
	return func() {
		_ = turn.Close()
		_ = os.Remove(turn.Path())
	}
}

// compileAsSkeleton files a module's machine code under the key of its skeleton, and returns that file.
func compileAsSkeleton(ctx context.Context, dir string, module rewrite.Output, config wazero.RuntimeConfig) (string, error) {
	code, err := compileInto(ctx, dir, module.Wasm, config)
	if err != nil || bytes.Equal(module.Wasm, module.Skeleton) { // it has no functions
		return code, err
	}
	traps, err := compileInto(ctx, dir, module.Skeleton, config)
	if err != nil {
		return "", err
	}
	return traps, os.Rename(code, traps)
}

// compileInto returns the file to which wazero wrote the machine code.
func compileInto(ctx context.Context, dir string, wasm []byte, config wazero.RuntimeConfig) (string, error) {
	cache, err := wazero.NewCompilationCacheWithDir(dir)
	if err != nil {
		return "", err
	}
	defer cache.Close(ctx)
	compiler := wazero.NewRuntimeWithConfig(ctx, config.WithCompilationCache(cache))
	defer compiler.Close(ctx)
	before := codeFiles(dir)
	if _, err := compiler.CompileModule(ctx, wasm); err != nil {
		return "", err
	}
	added := slices.DeleteFunc(codeFiles(dir), func(name string) bool { return slices.Contains(before, name) })
	if len(added) != 1 {
		return "", errors.New("wazero wrote no machine code")
	}
	return added[0], nil
}

// trim deletes the entries that were used longest ago, until the rest fit in limit.
func (c diskCache) trim(limit int64) {
	entries, _ := os.ReadDir(c.dir)
	var folders []fs.FileInfo
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil {
			folders = append(folders, info)
		}
	}
	slices.SortFunc(folders, func(a, b fs.FileInfo) int { return b.ModTime().Compare(a.ModTime()) })
	for _, folder := range folders {
		dir := filepath.Join(c.dir, folder.Name())
		for _, name := range entryFiles(dir) {
			if info, err := os.Stat(name); err == nil {
				limit -= info.Size()
			}
		}
		if limit < 0 {
			_ = os.RemoveAll(dir)
		}
	}
}

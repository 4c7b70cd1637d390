package sandbox

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"testing/fstest"
	"time"

	"github.com/tetratelabs/wabin/wasm"
)

// returning is a module whose "do" returns a number that it reads from its data.
func returning(n byte) []byte {
	return handmade(func(m *wasm.Module) {
		m.TypeSection[0].Results = []byte(i32)
		m.DataSection = []*wasm.DataSegment{{OffsetExpression: &wasm.ConstantExpression{Opcode: wasm.OpcodeI32Const, Data: []byte{9}}, Init: []byte{n}}}
	}, append(i32Const(9), wasm.OpcodeI32Load8U, 0, 0))
}

// runSeven loads and runs a module, and says whether it had to be read.
func runSeven(t *testing.T, load func(context.Context, Source) (*Module, error)) (read bool) {
	t.Helper()
	source := sourceOf(returning(7))
	source.Read = func() ([]byte, error) {
		read = true
		return returning(7), nil
	}
	module, err := load(t.Context(), source)
	if err != nil {
		t.Error(err)
		return read
	}
	defer module.Close()
	pool := module.NewPool(Policy{}, PoolOptions{})
	defer pool.Close()
	_, err = do(t, pool, "")
	wantError(t, err, Reported, "status 7")
	return read
}

func TestAWarmStartDoesNotReadTheModule(t *testing.T) {
	dir := t.TempDir()
	var reads []bool
	for _, load := range []func(context.Context, Source) (*Module, error){
		NewEngine(dir).LoadBriefly, NewEngine(dir).Load, NewEngine(dir).Load, NewEngine(dir).LoadBriefly,
	} {
		reads = append(reads, runSeven(t, load))
	}
	if !slices.Equal(reads, []bool{true, true, false, false}) {
		t.Errorf("reads: %v", reads)
	}
}

func TestADamagedCacheIsRebuilt(t *testing.T) {
	engine := NewEngine(t.TempDir())
	runSeven(t, engine.Load)
	entry := engine.cache.entry(sourceOf(returning(7)).Digest)
	flip := func(where func(size int) int) func([]byte) []byte {
		return func(data []byte) []byte {
			data[where(len(data))] ^= 0x55
			return data
		}
	}
	for _, file := range entryFiles(entry) {
		if filepath.Base(file) == detachedFile && !mapsCode {
			continue // it is empty
		}
		for name, damage := range map[string]func([]byte) []byte{
			"empty":  func([]byte) []byte { return nil },
			"cut":    func(data []byte) []byte { return data[:len(data)/2] },
			"head":   flip(func(int) int { return 8 }),
			"middle": flip(func(size int) int { return size / 2 }),
			"tail":   flip(func(size int) int { return size - 1 }),
		} {
			data, err := os.ReadFile(file)
			must(t, err)
			must(t, os.Remove(file))
			must(t, os.WriteFile(file, damage(data), 0o600))
			if !runSeven(t, engine.Load) || runSeven(t, engine.Load) {
				t.Errorf("%s of %s: the entry was not rebuilt once", name, file)
			}
		}
	}
}

func TestAShortageOfFilesCostsNoEntry(t *testing.T) {
	dir := t.TempDir()
	noteUse(dir, &os.PathError{Op: "open", Err: syscall.EMFILE})
	_, kept := os.Stat(dir)
	noteUse(dir, errDamaged)
	if _, gone := os.Stat(dir); kept != nil || gone == nil {
		t.Errorf("after a shortage: %v; after damage: %v", kept, gone)
	}
}

// On another processor, wazero looks for a file of another name.
func TestASkeletonIsNeverCompiled(t *testing.T) {
	engine := NewEngine(t.TempDir())
	runSeven(t, engine.Load)
	entry := engine.cache.entry(sourceOf(returning(7)).Digest)
	for _, file := range codeFiles(entry) {
		if data, _ := os.ReadFile(file); len(data) < 4096 { // ours, not the SDK's
			must(t, os.Rename(file, file+"0"))
		}
	}
	if _, err := openEntry(t.Context(), entry); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v, want the compiler to be stopped", err)
	}
	if !runSeven(t, engine.Load) {
		t.Error("the module was not compiled again")
	}
}

func TestTheCacheIsOptional(t *testing.T) {
	dir := t.TempDir()
	writeFiles(t, dir, "a file")
	runSeven(t, NewEngine(filepath.Join(dir, "a file")).Load)
	runSeven(t, NewEngine("").Load)
}

func TestEnginesShareACache(t *testing.T) {
	dir := t.TempDir()
	var group sync.WaitGroup
	for range 4 {
		engine := NewEngine(dir)
		group.Go(func() { runSeven(t, engine.Load) })
		group.Go(func() { runSeven(t, engine.Load) })
	}
	group.Wait()
	if entries, _ := os.ReadDir(filepath.Join(dir, "code")); len(entries) != 1 {
		t.Errorf("the cache holds %v", entries)
	}
}

func TestAModuleIsCachedOnlyUnderItsOwnDigest(t *testing.T) {
	source := sourceOf(returning(1))
	source.Read = sourceOf(returning(2)).Read
	if _, err := NewEngine(t.TempDir()).Load(t.Context(), source); err == nil || !strings.Contains(err.Error(), "changed while") {
		t.Errorf("got %v", err)
	}
}

func TestTrimKeepsWhatWasUsedLast(t *testing.T) {
	cache := diskCache{t.TempDir()}
	for age, name := range []string{"new", "mid", "old"} {
		writeFiles(t, cache.dir, name+"/"+skeletonFile)
		must(t, os.Chtimes(filepath.Join(cache.dir, name), time.Time{}, time.Now().Add(-time.Duration(age)*time.Hour)))
	}
	cache.trim(int64(2 * len("new/"+skeletonFile)))
	if entries, _ := os.ReadDir(cache.dir); len(entries) != 2 || entries[1].Name() != "new" {
		t.Errorf("the cache holds %v", entries)
	}
}

func TestAChangeToTheRewriteFindsNoOldCode(t *testing.T) {
	edited := fstest.MapFS{}
	for _, name := range []string{"cache.go", "imports.go", "rewrite/rewrite.go"} {
		text, err := makers.ReadFile(name)
		if err != nil {
			t.Fatal(err)
		}
		before := toolchainOf(edited)
		if edited[name] = (&fstest.MapFile{Data: text}); toolchainOf(edited) == before {
			t.Errorf("%s is not part of an entry's name", name)
		}
	}
}

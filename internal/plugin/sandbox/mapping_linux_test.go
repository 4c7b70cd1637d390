package sandbox

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/tetratelabs/wabin/leb128"
	"github.com/tetratelabs/wabin/wasm"

	"github.com/agenthost/agenthost/test/checkout"
)

// counting adds one to a 7 in its data, and returns it plus the bytes on both sides.
func counting() []byte {
	const at = 3<<16 + 5000 // in no system's first page
	load := func(address int32) []byte { return append(i32Const(address), wasm.OpcodeI32Load8U, 0, 0) }
	return handmade(func(m *wasm.Module) {
		m.TypeSection[0].Results = []byte(i32)
		m.DataSection = []*wasm.DataSegment{{OffsetExpression: &wasm.ConstantExpression{Opcode: wasm.OpcodeI32Const, Data: leb128.EncodeInt32(at)}, Init: []byte{7}}}
	}, bytes.Join([][]byte{
		i32Const(at), load(at), i32Const(1), {wasm.OpcodeI32Add, wasm.OpcodeI32Store8, 0, 0},
		load(at), load(at - 1), load(at + 1), load(at + 1<<16), {wasm.OpcodeI32Add, wasm.OpcodeI32Add, wasm.OpcodeI32Add},
	}, nil))
}

func TestInstancesShareCodeAndImageButNoWrite(t *testing.T) {
	engine, source := NewEngine(t.TempDir()), sourceOf(counting())
	module, err := engine.Load(t.Context(), source)
	must(t, err)
	defer module.Close()
	count := func(pool *Pool, want string) {
		t.Helper()
		_, err := do(t, pool, "")
		wantError(t, err, Reported, "status "+want)
	}
	first, second, third := module.NewPool(Policy{}, PoolOptions{}), module.NewPool(Policy{}, PoolOptions{}), module.NewPool(Policy{}, PoolOptions{})
	for _, pool := range []*Pool{first, second, third} {
		defer pool.Close()
	}
	count(first, "8")
	count(first, "9")
	count(second, "8")

	entry := engine.cache.entry(source.Digest)
	maps, err := os.ReadFile("/proc/self/maps")
	must(t, err)
	code, err := os.Open(filepath.Join(entry, detachedFile))
	must(t, err)
	defer code.Close()
	if mapped := bytes.Contains(maps, []byte(code.Name())); mapped != isLocal(code) {
		t.Errorf("that the code is mapped is %t", mapped)
	}
	info, err := module.program.image.file.Stat()
	must(t, err)
	// The image has a view for the host, and one for each instance.
	if views := regexp.MustCompile(fmt.Sprintf(` %d +/memfd:%s`, info.Sys().(*syscall.Stat_t).Ino, privateName)).FindAll(maps, -1); len(views) != 3 {
		t.Errorf("the image is mapped %d times", len(views))
	}
	if p, err := openEntry(t.Context(), entry); err != nil {
		t.Errorf("the guests' writes reached the entry: %v", err)
	} else {
		p.close()
	}

	must(t, os.WriteFile(filepath.Join(entry, imageFile), nil, 0o600))
	count(first, "10")
	must(t, os.RemoveAll(entry))
	count(first, "11")
	count(third, "8")
}

func TestCodeIsCopiedWhereItCannotBeMapped(t *testing.T) {
	dir := t.TempDir()
	writeFiles(t, dir, "some code")
	file, err := os.Open(filepath.Join(dir, "some code"))
	must(t, err)
	defer file.Close()
	code, err := copyCode(file)
	must(t, err)
	defer release(code)
	if string(code) != "some code" {
		t.Errorf("got %q", code)
	}
}

func TestOnlyAKnownWazeroHasItsCodeDetached(t *testing.T) {
	module, err := os.ReadFile(checkout.Path("go.mod"))
	must(t, err)
	if !strings.Contains(string(module), "tetratelabs/wazero "+detachableWazero+"\n") {
		t.Error("wazero has changed: check detachCode and attachCode against it, and then raise detachableWazero")
	}

	dir := t.TempDir()
	compiled, data := filepath.Join(dir, "compiled"), []byte("WAZEVO\x07v1.99.0 and a form of its own")
	must(t, os.WriteFile(compiled, data, 0o600))
	offsets, err := detachCode(compiled, filepath.Join(dir, detachedFile))
	if left, _ := os.ReadFile(compiled); err != nil || offsets != nil || !bytes.Equal(left, data) {
		t.Errorf("got %q, %v, and the file is %q", offsets, err, left)
	}
}

package sandbox

import (
	"encoding/binary"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tetratelabs/wabin/wasm"
	"github.com/tetratelabs/wazero"
	"github.com/tetratelabs/wazero/imports/wasi_snapshot_preview1"
)

// The input of a wasiProxy is the call's arguments, and then memory for them to point to.
const (
	proxyArguments = 9
	proxyData      = 8 * proxyArguments
)

// wasiProxy is a module that exports a call of each WASI function, under its name.
func wasiProxy(t testing.TB) (module []byte, names []string) {
	runtime := wazero.NewRuntimeWithConfig(t.Context(), wazero.NewRuntimeConfigInterpreter())
	defer runtime.Close(t.Context())
	compiled, err := wasi_snapshot_preview1.NewBuilder(runtime).Compile(t.Context())
	must(t, err)
	functions := compiled.ExportedFunctions()
	names = slices.Sorted(maps.Keys(functions))

	const call = wasm.OpcodeCall
	bodies := make([][]byte, len(names))
	for i, name := range names {
		body := append(i32Const(0), call, 0, call, 1, wasm.OpcodeI32WrapI64, call, 2)
		for n, param := range functions[name].ParamTypes() {
			load := wasm.OpcodeI32Load
			if string(rune(param)) == i64 {
				load = wasm.OpcodeI64Load
			}
			body = append(append(body, i32Const(int32(8*n))...), load, 0, 0)
		}
		bodies[i] = append(body, call, byte(3+i), wasm.OpcodeReturn)
	}
	return handmade(func(m *wasm.Module) {
		importing(KernelModule, "input_offset", wasm.FunctionType{Results: []byte(i64)})(m)
		importing(KernelModule, "input_length", wasm.FunctionType{Results: []byte(i64)})(m)
		importing(bulkModule, "copy_to_guest", wasm.FunctionType{Params: []byte(i32 + i64 + i32)})(m)
		for _, name := range names {
			importing(WASIModule, name, wasm.FunctionType{Params: functions[name].ParamTypes(), Results: functions[name].ResultTypes()})(m)
		}
		m.MemorySection.Min, m.ExportSection = 1, nil
		for i, name := range names {
			m.ExportSection = append(m.ExportSection, &wasm.Export{Name: name, Index: uint32(len(m.ImportSection) + i)})
		}
	}, bodies...), names
}

// A script is a list of WASI calls with any arguments, on a writable folder. All
// of them must return, and leave alone what is outside or guarded.
func FuzzWASICalls(f *testing.F) {
	module, names := wasiProxy(f)
	step := func(name string, arguments ...int64) []byte {
		script := []byte{byte(slices.Index(names, name))}
		for _, argument := range append(arguments, make([]int64, proxyArguments-len(arguments))...) {
			script = binary.AppendVarint(script, argument)
		}
		return script
	}
	const mount, opened, follow, createAndTruncate, everyRight, result = 3, 4, 1, 9, -1, 1000
	for _, path := range []string{"notes.txt", "twin", "up/outside.txt", "module", "sub/../.env"} {
		size := int64(len(path))
		var script []byte
		for _, name := range names[:len(names)/2] {
			script = append(script, step(name, opened, 1, 1, 1, 1)...)
		}
		f.Add([]byte(path), slices.Concat(
			step("path_open", mount, follow, proxyData, size, createAndTruncate, everyRight, everyRight, 0, result),
			step("fd_filestat_set_size", opened, 5), script,
			step("path_rename", mount, proxyData, size, mount, proxyData, 1),
			step("path_unlink_file", mount, proxyData, size),
			step("poll_oneoff", 0, result, 1, result),
			step("fd_close", mount), step("path_create_directory", mount, proxyData, size),
		))
	}
	f.Fuzz(func(t *testing.T, data, script []byte) {
		pool, top := project(t, module, true)
		pool.policy.Timeout = 100 * time.Millisecond
		guarded := func() (all string) {
			for _, name := range []string{"../outside.txt", "agent.toml", ".env", ".git", "data/sessions", "plugins/tool.wasm", "src/mine", "current/v1.wasm"} {
				all += snapshot(t, filepath.Join(top, "project", name))
			}
			return all
		}
		before := guarded()
		for calls := 0; len(script) > 0 && calls < 50; calls++ {
			name := names[int(script[0])%len(names)]
			script = script[1:]
			var input []byte
			for range proxyArguments {
				argument, n := binary.Varint(script)
				input, script = binary.LittleEndian.AppendUint64(input, uint64(argument)), script[max(0, n):]
			}
			_, err := pool.Call(t.Context(), Call{Export: name, Input: append(input, data...)})
			if _, ok := errors.AsType[*Error](err); err != nil && !ok {
				t.Fatalf("%s: %v", name, err)
			}
		}
		if entries, _ := os.ReadDir(top); guarded() != before || len(entries) != 2 {
			t.Errorf("the guest changed what it must not:\n%s", strings.ReplaceAll(guarded(), top, ""))
		}
	})
}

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

func TestTheProxyReachesTheFolder(t *testing.T) {
	module, _ := wasiProxy(t)
	pool, top := project(t, module, true)
	input, _ := binary.Append(nil, binary.LittleEndian, [proxyArguments]uint64{3, proxyData, 3})
	_, err := pool.Call(t.Context(), Call{Export: "path_create_directory", Input: append(input, "new"...)})
	must(t, err)
	_, err = os.Stat(filepath.Join(top, "project", "new"))
	must(t, err)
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
	open := func(path string) []byte {
		return step("path_open", mount, follow, proxyData, int64(len(path)), createAndTruncate, everyRight, everyRight, 0, result)
	}
	for _, path := range []string{"notes.txt", "twin", "up/outside.txt", "module", "sub/../.env"} {
		size := int64(len(path))
		f.Add([]byte(path), slices.Concat(open(path), step("fd_filestat_set_size", opened, 5),
			step("path_rename", mount, proxyData, size, mount, proxyData, 1), step("path_unlink_file", mount, proxyData, size),
			step("fd_close", mount), step("path_create_directory", mount, proxyData, size)))
	}
	for _, descriptor := range []int64{0, 1, mount, opened, -1} {
		for _, n := range []int64{0, 1, 1 << 16, 1 << 28, 1<<31 - 1, -1} {
			script := open("notes.txt")
			for _, name := range slices.Backward(names) { // so that the file is closed late
				if name != "proc_exit" {
					script = append(script, step(name, descriptor, n, n, n, n, n, n, n, n)...)
				}
			}
			f.Add([]byte("notes.txt"), script)
		}
	}
	f.Fuzz(func(t *testing.T, data, script []byte) {
		pool, top := project(t, module, true)
		pool.policy.Timeout = time.Second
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

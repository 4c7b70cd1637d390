package sandbox

import (
	"bytes"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tetratelabs/wabin/binary"
	"github.com/tetratelabs/wabin/leb128"
	"github.com/tetratelabs/wabin/wasm"
)

// These guests do what no compiler would write.

// handmade returns a module whose functions have the type ()->() and the given
// bodies. It exports the first as "do".
func handmade(change func(*wasm.Module), bodies ...[]byte) []byte {
	m := &wasm.Module{
		TypeSection:   []*wasm.FunctionType{{}},
		MemorySection: &wasm.Memory{Min: 256},
		ExportSection: []*wasm.Export{{Name: "do", Type: wasm.ExternTypeFunc}},
	}
	for _, body := range bodies {
		m.FunctionSection = append(m.FunctionSection, 0)
		m.CodeSection = append(m.CodeSection, &wasm.Code{Body: append(slices.Clone(body), wasm.OpcodeEnd)})
	}
	if change != nil {
		change(m)
	}
	return binary.EncodeModule(m)
}

func importing(module, name string, signature wasm.FunctionType) func(*wasm.Module) {
	return func(m *wasm.Module) {
		m.ImportSection = append(m.ImportSection, &wasm.Import{Module: module, Name: name, DescFunc: uint32(len(m.TypeSection))})
		m.TypeSection = append(m.TypeSection, &signature)
		m.ExportSection[0].Index++
	}
}

func i32Const(n int32) []byte { return append([]byte{wasm.OpcodeI32Const}, leb128.EncodeInt32(n)...) }

func forever(body ...[]byte) []byte {
	return slices.Concat([]byte{wasm.OpcodeLoop, 0x40}, slices.Concat(body...), []byte{wasm.OpcodeBr, 0, wasm.OpcodeEnd})
}

// callTree is functions that each call the next twice: 2^depth calls, and no loop.
func callTree(depth byte) [][]byte {
	tree := make([][]byte, depth+1)
	for i := range depth {
		tree[i] = []byte{wasm.OpcodeCall, i + 1, wasm.OpcodeCall, i + 1}
	}
	return tree
}

func TestEveryWayToSpinMeetsTheDeadline(t *testing.T) {
	second := uint32(1)
	randomGet := importing(WASIModule, "random_get", wasm.FunctionType{Params: []byte(i32 + i32), Results: []byte(i32)})
	for name, module := range map[string][]byte{
		"loop":           handmade(nil, forever()),
		"recursion":      handmade(nil, callTree(60)...),
		"bulk memory":    handmade(nil, forever(i32Const(0), i32Const(1), i32Const(16<<20), []byte{0xfc, 11, 0})),
		"slow imports":   handmade(randomGet, forever(i32Const(0), i32Const(16<<20), []byte{wasm.OpcodeCall, 0, wasm.OpcodeDrop})),
		"start function": handmade(func(m *wasm.Module) { m.StartSection = &second }, nil, forever()),
		"_initialize": handmade(func(m *wasm.Module) {
			m.ExportSection = append(m.ExportSection, &wasm.Export{Name: "_initialize", Index: 1})
		}, nil, forever()),
	} {
		t.Run(name, func(t *testing.T) {
			_, err := do(t, newPool(t, module, Policy{Timeout: 50 * time.Millisecond}, PoolOptions{}), "")
			wantError(t, err, Timeout, "50ms")
		})
	}
}

func TestTrapsAreNamed(t *testing.T) {
	for text, body := range map[string][]byte{
		"it crashed: stack overflow": {wasm.OpcodeCall, 0},
		"it crashed: unreachable":    {wasm.OpcodeUnreachable},
	} {
		_, err := do(t, newPool(t, handmade(nil, body), Policy{}, PoolOptions{}), "")
		wantError(t, err, Crashed, text)
	}
}

func TestModulesThatAreRefused(t *testing.T) {
	valid := handmade(nil, nil)
	for text, module := range map[string][]byte{
		"not a WebAssembly module":                []byte("<html>"),
		"cut short":                               valid[:len(valid)-1],
		"the component is invalid":                []byte("\x00asm\x0d\x00\x01\x00\x01"),
		"the module is invalid":                   handmade(nil, []byte{wasm.OpcodeDrop}),
		"global 0 does not exist":                 handmade(nil, append(i32Const(1<<30), wasm.OpcodeGlobalSet, 0)), // the countdown
		`imports "reset" from "extism:host/env"`:  handmade(importing(KernelModule, "reset", wasm.FunctionType{}), nil),
		`imports "do" from "main_1"`:              handmade(importing("main_1", "do", wasm.FunctionType{}), nil), // another instance
		`"alloc" from "extism:host/env" with the`: handmade(importing(KernelModule, "alloc", wasm.FunctionType{}), nil),
		"an early draft of WASI":                  handmade(importing("wasi_unstable", "sched_yield", wasm.FunctionType{}), nil),
		"a table of 2000000000 entries": handmade(func(m *wasm.Module) {
			m.TableSection = []*wasm.Table{{Min: 2e9, Type: wasm.RefTypeFuncref}}
		}, nil),
		"too many local variables": handmade(func(m *wasm.Module) { m.CodeSection[0].LocalTypes = bytes.Repeat([]byte(i64), 60_000) }, nil),
	} {
		if _, err := NewEngine(t.TempDir()).Load(t.Context(), sourceOf(module)); err == nil || !strings.Contains(err.Error(), text) {
			t.Errorf("got %v, want %q", err, text)
		}
	}
}

func TestAGuestWithoutMemoryCannotReachTheSDKs(t *testing.T) {
	module := handmade(func(m *wasm.Module) {
		importing(bulkModule, "copy_to_guest", wasm.FunctionType{Params: []byte(i32 + i64 + i32)})(m)
		m.MemorySection = nil
	}, slices.Concat(i32Const(0), []byte{wasm.OpcodeI64Const}, leb128.EncodeInt64(firstAddress), i32Const(1), []byte{wasm.OpcodeCall, 0}))
	_, err := do(t, newPool(t, module, Policy{}, PoolOptions{}), "input")
	wantError(t, err, Crashed, "outside its memory")
}

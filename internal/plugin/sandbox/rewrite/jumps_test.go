package rewrite

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/tetratelabs/wabin/binary"
	"github.com/tetratelabs/wabin/wasm"
)

// gotoProgram returns a function whose parts jump to one another through a dispatch,
// in ways that a shortcut may take and in ways that only look so. Its result is a
// digest of the parts that ran.
func gotoProgram(r *rand.Rand) []byte {
	const pc, digest, steps, parts = 0, 1, 2, 5
	code := slices.Concat([]byte{opLoop, typeEmpty}, bytes.Repeat([]byte{opBlock, typeEmpty}, parts), []byte{opLocalGet, pc, opBrTable, parts})
	for range parts + 1 {
		code = append(code, byte(r.IntN(parts)))
	}
	for part := range byte(parts) {
		toLoop := parts - 1 - part
		code = append(code, opEnd,
			opLocalGet, digest, opI32Const, 7, wasm.OpcodeI32Mul, opLocalGet, pc, wasm.OpcodeI32Add, opI32Const, part, wasm.OpcodeI32Xor, opLocalSet, digest,
			opLocalGet, steps, opI32Const, 1, wasm.OpcodeI32Add, opLocalTee, steps, opI32Const, 30, wasm.OpcodeI32GtU, opBrIf, toLoop+1)
		jump := []byte{opI32Const, byte(r.IntN(parts + 2)), opLocalSet, []byte{pc, pc, pc, digest}[r.IntN(4)]}
		switch r.IntN(4) {
		case 0:
			code = append(append(code, jump...), opBr, toLoop)
		case 1: // from inside a block that has taken the place of one that is closed
			code = append(append(append(code, opBlock, typeEmpty), jump...), opBr, toLoop+1, opEnd)
		case 2:
			code = append(append(code, jump...), opBr, byte(r.IntN(int(toLoop)+1)))
		}
	}
	return binary.EncodeModule(&wasm.Module{
		TypeSection:     []*wasm.FunctionType{{Params: []wasm.ValueType{typeI32, typeI32, typeI32}, Results: []wasm.ValueType{typeI32}}},
		FunctionSection: []wasm.Index{0},
		ExportSection:   []*wasm.Export{{Name: "run", Type: wasm.ExternTypeFunc}},
		CodeSection:     []*wasm.Code{{Body: slices.Concat([]byte{opBlock, typeEmpty}, code, []byte{opEnd, opEnd, opLocalGet, digest, opEnd})}},
	})
}

func TestShortcutsChangeNoResult(t *testing.T) {
	r, w := rand.New(rand.NewPCG(1, 1)), newWorld(t, true)
	run := func(module []byte, start uint64) uint64 {
		instance, err := w.Instantiate(t.Context(), module)
		if err != nil {
			t.Fatal(err)
		}
		defer instance.Close(t.Context())
		results, err := instance.ExportedFunction("run").Call(t.Context(), start, 1, 0)
		if err != nil {
			t.Fatal(err)
		}
		return results[0]
	}
	for range 500 {
		original, start := gotoProgram(r), r.Uint64N(7)
		output, err := rewritten(original)
		if err != nil {
			t.Fatal(err)
		}
		if got, want := run(output.Wasm, start), run(original, start); got != want {
			t.Fatalf("got %d, want %d, from %x", got, want, original)
		}
	}
}

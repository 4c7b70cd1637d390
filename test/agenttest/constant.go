package agenttest

import (
	"slices"

	"github.com/tetratelabs/wabin/binary"
	"github.com/tetratelabs/wabin/leb128"
	"github.com/tetratelabs/wabin/wasm"

	"github.com/agenthost/agenthost/internal/base/contract"
)

// ConstantModule returns a plugin, made with no SDK, that gives the same
// manifest and the same reply whatever it is asked, sound or not.
func ConstantModule(manifest, reply string) string {
	const i32, i64 = wasm.ValueTypeI32, wasm.ValueTypeI64
	module := &wasm.Module{
		TypeSection: []*wasm.FunctionType{
			{Params: []byte{i64}, Results: []byte{i64}}, {Params: []byte{i64, i32}}, {Params: []byte{i64, i64}}, {Results: []byte{i32}},
		},
		FunctionSection: []uint32{3, 3},
		CodeSection:     []*wasm.Code{output(manifest), output(reply)},
		ExportSection:   []*wasm.Export{{Name: contract.DescribeExport, Index: 3}, {Name: contract.CallExport, Index: 4}},
	}
	for i, name := range []string{"alloc", "store_u8", "output_set"} {
		module.ImportSection = append(module.ImportSection, &wasm.Import{Module: "extism:host/env", Name: name, DescFunc: uint32(i)})
	}
	return string(binary.EncodeModule(module))
}

func output(text string) *wasm.Code {
	const alloc, storeByte, outputSet = 0, 1, 2
	number := func(opcode byte, n int) []byte { return append([]byte{opcode}, leb128.EncodeInt64(int64(n))...) }
	handle, size := []byte{wasm.OpcodeLocalGet, 0}, number(wasm.OpcodeI64Const, len(text))

	body := slices.Concat(size, []byte{wasm.OpcodeCall, alloc, wasm.OpcodeLocalSet, 0})
	for i, b := range []byte(text) {
		body = slices.Concat(body, handle, number(wasm.OpcodeI64Const, i), []byte{wasm.OpcodeI64Add}, number(wasm.OpcodeI32Const, int(b)), []byte{wasm.OpcodeCall, storeByte})
	}
	body = slices.Concat(body, handle, size, []byte{wasm.OpcodeCall, outputSet, wasm.OpcodeI32Const, 0, wasm.OpcodeEnd})
	return &wasm.Code{LocalTypes: []byte{wasm.ValueTypeI64}, Body: body}
}

package plugin_test

import (
	"maps"
	"slices"

	"github.com/tetratelabs/wabin/binary"
	"github.com/tetratelabs/wabin/leb128"
	"github.com/tetratelabs/wabin/wasm"

	"github.com/agenthost/agenthost/internal/plugin/sandbox"
)

// assembler writes tiny Extism plugins, which compile at once. Its methods
// return code; that of a value leaves a handle on the stack.
type assembler struct {
	module wasm.Module
	data   []byte
}

type code = []byte

const i32, i64 = string(rune(wasm.ValueTypeI32)), string(rune(wasm.ValueTypeI64))

func (a *assembler) signature(params, results string) uint32 {
	a.module.TypeSection = append(a.module.TypeSection, &wasm.FunctionType{Params: []byte(params), Results: []byte(results)})
	return uint32(len(a.module.TypeSection) - 1)
}

func (a *assembler) call(module, name, params, results string, arguments ...code) code {
	at := slices.IndexFunc(a.module.ImportSection, func(i *wasm.Import) bool { return i.Name == name })
	if at < 0 {
		at = len(a.module.ImportSection)
		a.module.ImportSection = append(a.module.ImportSection, &wasm.Import{Module: module, Name: name, DescFunc: a.signature(params, results)})
	}
	return append(slices.Concat(arguments...), wasm.OpcodeCall, byte(at))
}

var keepHandle, keptHandle = code{wasm.OpcodeLocalTee, 0}, code{wasm.OpcodeLocalGet, 0}

func constant(opcode byte, n int) code { return append(code{opcode}, leb128.EncodeInt64(int64(n))...) }

func (a *assembler) text(text string) code {
	at := len(a.data)
	a.data = append(a.data, text...)
	block := a.call(sandbox.KernelModule, "alloc", i64, i64, constant(wasm.OpcodeI64Const, len(text)))
	return append(a.call("agenthost:host/v1", "copy_to_kernel", i64+i32+i32, "",
		block, keepHandle, constant(wasm.OpcodeI32Const, at), constant(wasm.OpcodeI32Const, len(text))), keptHandle...)
}

func (a *assembler) input() code { return a.call(sandbox.KernelModule, "input_offset", "", i64) }

func (a *assembler) log(value code) code {
	return a.call(sandbox.KernelModule, "log_info", i64, "", value)
}

func (a *assembler) fail(text string) code {
	return a.call(sandbox.KernelModule, "error_set", i64, "", a.text(text))
}

func (a *assembler) output(value code) code {
	return a.call(sandbox.KernelModule, "output_set", i64+i64, "", value, keepHandle, a.call(sandbox.KernelModule, "length", i64, i64, keptHandle))
}

func (a *assembler) reply(text string) code { return a.output(a.text(text)) }

// ask calls a host function that takes a handle and gives one.
func (a *assembler) ask(name, request string) code {
	return a.call(sandbox.UserModule, name, i64, i64, a.text(request))
}

// mark sets the instance's one flag, which ifMarked tests.
var mark = code{wasm.OpcodeI32Const, 1, wasm.OpcodeGlobalSet, 0}

func ifMarked(then, otherwise code) code {
	return slices.Concat(code{wasm.OpcodeGlobalGet, 0, wasm.OpcodeIf, 0x40}, then, code{wasm.OpcodeElse}, otherwise, code{wasm.OpcodeEnd})
}

type exports map[string][]code

func (a *assembler) build(functions exports) string {
	m := &a.module
	for i, name := range slices.Sorted(maps.Keys(functions)) {
		m.FunctionSection = append(m.FunctionSection, a.signature("", ""))
		m.ExportSection = append(m.ExportSection, &wasm.Export{Name: name, Index: uint32(len(m.ImportSection) + i)})
		m.CodeSection = append(m.CodeSection, &wasm.Code{LocalTypes: []byte(i64), Body: append(slices.Concat(functions[name]...), wasm.OpcodeEnd)})
	}
	zero := &wasm.ConstantExpression{Opcode: wasm.OpcodeI32Const, Data: []byte{0}}
	m.MemorySection = &wasm.Memory{Min: 1 + uint32(len(a.data)>>16)}
	m.GlobalSection = []*wasm.Global{{Type: &wasm.GlobalType{ValType: wasm.ValueTypeI32, Mutable: true}, Init: zero}}
	m.DataSection = []*wasm.DataSegment{{OffsetExpression: zero, Init: a.data}}
	return string(binary.EncodeModule(m))
}

func assemble(write func(a *assembler) exports) string {
	a := &assembler{}
	return a.build(write(a))
}

// servletOf always gives the same list and the same result.
func servletOf(list, result string) string {
	return assemble(func(a *assembler) exports { return exports{"describe": {a.reply(list)}, "call": {a.reply(result)}} })
}

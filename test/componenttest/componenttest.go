// Package componenttest assembles components, so that tests need no toolchain.
package componenttest

import (
	"encoding/binary"
	"fmt"
	"slices"
	"strings"

	wabin "github.com/tetratelabs/wabin/binary"
	"github.com/tetratelabs/wabin/leb128"
	"github.com/tetratelabs/wabin/wasm"
)

// Where things lie in a component's memory.
const (
	DataAt = 256   // Component.Data; below it is room for results
	HeapAt = 16384 // what realloc gives first
)

// Func is an import or an export.
type Func struct {
	// Name is "function", or "interface#function". An import's interface may lack a version.
	Name string
	// Signature is written as a host function's is, and a parameter may have a name: "(a:u8) string".
	Signature string
	// Body is an export's core code, in which imports are the first functions.
	Body []byte
}

// Component has one core module with memory and realloc, and another with the exports.
type Component struct {
	Imports, Exports []Func
	Data             string
	Docs             string // the JSON of package-docs
	Spare            []int  // the pages of further memories, each of its own core instance
}

// I32 is the instruction for a constant.
func I32(n int) []byte { return append([]byte{wasm.OpcodeI32Const}, leb128.EncodeInt32(int32(n))...) }

// Arg is the instruction that gets a core parameter.
func Arg(i byte) []byte { return []byte{wasm.OpcodeLocalGet, i} }

// Call is the code that calls an import.
func Call(function int, args ...[]byte) []byte {
	return slices.Concat(slices.Concat(args...), []byte{wasm.OpcodeCall}, number(function))
}

// Return is the code that returns 32-bit words through memory.
func Return(words ...[]byte) (code []byte) {
	for i, word := range words {
		code = slices.Concat(code, I32(4*i), word, []byte{wasm.OpcodeI32Store, 0, 0})
	}
	return append(code, I32(0)...)
}

// Text is two words: where part lies in the component's data, and its length.
func (c Component) Text(part string) (address, length []byte) {
	return I32(DataAt + strings.Index(c.Data, part)), I32(len(part))
}

func number(n int) []byte { return binary.AppendUvarint(nil, uint64(n)) }

func name(text string) []byte { return append(number(len(text)), text...) }

func vector(items ...[]byte) []byte { return append(number(len(items)), slices.Concat(items...)...) }

// join makes bytes of opcodes, indices, names and other bytes.
func join(parts ...any) (out []byte) {
	for _, part := range parts {
		switch part := part.(type) {
		case int:
			out = append(out, number(part)...)
		case string:
			out = append(out, name(part)...)
		case []byte:
			out = append(out, part...)
		}
	}
	return out
}

// The sections of a component.
const (
	customSection, moduleSection, coreInstanceSection = 0, 1, 2
	instanceSection, aliasSection, typeSection        = 5, 6, 7
	canonSection, importSection, exportSection        = 8, 10, 11
)

type builder struct {
	out       []byte
	types     scope
	resources map[string]int
}

func (b *builder) section(id int, content []byte) {
	b.out = append(b.out, join(id, len(content), content)...)
}

func (b *builder) add(id int, parts ...any) { b.section(id, vector(join(parts...))) }

// Bytes assembles the component.
func (c Component) Bytes() []byte {
	b := &builder{out: []byte("\x00asm\x0d\x00\x01\x00"), resources: map[string]int{}}
	b.types = scope{
		declare:  func(definition []byte) { b.add(typeSection, definition) },
		name:     func(name string, bound []byte) { b.add(importSection, 0, name, 3, bound) },
		resource: b.resource,
	}
	b.section(moduleSection, allocator(1))
	b.add(coreInstanceSection, 0, 0, 0)
	b.add(aliasSection, 0, 2, 1, 0, "memory")
	b.add(aliasSection, 0, 0, 1, 0, "realloc")
	options := vector(join(3, 0), join(4, 0))

	main := &wasm.Module{
		ImportSection: []*wasm.Import{{Type: wasm.ExternTypeMemory, Module: "libc", Name: "memory", DescMem: &wasm.Memory{Min: 1}}},
		DataSection:   []*wasm.DataSegment{{OffsetExpression: &wasm.ConstantExpression{Opcode: wasm.OpcodeI32Const, Data: I32(DataAt)[1:]}, Init: []byte(c.Data)}},
	}
	var lowered [][]byte
	for i, f := range c.Imports {
		b.importFunction(i, f)
		b.add(canonSection, 1, 0, i, options)
		lowered = append(lowered, join(fmt.Sprint(i), 0, 1+i))
		main.TypeSection = append(main.TypeSection, CoreType(f.Signature, true))
		main.ImportSection = append(main.ImportSection, &wasm.Import{Module: "host", Name: fmt.Sprint(i), DescFunc: uint32(i)})
	}
	n := len(c.Imports)
	for i, f := range c.Exports {
		main.TypeSection, main.FunctionSection = append(main.TypeSection, CoreType(f.Signature, false)), append(main.FunctionSection, uint32(n+i))
		main.CodeSection = append(main.CodeSection, &wasm.Code{Body: append(slices.Clone(f.Body), wasm.OpcodeEnd)})
		main.ExportSection = append(main.ExportSection, &wasm.Export{Name: f.Name, Index: uint32(n + i)})
	}
	b.section(moduleSection, wabin.EncodeModule(main))
	b.add(coreInstanceSection, 1, vector(lowered...))
	b.add(coreInstanceSection, 0, 1, vector(join("libc", 0x12, 0), join("host", 0x12, 1)))
	for i, f := range c.Exports {
		b.add(aliasSection, 0, 0, 1, 2, f.Name)
		b.add(canonSection, 0, 0, 1+n+i, options, b.types.function(f.Signature))
	}
	b.export(c.Exports, n)
	for i, pages := range c.Spare {
		b.section(moduleSection, allocator(pages))
		b.add(coreInstanceSection, 0, 2+i, 0)
	}
	if c.Docs != "" {
		b.section(customSection, join("package-docs", 1, []byte(c.Docs)))
	}
	return b.out
}

// allocator is a module whose realloc hands out its memory from HeapAt on, and never takes any back.
func allocator(pages int) []byte {
	const get, set, add = wasm.OpcodeGlobalGet, wasm.OpcodeGlobalSet, wasm.OpcodeI32Add
	return wabin.EncodeModule(&wasm.Module{
		TypeSection:     []*wasm.FunctionType{{Params: []byte(i32 + i32 + i32 + i32), Results: []byte(i32)}},
		FunctionSection: []uint32{0},
		MemorySection:   &wasm.Memory{Min: uint32(pages)},
		GlobalSection:   []*wasm.Global{{Type: &wasm.GlobalType{ValType: i32[0], Mutable: true}, Init: &wasm.ConstantExpression{Opcode: wasm.OpcodeI32Const, Data: I32(HeapAt)[1:]}}},
		ExportSection:   []*wasm.Export{{Name: "memory", Type: wasm.ExternTypeMemory}, {Name: "realloc"}},
		CodeSection: []*wasm.Code{{Body: slices.Concat(
			[]byte{get, 0, get, 0}, Arg(3), []byte{add}, I32(7), []byte{add}, I32(-8), []byte{wasm.OpcodeI32And, set, 0, wasm.OpcodeEnd},
		)}},
	})
}

// resource imports one of the host's, once.
func (b *builder) resource(name string) int {
	if _, known := b.resources[name]; !known {
		b.types.name(name, join(1))
		b.resources[name] = b.types.next()
	}
	return b.resources[name]
}

// importFunction imports an instance with one function, and so takes a version that no other has.
func (b *builder) importFunction(i int, f Func) {
	iface, function, _ := strings.Cut(f.Name, "#")
	if !strings.Contains(iface, "@") {
		iface += fmt.Sprint("@0.2.", i)
	}
	var declarations [][]byte
	inner, resources := &scope{}, map[string]int{}
	inner.declare = func(definition []byte) { declarations = append(declarations, join(1, definition)) }
	inner.name = func(name string, bound []byte) { declarations = append(declarations, join(4, 0, name, 3, bound)) }
	inner.resource = func(name string) int {
		if _, known := resources[name]; !known {
			declarations = append(declarations, join(2, 3, 2, 1, b.resource(name)))
			inner.name(name, join(0, inner.next()))
			resources[name] = inner.next()
		}
		return resources[name]
	}
	t := inner.function(f.Signature)
	b.add(importSection, 0, iface, 5, b.types.define(0x42, vector(append(declarations, join(4, 0, function, 1, t))...)))
	b.add(aliasSection, 1, 0, i, function)
}

// export is told how many functions, and as many instances, come before.
func (b *builder) export(functions []Func, before int) {
	var interfaces []string
	members := map[string][][]byte{}
	for i, f := range functions {
		iface, function, within := strings.Cut(f.Name, "#")
		if !within {
			b.add(exportSection, 0, f.Name, 1, before+i, 0)
			continue
		} else if members[iface] == nil {
			interfaces = append(interfaces, iface)
		}
		members[iface] = append(members[iface], join(0, function, 1, before+i))
	}
	for i, iface := range interfaces {
		b.add(instanceSection, 1, vector(members[iface]...))
		b.add(exportSection, 0, iface, 5, before+2*i, 0)
	}
}

// Package rewrite makes a Wasm module interruptible before it is compiled.
//
// It adds a countdown that calls an imported tick function whenever it runs
// out, re-points imports, caps tables, takes out the initial memory and drops
// custom sections. It accepts WebAssembly 2.0 and nothing later.
// It does not validate: the runtime does.
package rewrite

import (
	"bytes"
	"errors"
	"slices"
)

const header = "\x00asm\x01\x00\x00\x00"

const (
	sectionCustom = iota
	sectionType
	sectionImport
	sectionFunction
	sectionTable
	sectionMemory
	sectionGlobal
	sectionExport
	sectionStart
	sectionElement
	sectionCode
	sectionData
	sectionDataCount
	sectionKinds
)

var sectionOrder = [...]byte{
	sectionType, sectionImport, sectionFunction, sectionTable, sectionMemory, sectionGlobal,
	sectionExport, sectionStart, sectionElement, sectionDataCount, sectionCode, sectionData,
}

// Kinds of import and export.
const (
	kindFunction = iota
	kindTable
	kindMemory
	kindGlobal
)

// Signature is a function's type, in the binary format's value types.
type Signature struct{ Params, Results []byte }

// Import is one import. Signature is nil unless it is a function.
type Import struct {
	Module, Name string
	Signature    *Signature
	description  []byte
}

// Export is one export. Signature is nil unless it is a function.
type Export struct {
	Name      string
	Signature *Signature
	kind      byte
	index     uint32
}

// Module is a module with everything decoded but its code, elements and data.
type Module struct {
	Imports   []Import
	Exports   []Export
	MinMemory int64 // bytes

	sections      [sectionKinds][]byte
	size          int
	types         []Signature
	functionTypes []uint32 // imported functions first
	imported      int      // how many functions are imported
	globals       int
}

// Functions returns how many functions the module imports and defines.
func (m *Module) Functions() int { return len(m.functionTypes) }

// Parse decodes a module's interface. The result refers to wasm.
func Parse(wasm []byte) (*Module, error) {
	switch {
	case !bytes.HasPrefix(wasm, []byte(header[:4])):
		return nil, errors.New(`this is not a WebAssembly module: it does not start with "\0asm"`)
	case len(wasm) < len(header):
		return nil, errTruncated
	case string(wasm[:len(header)]) != header:
		return nil, errors.New("the module has an unknown WebAssembly version")
	}
	m := &Module{size: len(wasm)}
	if err := m.split(wasm[len(header):]); err != nil {
		return nil, err
	}
	for _, step := range []struct {
		section int
		entry   func(*reader)
	}{
		{sectionType, m.readType},
		{sectionImport, m.readImport},
		{sectionFunction, m.readFunction},
		{sectionMemory, m.readMemory},
		{sectionExport, m.readExport},
	} {
		if err := m.eachEntry(step.section, step.entry); err != nil {
			return nil, err
		}
	}
	m.globals += m.entries(sectionGlobal)
	if m.entries(sectionCode) != len(m.functionTypes)-m.imported {
		return nil, errTruncated
	}
	return m, nil
}

func (m *Module) split(body []byte) error {
	r := &reader{rest: body}
	last := -1
	for len(r.rest) > 0 {
		id, content := r.byte(), r.sized()
		position := slices.Index(sectionOrder[:], id)
		switch {
		case id == sectionCustom:
		case position < 0:
			r.unsupported("exception handling or an unknown section")
		case position <= last:
			r.fail(errTruncated)
		default:
			last, m.sections[id] = position, content
		}
	}
	return r.err
}

// eachEntry calls f for every entry of a section that is a vector.
func (m *Module) eachEntry(section int, f func(*reader)) error {
	if m.sections[section] == nil {
		return nil
	}
	r := &reader{rest: m.sections[section]}
	r.each(func() { f(r) })
	return r.finish()
}

func (m *Module) entries(section int) int { return (&reader{rest: m.sections[section]}).count() }

func (m *Module) readType(r *reader) {
	if r.byte() != 0x60 {
		r.unsupported("garbage-collected types")
	}
	m.types = append(m.types, Signature{r.valueTypes(), r.valueTypes()})
}

func (m *Module) readImport(r *reader) {
	imp := Import{Module: string(r.sized()), Name: string(r.sized())}
	mark := r.rest
	switch r.byte() {
	case kindFunction:
		m.readFunction(r)
		if r.err == nil {
			imp.Signature = m.signature(m.imported)
			m.imported++
		}
	case kindTable:
		r.valueType()
		r.limits()
	case kindMemory:
		m.readMemory(r)
	case kindGlobal:
		r.valueType()
		r.byte()
		m.globals++
	default:
		r.unsupported("exception handling")
	}
	imp.description = r.since(mark)
	m.Imports = append(m.Imports, imp)
}

func (m *Module) readFunction(r *reader) {
	m.functionTypes = append(m.functionTypes, r.index("type", len(m.types)))
}

func (m *Module) readMemory(r *reader) { m.MinMemory += int64(r.limits().min) << 16 }

func (m *Module) readExport(r *reader) {
	e := Export{Name: string(r.sized()), kind: r.byte()}
	switch e.kind {
	case kindFunction:
		if e.index = r.index("function", len(m.functionTypes)); r.err == nil {
			e.Signature = m.signature(int(e.index))
		}
	case kindGlobal:
		e.index = r.index("global", m.globals+m.entries(sectionGlobal))
	default:
		e.index = r.u32()
	}
	m.Exports = append(m.Exports, e)
}

func (m *Module) signature(function int) *Signature { return &m.types[m.functionTypes[function]] }

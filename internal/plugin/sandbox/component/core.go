package component

import (
	"bytes"
	"fmt"
	"math"
	"strings"
)

// coreType is the type of a core function, table, memory, global or tag.
type coreType struct {
	params, results string
	details         [2]byte // the value type, and whether it is mutable, shared or 64-bit
	min, max        uint64
}

func (c coreType) fits(want coreType) bool {
	return c.params == want.params && c.results == want.results && c.details == want.details && c.min >= want.min && c.max <= want.max
}

func (c coreType) asType() *Type { return &Type{Kind: coreKind, core: &c} }

// importName has a from only for a core module's import.
type importName struct{ from, name string }

// module is a core module, of which only the interface is read.
type module struct {
	wasm             []byte
	imports          []Field
	tables, memories int // those that it defines
}

// moduleReader builds the type of a core module, from the module or from a declaration.
type moduleReader struct {
	module
	spaces   [coreTypeSort + 1][]*Type
	typ      Type
	imported map[importName]bool
	exported map[string]bool
}

func newModuleReader() *moduleReader {
	return &moduleReader{typ: Type{Kind: moduleKind}, imported: map[importName]bool{}, exported: map[string]bool{}}
}

func readModule(r *reader) (*module, *Type) {
	const custom, types, imports, functions, tables, memories, globals, exports, tags = 0, 1, 2, 3, 4, 5, 6, 7, 13
	const order = "\x01\x02\x03\x04\x05\x0d\x06\x07\x08\x09\x0c\x0a\x0b"
	m := newModuleReader()
	if m.wasm = r.rest; !bytes.Equal(r.take(8), []byte("\x00asm\x01\x00\x00\x00")) {
		failf("a core module has the wrong header")
	}
	define := func(r *reader, sort sort) { m.spaces[sort] = append(m.spaces[sort], m.readType(r, sort)) }
	for last := -1; len(r.rest) > 0; {
		id, r := r.section()
		if id == custom {
			continue
		}
		place := strings.IndexByte(order, id)
		if place <= last {
			panic(errDamaged)
		}
		switch last = place; id {
		case types:
			r.all(func() { m.spaces[coreTypeSort] = append(m.spaces[coreTypeSort], readCoreFunc(r)) })
		case imports:
			r.all(func() { m.readImport(r) })
		case functions:
			for range r.u32() { // these are many, and cost no more than a pointer
				define(r, coreFuncSort)
			}
		case tables:
			r.all(func() { define(r, tableSort); m.tables++ })
		case memories:
			r.all(func() { define(r, memorySort); m.memories++ })
		case globals:
			r.all(func() { define(r, globalSort); skipConstant(r) })
		case tags:
			r.all(func() { define(r, tagSort) })
		case exports:
			r.all(func() {
				name, sort := r.name(), readCoreExternSort(r)
				m.export(name, sort, at(m.spaces[sort], r.u32(), sort.String()))
			})
		}
	}
	m.imports = m.typ.imports
	return &m.module, m.typ.finish()
}

// readCoreType reads a core function's type, or a module's.
func (s *scope) readCoreType(r *reader) *Type {
	if r.peek() != 0x50 {
		return readCoreFunc(r)
	}
	r.byte()
	m := newModuleReader()
	types := &m.spaces[coreTypeSort]
	r.each(func() {
		switch code := r.byte(); code {
		case 0:
			m.readImport(r)
		case 1:
			*types = append(*types, readCoreFunc(r))
		case 2:
			r.expect(0x10)
			r.expect(1)
			space := *types
			if count := r.u32(); count > 0 {
				space = s.outer(count - 1).spaces[coreTypeSort]
			}
			*types = append(*types, at(space, r.u32(), "core type").mustBe(coreKind, "core function"))
		case 3:
			name, sort := r.name(), readCoreExternSort(r)
			m.export(name, sort, m.readType(r, sort))
		default:
			unknown("declaration", code)
		}
	})
	return m.typ.finish()
}

func (m *moduleReader) readImport(r *reader) {
	imp, sort := importName{r.name(), r.name()}, readCoreExternSort(r)
	t := m.readType(r, sort)
	if m.imported[imp] {
		failf("a core module imports %.80q from %.80q twice", imp.name, imp.from)
	}
	m.imported[imp], m.spaces[sort] = true, append(m.spaces[sort], t)
	m.typ.imports = append(m.typ.imports, Field{Name: imp.name, from: imp.from, Type: t, sort: sort})
}

func (m *moduleReader) export(name string, sort sort, t *Type) {
	if m.exported[name] {
		failf("%.80q is exported twice", name)
	}
	m.exported[name], m.typ.Fields = true, append(m.typ.Fields, Field{Name: name, Type: t, sort: sort})
}

func readCoreExternSort(r *reader) sort {
	code := r.byte()
	if code > byte(tagSort) {
		unknown("kind of core import or export", code)
	}
	return sort(code)
}

func (m *moduleReader) readType(r *reader, sort sort) *Type {
	var c coreType
	switch sort {
	case tagSort:
		r.expect(0)
		fallthrough
	case coreFuncSort:
		return at(m.spaces[coreTypeSort], r.u32(), "core type")
	case globalSort:
		c.details = [2]byte{readCoreValue(r), r.byte()}
	case tableSort:
		c.details[0] = readCoreValue(r)
		fallthrough
	default:
		const hasMax, wide, maxPages = 1, 4, 1 << 16
		flags := r.byte()
		if flags&wide != 0 {
			unsupported("64-bit memory")
		}
		c.details[1], c.min, c.max = flags&^hasMax, uint64(r.u32()), math.MaxUint64
		largest := c.min
		if flags&hasMax != 0 {
			c.max = uint64(r.u32())
			largest = c.max
		}
		if c.min > c.max || sort == memorySort && largest > maxPages {
			failf("a %s has impossible limits", sort)
		}
	}
	return c.asType()
}

func readCoreFunc(r *reader) *Type {
	switch code := r.byte(); code {
	case 0x60:
	case 0x00, 0x4e, 0x4f, 0x50, 0x5e, 0x5f:
		unsupported("garbage-collected types")
	default:
		unknown("core type", code)
	}
	values := func() string {
		var types []byte
		r.each(func() { types = append(types, readCoreValue(r)) })
		return string(types)
	}
	return coreType{params: values(), results: values()}.asType()
}

func readCoreValue(r *reader) byte {
	t := r.byte()
	if (t < 0x7b || t > 0x7f) && t != 0x70 && t != 0x6f {
		unsupported(fmt.Sprintf("the core value type 0x%02x", t))
	}
	return t
}

func skipConstant(r *reader) {
	for {
		switch op := r.byte(); op {
		case 0x0b:
			return
		case 0x23, 0x41, 0x42, 0xd0, 0xd2: // global.get, integers, references
			r.leb(10)
		case 0x43:
			r.take(4)
		case 0x44:
			r.take(8)
		case 0xfd:
			r.take(17)
		case 0x6a, 0x6b, 0x6c, 0x7c, 0x7d, 0x7e: // add, sub, mul
		default:
			unknown("instruction in a constant", op)
		}
	}
}

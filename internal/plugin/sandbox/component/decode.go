// Package component runs WebAssembly components on wazero, which knows only core
// modules. It has all of the component model that WASI 0.2 needs, and no async.
//
// Decode checks a component. Link flattens it into core modules and the functions
// between them. An Instance passes values in and out, by the canonical ABI.
package component

import (
	"bytes"
	"errors"
	"fmt"
)

const header = "\x00asm\x0d\x00\x01\x00"

// Is reports whether wasm claims to be a component, of any version.
func Is(wasm []byte) bool {
	return len(wasm) >= len(header) && string(wasm[:4]) == header[:4] && wasm[6] == header[6]
}

// Component is a component that has been checked, but for the code of its core modules.
type Component struct {
	typ   *Type
	steps []step
	size  int
	docs  []byte
}

// A step links one definition.
type step struct {
	sort sort
	make func(*frame) any // nil for a definition that only the checks need
}

// Decode reads a component. The result refers to wasm.
func Decode(wasm []byte) (c *Component, err error) {
	defer func() {
		if errors.Is(err, ErrUnsupported) {
			err = fmt.Errorf("the component cannot run here: %w", err)
		} else if err != nil {
			err = fmt.Errorf("the component is invalid: %w", err)
		}
	}()
	defer catch(&err)
	return readComponent(&reader{wasm, new(work)}, nil), nil
}

// A sort is a kind of definition. Each has an index space.
type sort uint8

const (
	coreFuncSort sort = iota
	tableSort
	memorySort
	globalSort
	tagSort
	coreTypeSort
	moduleSort
	coreInstanceSort
	funcSort
	typeSort
	componentSort
	instanceSort
	sorts
)

func (s sort) String() string {
	return [...]string{"core function", "table", "memory", "global", "tag", "core type", "module", "core instance", "function", "type", "component", "instance"}[s]
}

func readCoreSort(r *reader) sort {
	if code := r.peek(); code >= 0x10 && code <= 0x12 {
		return coreTypeSort + sort(r.byte()-0x10)
	}
	return readCoreExternSort(r)
}

func readSort(r *reader) sort {
	code := r.byte()
	switch code {
	case 0:
		return readCoreSort(r)
	case 1:
		return funcSort
	case 2:
		unsupported("value definitions")
	case 3, 4, 5:
	default:
		unknown("sort", code)
	}
	return typeSort + sort(code-3)
}

// A scope is a component, or the type of one or of an instance, as it is read.
type scope struct {
	*work
	parent           *scope
	depth            int
	kind             Kind
	concrete         bool // it is no type
	spaces           [sorts][]*Type
	imports, exports namespace
	defined          []*Identity
	steps            []step
}

func newScope(r *reader, parent *scope, kind Kind, concrete bool) *scope {
	s := &scope{work: r.work, parent: parent, kind: kind, concrete: concrete}
	if r.spend(8); parent != nil {
		s.depth = parent.depth + 1
	}
	if s.depth > maxNesting {
		failf("it is nested more than %d deep", maxNesting)
	}
	return s
}

func (s *scope) asType() *Type {
	return (&Type{Kind: s.kind, imports: s.imports.fields, Fields: s.exports.fields, defined: s.defined}).finish()
}

func (s *scope) add(sort sort, t *Type, link func(*frame) any) {
	s.spaces[sort], s.steps = append(s.spaces[sort], t), append(s.steps, step{sort, link})
}

// A ref is a definition, by its place.
type ref struct {
	sort  sort
	index uint32
	typ   *Type
}

func (s *scope) ref(r *reader, sort sort) ref {
	index := r.u32()
	return ref{sort, index, at(s.spaces[sort], index, sort.String())}
}

// externRef reads a definition of a sort that components can pass to each other.
func (s *scope) externRef(r *reader) ref {
	sort := readSort(r)
	if sort < funcSort && sort != moduleSort {
		failf("a %s cannot leave its component", sort)
	}
	return s.ref(r, sort)
}

func (s *scope) outer(count uint32) *scope {
	for range count {
		if s = s.parent; s == nil {
			failf("an alias reaches beyond the outermost component")
		}
	}
	return s
}

func readComponent(r *reader, parent *scope) *Component {
	c, s := &Component{size: len(r.rest)}, newScope(r, parent, componentKind, true)
	if !bytes.Equal(r.take(8), []byte(header)) {
		failf("its header is not that of today's component model")
	}
	for len(r.rest) > 0 {
		switch id, r := r.section(); id {
		case 0:
			if r.name() == "package-docs" {
				c.docs = r.rest
			}
		case 1:
			r.spend(8)
			module, t := readModule(r)
			s.add(moduleSort, t, func(*frame) any { return module })
		case 2:
			r.all(func() { s.readCoreInstance(r) })
		case 3:
			r.all(func() { s.add(coreTypeSort, s.readCoreType(r), nil) })
		case 4:
			inner := readComponent(r, s)
			s.add(componentSort, inner.typ, func(f *frame) any { return closure{inner, f} })
		case 5:
			r.all(func() { s.readInstance(r) })
		case 6:
			r.all(func() { s.readAlias(r) })
		case 7:
			r.all(func() { s.readType(r) })
		case 8:
			r.all(func() { s.readCanon(r) })
		case 10:
			r.all(func() { s.readImport(r) })
		case 11:
			r.all(func() { s.readExport(r) })
		case 9, 12:
			unsupported("value definitions")
		default:
			unknown("section", id)
		}
	}
	c.typ, c.steps = s.asType(), s.steps
	return c
}

// arguments are definitions by name.
type arguments map[string]ref

func (a arguments) add(name string, item ref) {
	if _, taken := a[name]; taken {
		failf("the name %.80q is given twice", name)
	}
	a[name] = item
}

func (s *scope) readCoreInstance(r *reader) {
	args := arguments{}
	if bundled := r.flag(); bundled {
		t := &Type{Kind: instanceKind}
		r.each(func() {
			name, item := r.name(), s.ref(r, readCoreExternSort(r))
			args.add(name, item)
			t.Fields = append(t.Fields, Field{Name: name, Type: item.typ, sort: item.sort})
		})
		s.add(coreInstanceSort, t.finish(), func(f *frame) any { return f.gather(args) })
		return
	}
	target := s.ref(r, moduleSort)
	r.each(func() {
		name := r.name()
		r.expect(0x12)
		args.add(name, s.ref(r, coreInstanceSort))
	})
	for _, want := range target.typ.imports {
		from, given := args[want.from]
		if !given {
			failf("a core module is not given %.80q", want.from)
		}
		if have, found := from.typ.Field(want.Name); !found || !newMatcher(s.work).fits(have, want) {
			failf("a core module's import %.80q from %.80q is missing, or has another type", want.Name, want.from)
		}
	}
	s.add(coreInstanceSort, target.typ, func(f *frame) any { return f.startModule(f.get(target).(*module), f.gather(args)) })
}

func (s *scope) readInstance(r *reader) {
	args := arguments{}
	if bundled := r.flag(); bundled {
		var exports namespace
		r.each(func() {
			name, item := readExternName(r), s.externRef(r)
			exports.add(name, Field{Type: item.typ, sort: item.sort})
			exports.resources = nil // a bundle gives a type no name
			args.add(name.name, item)
		})
		s.add(instanceSort, (&Type{Kind: instanceKind, Fields: exports.fields}).finish(), func(f *frame) any { return f.gather(args) })
		return
	}
	target := s.ref(r, componentSort)
	r.each(func() { args.add(r.name(), s.externRef(r)) })
	m := newMatcher(s.work)
	for _, want := range target.typ.imports {
		if have, given := args[want.Name]; !given || !m.fits(Field{Type: have.typ, sort: have.sort}, want) {
			failf("an inner component's import %.80q is missing, or has another type", want.Name)
		}
	}
	s.defined = append(s.defined, m.renew(target.typ.defined)...)
	t := m.substitute((&Type{Kind: instanceKind, Fields: target.typ.Fields}).finish())
	s.spend(len(t.Fields))
	s.add(instanceSort, t, func(f *frame) any {
		return f.learn(Field{Type: t, sort: instanceSort}, f.instantiate(f.get(target).(closure), f.gather(args)))
	})
}

func (s *scope) readAlias(r *reader) {
	sort := readSort(r)
	target := r.byte()
	if !s.concrete && sort != typeSort && (sort != instanceSort || target != 0) && (sort != coreTypeSort || target != 2) {
		failf("a type cannot alias a %s", sort)
	}
	switch target {
	case 0, 1:
		space := instanceSort
		if target == 1 {
			space = coreInstanceSort
		}
		from := s.ref(r, space)
		name := r.name()
		export, found := from.typ.Field(name)
		if !found || export.sort != sort {
			failf("%s %d exports no %s %.80q", from.sort, from.index, sort, name)
		}
		s.add(sort, export.Type, func(f *frame) any { return exportOf(f.get(from), name) })
	case 2:
		if sort != typeSort && sort != coreTypeSort && sort != moduleSort && sort != componentSort {
			failf("an outer alias cannot be of a %s", sort)
		}
		count := r.u32()
		item := s.outer(count).ref(r, sort)
		// Each instance of the outer component has resource types of its own.
		if sort == typeSort && count > 0 && s.outer(count-1).concrete && s.usesResources(item.typ, map[*Identity]bool{}) {
			failf("an inner component aliases a type that uses the outer one's resources")
		}
		s.add(sort, item.typ, func(f *frame) any {
			for range count {
				f = f.enclosing
			}
			return f.get(item)
		})
	default:
		unknown("alias", target)
	}
}

func (s *scope) readImport(r *reader) {
	name := readExternName(r)
	item, _ := s.readExternType(r)
	item = s.imports.add(name, item)
	s.requireNames(item, &s.imports, &s.exports)
	s.add(item.sort, item.Type, func(f *frame) any { return f.learn(item, f.args[item.Name]) })
}

func (s *scope) readExport(r *reader) {
	name, from := readExternName(r), s.externRef(r)
	item := Field{Type: from.typ, sort: from.sort}
	if ascribed := r.flag(); ascribed {
		want, fresh := s.readExternType(r)
		if !newMatcher(s.work).fits(item, want) {
			failf("the export %.80q does not have the type that it claims", name.name)
		}
		item, s.defined = want, append(s.defined, fresh...)
	} else if item.sort == typeSort {
		item.Type = item.Type.alias()
	}
	item = s.export(name, item)
	s.add(item.sort, item.Type, func(f *frame) any {
		f.exports[item.Name] = f.get(from)
		return f.learn(item, f.get(from))
	})
}

func (s *scope) export(name externName, item Field) Field {
	if item = s.exports.add(name, item); s.kind == componentKind {
		s.requireNames(item, &s.exports)
	}
	return item
}

package component

import "strings"

func (t *Type) mustBe(kind Kind, what string) *Type {
	if t.Kind != kind {
		failf("a type is not that of a %s", what)
	}
	return t
}

// alias is the same type, under a new name.
func (t *Type) alias() *Type {
	same := *t
	return &same
}

func newResource(owner *scope) *Type {
	return (&Type{Kind: resourceKind, identity: &Identity{owner: owner}}).finish()
}

func (s *scope) readType(r *reader) {
	switch r.peek() {
	case 0x3f:
		s.readResource(r)
	case 0x40:
		s.add(typeSort, s.readFunc(r), nil)
	case 0x41:
		s.add(typeSort, newScope(r, s, componentKind, false).readDeclarations(r), nil)
	case 0x42:
		s.add(typeSort, newScope(r, s, instanceKind, false).readDeclarations(r), nil)
	default:
		s.add(typeSort, s.readValueType(r), nil)
	}
}

func (s *scope) readResource(r *reader) {
	if r.byte(); !s.concrete {
		failf("a resource is defined inside a type")
	}
	if r.byte() != i32[0] {
		unsupported("a resource that is not an i32")
	}
	var destructor *ref
	if r.flag() {
		destructor = s.coreFunc(r, coreType{params: i32}, "a destructor")
	}
	t := newResource(s)
	s.defined = append(s.defined, t.identity)
	s.add(typeSort, t, func(f *frame) any {
		f.resources[t.identity] = &resource{owner: f, destructor: f.coreItem(destructor)}
		return f.resources[t.identity]
	})
}

func (s *scope) readFunc(r *reader) *Type {
	r.byte()
	t := &Type{Kind: funcKind, Fields: readLabelled(r, func() *Type { return s.valueType(r) })}
	if none := r.flag(); none {
		r.expect(0)
	} else if t.Elem = s.valueType(r); t.Elem.borrows {
		failf("a function returns a borrowed handle")
	}
	return t.finish()
}

func (s *scope) readDeclarations(r *reader) *Type {
	r.byte()
	r.each(func() {
		switch code := r.byte(); {
		case code == 0:
			s.add(coreTypeSort, s.readCoreType(r), nil)
		case code == 1:
			s.readType(r)
		case code == 2:
			s.readAlias(r)
		case code == 3 && s.kind == componentKind:
			s.readImport(r)
		case code == 4:
			name := readExternName(r)
			item, fresh := s.readExternType(r)
			s.defined = append(s.defined, fresh...)
			s.add(item.sort, s.export(name, item).Type, nil)
		default:
			unknown("declaration", code)
		}
	})
	return s.asType()
}

// readExternType also returns the resource types that the import or export brings.
func (s *scope) readExternType(r *reader) (item Field, fresh []*Identity) {
	item.sort = readSort(r)
	switch item.sort {
	case moduleSort:
		item.Type = s.ref(r, coreTypeSort).typ.mustBe(moduleKind, "module")
	case funcSort:
		item.Type = s.ref(r, typeSort).typ.mustBe(funcKind, "function")
	case componentSort:
		item.Type = s.ref(r, typeSort).typ.mustBe(componentKind, "component")
	case instanceSort:
		t, m := s.ref(r, typeSort).typ.mustBe(instanceKind, "component's instance"), newMatcher(s.work)
		fresh = m.renew(t.defined)
		item.Type = m.substitute(t)
	case typeSort:
		if item.fresh = r.flag(); item.fresh {
			item.Type = newResource(nil)
			return item, []*Identity{item.Type.identity}
		}
		item.Type = s.ref(r, typeSort).typ.alias()
	default:
		failf("a %s cannot leave its component", item.sort)
	}
	return item, fresh
}

// valueType reads a primitive, or the index of a value's type.
func (s *scope) valueType(r *reader) *Type {
	if code := r.peek(); code >= 0x73 && code <= 0x7f || code == 0x64 {
		return s.readValueType(r)
	} else if code&0xc0 == 0x40 { // a negative number
		unknown("type", code)
	}
	t := s.ref(r, typeSort).typ
	if t.Kind > Borrow {
		failf("a type is not that of a value")
	}
	return t
}

func (s *scope) readValueType(r *reader) *Type {
	optional := func() *Type {
		if r.flag() {
			return s.valueType(r)
		}
		return nil
	}
	nothing := func() *Type { return nil }
	var t Type
	switch code := r.byte(); code {
	case 0x72:
		t = Type{Kind: Record, Fields: readLabelled(r, func() *Type { return s.valueType(r) })}
	case 0x71:
		t = Type{Kind: Variant, Fields: readLabelled(r, func() *Type {
			value := optional()
			r.expect(0)
			return value
		})}
	case 0x70:
		t = Type{Kind: List, Elem: s.valueType(r)}
	case 0x6f:
		t.Kind = Tuple
		r.each(func() { t.Fields = append(t.Fields, Field{Type: s.valueType(r)}) })
	case 0x6e:
		t = Type{Kind: Flags, Fields: readLabelled(r, nothing)}
	case 0x6d:
		t = Type{Kind: Enum, Fields: readLabelled(r, nothing)}
	case 0x6b:
		t = Type{Kind: Option, Fields: []Field{{Name: "none"}, {Name: "some", Type: s.valueType(r)}}}
	case 0x6a:
		t = Type{Kind: Result, Fields: []Field{{Name: "ok", Type: optional()}, {Name: "err", Type: optional()}}}
	case 0x69, 0x68:
		t = Type{Kind: Own + Kind(0x69-code), Elem: s.ref(r, typeSort).typ.mustBe(resourceKind, "resource")}
	case 0x67:
		t = Type{Kind: Array, Elem: s.valueType(r), Len: r.u32()}
	case 0x63:
		pair := &Type{Kind: Tuple, Fields: []Field{{Type: s.valueType(r)}, {Type: s.valueType(r)}}}
		if key := pair.Fields[0].Type.Kind; key > String || key == F32 || key == F64 {
			failf("a map's key is not a boolean, an integer or text")
		}
		t = Type{Kind: Map, Elem: pair.finish()}
	case 0x43, 0x64, 0x65, 0x66:
		unsupported("async")
	default:
		if code < 0x73 || code > 0x7f {
			unknown("type", code)
		}
		t.Kind = Kind(0x7f - code)
	}
	switch {
	case t.Kind >= Record && t.Kind <= Flags && len(t.Fields) == 0, t.Kind == Array && t.Len == 0:
		failf("a type is empty")
	case t.Kind == Flags && len(t.Fields) > 32:
		failf("a type has more than 32 flags")
	case t.finish().size > maxValueSize:
		failf("a type takes more than %d bytes", maxValueSize)
	}
	return &t
}

func readLabelled(r *reader, value func() *Type) (fields []Field) {
	seen := map[string]bool{}
	r.each(func() {
		name := r.name()
		if checkLabel(name); seen[strings.ToLower(name)] {
			failf("the name %.80q is given twice", name)
		}
		seen[strings.ToLower(name)], fields = true, append(fields, Field{Name: name, Type: value()})
	})
	return fields
}

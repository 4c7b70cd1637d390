package component

type encoding uint8

const (
	utf8Encoding encoding = iota
	utf16Encoding
	compactEncoding // Latin-1 where that will do, or else UTF-16
)

// canonOptions say how a lifted or lowered function passes values.
type canonOptions[T any] struct {
	encoding                    encoding
	memory, realloc, postReturn *T
}

type options = canonOptions[coreItem]

func (f *frame) options(o canonOptions[ref]) options {
	return options{o.encoding, f.coreItem(o.memory), f.coreItem(o.realloc), f.coreItem(o.postReturn)}
}

func (s *scope) readCanon(r *reader) {
	switch code := r.byte(); {
	case code == 0:
		r.expect(0)
		s.readLift(r)
	case code == 1:
		r.expect(0)
		s.readLower(r)
	case code <= 4:
		s.readResourceFunc(r, code)
	case code <= 0x2d && code != 7 && code != 8, code >= 0x40 && code <= 0x42:
		unsupported("async")
	default:
		unknown("canonical function", code)
	}
}

func (s *scope) readLift(r *reader) {
	core, o := s.ref(r, coreFuncSort), s.readOptions(r)
	t := s.ref(r, typeSort).typ.mustBe(funcKind, "function")
	signature := t.coreSignature(false)
	if *core.typ.core != signature || o.postReturn != nil && *o.postReturn.typ.core != (coreType{params: signature.results}) {
		failf("a core function does not have the type that it is lifted to")
	}
	params, result := t.spills()
	requireOptions(o, result, params || s.hasPointers(t.Fields...))
	s.add(funcSort, t, func(f *frame) any {
		return &function{typ: t, frame: f, core: f.coreItem(&core), options: f.options(o)}
	})
}

func (s *scope) readLower(r *reader) {
	callee, o := s.ref(r, funcSort), s.readOptions(r)
	if o.postReturn != nil {
		failf("a lowered function has a post-return")
	}
	t := callee.typ
	params, result := t.spills()
	requireOptions(o, params || result || s.hasPointers(t.Fields...), s.hasPointers(Field{Type: t.Elem}))
	s.addBuiltin(t.coreSignature(true), func(f *frame) builtinFunc {
		caller, callee := &function{typ: t, frame: f, options: f.options(o)}, f.get(callee).(*function)
		return func(in *Instance, stack []uint64) { in.callOut(caller, callee, stack) }
	})
}

func (s *scope) readResourceFunc(r *reader, code byte) {
	const create, drop = 2, 3
	id := s.ref(r, typeSort).typ.mustBe(resourceKind, "resource").identity
	run, signature := (*Instance).resourceRep, coreType{params: i32, results: i32}
	switch {
	case code == drop:
		run, signature.results = (*Instance).resourceDrop, ""
	case id.owner != s:
		failf("a component makes or opens a resource that is not its own")
	case code == create:
		run = (*Instance).resourceNew
	}
	s.addBuiltin(signature, func(f *frame) builtinFunc {
		resource := f.resource(id)
		return func(in *Instance, stack []uint64) { run(in, f, resource, stack) }
	})
}

func (s *scope) addBuiltin(signature coreType, link func(*frame) builtinFunc) {
	s.add(coreFuncSort, signature.asType(), func(f *frame) any { return f.addBuiltin(builtin{signature, link(f)}) })
}

func (s *scope) readOptions(r *reader) (o canonOptions[ref]) {
	var seen [8]bool
	r.each(func() {
		code := r.byte()
		switch code {
		case 0, 1, 2:
			o.encoding, code = encoding(code), 0
		case 3:
			memory := s.ref(r, memorySort)
			o.memory = &memory
		case 4:
			o.realloc = s.coreFunc(r, coreType{params: i32 + i32 + i32 + i32, results: i32}, "realloc")
		case 5:
			function := s.ref(r, coreFuncSort)
			o.postReturn = &function
		case 6, 7:
			unsupported("async")
		default:
			unknown("option", code)
		}
		if seen[code] {
			failf("a function has an option twice")
		}
		seen[code] = true
	})
	return o
}

func requireOptions(o canonOptions[ref], memory, realloc bool) {
	if realloc && o.realloc == nil || (memory || o.realloc != nil) && o.memory == nil {
		failf("a function lacks the memory or the realloc that its type needs")
	}
}

func (s *scope) coreFunc(r *reader, want coreType, role string) *ref {
	function := s.ref(r, coreFuncSort)
	if *function.typ.core != want {
		failf("%s has the wrong type", role)
	}
	return &function
}

func (w *work) hasPointers(fields ...Field) bool {
	for _, f := range fields {
		if w.spend(1); f.Type == nil {
			continue
		}
		if t := f.Type; t.Kind >= String && t.Kind <= Map || w.hasPointers(t.Fields...) || w.hasPointers(Field{Type: t.Elem}) {
			return true
		}
	}
	return false
}

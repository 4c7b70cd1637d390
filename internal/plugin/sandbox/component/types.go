package component

import "strings"

// Kind says what a Type is, and which Go type a value of it has.
type Kind uint8

// The kinds, of which the first are in the order of their codes.
const (
	Bool Kind = iota // bool
	S8               // int64, as all that are signed
	U8               // uint64, as all that are unsigned
	S16
	U16
	S32
	U32
	S64
	U64
	F32     // float32
	F64     // float64
	Char    // rune
	String  // string
	List    // []any, or []byte for a list<u8>
	Map     // []any, of pairs
	Array   // []any, of Len items
	Record  // []any
	Tuple   // []any
	Variant // Case
	Enum    // Case
	Option  // Case, "none" or "some"
	Result  // Case, "ok" or "err"
	Flags   // uint64, with a bit for each field
	Own     // the host's object, or a guest's uint32
	Borrow  // the same

	resourceKind
	funcKind
	instanceKind // also a core instance
	componentKind
	moduleKind
	coreKind
)

// Case is a value of a variant, enum, option or result.
type Case struct {
	Name  string
	Value any
}

// A Field is a member, case, flag or parameter; or else an import or export.
type Field struct {
	Name string
	Type *Type // nil for a flag, or a case without a value

	offset uint32 // in memory
	from   string // the module that a core import names
	sort   sort
	fresh  bool // it declares a resource type, which whoever supplies it chooses
}

// A Type describes a value, a function or any other definition. Each import or
// export of a type makes a copy, so a pointer also stands for a name.
type Type struct {
	Kind   Kind
	Fields []Field
	Elem   *Type // a list's item, a function's result, a handle's resource
	Len    uint32

	index    map[string]int // of Fields
	imports  []Field
	identity *Identity   // of a resource
	defined  []*Identity // the resource types that each instance of a component makes anew
	core     *coreType

	// A function's layout is that of its parameters.
	size, align uint32
	flat        string // core types; cut off once there are too many to pass
	depth       int
	borrows     bool
}

// Identity tells one resource type from another.
type Identity struct {
	Name  string
	owner *scope // the component that defines it, in that component's own view
}

// Resource is the resource type of a handle.
func (t *Type) Resource() *Identity { return t.Elem.identity }

// Field finds a field by name.
func (t *Type) Field(name string) (f Field, found bool) {
	i, found := t.index[name]
	if found {
		f = t.Fields[i]
	}
	return f, found
}

// IsBytes reports whether t is list<u8>.
func (t *Type) IsBytes() bool { return t.Kind == List && t.Elem.Kind == U8 }

func (t *Type) hasCases() bool { return t.Kind >= Variant && t.Kind <= Result }

const (
	i32 = "\x7f"
	i64 = "\x7e"
	f32 = "\x7d"
	f64 = "\x7c"

	maxFlatParams  = 16
	maxFlatResults = 1
)

// finish works out all that follows from a type's parts.
func (t *Type) finish() *Type {
	t.depth, t.borrows = 1, t.Kind == Borrow
	t.eachPart(func(f Field) {
		t.depth = max(t.depth, f.Type.depth+1)
		t.borrows = t.borrows || f.Type.borrows
	})
	if t.depth > maxNesting {
		failf("a type is nested more than %d deep", maxNesting)
	}
	if len(t.Fields) > 0 {
		t.index = make(map[string]int, len(t.Fields))
		for i, f := range t.Fields {
			t.index[f.Name] = i
		}
	}
	if t.Kind <= Borrow || t.Kind == funcKind {
		t.layOut()
	}
	return t
}

func (t *Type) eachPart(visit func(Field)) {
	for _, fields := range [][]Field{t.imports, t.Fields, {{Type: t.Elem}}} {
		for _, f := range fields {
			if f.Type != nil {
				visit(f)
			}
		}
	}
}

func (t *Type) layOut() {
	var size uint64
	scalar := func(bytes uint32, flat string) { size, t.align, t.flat = uint64(bytes), bytes, flat }
	switch t.Kind {
	case Bool, S8, U8:
		scalar(1, i32)
	case S16, U16:
		scalar(2, i32)
	case S32, U32, Char, Own, Borrow:
		scalar(4, i32)
	case S64, U64:
		scalar(8, i64)
	case F32:
		scalar(4, f32)
	case F64:
		scalar(8, f64)
	case Flags:
		scalar(bytesFor(1<<len(t.Fields)), i32)
	case String, List, Map:
		size, t.align, t.flat = 8, 4, i32+i32
	case Array:
		size, t.align = uint64(t.Elem.size)*uint64(t.Len), t.Elem.align
		t.flat = strings.Repeat(t.Elem.flat, int(min(t.Len, maxFlatParams+1)))
	case Record, Tuple, funcKind:
		t.align = 1
		for i, f := range t.Fields {
			size = alignTo(size, f.Type.align)
			t.Fields[i].offset = uint32(size)
			size, t.align = size+uint64(f.Type.size), max(t.align, f.Type.align)
			if len(t.flat) <= maxFlatParams {
				t.flat += f.Type.flat
			}
		}
	default:
		size = t.layOutCases()
	}
	t.size, t.flat = uint32(min(alignTo(size, t.align), maxValueSize+1)), t.flat[:min(len(t.flat), maxFlatParams+1)]
}

// layOutCases puts every case's value at the type's alignment, after the tag.
func (t *Type) layOutCases() (size uint64) {
	var flat []byte
	t.align = t.tagSize()
	t.eachPart(func(f Field) {
		size, t.align = max(size, uint64(f.Type.size)), max(t.align, f.Type.align)
		for i, core := range []byte(f.Type.flat) {
			switch {
			case i == len(flat):
				flat = append(flat, core)
			case flat[i] == core:
			case strings.Contains(i32+f32+i32, string([]byte{flat[i], core})):
				flat[i] = i32[0]
			default:
				flat[i] = i64[0]
			}
		}
	})
	t.flat = i32 + string(flat)
	return uint64(t.align) + size
}

func (t *Type) tagSize() uint32 { return bytesFor(uint64(len(t.Fields))) }

func bytesFor(values uint64) uint32 {
	switch {
	case values <= 1<<8:
		return 1
	case values <= 1<<16:
		return 2
	}
	return 4
}

func alignTo(n uint64, align uint32) uint64 { return (n + uint64(align) - 1) &^ (uint64(align) - 1) }

// spills says whether a function's parameters, and its result, travel through memory.
func (t *Type) spills() (params, result bool) {
	return len(t.flat) > maxFlatParams, t.Elem != nil && len(t.Elem.flat) > maxFlatResults
}

// coreSignature is the type of the core function that a function is lifted from, or lowered to.
func (t *Type) coreSignature(lowered bool) coreType {
	c := coreType{params: t.flat}
	params, result := t.spills()
	if params {
		c.params = i32
	}
	switch {
	case result && lowered:
		c.params += i32
	case result:
		c.results = i32
	case t.Elem != nil:
		c.results = t.Elem.flat
	}
	return c
}

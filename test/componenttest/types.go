package componenttest

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/tetratelabs/wabin/leb128"
	"github.com/tetratelabs/wabin/wasm"
)

const i32, i64, f32, f64 = "\x7f", "\x7e", "\x7d", "\x7c"

// primitives are in the order of their codes, from 0x7f down.
var primitives = strings.Fields("bool s8 u8 s16 u16 s32 u32 s64 u64 f32 f64 char string")

var token = regexp.MustCompile(`[&\w-]+|[(){}<>:]`)

// node is a type of a signature. It has no name where there is none.
type node struct {
	label, name string
	parts       []node
}

type tokens []string

func (t *tokens) take(any string) (found bool) {
	if found = len(*t) > 0 && strings.Contains(any, (*t)[0]); found {
		*t = (*t)[1:]
	}
	return found
}

func (t *tokens) node(labelled bool) (n node) {
	if len(*t) == 0 {
		return n
	}
	n.name, *t = strings.TrimPrefix((*t)[0], "_"), (*t)[1:]
	switch label := n.name; {
	case t.take(":"):
		n = t.node(false)
		n.label = label
	case labelled:
		return node{label: label}
	case t.take("<"):
		n.parts = t.list(false)
	case t.take("{"):
		n.parts = t.list(true)
	}
	return n
}

func (t *tokens) list(labelled bool) (nodes []node) {
	for !t.take(")>}") {
		nodes = append(nodes, t.node(labelled))
	}
	return nodes
}

func parse(signature string) (params []node, result node) {
	t := tokens(token.FindAllString(signature, -1)[1:])
	return t.list(false), t.node(false)
}

// A scope is where types are defined: the component, or an instance's type.
type scope struct {
	count    int
	declare  func(definition []byte)
	name     func(name string, bound []byte)
	resource func(name string) int
}

func (s *scope) next() int {
	s.count++
	return s.count - 1
}

func (s *scope) define(parts ...any) int {
	s.declare(join(parts...))
	return s.next()
}

func (s *scope) function(signature string) int {
	params, result := parse(signature)
	var list [][]byte
	for i, p := range params {
		if p.label == "" && i == 0 {
			p.label = "self"
		} else if p.label == "" {
			p.label = fmt.Sprint("p", i)
		}
		list = append(list, join(p.label, s.value(p)))
	}
	if result.name == "" {
		return s.define(0x40, vector(list...), 1, 0)
	}
	return s.define(0x40, vector(list...), 0, s.value(result))
}

func (s *scope) value(n node) []byte {
	if i := slices.Index(primitives, n.name); i >= 0 {
		return []byte{byte(0x7f - i)}
	}
	return leb128.EncodeInt32(int32(s.compound(n)))
}

func (s *scope) compound(n node) int {
	optional := func(n node) []byte {
		if n.name == "" {
			return join(0)
		}
		return join(1, s.value(n))
	}
	each := func(code int, encode func(node) []byte) int {
		if n.parts == nil { // a host's signature may leave out every case
			n.parts = []node{{label: "other"}}
		}
		var parts [][]byte
		for _, part := range n.parts {
			parts = append(parts, encode(part))
		}
		index := s.define(code, vector(parts...))
		s.name(fmt.Sprint("t", index), join(0, index))
		return s.next()
	}
	switch n.name {
	case "record":
		return each(0x72, func(n node) []byte { return join(n.label, s.value(n)) })
	case "variant":
		return each(0x71, func(n node) []byte { return join(n.label, optional(n), 0) })
	case "tuple":
		return each(0x6f, s.value)
	case "flags":
		return each(0x6e, func(n node) []byte { return name(n.label) })
	case "enum":
		return each(0x6d, func(n node) []byte { return name(n.label) })
	case "list":
		return s.define(0x70, s.value(n.parts[0]))
	case "option":
		return s.define(0x6b, s.value(n.parts[0]))
	case "result":
		return s.define(0x6a, optional(n.parts[0]), optional(n.parts[1]))
	}
	if resource, borrowed := strings.CutPrefix(n.name, "&"); borrowed {
		return s.define(0x68, s.resource(resource))
	}
	return s.define(0x69, s.resource(n.name))
}

func (n node) flat() (flat []byte) {
	switch n.name {
	case "":
		return nil
	case "s64", "u64":
		return []byte(i64)
	case "f32":
		return []byte(f32)
	case "f64":
		return []byte(f64)
	case "string", "list":
		return []byte(i32 + i32)
	case "record", "tuple":
		for _, part := range n.parts {
			flat = append(flat, part.flat()...)
		}
		return flat
	}
	for _, part := range n.parts {
		for i, t := range part.flat() {
			if i == len(flat) {
				flat = append(flat, t)
			} else if flat[i] != t && strings.ContainsAny(string([]byte{flat[i], t}), i64+f64) {
				flat[i] = i64[0]
			} else if flat[i] != t {
				flat[i] = i32[0]
			}
		}
	}
	return append([]byte(i32), flat...)
}

// CoreType is that of the core function behind an import or an export.
func CoreType(signature string, imported bool) *wasm.FunctionType {
	params, result := parse(signature)
	t := &wasm.FunctionType{Params: node{name: "tuple", parts: params}.flat(), Results: result.flat()}
	if len(t.Params) > 16 {
		t.Params = []byte(i32)
	}
	if len(t.Results) > 1 && imported {
		t.Params, t.Results = append(t.Params, i32...), nil
	} else if len(t.Results) > 1 {
		t.Results = []byte(i32)
	}
	return t
}

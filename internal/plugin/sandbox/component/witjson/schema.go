// Package witjson maps a component's types to JSON Schema, and its values to and from JSON.
package witjson

import (
	"fmt"
	"math"
	"strings"

	"github.com/agenthost/agenthost/internal/plugin/sandbox/component"
)

// maxSchemaBytes stops a type that is small in a component from being vast when written out.
const maxSchemaBytes = 1 << 20

// Schema describes a function's arguments as one object. docs are by parameter.
func Schema(function *component.Type, docs map[string]string) ([]byte, error) {
	var w schemaWriter
	w.object(function.Fields, func(f component.Field) {
		t := f.Type
		if t.Kind == component.Option && !wrapsSome(t) {
			t = t.Fields[1].Type // it is left out for none
		}
		if w.schema(t); docs[f.Name] != "" {
			w.describe(docs[f.Name], t)
		}
	})
	if len(w.out) > maxSchemaBytes {
		return nil, fmt.Errorf("its schema is larger than %d bytes", maxSchemaBytes)
	}
	return w.out, nil
}

// wrapsSome is true of an option of an option, whose two nones must differ.
func wrapsSome(option *component.Type) bool { return option.Fields[1].Type.Kind == component.Option }

type schemaWriter struct{ out []byte }

func (w *schemaWriter) printf(format string, args ...any) {
	w.out = fmt.Appendf(w.out, format, args...)
}

// describe adds to the schema that was written last.
func (w *schemaWriter) describe(text string, t *component.Type) {
	if t.Kind == component.Own || t.Kind == component.Borrow { // it has a description
		w.out = append(w.out[:len(w.out)-2], ' ')
		w.out = append(w.out, appendString(nil, text)[1:]...)
	} else {
		w.out = appendString(append(w.out[:len(w.out)-1], `,"description":`...), text)
	}
	w.printf("}")
}

func (w *schemaWriter) each(fields []component.Field, write func(component.Field)) {
	for i, f := range fields {
		if len(w.out) > maxSchemaBytes {
			return
		} else if i > 0 {
			w.printf(",")
		}
		write(f)
	}
}

// Labels are in kebab case, and need no escaping.
func (w *schemaWriter) names(fields []component.Field) {
	w.each(fields, func(f component.Field) { w.printf(`"%s"`, f.Name) })
}

func (w *schemaWriter) object(fields []component.Field, value func(component.Field)) {
	var required []component.Field
	w.printf(`{"type":"object","properties":{`)
	w.each(fields, func(f component.Field) {
		w.printf(`"%s":`, f.Name)
		if value(f); f.Type == nil || f.Type.Kind != component.Option {
			required = append(required, f)
		}
	})
	if w.printf("}"); required != nil {
		w.printf(`,"required":[`)
		w.names(required)
		w.printf("]")
	}
	w.printf(`,"additionalProperties":false}`)
}

func (w *schemaWriter) field(f component.Field) { w.schema(f.Type) }

func (w *schemaWriter) schema(t *component.Type) {
	if t == nil {
		w.printf(`{"type":"null"}`)
		return
	}
	switch t.Kind {
	case component.Bool:
		w.printf(`{"type":"boolean"}`)
	case component.F32, component.F64:
		w.printf(`{"type":"number"}`)
	case component.Char:
		w.printf(`{"type":"string","minLength":1,"maxLength":1}`)
	case component.String:
		w.printf(`{"type":"string"}`)
	case component.List, component.Map, component.Array:
		w.list(t)
	case component.Record:
		w.object(t.Fields, w.field)
	case component.Tuple:
		w.printf(`{"type":"array","prefixItems":[`)
		w.each(t.Fields, w.field)
		w.printf(`],"minItems":%d,"maxItems":%[1]d}`, len(t.Fields))
	case component.Enum:
		w.enum(t.Fields)
	case component.Flags:
		w.printf(`{"type":"array","items":`)
		w.enum(t.Fields)
		w.printf("}")
	case component.Variant, component.Option, component.Result:
		w.printf(`{"anyOf":[`)
		w.each(t.Fields, func(f component.Field) { w.alternative(t, f) })
		w.printf("]}")
	case component.Own, component.Borrow:
		w.printf(`{"type":"string","description":"A handle such as %s#1a2b, from an earlier result."}`, t.Resource().Name)
	default:
		low, high := bounds(t.Kind)
		w.printf(`{"type":"integer","minimum":%d,"maximum":%d}`, low, high)
	}
}

func (w *schemaWriter) enum(fields []component.Field) {
	w.printf(`{"type":"string","enum":[`)
	w.names(fields)
	w.printf("]}")
}

func (w *schemaWriter) list(t *component.Type) {
	if t.IsBytes() {
		w.printf(`{"anyOf":[{"type":"string"},`)
		defer w.printf("]}")
	}
	w.printf(`{"type":"array","items":`)
	if w.schema(t.Elem); t.Kind == component.Array {
		w.printf(`,"minItems":%d,"maxItems":%[1]d`, t.Len)
	}
	w.printf("}")
}

func (w *schemaWriter) alternative(t *component.Type, c component.Field) {
	switch {
	case t.Kind == component.Variant:
		members := []component.Field{{Name: "tag"}}
		if c.Type != nil {
			members = append(members, component.Field{Name: "val", Type: c.Type})
		}
		w.object(members, func(f component.Field) {
			if f.Type == nil {
				w.enum([]component.Field{c})
			} else {
				w.field(f)
			}
		})
	case t.Kind == component.Result, c.Type != nil && wrapsSome(t):
		w.object([]component.Field{{Name: c.Name}}, func(component.Field) { w.field(c) })
	default:
		w.field(c)
	}
}

func bounds(kind component.Kind) (low int64, high uint64) {
	unused := 64 - 8<<((kind-component.S8)/2)
	if strings.HasPrefix(kind.String(), "s") {
		return math.MinInt64 >> unused, math.MaxInt64 >> unused
	}
	return 0, math.MaxUint64 >> unused
}

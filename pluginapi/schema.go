package pluginapi

import (
	"encoding"
	"encoding/json"
	"reflect"
	"slices"
	"strings"

	"github.com/agenthost/agenthost/internal/base/jsonline"
)

// This file derives schemas by hand because a schema library would be linked
// into, and so slow down, every guest.

// object is a JSON object that keeps its order: models follow that order when
// they write arguments.
type object []member

type member struct {
	name  string
	value any
}

func (o object) MarshalJSON() ([]byte, error) {
	out := []byte{'{'}
	for i, m := range o {
		if i > 0 {
			out = append(out, ',')
		}
		value, err := jsonline.Marshal(m.value)
		if err != nil {
			return nil, err
		}
		name, _ := jsonline.Marshal(m.name)
		out = append(append(append(out, name...), ':'), value...)
	}
	return append(out, '}'), nil
}

// schemaOf describes a type. A closed schema refuses unknown fields, which
// catches a typo in a config; in a tool's schema it would only cost tokens.
func schemaOf(t reflect.Type, closed bool) json.RawMessage {
	schema, err := jsonline.Marshal(typeSchema(t, closed, nil))
	if err != nil {
		panic("pluginapi: a tag of " + t.String() + " is not valid JSON: " + err.Error())
	}
	return schema
}

func typeSchema(t reflect.Type, closed bool, enclosing []reflect.Type) object {
	t = pointee(t)
	pointer := reflect.PointerTo(t)
	switch {
	case pointer.Implements(reflect.TypeFor[encoding.TextUnmarshaler]()):
		return object{{"type", "string"}}
	case pointer.Implements(reflect.TypeFor[json.Unmarshaler]()), slices.Contains(enclosing, t):
		return object{}
	}
	enclosing = append(enclosing, t)
	switch kind := t.Kind(); {
	case kind == reflect.Bool:
		return object{{"type", "boolean"}}
	case kind >= reflect.Int && kind <= reflect.Uint64:
		return object{{"type", "integer"}}
	case kind == reflect.Float32, kind == reflect.Float64, t == reflect.TypeFor[json.Number]():
		return object{{"type", "number"}}
	case kind == reflect.String:
		return object{{"type", "string"}}
	case kind == reflect.Slice && t.Elem().Kind() == reflect.Uint8:
		return object{{"type", "string"}, {"contentEncoding", "base64"}}
	case kind == reflect.Slice, kind == reflect.Array:
		return object{{"type", "array"}, {"items", typeSchema(t.Elem(), closed, enclosing)}}
	case kind == reflect.Map:
		return object{{"type", "object"}, {"additionalProperties", typeSchema(t.Elem(), closed, enclosing)}}
	case kind == reflect.Struct:
		return structSchema(t, closed, enclosing)
	}
	return object{}
}

func structSchema(t reflect.Type, closed bool, enclosing []reflect.Type) object {
	var properties object
	var required []string
	for _, field := range jsonFields(t) {
		property := typeSchema(field.Type, closed, enclosing)
		if _, options, _ := strings.Cut(field.Tag.Get("json"), ","); strings.Contains(options, "string") && len(property) == 1 {
			property = object{{"type", "string"}} // encoding/json wants this scalar in quotes
		}
		if text := field.Tag.Get("description"); text != "" {
			property = append(property, member{"description", text})
		}
		if list := field.Tag.Get("enum"); list != "" {
			property = withEnum(property, pointee(field.Type), list)
		}
		for _, key := range []string{"default", "minimum", "maximum"} {
			if value, ok := field.Tag.Lookup(key); ok {
				property = append(property, member{key, tagValue(field.Type, value)})
			}
		}
		properties = append(properties, member{jsonName(field), property})
		if isRequired(field) {
			required = append(required, jsonName(field))
		}
	}
	schema := object{{"type", "object"}, {"properties", properties}}
	if len(required) > 0 {
		schema = append(schema, member{"required", required})
	}
	if closed {
		schema = append(schema, member{"additionalProperties", false})
	}
	return schema
}

// withEnum restricts a value, or the items of a list.
func withEnum(schema object, t reflect.Type, list string) object {
	if len(schema) > 1 && schema[1].name == "items" {
		schema[1].value = withEnum(schema[1].value.(object), pointee(t.Elem()), list)
		return schema
	}
	var values []json.RawMessage
	for value := range strings.SplitSeq(list, ",") {
		values = append(values, tagValue(t, value))
	}
	return append(schema, member{"enum", values})
}

// jsonFields lists the fields that encoding/json fills, promoted ones too.
func jsonFields(t reflect.Type) []reflect.StructField {
	return slices.DeleteFunc(reflect.VisibleFields(t), func(field reflect.StructField) bool {
		embedded := field.Anonymous && pointee(field.Type).Kind() == reflect.Struct
		return embedded || !field.IsExported() || field.Tag.Get("json") == "-"
	})
}

func jsonName(field reflect.StructField) string {
	if name, _, _ := strings.Cut(field.Tag.Get("json"), ","); name != "" {
		return name
	}
	return field.Name
}

func isRequired(field reflect.StructField) bool {
	_, hasDefault := field.Tag.Lookup("default")
	return !hasDefault && field.Type.Kind() != reflect.Pointer && !strings.Contains(field.Tag.Get("json"), ",omit")
}

// tagValue reads a tag as JSON, except that a string needs no quotes.
func tagValue(t reflect.Type, value string) json.RawMessage {
	if pointee(t).Kind() == reflect.String {
		quoted, _ := jsonline.Marshal(value)
		return quoted
	}
	return json.RawMessage(value)
}

func pointee(t reflect.Type) reflect.Type {
	for t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	return t
}

package pluginapi

import (
	"bytes"
	"encoding/json"
	"errors"
	"math"
	"reflect"
	"slices"
	"strconv"
	"strings"
)

// fieldDefault is the value of a default tag, and the way to its field.
type fieldDefault struct {
	index []int
	value json.RawMessage
}

// decoderFor reads a type's default tags once, as that is slow in a guest.
func decoderFor[T any]() func(json.RawMessage) (T, error) {
	defaults := defaultsOf(reflect.TypeFor[T](), nil)
	inElements := hasDefaultsInElements(reflect.TypeFor[T](), false, nil)
	return func(raw json.RawMessage) (value T, err error) {
		if inElements {
			raw = withDefaults(reflect.TypeFor[T](), raw)
		}
		for _, d := range defaults {
			field, err := reflect.ValueOf(&value).Elem().FieldByIndexErr(d.index)
			if err != nil {
				continue // behind a nil embedded pointer
			}
			if err := decodeValue(d.value, field.Addr().Interface()); err != nil {
				return value, err
			}
		}
		if len(raw) > 0 {
			err = decodeLeniently(raw, &value)
		}
		return value, err
	}
}

func defaultsOf(t reflect.Type, above []int) (defaults []fieldDefault) {
	if t.Kind() != reflect.Struct {
		return nil
	}
	for _, field := range jsonFields(t) {
		index := slices.Concat(above, field.Index)
		if value, ok := field.Tag.Lookup("default"); ok {
			defaults = append(defaults, fieldDefault{index, tagValue(field.Type, value)})
		} else {
			defaults = append(defaults, defaultsOf(field.Type, index)...)
		}
	}
	return defaults
}

// hasDefaultsInElements looks for defaults in values that only come to be while
// they are decoded: those of a list, a map or a pointer.
func hasDefaultsInElements(t reflect.Type, inElement bool, enclosing []reflect.Type) bool {
	switch t.Kind() {
	case reflect.Pointer, reflect.Slice, reflect.Array, reflect.Map:
		return !slices.Contains(enclosing, t) && hasDefaultsInElements(t.Elem(), true, append(enclosing, t))
	case reflect.Struct:
		return slices.ContainsFunc(jsonFields(t), func(field reflect.StructField) bool {
			_, hasDefault := field.Tag.Lookup("default")
			return hasDefault && inElement || hasDefaultsInElements(field.Type, inElement, enclosing)
		})
	}
	return false
}

// withDefaults writes defaults into the JSON itself, which is the slower way. It
// leaves what does not fit the type for the decoder to report.
func withDefaults(t reflect.Type, raw json.RawMessage) json.RawMessage {
	var items []json.RawMessage
	var members map[string]json.RawMessage
	switch t = pointee(t); {
	case reflect.PointerTo(t).Implements(reflect.TypeFor[json.Unmarshaler]()):
	case (t.Kind() == reflect.Slice || t.Kind() == reflect.Array) && json.Unmarshal(raw, &items) == nil:
		for i, item := range items {
			items[i] = withDefaults(t.Elem(), item)
		}
		return mustMarshal(items)
	case t.Kind() == reflect.Map && json.Unmarshal(raw, &members) == nil:
		for name, value := range members {
			members[name] = withDefaults(t.Elem(), value)
		}
		return mustMarshal(members)
	case t.Kind() == reflect.Struct && json.Unmarshal(raw, &members) == nil && members != nil:
		for _, field := range jsonFields(t) {
			addDefaults(members, field)
		}
		return mustMarshal(members)
	}
	return raw
}

func addDefaults(members map[string]json.RawMessage, field reflect.StructField) {
	name := jsonName(field)
	for given, value := range members {
		if strings.EqualFold(given, name) { // as the decoder has it
			members[given] = withDefaults(field.Type, value)
			return
		}
	}
	if value, ok := field.Tag.Lookup("default"); ok {
		members[name] = tagValue(field.Type, value)
	} else if len(defaultsOf(field.Type, nil)) > 0 {
		members[name] = withDefaults(field.Type, json.RawMessage("{}"))
	}
}

// decodeLeniently takes 3.0 and 1e3 for integers, as JSON Schema does and
// encoding/json does not.
func decodeLeniently(raw []byte, target any) error {
	err := json.Unmarshal(raw, target)
	if _, misfit := errors.AsType[*json.UnmarshalTypeError](err); !misfit {
		return err
	}
	var plain []byte
	for at := 0; at < len(raw); {
		end := at + 1
		if c := raw[at]; c == '"' || c == '-' || '0' <= c && c <= '9' {
			end = valueEnd(raw, at)
		}
		plain, at = appendPlain(plain, raw[at:end]), end
	}
	return json.Unmarshal(plain, target)
}

func appendPlain(out, token []byte) []byte {
	const exactBelow = 1 << 53
	n, err := strconv.ParseFloat(string(bytes.TrimSpace(token)), 64)
	if err != nil || n != math.Trunc(n) || math.Abs(n) >= exactBelow {
		return append(out, token...)
	}
	return strconv.AppendInt(out, int64(n), 10)
}

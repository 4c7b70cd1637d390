package pluginapi

import (
	"encoding/json"
	"reflect"
	"slices"
)

// fieldDefault is the value of a default tag, and the way to its field.
type fieldDefault struct {
	index []int
	value json.RawMessage
}

// decoderFor reads a type's default tags once, as that is slow in a guest.
func decoderFor[T any]() func(json.RawMessage) (T, error) {
	defaults := defaultsOf(reflect.TypeFor[T](), nil)
	return func(raw json.RawMessage) (value T, err error) {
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
			err = json.Unmarshal(raw, &value)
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
			defaults = append(defaults, fieldDefault{index, tagValue(field, value)})
		} else {
			defaults = append(defaults, defaultsOf(field.Type, index)...)
		}
	}
	return defaults
}

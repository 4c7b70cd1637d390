package witjson

import (
	"bytes"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/agenthost/agenthost/internal/plugin/sandbox/component"
)

// Handles are the resources that one instance has returned, by the names that stand for
// them in JSON. A name is random, so that it means nothing to another instance.
type Handles map[string]handle

type handle struct {
	resource *component.Identity
	rep      any
}

func (h Handles) add(resource *component.Identity, rep any) string {
	for {
		name := resource.Name + "#" + strings.ToLower(rand.Text()[:6])
		if _, taken := h[name]; !taken {
			h[name] = handle{resource, rep}
			return name
		}
	}
}

// Arguments reads a function's from a JSON object. The handles that it takes over leave h.
func (h Handles) Arguments(function *component.Type, input []byte) ([]any, error) {
	var object map[string]any
	decoder := json.NewDecoder(bytes.NewReader(input))
	if decoder.UseNumber(); len(input) > 0 && decoder.Decode(&object) != nil {
		return nil, errors.New("the arguments are not a JSON object")
	}
	d := decoding{handles: h, moved: map[string]bool{}}
	args, err := d.record(function, object)
	if err == nil {
		maps.DeleteFunc(h, func(name string, _ handle) bool { return d.moved[name] })
	}
	return args, err
}

type decoding struct {
	handles Handles
	moved   map[string]bool // of each that was named, whether the callee is to own it
}

func within(place any, err error) error {
	if err != nil {
		return fmt.Errorf("%v: %w", place, err)
	}
	return nil
}

func (d decoding) record(t *component.Type, object map[string]any) (values []any, err error) {
	for _, name := range slices.Sorted(maps.Keys(object)) {
		if _, known := t.Field(name); !known {
			return nil, fmt.Errorf("there is no %.80q; want %s", name, namesOf(t))
		}
	}
	values = make([]any, len(t.Fields))
	for i, f := range t.Fields {
		if _, given := object[f.Name]; !given && f.Type.Kind != component.Option {
			return nil, fmt.Errorf("%s is missing", f.Name)
		}
		if values[i], err = d.value(f.Type, object[f.Name]); err != nil {
			return nil, within(f.Name, err)
		}
	}
	return values, nil
}

func namesOf(t *component.Type) string {
	var names []string
	for _, f := range t.Fields {
		names = append(names, f.Name)
	}
	return fmt.Sprintf("one of %.500s", fmt.Sprintf("%q", names))
}

func (d decoding) value(t *component.Type, given any) (any, error) {
	if t == nil {
		if given != nil {
			return nil, errors.New("want null")
		}
		return nil, nil
	}
	if t.Kind == component.Option && given == nil {
		return component.Case{Name: "none"}, nil
	} else if t.Kind == component.Option && !wrapsSome(t) {
		value, err := d.value(t.Fields[1].Type, given)
		return component.Case{Name: "some", Value: value}, err
	}
	switch given := given.(type) {
	case bool:
		if t.Kind == component.Bool {
			return given, nil
		}
	case json.Number:
		if t.Kind >= component.S8 && t.Kind <= component.F64 {
			return number(t.Kind, string(given))
		}
	case string:
		return d.text(t, given)
	case []any:
		return d.list(t, given)
	case map[string]any:
		return d.object(t, given)
	}
	return nil, mismatch(t)
}

func mismatch(t *component.Type) error { return fmt.Errorf("want a value of the type %s", t.Kind) }

func number(kind component.Kind, text string) (any, error) {
	if kind >= component.F32 {
		f, err := strconv.ParseFloat(text, 32<<(kind-component.F32))
		if err != nil {
			return nil, fmt.Errorf("%.40s is too large for an %s", text, kind)
		} else if kind == component.F32 {
			return float32(f), nil
		}
		return f, nil
	}
	// 2.0 and 1e3 are integers too, where a float has them exactly.
	if f, err := strconv.ParseFloat(text, 64); err == nil && f == math.Trunc(f) && math.Abs(f) < 1<<53 {
		text = strconv.FormatInt(int64(f), 10)
	}
	low, high := bounds(kind)
	if n, err := strconv.ParseInt(text, 10, 64); low < 0 && err == nil && n >= low && n <= int64(high) {
		return n, nil
	}
	if n, err := strconv.ParseUint(text, 10, 64); low == 0 && err == nil && n <= high {
		return n, nil
	}
	return nil, fmt.Errorf("want an integer from %d to %d", low, high)
}

func (d decoding) text(t *component.Type, text string) (any, error) {
	switch {
	case t.Kind == component.String:
		return text, nil
	case t.IsBytes():
		return []byte(text), nil
	case t.Kind == component.Char && utf8.RuneCountInString(text) == 1:
		return []rune(text)[0], nil
	case t.Kind == component.Enum:
		return d.choice(t, text, nil)
	case t.Kind == component.Own, t.Kind == component.Borrow:
		h, moves := d.handles[text], t.Kind == component.Own
		if h.resource != t.Resource() {
			return nil, fmt.Errorf("there is no %s %.80q, or no longer; make a new one", t.Resource().Name, text)
		}
		if moved, named := d.moved[text]; moved || named && moves {
			return nil, fmt.Errorf("%s is used up by this call, and cannot be given twice", text)
		}
		d.moved[text] = moves
		return h.rep, nil
	}
	return nil, mismatch(t)
}

func (d decoding) choice(t *component.Type, name string, given any) (any, error) {
	f, found := t.Field(name)
	if !found {
		return nil, fmt.Errorf("want %s", namesOf(t))
	}
	value, err := d.value(f.Type, given)
	return component.Case{Name: name, Value: value}, within(name, err)
}

func (d decoding) object(t *component.Type, object map[string]any) (any, error) {
	switch t.Kind {
	case component.Record:
		return d.record(t, object)
	case component.Variant:
		tag, _ := object["tag"].(string)
		return d.choice(t, tag, object["val"])
	case component.Result, component.Option:
		if names := slices.Collect(maps.Keys(object)); len(names) == 1 {
			return d.choice(t, names[0], object[names[0]])
		}
	}
	return nil, mismatch(t)
}

func (d decoding) list(t *component.Type, items []any) (_ any, err error) {
	switch want := int(t.Len) + len(t.Fields); t.Kind {
	case component.Flags:
		return flags(t, items)
	case component.Tuple, component.Array:
		if len(items) != want {
			return nil, fmt.Errorf("want %d items", want)
		}
	case component.List, component.Map:
	default:
		return nil, mismatch(t)
	}
	for i := range items {
		item := t.Elem
		if t.Kind == component.Tuple {
			item = t.Fields[i].Type
		}
		if items[i], err = d.value(item, items[i]); err != nil {
			return nil, within(i, err)
		}
	}
	if !t.IsBytes() {
		return items, nil
	}
	data := make([]byte, len(items))
	for i, item := range items {
		data[i] = byte(item.(uint64))
	}
	return data, nil
}

func flags(t *component.Type, names []any) (bits uint64, err error) {
	for _, name := range names {
		i := slices.IndexFunc(t.Fields, func(f component.Field) bool { return f.Name == name })
		if i < 0 {
			return 0, fmt.Errorf("want each to be %s", namesOf(t))
		}
		bits |= 1 << i
	}
	return bits, nil
}

package main

import (
	"encoding/json"
	"slices"
	"unicode/utf8"

	"github.com/itchyny/gojq"
)

// These bound an outline's memory, whatever the size of the content.
const (
	maxEnumeration = 12
	maxFields      = 200
	maxShapes      = 20000
	maxShapeDepth  = 16
)

// span is the range of some measure.
type span[T int | float64] struct {
	count    int
	min, max T
}

func (s *span[T]) add(value T) {
	if s.count == 0 || value < s.min {
		s.min = value
	}
	if s.count == 0 || value > s.max {
		s.max = value
	}
	s.count++
}

func (s *span[T]) join(other span[T]) {
	if s.count == 0 {
		*s = other
	} else if other.count > 0 {
		*s = span[T]{s.count + other.count, min(s.min, other.min), max(s.max, other.max)}
	}
}

// shape sums up all the values at one path.
type shape struct {
	name            string
	nulls, booleans int
	numbers         span[float64]
	strings         span[int] // lengths
	arrays          span[int] // lengths
	objects         span[int] // numbers of keys

	// The distinct scalars of each type, up to one more than an enumeration has.
	texts    []string
	literals []any

	item   *shape // of arrays
	fields []*shape
	byName map[string]*shape
	rest   *shape // the values of keys past maxFields
}

func (sh *shape) count() int {
	return sh.nulls + sh.booleans + sh.numbers.count + sh.strings.count + sh.arrays.count + sh.objects.count
}

func remember[T comparable](seen []T, value T) []T {
	if len(seen) > maxEnumeration || slices.Contains(seen, value) {
		return seen
	}
	return append(seen, value)
}

func (sh *shape) addText(text string) {
	sh.strings.add(utf8.RuneCountInString(text))
	sh.texts = remember(sh.texts, text)
}

func (sh *shape) addScalar(value any) {
	switch value := value.(type) {
	case nil:
		sh.nulls++
		return
	case string:
		sh.addText(value)
		return
	case bool:
		sh.booleans++
	case int:
		sh.numbers.add(float64(value))
	case float64, json.Number:
		number, _ := gojq.ToFloat64(value)
		sh.numbers.add(number)
	}
	sh.literals = remember(sh.literals, value)
}

// surveyor builds shapes from JSON text.
type surveyor struct {
	*scanner
	shapes int
	// ignored takes the values that are too deep or too many to describe.
	ignored shape
}

func (v *surveyor) child(slot **shape) *shape {
	if *slot == nil {
		if v.shapes++; v.shapes > maxShapes || v.depth > maxShapeDepth {
			return &v.ignored
		}
		*slot = &shape{}
	}
	return *slot
}

// field finds the shape for an object's key at a position.
func (v *surveyor) field(sh *shape, position int, name string) *shape {
	if position < len(sh.fields) && sh.fields[position].name == name {
		return sh.fields[position] // records mostly keep one order
	}
	field := sh.byName[name]
	switch {
	case field != nil:
		return field
	case len(sh.fields) == maxFields:
		return v.child(&sh.rest)
	case sh == &v.ignored || v.child(&field) == &v.ignored:
		return &v.ignored
	}
	field.name = name
	sh.addField(field)
	return field
}

func (sh *shape) addField(field *shape) {
	if sh.byName == nil {
		sh.byName = map[string]*shape{}
	}
	sh.fields, sh.byName[field.name] = append(sh.fields, field), field
}

func (v *surveyor) add(sh *shape) {
	members := 0
	switch v.peek() {
	case '{':
		for more := v.open('}'); more; more = v.next('}') {
			v.add(v.field(sh, members, v.key()))
			members++
		}
		sh.objects.add(members)
	case '[':
		for more := v.open(']'); more; more = v.next(']') {
			v.add(v.child(&sh.item))
			members++
		}
		sh.arrays.add(members)
	case '"':
		sh.addText(v.quoted())
	default:
		sh.addScalar(v.scalar())
	}
}

// merge adds other's values to sh, which may be nil, and leaves other as it is.
func merge(sh, other *shape) *shape {
	if other == nil {
		return sh
	}
	if sh == nil {
		sh = &shape{name: other.name}
	}
	sh.nulls, sh.booleans = sh.nulls+other.nulls, sh.booleans+other.booleans
	sh.numbers.join(other.numbers)
	sh.strings.join(other.strings)
	sh.arrays.join(other.arrays)
	sh.objects.join(other.objects)
	for _, text := range other.texts {
		sh.texts = remember(sh.texts, text)
	}
	for _, literal := range other.literals {
		sh.literals = remember(sh.literals, literal)
	}
	sh.item, sh.rest = merge(sh.item, other.item), merge(sh.rest, other.rest)
	for _, field := range other.fields {
		if known := sh.byName[field.name]; known != nil || len(sh.fields) < maxFields {
			if merged := merge(known, field); known == nil {
				sh.addField(merged)
			}
		} else {
			sh.rest = merge(sh.rest, field)
		}
	}
	return sh
}

// entries returns the shape of all an object's values, if its keys are data
// (ids, dates, names) and not fields. Otherwise it returns nil.
func (sh *shape) entries() *shape {
	const manyAlike = 8
	if len(sh.fields) < manyAlike {
		return nil
	}
	var all *shape
	for _, field := range sh.fields {
		if sh.rest == nil && (len(field.fields) == 0 || !slices.EqualFunc(field.fields, sh.fields[0].fields, func(a, b *shape) bool { return a.name == b.name })) {
			return nil
		}
		all = merge(all, field)
	}
	return merge(all, sh.rest)
}

package jsonscan

import (
	"encoding/json"
	"slices"
	"unicode/utf8"
)

// These bound an outline's memory, whatever the size of the content.
const (
	MaxEnumeration = 12
	// MaxFields is enough for an outline.
	MaxFields = 200
	maxShapes = 20000
	MaxDepth  = 16
)

// Span is the range of some measure.
type Span[T int | float64] struct {
	Count    int
	Min, Max T
}

func (s *Span[T]) Add(value T) {
	if s.Count == 0 || value < s.Min {
		s.Min = value
	}
	if s.Count == 0 || value > s.Max {
		s.Max = value
	}
	s.Count++
}

func (s *Span[T]) join(other Span[T]) {
	if s.Count == 0 {
		*s = other
	} else if other.Count > 0 {
		*s = Span[T]{s.Count + other.Count, min(s.Min, other.Min), max(s.Max, other.Max)}
	}
}

// Shape sums up all the values at one path.
type Shape struct {
	Name            string
	Nulls, Booleans int
	Numbers         Span[float64]
	Strings         Span[int] // lengths
	Arrays          Span[int] // lengths
	Objects         Span[int] // numbers of keys

	// The distinct scalars of each type, up to one more than an enumeration has.
	Texts    []string
	Literals []any

	Item   *Shape // of arrays
	Fields []*Shape
	byName map[string]*Shape
	Rest   *Shape // the values of keys past maxFields
}

func (sh *Shape) Count() int {
	return sh.Nulls + sh.Booleans + sh.Numbers.Count + sh.Strings.Count + sh.Arrays.Count + sh.Objects.Count
}

func remember[T comparable](seen []T, value T) []T {
	if len(seen) > MaxEnumeration || slices.Contains(seen, value) {
		return seen
	}
	return append(seen, value)
}

func (sh *Shape) AddText(text string) {
	sh.Strings.Add(utf8.RuneCountInString(text))
	sh.Texts = remember(sh.Texts, text)
}

func (sh *Shape) AddScalar(value any) {
	switch value := value.(type) {
	case nil:
		sh.Nulls++
		return
	case string:
		sh.AddText(value)
		return
	case bool:
		sh.Booleans++
	case int:
		sh.Numbers.Add(float64(value))
	case float64:
		sh.Numbers.Add(value)
	case json.Number:
		number, _ := value.Float64() // or an infinity
		sh.Numbers.Add(number)
	}
	sh.Literals = remember(sh.Literals, value)
}

// Survey sums up the values at the top level of a text, and counts them. An object
// gets up to maxFields fields.
func Survey(text string, maxFields int) (root *Shape, values int, err error) {
	v := &surveyor{Scanner: New(text), maxFields: maxFields}
	for root = (&Shape{}); v.More(); values++ {
		v.Add(root)
	}
	return root, values, v.Err
}

// surveyor builds shapes from JSON text.
type surveyor struct {
	*Scanner
	shapes, maxFields int
	// ignored takes the values that are too deep or too many to describe.
	ignored Shape
}

func (v *surveyor) child(slot **Shape) *Shape {
	if *slot == nil {
		if v.shapes++; v.shapes > maxShapes || v.depth > MaxDepth {
			return &v.ignored
		}
		*slot = &Shape{}
	}
	return *slot
}

// field finds the shape for an object's key at a position.
func (v *surveyor) field(sh *Shape, position int, name string) *Shape {
	if position < len(sh.Fields) && sh.Fields[position].Name == name {
		return sh.Fields[position] // records mostly keep one order
	}
	field := sh.byName[name]
	switch {
	case field != nil:
		return field
	case len(sh.Fields) == v.maxFields:
		return v.child(&sh.Rest)
	case sh == &v.ignored || v.child(&field) == &v.ignored:
		return &v.ignored
	}
	field.Name = name
	sh.AddField(field)
	return field
}

func (sh *Shape) AddField(field *Shape) {
	if sh.byName == nil {
		sh.byName = map[string]*Shape{}
	}
	sh.Fields, sh.byName[field.Name] = append(sh.Fields, field), field
}

func (v *surveyor) Add(sh *Shape) {
	members := 0
	switch v.Peek() {
	case '{':
		for more := v.Open('}'); more; more = v.Next('}') {
			v.Add(v.field(sh, members, v.Key()))
			members++
		}
		sh.Objects.Add(members)
	case '[':
		for more := v.Open(']'); more; more = v.Next(']') {
			v.Add(v.child(&sh.Item))
			members++
		}
		sh.Arrays.Add(members)
	case '"':
		sh.AddText(v.Quoted())
	default:
		sh.AddScalar(v.Scalar())
	}
}

// merge adds other's values to sh, which may be nil, and leaves other as it is.
func merge(sh, other *Shape) *Shape {
	if other == nil {
		return sh
	}
	if sh == nil {
		sh = &Shape{Name: other.Name}
	}
	sh.Nulls, sh.Booleans = sh.Nulls+other.Nulls, sh.Booleans+other.Booleans
	sh.Numbers.join(other.Numbers)
	sh.Strings.join(other.Strings)
	sh.Arrays.join(other.Arrays)
	sh.Objects.join(other.Objects)
	for _, text := range other.Texts {
		sh.Texts = remember(sh.Texts, text)
	}
	for _, literal := range other.Literals {
		sh.Literals = remember(sh.Literals, literal)
	}
	sh.Item, sh.Rest = merge(sh.Item, other.Item), merge(sh.Rest, other.Rest)
	for _, field := range other.Fields {
		if known := sh.byName[field.Name]; known != nil || len(sh.Fields) < MaxFields {
			if merged := merge(known, field); known == nil {
				sh.AddField(merged)
			}
		} else {
			sh.Rest = merge(sh.Rest, field)
		}
	}
	return sh
}

// Entries returns the shape of all an object's values, if its keys are data
// (ids, dates, names) and not fields. Otherwise it returns nil.
func (sh *Shape) Entries() *Shape {
	const manyAlike = 8
	if len(sh.Fields) < manyAlike {
		return nil
	}
	var all *Shape
	for _, field := range sh.Fields {
		if sh.Rest == nil && (len(field.Fields) == 0 || !slices.EqualFunc(field.Fields, sh.Fields[0].Fields, func(a, b *Shape) bool { return a.Name == b.Name })) {
			return nil
		}
		all = merge(all, field)
	}
	return merge(all, sh.Rest)
}

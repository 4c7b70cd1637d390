package schema

import (
	"iter"
	"maps"
	"slices"
	"strconv"

	"github.com/google/jsonschema-go/jsonschema"
)

// The library cannot be stopped once it runs, so its work is bounded first.
// The unit of work is about one byte looked at.
const (
	maxExpansion  = 10_000 // subschemas that apply to one value
	maxChain      = 500    // subschemas that apply one inside another
	visitWork     = 200
	baseBudget    = 20_000_000
	budgetPerByte = 1000
)

// inPlace lists the subschemas that may apply to the same value as sub.
func (s *Schema) inPlace(sub *jsonschema.Schema) []*jsonschema.Schema {
	all := slices.Concat([]*jsonschema.Schema{s.nodes[sub].target, sub.Not, sub.If, sub.Then, sub.Else}, sub.AllOf, sub.AnyOf, sub.OneOf)
	all = slices.AppendSeq(all, maps.Values(sub.DependentSchemas))
	return slices.DeleteFunc(all, func(other *jsonschema.Schema) bool { return other == nil })
}

// checkExpansion refuses references that loop, or multiply, on a single value.
func (s *Schema) checkExpansion(all []*jsonschema.Schema) error {
	const counting = -1
	counts := map[*jsonschema.Schema]int{}
	var count func(*jsonschema.Schema) error
	count = func(sub *jsonschema.Schema) error {
		if n := counts[sub]; n == counting {
			return faultAt(s.nodes[sub].pointer, "a $ref leads back here for the same value, so a check would never end")
		} else if n > 0 {
			return nil
		}
		counts[sub] = counting
		total := 1
		for _, next := range s.inPlace(sub) {
			if err := count(next); err != nil {
				return err
			}
			if total += counts[next]; total > maxExpansion {
				return faultAt(s.nodes[sub].pointer, "its references expand to more than %d schemas for one value", maxExpansion)
			}
		}
		counts[sub] = total
		return nil
	}
	for _, sub := range all {
		if err := count(sub); err != nil {
			return err
		}
	}
	return nil
}

// A member is an item or a property of a value.
type member struct {
	key    string // or the index
	isItem bool
	value  any
}

// members yields each member of a value with each subschema that it must fit.
func (s *Schema) members(sub *jsonschema.Schema, value any) iter.Seq2[member, *jsonschema.Schema] {
	return func(yield func(member, *jsonschema.Schema) bool) {
		items, _ := value.([]any)
		for i, item := range items {
			child := sub.Items
			if i < len(sub.PrefixItems) {
				child = sub.PrefixItems[i]
			}
			if child != nil && !yield(member{strconv.Itoa(i), true, item}, child) {
				return
			}
		}
		object, _ := value.(map[string]any)
		for _, key := range slices.Sorted(maps.Keys(object)) {
			for _, child := range s.forProperty(sub, key) {
				if !yield(member{key, false, object[key]}, child) {
					return
				}
			}
		}
	}
}

func (s *Schema) forProperty(sub *jsonschema.Schema, key string) (children []*jsonschema.Schema) {
	if child := sub.Properties[key]; child != nil {
		children = append(children, child)
	}
	for expression, child := range sub.PatternProperties {
		if s.patterns[expression].MatchString(key) {
			children = append(children, child)
		}
	}
	if children == nil && sub.AdditionalProperties != nil {
		children = append(children, sub.AdditionalProperties)
	}
	return children
}

// affordable reports whether the most work that value can take is in budget.
func (s *Schema) affordable(value any, inputBytes int) bool {
	m := meter{s, baseBudget + budgetPerByte*int64(inputBytes)}
	return m.visit(s.root, value, 0)
}

type meter struct {
	*Schema
	left int64
}

func (m *meter) visit(sub *jsonschema.Schema, value any, depth int) bool {
	if sub == nil {
		return true
	}
	// A refusal quotes the value, and each level above copies the message.
	m.left -= int64(visitWork+m.nodes[sub].weight+size(value))*int64(1+depth/16) + m.matching(sub, value)
	if m.left < 0 || depth > maxChain {
		return false
	}
	for _, next := range m.inPlace(sub) {
		if !m.visit(next, value, depth+1) {
			return false
		}
	}
	for member, child := range m.members(sub, value) {
		if !m.visit(child, member.value, depth+1) {
			return false
		}
	}
	items, _ := value.([]any)
	for _, item := range items {
		if !m.visit(sub.Contains, item, depth+1) || !m.visit(sub.UnevaluatedItems, item, depth+1) {
			return false
		}
	}
	object, _ := value.(map[string]any)
	for key, property := range object {
		if !m.visit(sub.PropertyNames, key, depth+1) || !m.visit(sub.UnevaluatedProperties, property, depth+1) {
			return false
		}
	}
	return true
}

// matching is the work of the patterns of sub.
func (m *meter) matching(sub *jsonschema.Schema, value any) (work int64) {
	switch value := value.(type) {
	case string:
		work = int64(len(value)) * int64(m.patterns[sub.Pattern].size)
	case map[string]any:
		var steps int64
		for expression := range sub.PatternProperties {
			steps += int64(m.patterns[expression].size)
		}
		for key := range value {
			work += int64(len(key)+1) * steps
		}
	}
	return work
}

// size is about the length of a value as JSON.
func size(value any) int {
	n := 8
	switch value := value.(type) {
	case string:
		n += len(value)
	case []any:
		for _, item := range value {
			n += size(item)
		}
	case map[string]any:
		for key, property := range value {
			n += len(key) + size(property)
		}
	}
	return n
}

package schema

import (
	"bytes"
	"encoding/json"
	"maps"
	"net/url"
	"slices"
	"strconv"
	"strings"
)

// Decode reads JSON, and keeps every digit.
func Decode(data []byte) (value any, err error) {
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	err = decoder.Decode(&value)
	return value, err
}

// Shapes are the subschemas, as decoded, that may describe one value.
type Shapes struct {
	All  []map[string]any
	root map[string]any
}

// ShapesOf returns those of a whole input.
func ShapesOf(schema any) Shapes {
	root, _ := schema.(map[string]any)
	return Shapes{root: root}.with(schema)
}

// with follows $ref and the combinators.
func (s Shapes) with(queue ...any) Shapes {
	s.All = nil
	followed := map[string]bool{}
	for i := 0; i < len(queue); i++ {
		node, ok := queue[i].(map[string]any)
		if !ok {
			continue
		}
		s.All = append(s.All, node)
		if ref, ok := node["$ref"].(string); ok && !followed[ref] {
			followed[ref], queue = true, append(queue, Resolve(s.root, ref))
		}
		for _, keyword := range []string{"allOf", "anyOf", "oneOf"} {
			list, _ := node[keyword].([]any)
			queue = append(queue, list...)
		}
		queue = append(queue, node["then"], node["else"])
	}
	return s
}

// Declares reports whether an object has a property of that name.
func (s Shapes) Declares(key string) bool {
	return slices.ContainsFunc(s.All, func(node map[string]any) bool { return property(node, key) != nil })
}

func property(node map[string]any, key string) any {
	properties, _ := node["properties"].(map[string]any)
	return properties[key]
}

// Member returns the shapes of an object's member.
func (s Shapes) Member(key string) Shapes {
	var found []any
	for _, node := range s.All {
		if declared := property(node, key); declared != nil {
			found = append(found, declared)
		} else {
			found = append(found, node["additionalProperties"])
		}
	}
	return s.with(found...)
}

// Item returns the shapes of an array's item.
func (s Shapes) Item(i int) Shapes {
	var found []any
	for _, node := range s.All {
		tuple, isTuple := node["items"].([]any)
		if !isTuple {
			tuple, _ = node["prefixItems"].([]any)
		}
		if i < len(tuple) {
			found = append(found, tuple[i])
		} else {
			found = append(found, node["items"])
		}
	}
	return s.with(found...)
}

// Resolve returns what a $ref's pointer leads to, or nil.
func Resolve(root map[string]any, ref string) (target any) {
	_, pointer, _ := strings.Cut(ref, "#")
	if plain, err := url.PathUnescape(pointer); err == nil {
		pointer = plain
	}
	steps := strings.Split(pointer, "/")
	if steps[0] != "" { // an anchor
		return nil
	}
	target = root
	for _, step := range steps[1:] {
		members, _ := target.(map[string]any)
		items, _ := target.([]any)
		target = members[strings.ReplaceAll(strings.ReplaceAll(step, "~1", "/"), "~0", "~")]
		if i, err := strconv.Atoi(step); err == nil && i >= 0 && i < len(items) {
			target = items[i]
		}
	}
	return target
}

// Required lists the keys that an object needs, whichever alternative it fits.
func Required(root map[string]any, schema any) []string {
	followed := map[string][]string{}
	var required func(schema any) []string
	required = func(schema any) (names []string) {
		node, _ := schema.(map[string]any)
		add := func(more ...string) {
			names = append(names, slices.DeleteFunc(slices.Clone(more), func(name string) bool { return slices.Contains(names, name) })...)
		}
		own, _ := node["required"].([]any)
		for _, name := range own {
			if name, ok := name.(string); ok {
				names = append(names, name)
			}
		}
		if ref, ok := node["$ref"].(string); ok {
			if _, seen := followed[ref]; !seen {
				followed[ref] = nil
				followed[ref] = required(Resolve(root, ref))
			}
			add(followed[ref]...)
		}
		parts, _ := node["allOf"].([]any)
		for _, part := range parts {
			add(required(part)...)
		}
		for _, keyword := range []string{"anyOf", "oneOf"} {
			var common []string
			alternatives, _ := node[keyword].([]any)
			for i, alternative := range alternatives {
				if its := required(alternative); i == 0 {
					common = its
				} else {
					common = slices.DeleteFunc(common, func(name string) bool { return !slices.Contains(its, name) })
				}
			}
			add(common...)
		}
		return names
	}
	return required(schema)
}

// Subschemas lists a schema and all that are written inside it.
func Subschemas(schema map[string]any) (nodes []map[string]any) {
	for queue := []any{schema}; len(queue) > 0; queue = queue[1:] {
		switch node := queue[0].(type) {
		case []any:
			queue = append(queue, node...)
		case map[string]any:
			nodes = append(nodes, node)
			for _, keyword := range []string{"items", "prefixItems", "additionalProperties", "propertyNames", "contains", "allOf", "anyOf", "oneOf", "not", "if", "then", "else"} {
				queue = append(queue, node[keyword])
			}
			for _, keyword := range []string{"properties", "patternProperties", "$defs", "definitions"} {
				table, _ := node[keyword].(map[string]any)
				for _, key := range slices.Sorted(maps.Keys(table)) {
					queue = append(queue, table[key])
				}
			}
		}
	}
	return nodes
}

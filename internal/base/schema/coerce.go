package schema

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/agenthost/agenthost/internal/base/jsonline"
)

// Coerce gives each value the type that the schema wants, where its meaning is
// plain: "5" for 5, a list as JSON text, null for an absent member.
func Coerce(schema, input json.RawMessage) json.RawMessage {
	tree, _ := Decode(schema) // a broken one describes nothing
	value, err := Decode(input)
	if err != nil {
		return input
	}
	coerced, _ := jsonline.Marshal(ShapesOf(tree).coerce(value, 0)) // it came from JSON
	return coerced
}

func (s Shapes) coerce(value any, depth int) any {
	if len(s.All) == 0 || depth > maxNesting {
		return value
	}
	if !s.allows(value) {
		if meant := otherReading(value); meant != nil && s.allows(meant) {
			value = meant
		}
	}
	switch value := value.(type) {
	case []any:
		for i, item := range value {
			value[i] = s.Item(i).coerce(item, depth+1)
		}
	case map[string]any:
		for key, member := range value {
			shapes := s.Member(key)
			if value[key] = shapes.coerce(member, depth+1); member == nil && s.Declares(key) && !shapes.allows(nil) && !slices.Contains(Required(s.root, s.All[0]), key) {
				delete(value, key)
			}
		}
	}
	return value
}

func otherReading(value any) any {
	text, _ := value.(string)
	if strings.EqualFold(text, "true") || strings.EqualFold(text, "false") {
		text = strings.ToLower(text)
	}
	// This leaves out 007, +5 and 1,000, which could mean something else.
	if !json.Valid([]byte(text)) {
		return nil
	}
	meant, _ := Decode([]byte(text))
	return meant
}

// allows goes by type alone, and is true where no shape names one.
func (s Shapes) allows(value any) bool {
	var types []any
	for _, node := range s.All {
		list, _ := node["type"].([]any)
		if name, ok := node["type"].(string); ok {
			list = []any{name}
		}
		types = append(types, list...)
		choices, _ := node["enum"].([]any)
		if only, ok := node["const"]; ok {
			choices = []any{only}
		}
		for _, choice := range choices {
			types = append(types, typeOf(choice))
		}
	}
	kind := typeOf(value)
	return types == nil || slices.Contains(types, any(kind)) || kind == "number" && slices.Contains(types, "integer")
}

func typeOf(value any) string {
	switch value.(type) {
	case json.Number:
		return "number"
	case string:
		return "string"
	case bool:
		return "boolean"
	case []any:
		return "array"
	case map[string]any:
		return "object"
	}
	return "null"
}

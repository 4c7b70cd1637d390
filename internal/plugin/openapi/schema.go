package openapi

import (
	"encoding/json"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/agenthost/agenthost/internal/base/excerpt"
)

// A tool's schema is sent with every request, and real ones refer to half of their
// document. So it is inlined as deep as fits, and says only "object" below that.
const (
	maxDepth       = 8
	maxNodes       = 300
	maxDescription = 300
)

type inlining struct {
	*Document
	nodes int
}

// inline returns a self-contained JSON Schema.
func (d *Document) inline(schema any) object {
	for depth := maxDepth; ; depth-- {
		in := inlining{Document: d}
		if depth == 1 { // no argument is left out, however many there are
			in.nodes = -20 * maxNodes
		}
		if result := in.schema(schema, depth, 0); in.nodes <= maxNodes || depth == 1 {
			return result
		}
	}
}

func (in *inlining) schema(value any, depth, hops int) object {
	to := in.unlessNull(value, depth, hops)
	if as[object](value)["nullable"] != true && in.resolve(value)["nullable"] != true {
		return to
	}
	if to["type"] != nil {
		to["type"] = distinctScalars(slices.Concat(as[[]any](to["type"]), []any{to["type"], "null"}))
	}
	if choices, has := to["enum"].([]any); has {
		to["enum"] = distinctScalars(append(choices, nil))
	}
	if choices, has := to["anyOf"].([]any); has {
		to["anyOf"] = append(choices, object{"type": "null"})
	}
	return to
}

func (in *inlining) unlessNull(value any, depth, hops int) object {
	const maxHops = 4 // through allOf and its kin, which go no deeper into a value
	from, to := in.resolve(value), object{}
	if in.nodes++; in.nodes > maxNodes || hops > maxHops {
		return to
	}
	in.keywords(from, to)
	if own := shortened(as[object](value)["description"], maxDescription); own != "" {
		to["description"] = own
	}
	if to["type"] == "array" {
		to["items"] = object{}
	}
	if depth == 0 {
		return to
	}
	if from["items"] != nil {
		to["items"] = in.schema(from["items"], depth, hops+1)
	}
	if extra, has := from["additionalProperties"].(object); has {
		to["additionalProperties"] = in.schema(extra, depth-1, 0)
	}
	properties, required := object{}, slices.Clone(as[[]any](from["required"]))
	in.nodes += len(required) / 100
	for _, name := range slices.Sorted(maps.Keys(as[object](from["properties"]))) {
		if property := as[object](from["properties"])[name]; in.resolve(property)["readOnly"] == true {
			required = slices.DeleteFunc(required, func(other any) bool { return as[string](other) == name })
		} else {
			properties[name] = in.schema(property, depth-1, 0)
		}
	}
	for _, part := range as[[]any](from["allOf"]) {
		merged := in.schema(part, depth, hops+1)
		maps.Copy(properties, as[object](merged["properties"]))
		required = append(required, as[[]any](merged["required"])...)
		maps.Copy(merged, to)
		to = merged
	}
	// Not oneOf: choices that are cut short may no longer exclude each other.
	var choices []any
	for _, choice := range slices.Concat(as[[]any](from["oneOf"]), as[[]any](from["anyOf"])) {
		choices = append(choices, in.schema(choice, depth, hops+1))
	}
	if choices != nil {
		to["anyOf"] = choices
	}
	if len(properties) > 0 {
		to["properties"] = properties
	}
	if delete(to, "required"); len(required) > 0 {
		to["required"] = distinctScalars(required)
	}
	return to
}

// keywords copies those that say what a value may be, in today's spelling.
func (in *inlining) keywords(from, to object) {
	for _, key := range []string{"minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "minLength", "maxLength", "minItems", "maxItems"} {
		if number := json.Number(""); json.Unmarshal([]byte(textOf(from[key])), &number) == nil && number != "" {
			to[key] = number
		}
	}
	for _, key := range []string{"format", "const", "default"} {
		if textOf(from[key]) != "" {
			to[key] = from[key]
		}
	}
	if pattern := as[string](from["pattern"]); pattern != "" {
		if _, err := regexp.Compile(pattern); err == nil {
			to["pattern"] = pattern
		}
	}
	if text := shortened(from["description"], maxDescription); text != "" {
		to["description"] = text
	}
	types, choices := append(slices.Clip(as[[]any](from["type"])), from["type"]), slices.Clone(as[[]any](from["enum"]))
	for i, name := range types {
		types[i] = keyword(name)
	}
	types = slices.DeleteFunc(types, func(name any) bool {
		return !slices.Contains([]string{"string", "number", "integer", "boolean", "array", "object", "null"}, as[string](name))
	})
	if len(types) == 1 && types[0] == "string" { // YAML takes an unquoted 1 for a number
		for i, choice := range choices {
			if choice != nil {
				choices[i] = textOf(choice)
			}
		}
	}
	if types = distinctScalars(types); len(types) == 1 {
		to["type"] = types[0]
	} else if len(types) > 1 {
		to["type"] = types
	}
	const maxChoices = 500
	if choices = distinctScalars(choices); len(choices) > 0 && len(choices) <= maxChoices {
		to["enum"] = choices
		in.nodes += len(choices) / 20
	}
}

func distinctScalars(values []any) (kept []any) {
	seen := map[any]bool{}
	for _, value := range values {
		if (value == nil || value == "" || textOf(value) != "") && !seen[value] {
			kept, seen[value] = append(kept, value), true
		}
	}
	return kept
}

func shortened(value any, limit int) string {
	text := strings.TrimSpace(textOf(value))
	if head := excerpt.Head([]byte(text), limit); len(head) < len(text) {
		return string(head) + "…"
	}
	return text
}

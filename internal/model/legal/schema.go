package legal

import (
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"github.com/agenthost/agenthost/internal/base/jsonline"
	"github.com/agenthost/agenthost/internal/base/schema"
)

// A tool that takes nothing still needs a schema.
const noArguments = `{"type":"object","properties":{}}`

type object = map[string]any

// adapted is a tool's schema as providers take it: one that they refuse fails
// the whole request. It may allow more than the tool's own, which still judges a call.
type adapted struct {
	schema json.RawMessage
	// flaw is why there is no such form.
	flaw error
	// plain maps the tool's keys to the model's, and own back.
	plain, own map[string]string
	original   schema.Shapes
}

func adapt(raw json.RawMessage, plainKeys bool) *adapted {
	original, _ := schema.Decode(raw)
	tree, _ := schema.Decode(raw)
	top, _ := tree.(object)
	if len(top) == 0 {
		return &adapted{schema: json.RawMessage(noArguments)}
	}
	a := &adapted{schema: raw, plain: map[string]string{}, own: map[string]string{}, original: schema.ShapesOf(original)}
	flatten(top)
	nodes := schema.Subschemas(top)
	for _, node := range nodes {
		simplify(node)
	}
	if plainKeys {
		a.renameKeys(nodes, raw)
	}
	if reflect.DeepEqual(tree, original) {
		return a // with its keys in their order
	}
	before, _ := original.(object)
	for _, node := range schema.Subschemas(top) {
		if ref, ok := node["$ref"].(string); ok && schema.Resolve(top, ref) == nil && schema.Resolve(before, ref) != nil {
			a.flaw = fmt.Errorf("models refuse its schema as it is, and its $ref %.80q does not survive the change; move the target under $defs", ref)
		}
	}
	a.schema, _ = jsonline.Marshal(top) // it came from JSON
	return a
}

// flatten makes the top a plain object, with the properties of all its alternatives.
func flatten(top object) {
	properties := object{}
	for _, shape := range schema.ShapesOf(top).All {
		declared, _ := shape["properties"].(object)
		for name, property := range declared {
			if properties[name] == nil {
				properties[name] = property
			} else if !reflect.DeepEqual(properties[name], property) {
				properties[name] = either(properties[name], property)
			}
		}
	}
	for _, keyword := range []string{"anyOf", "oneOf"} {
		var choices []string
		alternatives, _ := top[keyword].([]any)
		for _, alternative := range alternatives {
			if names := schema.Required(top, alternative); len(names) > 0 && !slices.Contains(choices, strings.Join(names, ", ")) {
				choices = append(choices, strings.Join(names, ", "))
			}
		}
		if len(choices) > 1 {
			describe(top, "Give "+strings.Join(choices, "; or ")+".")
		}
	}
	if names := schema.Required(top, top); len(names) > 0 {
		required := make([]any, len(names))
		for i, name := range names {
			required[i] = name
		}
		top["required"] = required
	}
	for _, keyword := range []string{"anyOf", "oneOf", "allOf", "$ref", "enum", "const", "not", "if", "then", "else"} {
		delete(top, keyword)
	}
	top["type"], top["properties"] = "object", properties
}

func either(a, b any) object {
	if union, _ := a.(object); len(union) == 1 {
		if alternatives, ok := union["anyOf"].([]any); ok {
			return object{"anyOf": append(slices.Clip(alternatives), b)}
		}
	}
	return object{"anyOf": []any{a, b}}
}

func simplify(node object) {
	if tuple, ok := node["items"].([]any); ok {
		node["prefixItems"], node["items"] = tuple, nil
		delete(node, "additionalItems")
	}
	types, _ := node["type"].([]any)
	if _, has := node["items"].(object); !has && (node["type"] == "array" || slices.Contains(types, "array")) {
		node["items"] = object{}
	}
	// Servers compile a pattern, each with its own engine.
	if pattern, ok := node["pattern"].(string); ok {
		_, err := regexp.Compile(pattern)
		if err != nil || slices.ContainsFunc([]string{`\p`, `\P`, `\x{`, `\z`, `\Q`, `(?<`}, func(part string) bool { return strings.Contains(pattern, part) }) {
			delete(node, "pattern")
			describe(node, "It must match "+pattern)
		}
	}
}

func describe(node object, more string) {
	text, _ := node["description"].(string)
	node["description"] = strings.TrimSpace(text + " " + more)
}

// renameKeys picks names that occur nowhere in the schema.
func (a *adapted) renameKeys(nodes []object, raw json.RawMessage) {
	illegal := func(r rune) bool { return illegalInName(r) && r != '.' }
	for _, node := range nodes {
		properties, _ := node["properties"].(object)
		for _, key := range slices.Sorted(maps.Keys(properties)) {
			if key != "" && len(key) <= maxName && !strings.ContainsFunc(key, illegal) {
				continue
			}
			stem := fmt.Sprintf("%.56s", strings.Join(strings.FieldsFunc(key, illegal), "_"))
			for n, name := 2, stem; a.plain[key] == ""; n, name = n+1, fmt.Sprintf("%s_%d", stem, n) {
				if name != "" && a.own[name] == "" && !strings.Contains(view(raw), `"`+name+`"`) {
					a.plain[key], a.own[name] = name, key
				}
			}
			// The key may be all that says what the argument is.
			if property, ok := properties[key].(object); ok && property["title"] == nil {
				property["title"] = key
			}
			properties[a.plain[key]] = properties[key]
			delete(properties, key)
		}
	}
	for _, node := range nodes {
		required, _ := node["required"].([]any)
		for i, name := range required {
			if key, _ := name.(string); a.plain[key] != "" {
				required[i] = a.plain[key]
			}
		}
	}
}

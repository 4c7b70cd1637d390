package schema

import (
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"net/url"
	"regexp"
	"regexp/syntax"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/google/jsonschema-go/jsonschema"
)

const (
	maxSubschemas   = 10_000
	maxPatternBytes = 4096
	maxPatternSteps = 100_000 // of all the programs of one schema
)

// A compiler builds the library's tree one subschema at a time, so that each
// fault has a place and each subschema a node.
type compiler struct {
	*Schema
	byFragment   map[string]*jsonschema.Schema
	order        []*jsonschema.Schema
	patternSteps int
}

func compile(tree any) (*Schema, error) {
	c := compiler{
		Schema:     &Schema{nodes: map[*jsonschema.Schema]*node{}, patterns: map[string]pattern{}},
		byFragment: map[string]*jsonschema.Schema{},
	}
	var err error
	if c.root, err = c.subschema(tree, ""); err != nil {
		return nil, err
	}
	if err := c.link(); err != nil {
		return nil, err
	}
	if err := c.checkExpansion(c.order); err != nil {
		return nil, err
	}
	root := c.root
	c.resolve = sync.OnceValues(func() (*jsonschema.Resolved, error) { return root.Resolve(nil) })
	return c.Schema, nil
}

func faultAt(pointer, format string, args ...any) error {
	return fmt.Errorf("the schema, at #%s: %s", clip(pointer, 200), fmt.Sprintf(format, args...))
}

func (c *compiler) subschema(tree any, pointer string) (*jsonschema.Schema, error) {
	raw, isObject := tree.(map[string]any)
	if allows, ok := tree.(bool); ok && !allows {
		raw = map[string]any{"not": true}
	} else if !ok && !isObject {
		return nil, faultAt(pointer, "want a schema, which is an object; got %s", show(tree))
	}
	if len(c.order) == maxSubschemas {
		return nil, fmt.Errorf("the schema has more than %d parts", maxSubschemas)
	}
	s, n := new(jsonschema.Schema), &node{pointer: pointer, raw: raw}
	c.nodes[s], c.byFragment[pointer], c.order = n, s, append(c.order, s)
	fields := fieldsOf(s)
	for _, keyword := range slices.Sorted(maps.Keys(raw)) {
		if err := c.keyword(s, fields, keyword, raw[keyword], join(pointer, keyword)); err != nil {
			return nil, err
		}
	}
	if s.Anchor != "" {
		c.byFragment[s.Anchor], s.Anchor = s, ""
	}
	relax(s, raw)
	return s, nil
}

func join(pointer, key string) string {
	return pointer + "/" + strings.ReplaceAll(strings.ReplaceAll(key, "~", "~0"), "/", "~1")
}

// keyword sets one keyword of s. Those of older drafts get their 2020-12 form,
// and those that say nothing about an input are left out.
func (c *compiler) keyword(s *jsonschema.Schema, fields map[string]any, keyword string, value any, at string) (err error) {
	if _, isTuple := c.nodes[s].raw["items"].([]any); isTuple && keyword == "items" {
		keyword = "prefixItems"
	} else if isTuple && keyword == "additionalItems" {
		keyword = "items"
	}
	switch field := fields[keyword].(type) {
	case nil:
	case **jsonschema.Schema:
		*field, err = c.subschema(value, at)
	case *[]*jsonschema.Schema:
		*field, err = c.list(value, at)
	case *map[string]*jsonschema.Schema:
		err = c.table(s, keyword, field, value, at)
	default:
		if keyword != "description" && keyword != "title" {
			c.nodes[s].weight += size(value)
		}
		err = c.assertion(s, keyword, field, value, at)
	}
	return err
}

func (c *compiler) list(value any, at string) (list []*jsonschema.Schema, err error) {
	items, ok := value.([]any)
	if !ok {
		return nil, faultAt(at, "want a list of schemas, got %s", show(value))
	}
	list = make([]*jsonschema.Schema, len(items))
	for i, item := range items {
		if list[i], err = c.subschema(item, join(at, strconv.Itoa(i))); err != nil {
			return nil, err
		}
	}
	return list, nil
}

func (c *compiler) table(s *jsonschema.Schema, keyword string, field *map[string]*jsonschema.Schema, value any, at string) error {
	entries, ok := value.(map[string]any)
	if !ok {
		return faultAt(at, "want an object of schemas, got %s", show(value))
	}
	if *field == nil {
		*field = make(map[string]*jsonschema.Schema, len(entries))
	}
	for _, name := range slices.Sorted(maps.Keys(entries)) {
		entry := entries[name]
		if names, ok := entry.([]any); ok && keyword == "dependencies" {
			entry = map[string]any{"required": names}
		}
		child, err := c.subschema(entry, join(at, name))
		if err != nil {
			return err
		}
		c.nodes[s].weight += len(name)
		if keyword == "patternProperties" {
			if usable, err := c.pattern(name, at); err != nil {
				return err
			} else if !usable {
				s.AdditionalProperties = nil // which properties are additional is now unknown
				continue
			}
		}
		if keyword == "definitions" {
			name = "definitions/" + name // they share a field with $defs
		}
		(*field)[name] = child
	}
	return nil
}

// assertion sets a keyword that holds no subschema.
func (c *compiler) assertion(s *jsonschema.Schema, keyword string, field, value any, at string) error {
	switch _, isBool := value.(bool); {
	case keyword == "const":
		s.Const = &value
		return nil
	case keyword == "$dynamicRef", keyword == "$recursiveRef":
		return faultAt(at, "this keyword is not supported; use $ref")
	case isBool && strings.HasPrefix(keyword, "exclusive"):
		return nil // draft 4: see relax
	case keyword == "type":
		if name, ok := value.(string); ok {
			value = []string{name}
		}
	}
	data, _ := json.Marshal(value) // it came from JSON
	if json.Unmarshal(data, field) != nil {
		return faultAt(at, "%s is not a valid value for this keyword", show(value))
	}
	switch keyword {
	case "enum":
		s.Enum, _ = value.([]any) // with exact integers
	case "type":
		known := []string{"object", "array", "string", "number", "integer", "boolean", "null"}
		for _, name := range s.Types {
			if !slices.Contains(known, name) {
				return faultAt(at, "%s is not a type; use one of %s", show(name), strings.Join(known, ", "))
			}
		}
	case "pattern":
		usable, err := c.pattern(s.Pattern, at)
		if !usable {
			s.Pattern = ""
		}
		return err
	}
	return nil
}

// pattern compiles an expression. One that Go cannot run, such as a lookahead,
// is not a fault of the schema: it goes unchecked.
func (c *compiler) pattern(expression, at string) (usable bool, err error) {
	if len(expression) > maxPatternBytes {
		return false, nil
	}
	var program *syntax.Prog
	if parsed, err := syntax.Parse(expression, syntax.Perl); err == nil {
		program, _ = syntax.Compile(parsed.Simplify())
	}
	if program == nil {
		return false, nil
	}
	if c.patternSteps += len(program.Inst); c.patternSteps > maxPatternSteps {
		return false, faultAt(at, "the schema's patterns are too large")
	}
	compiled, err := regexp.Compile(expression)
	c.patterns[expression] = pattern{compiled, len(program.Inst)}
	return err == nil, nil
}

// relax keeps the library's floating point from refusing a number that fits.
func relax(s *jsonschema.Schema, raw map[string]any) {
	if raw["exclusiveMinimum"] == true {
		s.ExclusiveMinimum, s.Minimum = s.Minimum, nil
	}
	if raw["exclusiveMaximum"] == true {
		s.ExclusiveMaximum, s.Maximum = s.Maximum, nil
	}
	widen := func(toward float64, bounds ...*float64) {
		for _, bound := range bounds {
			if bound != nil && math.Abs(*bound) >= 1<<53 {
				*bound = math.Nextafter(*bound, toward)
			}
		}
	}
	widen(-math.MaxFloat64, s.Minimum, s.ExclusiveMinimum)
	widen(math.MaxFloat64, s.Maximum, s.ExclusiveMaximum)
	// 19.99 / 0.01 is not whole in binary; division by 0.5 or 0.25 is exact.
	if step := s.MultipleOf; step != nil {
		if fraction, _ := math.Frexp(*step); *step <= 0 || *step != math.Trunc(*step) && fraction != 0.5 {
			s.MultipleOf = nil
		}
	}
}

// link resolves each $ref here, and gives the library an anchor that cannot be
// read in another way.
func (c *compiler) link() error {
	id, _ := c.nodes[c.root].raw["$id"].(string)
	for i, s := range c.order {
		if s.Ref == "" {
			continue
		}
		n := c.nodes[s]
		base, fragment, _ := strings.Cut(s.Ref, "#")
		if base != "" && base != strings.TrimSuffix(id, "#") {
			return faultAt(n.pointer, "$ref %s points outside the schema, and nothing is fetched; put its target under $defs", show(s.Ref))
		}
		if plain, err := url.PathUnescape(fragment); err == nil {
			fragment = plain
		}
		if n.target = c.byFragment[fragment]; n.target == nil {
			return faultAt(n.pointer, "$ref %s points at no schema", show(s.Ref))
		}
		if n.target.Anchor == "" {
			n.target.Anchor = "ref" + strconv.Itoa(i)
		}
		s.Ref = "#" + n.target.Anchor
	}
	return nil
}

// fieldsOf returns the fields of s by keyword.
func fieldsOf(s *jsonschema.Schema) map[string]any {
	return map[string]any{
		"$defs": &s.Defs, "definitions": &s.Defs, "$anchor": &s.Anchor,
		"$ref": &s.Ref, "$dynamicRef": &s.Ref, "$recursiveRef": &s.Ref,
		"title": &s.Title, "description": &s.Description,
		"type": &s.Types, "enum": &s.Enum, "const": &s.Const,
		"minimum": &s.Minimum, "maximum": &s.Maximum, "multipleOf": &s.MultipleOf,
		"exclusiveMinimum": &s.ExclusiveMinimum, "exclusiveMaximum": &s.ExclusiveMaximum,
		"minLength": &s.MinLength, "maxLength": &s.MaxLength, "pattern": &s.Pattern,
		"items": &s.Items, "prefixItems": &s.PrefixItems, "unevaluatedItems": &s.UnevaluatedItems,
		"minItems": &s.MinItems, "maxItems": &s.MaxItems, "uniqueItems": &s.UniqueItems,
		"contains": &s.Contains, "minContains": &s.MinContains, "maxContains": &s.MaxContains,
		"properties": &s.Properties, "patternProperties": &s.PatternProperties, "propertyNames": &s.PropertyNames,
		"additionalProperties": &s.AdditionalProperties, "unevaluatedProperties": &s.UnevaluatedProperties,
		"required": &s.Required, "minProperties": &s.MinProperties, "maxProperties": &s.MaxProperties,
		"dependentRequired": &s.DependentRequired, "dependentSchemas": &s.DependentSchemas, "dependencies": &s.DependentSchemas,
		"allOf": &s.AllOf, "anyOf": &s.AnyOf, "oneOf": &s.OneOf, "not": &s.Not,
		"if": &s.If, "then": &s.Then, "else": &s.Else,
	}
}

package schema

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/agenthost/agenthost/internal/base/jsonline"
	"github.com/agenthost/agenthost/internal/base/nearest"
)

const (
	maxFaults = 8
	maxVisits = 10_000 // past these, the library's own message must do
)

type explainer struct {
	*Schema
	visits int
}

// A fault is one thing to correct in an input.
type fault struct {
	path    string
	problem string
	// wanted are the types that would do, if the value has none of them.
	wanted []string
}

func summarize(faults []fault) string {
	var lines []string
	for _, f := range faults {
		if len(lines) == maxFaults {
			lines = append(lines, "and more")
			break
		}
		line := f.problem
		if f.path != "" {
			line = clip(f.path, 200) + ": " + line
		}
		if !slices.Contains(lines, line) {
			lines = append(lines, line)
		}
	}
	return strings.Join(lines, "; ")
}

// explain finds the faults of a value that the library has refused. The library
// stops at the first, and names its place in the schema, not in the input.
// Faults under not, if and the like are not looked for.
func (s *explainer) explain(sub *jsonschema.Schema, value any, path string) (faults []fault) {
	if s.visits++; s.visits > maxVisits {
		return nil
	}
	if sub.Types != nil && !fits(jsonschema.Schema{Types: sub.Types}, value) {
		return []fault{wrongType(path, sub.Types, value)}
	}
	if s.forbids(sub) {
		return []fault{{path: path, problem: "not allowed; leave it out"}}
	}
	for _, problem := range s.problems(sub, value) {
		faults = append(faults, fault{path: path, problem: problem})
	}
	for _, next := range append(slices.Clip(sub.AllOf), s.nodes[sub].target) {
		if next != nil {
			faults = append(faults, s.explain(next, value, path)...)
		}
	}
	faults = append(faults, s.explainChoice(sub.AnyOf, value, path)...)
	faults = append(faults, s.explainChoice(sub.OneOf, value, path)...)
	for m, child := range s.members(sub, value) {
		switch {
		case len(faults) > maxFaults:
			return faults
		case m.isItem:
			faults = append(faults, s.explain(child, m.value, path+"["+m.key+"]")...)
		case child == sub.AdditionalProperties && s.forbids(child):
			faults = append(faults, fault{path: path, problem: unknownKey(m.key, sub)})
		default:
			faults = append(faults, s.explain(child, m.value, strings.TrimPrefix(path+"."+m.key, "."))...)
		}
	}
	return faults
}

// explainChoice gives the faults of the alternative that comes closest.
func (s *explainer) explainChoice(alternatives []*jsonschema.Schema, value any, path string) (closest []fault) {
	var wanted []string
	for _, alternative := range alternatives {
		switch faults := s.explain(alternative, value, path); {
		case len(faults) == 0:
			return nil
		case faults[0].path == path && faults[0].wanted != nil:
			wanted = append(wanted, faults[0].wanted...)
		case closest == nil || len(faults) < len(closest):
			closest = faults
		}
	}
	if closest == nil && wanted != nil {
		return []fault{wrongType(path, slices.Compact(wanted), value)}
	}
	var choices []any
	for _, alternative := range alternatives {
		if alternative.Const == nil {
			return closest
		}
		choices = append(choices, *alternative.Const)
	}
	if choices == nil {
		return nil
	}
	return []fault{{path: path, problem: notAmong(choices, value)}}
}

// forbids reports whether sub is the schema false.
func (s *Schema) forbids(sub *jsonschema.Schema) bool {
	return sub.Not != nil && len(s.nodes[sub.Not].raw) == 0
}

func fits(keywords jsonschema.Schema, value any) bool {
	resolved, err := keywords.Resolve(nil)
	return err != nil || resolved.Validate(value) == nil
}

// problems puts each keyword of sub that holds no subschema to the library.
func (s *Schema) problems(sub *jsonschema.Schema, value any) (problems []string) {
	if sub.Enum != nil && !fits(jsonschema.Schema{Enum: sub.Enum}, value) {
		problems = append(problems, notAmong(sub.Enum, value))
	}
	raw, got := s.nodes[sub].raw, show(value)
	switch value := value.(type) {
	case string:
		if sub.Pattern != "" && !s.patterns[sub.Pattern].MatchString(value) {
			problems = append(problems, fmt.Sprintf("want a match of the pattern %s, got %s", clip(sub.Pattern, 200), got))
		}
	case map[string]any:
		for _, key := range sub.Required {
			if _, ok := value[key]; !ok && len(problems) <= maxFaults {
				problems = append(problems, "missing the required key "+show(key))
			}
		}
	}
	for _, rule := range []struct {
		keyword, want string
		alone         jsonschema.Schema
	}{
		{"const", "%s", jsonschema.Schema{Const: sub.Const}},
		{"minimum", "%s or more", jsonschema.Schema{Minimum: sub.Minimum}},
		{"maximum", "%s or less", jsonschema.Schema{Maximum: sub.Maximum}},
		{"exclusiveMinimum", "more than %s", jsonschema.Schema{ExclusiveMinimum: sub.ExclusiveMinimum}},
		{"exclusiveMaximum", "less than %s", jsonschema.Schema{ExclusiveMaximum: sub.ExclusiveMaximum}},
		{"multipleOf", "a multiple of %s", jsonschema.Schema{MultipleOf: sub.MultipleOf}},
		{"minLength", "a length of at least %s", jsonschema.Schema{MinLength: sub.MinLength}},
		{"maxLength", "a length of at most %s", jsonschema.Schema{MaxLength: sub.MaxLength}},
		{"minItems", "at least %s items", jsonschema.Schema{MinItems: sub.MinItems}},
		{"maxItems", "at most %s items", jsonschema.Schema{MaxItems: sub.MaxItems}},
		{"uniqueItems", "no item twice%.0s", jsonschema.Schema{UniqueItems: sub.UniqueItems}},
		{"minProperties", "at least %s keys", jsonschema.Schema{MinProperties: sub.MinProperties}},
		{"maxProperties", "at most %s keys", jsonschema.Schema{MaxProperties: sub.MaxProperties}},
	} {
		limit, set := raw[rule.keyword]
		if bound, ok := strings.CutPrefix(rule.keyword, "exclusive"); ok && limit == true {
			limit = raw[strings.ToLower(bound)] // draft 4
		}
		if set && !fits(rule.alone, value) {
			problems = append(problems, fmt.Sprintf("want "+rule.want+", got %s", show(limit), got))
		}
	}
	return problems
}

func wrongType(path string, wanted []string, value any) fault {
	got := show(value)
	if _, ok := value.(string); ok {
		got = "the string " + got
	}
	return fault{path, fmt.Sprintf("want type %s, got %s", clip(strings.Join(wanted, " or "), 100), got), wanted}
}

func notAmong(choices []any, value any) string {
	all, _ := jsonline.Marshal(choices) // they came from JSON
	return fmt.Sprintf("want one of %s, got %s", clip(string(all), 400), show(value))
}

func unknownKey(key string, sub *jsonschema.Schema) string {
	known := slices.Sorted(maps.Keys(sub.Properties))
	hint := "there are none"
	if meant, ok := nearest.Name(key, known); ok {
		hint = "did you mean " + show(meant) + "?"
	} else if len(known) > 0 {
		hint = "the keys are " + clip(strings.Join(known, ", "), 400)
	}
	return fmt.Sprintf("unknown key %s (%s)", show(key), hint)
}

// show returns a value as short JSON.
func show(value any) string {
	const longest = 60
	data, _ := jsonline.Marshal(value) // it came from JSON
	text := clip(string(data), longest)
	if len(data) > longest {
		switch value := value.(type) {
		case string:
			text += fmt.Sprintf(" (%d characters)", utf8.RuneCountInString(value))
		case []any:
			text += fmt.Sprintf(" (%d items)", len(value))
		}
	}
	return text
}

func clip(text string, longest int) string {
	if len(text) <= longest {
		return text
	}
	return strings.ToValidUTF8(text[:longest], "") + "…"
}

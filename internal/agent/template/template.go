// Package template fills an instruction's placeholders from state and artifacts.
package template

import (
	"encoding/json"
	"fmt"
	"strings"
	"unicode"
)

const artifactPrefix = "artifact."

// Kind is what a template is.
type Kind string

// In a step's Prompt, a name may also have hyphens, and dots that lead into a value.
const (
	Instruction Kind = "instruction"
	Prompt      Kind = "prompt"
)

// Keys lists the state keys that a template must have, and those that it can do without.
func (k Kind) Keys(text string) (required, optional []string) {
	for p, ok := k.find(text, 0); ok; p, ok = k.find(text, p.end) {
		switch name, isOptional := strings.CutSuffix(p.written, "?"); {
		case p.braces%2 == 0 || strings.HasPrefix(name, artifactPrefix):
		case isOptional:
			optional = append(optional, name)
		default:
			required = append(required, name)
		}
	}
	return required, optional
}

// Render replaces {key}, {key?} and {artifact.name}, in one pass. Doubled
// braces around such a name give single ones. All other text, ${name} and
// { name } included, stays as it is. artifact may be nil.
func (k Kind) Render(text string, lookup func(key string) (json.RawMessage, bool), artifact func(name string) (text string, found bool, err error)) (string, error) {
	var out strings.Builder
	done := 0
	for p, ok := k.find(text, 0); ok; p, ok = k.find(text, done) {
		value := p.written
		if p.braces%2 == 1 {
			var err error
			if value, err = p.resolve(k, lookup, artifact); err != nil {
				return "", fmt.Errorf("%s, line %d: %w", k, 1+strings.Count(text[:p.start], "\n"), err)
			}
		}
		out.WriteString(text[done:p.start])
		out.WriteString(strings.Repeat("{", p.braces/2))
		out.WriteString(value)
		out.WriteString(strings.Repeat("}", p.braces/2))
		done = p.end
	}
	if done == 0 {
		return text, nil
	}
	out.WriteString(text[done:])
	return out.String(), nil
}

// placeholder is a name with the same number of braces on each side.
type placeholder struct {
	start, end int
	braces     int
	written    string // the name, with its "?"
}

func (k Kind) find(text string, from int) (placeholder, bool) {
	open := -1 // the last "{" that no "}" has followed
	for i := from; i < len(text); i++ {
		switch {
		case text[i] == '{':
			open = i
		case text[i] == '}' && open >= 0:
			p := placeholder{start: open, end: i + 1, braces: 1, written: text[open+1 : i]}
			open = -1
			if !k.isName(strings.TrimSuffix(p.written, "?")) {
				continue
			}
			for p.start > from && p.end < len(text) && text[p.start-1] == '{' && text[p.end] == '}' {
				p.start, p.end, p.braces = p.start-1, p.end+1, p.braces+1
			}
			if isCode := p.braces == 1 && strings.HasSuffix(text[:p.start], "$"); !isCode {
				return p, true
			}
		}
	}
	return placeholder{}, false
}

func (k Kind) isName(name string) bool {
	if file, ok := strings.CutPrefix(name, artifactPrefix); ok {
		return file != "" && !strings.ContainsFunc(file, func(r rune) bool {
			return !isWordRune(r) && !strings.ContainsRune("-./:", r)
		})
	}
	if scope, rest, ok := strings.Cut(name, ":"); ok && (scope == "user" || scope == "app" || scope == "temp") {
		name = rest
	}
	for i, r := range name {
		if k == Prompt && i > 0 && i < len(name)-1 && (r == '-' || r == '.') {
			continue
		}
		if !isWordRune(r) || i == 0 && unicode.IsDigit(r) {
			return false
		}
	}
	return name != ""
}

func isWordRune(r rune) bool {
	return r == '_' || unicode.IsLetter(r) || unicode.IsDigit(r) || unicode.IsMark(r)
}

func (p placeholder) resolve(k Kind, lookup func(string) (json.RawMessage, bool), artifact func(string) (string, bool, error)) (text string, err error) {
	name, optional := strings.CutSuffix(p.written, "?")
	file, isArtifact := strings.CutPrefix(name, artifactPrefix)
	found := false
	if !isArtifact {
		var value json.RawMessage
		value, found = lookup(name)
		text = Display(value)
	} else if artifact != nil {
		if text, found, err = artifact(file); err != nil {
			return "", fmt.Errorf("{%s}: %w", p.written, err)
		}
	}
	if found {
		return text, nil
	}
	if optional {
		return "", nil
	}
	cause := fmt.Sprintf("the state has no key %q. Set it (--state %s=VALUE, or [state] in agent.toml for new sessions)", name, name)
	if isArtifact {
		cause = fmt.Sprintf("there is no artifact %q. Store it first", file)
	}
	if k == Prompt {
		return "", fmt.Errorf("%s, write {%s?} to make it optional, or write {{%[2]s}} for the literal text", cause, name)
	}
	return "", fmt.Errorf("%s, write {%s?} to make it optional, write {{%s}} for the literal text, or set templating = false in [agent]", cause, name, name)
}

// Display gives a string bare, and any other value as JSON.
func Display(value json.RawMessage) string {
	var text string
	if len(value) > 0 && value[0] == '"' && json.Unmarshal(value, &text) == nil {
		return text
	}
	return string(value)
}

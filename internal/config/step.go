package config

import (
	"encoding/json"
	"strings"

	"github.com/agenthost/agenthost/internal/base/schema"
	"github.com/agenthost/agenthost/internal/base/textfile"
)

const (
	stepTitle = "[[step]]"
	maxSteps  = 200
)

// The names in a step's prompt that are not keys of state.
const (
	InputKey = "input"
	ItemKey  = "item"
)

// Step is one [[step]] entry.
type Step struct {
	Where   string          `json:"-"`
	Name    string          // name: also the state key of its answer
	File    string          // config: an absolute path
	Prompt  string          // prompt
	After   []string        // after
	When    Patterns        // when
	ForEach string          // for_each: a state key
	Schema  json.RawMessage // schema: a file's content, or a table
	Repeat  Repeat          // repeat

	// Waits is After, and the last step of each loop that one of those is in.
	Waits []string
	// Earlier is every step that has ended before this one starts.
	Earlier    []string
	schemaFile string
}

// Patterns holds for state in which each key matches one of its patterns.
type Patterns map[string][]string

// Repeat makes a loop of the steps from From to the one that has it.
type Repeat struct {
	From  string   // from; by default the step itself
	Until Patterns // until
	Max   int      // max: rounds in all; 0 if there is no loop
	// Steps are those of the loop.
	Steps []string
}

func (s *Step) fields() []field {
	return []field{
		set("name", &s.Name, value.stepName),
		set("config", &s.File, existing("file")),
		set("prompt", &s.Prompt, value.literal),
		set("after", &s.After, listOf(value.nonEmpty)),
		set("when", &s.When, value.patterns),
		set("for_each", &s.ForEach, value.nonEmpty),
		{"schema", s.decodeSchema},
		{"repeat", func(v value) {
			r := &s.Repeat
			if v.table("repeat", []field{set("from", &r.From, value.nonEmpty), set("until", &r.Until, value.patterns), set("max", &r.Max, atLeast(1))}) {
				v.require("repeat", "max", "3")
			}
		}},
	}
}

func decodeStep(v value) Step {
	s := Step{Where: v.where()}
	if !v.table(stepTitle, s.fields()) {
		return s
	}
	v.require(stepTitle, "name", `"draft"`)
	v.require(stepTitle, "config", `"./writer.toml"`)
	if s.Repeat.Max > 0 && s.Repeat.From == "" {
		s.Repeat.From = s.Name
	}
	switch {
	case v.has("prompt"):
	case s.ForEach != "":
		s.Prompt = "{" + ItemKey + "}"
	default:
		s.Prompt = "{" + InputKey + "}"
		for _, before := range s.After {
			s.Prompt += "\n\n" + before + ": {" + before + "?}"
		}
	}
	return s
}

func (v value) stepName() (string, bool) {
	s, ok := v.text()
	switch {
	case !ok:
	case s == InputKey || s == ItemKey:
		v.reject("has a meaning of its own in a prompt; choose another name")
	case !isPlainName(s) || len(s) > 64 || strings.ContainsAny(s[:1], "-0123456789"):
		v.reject("cannot stand in a prompt's braces; use 1 to 64 letters, digits, _ and -, with a letter first")
	default:
		return s, true
	}
	return "", false
}

func (s *Step) decodeSchema(v value) {
	var ok bool
	if v.isTable() {
		s.Schema, ok = v.object()
	} else if s.schemaFile, ok = existing("file")(v); ok {
		text, err := textfile.Read(s.schemaFile)
		if s.Schema, ok = json.RawMessage(text), err == nil; !ok {
			v.reject("cannot be read: %v", err)
		}
	}
	if ok {
		if _, err := schema.Compile(s.Schema); err != nil {
			v.fail("schema: %v", err)
		}
	}
}

// patterns takes review.verdict = "…" for a key with a dot in it.
func (v value) patterns() (Patterns, bool) {
	if !v.isTable() || len(v.keys) == 0 {
		v.fail(`%s: want state keys with their patterns, as in { kind = "invoice*" }`, v.key)
		return nil, false
	}
	pattern := func(v value) (string, bool) {
		switch v.data.(type) {
		case int64, float64, bool:
			raw, ok := v.json()
			return string(raw), ok
		}
		return v.text()
	}
	all := Patterns{}
	for _, key := range v.keys {
		switch item := v.get(key); {
		case item.isTable():
			inner, _ := item.patterns()
			for rest, patterns := range inner {
				all[key+"."+rest] = patterns
			}
		case item.isArray() && len(item.items) > 0:
			all[key], _ = listOf(pattern)(item)
		default:
			one, _ := pattern(item)
			all[key] = []string{one}
		}
	}
	return all, true
}

package config

import (
	"encoding/json"
	"maps"
	"slices"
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

// checkWorkflow checks the steps as a whole, and works out their order.
func (c *Config) checkWorkflow(root value) {
	if !root.has("step") || len(root.d.faults) > 0 {
		return
	}
	if len(c.Steps) == 0 || len(c.Steps) > maxSteps {
		root.get("step").fail("a workflow has 1 to %d steps", maxSteps)
		return
	}
	for _, key := range []string{"mcp", "command", "subagent"} {
		if root.has(key) {
			root.get(key).fail("a workflow calls no tool itself; move [[%s]] to the file of the step that needs it", key)
		}
	}
	if c.Agent.Instruction != "" {
		root.get("agent").get("instruction").fail("a workflow calls no model itself; move the instruction to a step's file")
	}
	g := graph{steps: map[string]*Step{}, entries: map[string]value{}}
	for i := range c.Steps {
		s := &c.Steps[i]
		g.names, g.steps[s.Name], g.entries[s.Name] = append(g.names, s.Name), s, value{root.fields["step"].items[i], root.d, "step"}
		if s.Waits = slices.Clone(s.After); s.schemaFile != "" {
			c.Files = append(c.Files, s.schemaFile)
		}
	}
	_ = g.checkNames() && g.order("; use repeat for a loop") && g.findLoops() && g.order(", as a step after a part of a loop waits for the whole loop")
}

// graph's methods report their faults, and whether there were none.
type graph struct {
	names   []string
	steps   map[string]*Step
	entries map[string]value
}

func (g graph) checkNames() bool {
	sound := true
	for _, name := range g.names {
		s := g.steps[name]
		for key, named := range map[string][]string{"after": s.After, "repeat": {s.Repeat.From}} {
			for _, other := range named {
				if other != "" && g.steps[other] == nil {
					g.entries[name].get(key).fail("step %s: %s names the unknown step %q; %s", name, key, other, suggest(other, g.names))
					sound = false
				}
			}
		}
	}
	return sound
}

// order fills in Earlier.
func (g graph) order(advice string) bool {
	ordered := map[string]bool{}
	var visit func(path []string) bool
	visit = func(path []string) bool {
		s := g.steps[path[len(path)-1]]
		if first := slices.Index(path, s.Name); first < len(path)-1 {
			g.entries[s.Name].fail("the steps wait for each other in a cycle: %s%s", strings.Join(path[first:], " → "), advice)
			return false
		}
		if ordered[s.Name] {
			return true
		}
		earlier := map[string]bool{}
		for _, before := range s.Waits {
			if !visit(append(path, before)) {
				return false
			}
			for _, name := range append(slices.Clip(g.steps[before].Earlier), before) {
				earlier[name] = true
			}
		}
		s.Earlier, ordered[s.Name] = slices.Sorted(maps.Keys(earlier)), true
		return true
	}
	return !slices.ContainsFunc(g.names, func(name string) bool { return !visit([]string{name}) })
}

func (g graph) findLoops() bool {
	upTo := func(first, last string) bool { return first == last || slices.Contains(g.steps[last].Earlier, first) }
	for _, last := range g.names {
		r := &g.steps[last].Repeat
		if r.Max == 0 {
			continue
		}
		if !upTo(r.From, last) {
			g.entries[last].get("repeat").fail("step %s repeats from %s, but does not come after it; add after = [%[2]q]", last, r.From)
			return false
		}
		inLoop := func(name string) bool { return upTo(r.From, name) && upTo(name, last) }
		for _, name := range g.names {
			if s := g.steps[name]; inLoop(name) {
				r.Steps = append(r.Steps, name)
			} else if slices.ContainsFunc(s.After, inLoop) {
				s.Waits = append(s.Waits, last)
			}
		}
	}
	return true
}

package config

import (
	"maps"
	"slices"
	"strings"
)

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

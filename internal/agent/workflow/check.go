package workflow

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/agenthost/agenthost/internal/agent/template"
	"github.com/agenthost/agenthost/internal/base/nearest"
	"github.com/agenthost/agenthost/internal/config"
	"github.com/agenthost/agenthost/internal/plugin"
	api "github.com/agenthost/agenthost/pluginapi"
)

// CheckPlugins refuses a plugin that would do nothing in a workflow's own file:
// an approval there would only seem to guard the steps.
func CheckPlugins(plugins []*plugin.Plugin) (failures error) {
	fired := []api.Hook{api.BeforeInvocation, api.AfterInvocation, api.MessageAdded, api.StreamEvent}
	for _, p := range plugins {
		if len(p.Manifest.Tools) > 0 || slices.ContainsFunc(p.Manifest.Hooks, func(s api.Subscription) bool { return !slices.Contains(fired, s.Hook) }) {
			failures = errors.Join(failures, fmt.Errorf("%s: plugin %s: a workflow calls no model and no tool itself, and its plugins do not reach its steps; move it to their files", p.Entry.Where, p.Name()))
		}
	}
	return failures
}

// Member is a loaded file, as far as it bears on state.
type Member struct {
	Config  *config.Config
	Plugins []*plugin.Plugin
	// Steps are its own, if it is a workflow.
	Steps map[string]Member
}

// declares reports whether a key has a value as soon as the member begins.
func (m Member) declares(key string) bool {
	return m.Config.State[key] != nil || slices.ContainsFunc(m.Plugins, func(p *plugin.Plugin) bool {
		// Which keys a stranger's plugin writes cannot be told. A builtin's are in its config.
		return p.Granted(api.StateService) && (!strings.HasPrefix(p.Entry.Source, "builtin:") || strings.Contains(string(p.Entry.Config), key))
	})
}

// sets reports whether a key may have a value once the member has run.
func (m Member) sets(key string) bool {
	for name, step := range m.Steps {
		if name == key || step.sets(key) {
			return true
		}
	}
	return m.declares(key) || m.Config.Agent.OutputKey == key
}

// CheckKeys finds the keys that steps use and nothing sets. It only warns of those that are optional.
func (m Member) CheckKeys(warn func(string)) error {
	return m.checkKeys(func(string) bool { return false }, warn)
}

func (m Member) checkKeys(fromAbove func(key string) bool, warn func(string)) (failures error) {
	for _, step := range m.Config.Steps {
		own := m.Steps[step.Name]
		before := func(key string) bool {
			// A key with a scope is another session's to set, or the caller's.
			return strings.Contains(key, ":") || fromAbove(key) || m.declares(key) ||
				slices.ContainsFunc(step.Earlier, func(name string) bool { return name == key || m.Steps[name].sets(key) })
		}
		ever := func(key string) bool { return before(key) || m.sets(key) }
		given := func(key string) bool { return key == config.InputKey || key == config.ItemKey && step.ForEach != "" }
		check := func(where string, required bool, paths []string, isSet func(key string) bool) {
			for _, path := range paths {
				key, _, _ := strings.Cut(path, ".")
				if isSet(path) || isSet(key) {
					continue
				}
				err := fmt.Errorf("%s: step %s: its %s uses the key %q, which %s", step.Where, step.Name, where, key, m.whyUnset(key, step))
				if required {
					failures = errors.Join(failures, err)
				} else {
					warn(err.Error())
				}
			}
		}
		required, optional := template.Prompt.Keys(step.Prompt)
		check("prompt", true, required, func(key string) bool { return given(key) || before(key) })
		check("prompt", false, optional, func(key string) bool { return given(key) || ever(key) })
		check("when", true, slices.Sorted(maps.Keys(step.When)), func(key string) bool {
			return before(key) || m.inLoopWith(step.Name, key)
		})
		check("until", true, slices.Sorted(maps.Keys(step.Repeat.Until)), func(key string) bool { return key == step.Name || before(key) || own.sets(key) })
		if step.ForEach != "" {
			check("for_each", true, []string{step.ForEach}, before)
		}
		if own.Config.Agent.Templating {
			required, _ = template.Instruction.Keys(own.Config.Agent.Instruction)
			check("instruction", true, required, func(key string) bool { return before(key) || own.declares(key) })
		}
		failures = errors.Join(failures, own.checkKeys(before, warn))
	}
	return failures
}

// inLoopWith reports whether an earlier round may have set a key for a step.
func (m Member) inLoopWith(name, key string) bool {
	return slices.ContainsFunc(m.Config.Steps, func(last config.Step) bool {
		return slices.Contains(last.Repeat.Steps, name) &&
			slices.ContainsFunc(last.Repeat.Steps, func(other string) bool { return other == key || m.Steps[other].sets(key) })
	})
}

func (m Member) whyUnset(key string, step config.Step) string {
	if _, isStep := m.Steps[key]; isStep && key != step.Name && !m.inLoopWith(step.Name, key) {
		return fmt.Sprintf("nothing sets before it; add %q to after", key)
	} else if m.sets(key) {
		return fmt.Sprintf("nothing sets before it; in a prompt, {%s?} is optional", key)
	}
	known := slices.Concat(slices.Sorted(maps.Keys(m.Steps)), slices.Sorted(maps.Keys(m.Config.State)), []string{config.InputKey})
	if meant, near := nearest.Name(key, known); near {
		return fmt.Sprintf("nothing sets; did you mean %q?", meant)
	}
	return "nothing sets; if it comes with the turn, give it a first value under [state]"
}

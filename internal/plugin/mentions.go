package plugin

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/agenthost/agenthost/internal/base/nearest"
	"github.com/agenthost/agenthost/internal/base/wildcard"
	api "github.com/agenthost/agenthost/pluginapi"
)

// CheckMentions finds the names in the plugins' configs that match nothing, as
// a rule for a misspelt tool would never apply.
func (s *Set) CheckMentions() (failures error) {
	for _, p := range s.Plugins {
		for _, mention := range p.Manifest.Mentions {
			if err := s.checkMention(mention); err != nil {
				failures = errors.Join(failures, fmt.Errorf("%s: plugin %s: its config names %w", p.Entry.Where, p.Name(), err))
			}
		}
	}
	return failures
}

func (s *Set) checkMention(m api.Mention) error {
	var plugins, tools, arguments []string
	for _, p := range s.Plugins {
		if plugins = append(plugins, p.Name()); p.ChangesTools && matchesAny(m.Plugins, p.Name()) {
			m.Tools, m.Arguments = nil, nil
		}
	}
	for _, tool := range s.Toolbox().Tools {
		if !matchesAny(m.Plugins, tool.Plugin.Name()) {
			continue
		}
		if tools = append(tools, tool.Name, tool.Spec.Name); matchesAny(m.Tools, tool.Name) || matchesAny(m.Tools, tool.Spec.Name) {
			properties := propertiesOf(tool.modelSchema)
			if arguments = slices.AppendSeq(arguments, maps.Keys(properties)); properties == nil {
				m.Arguments = nil // it may take any
			}
		}
	}
	unknown := slices.DeleteFunc(slices.Clone(m.Arguments), func(path string) bool {
		first, _, _ := strings.Cut(path, ".")
		return slices.ContainsFunc(arguments, func(name string) bool { return strings.EqualFold(name, first) || strings.EqualFold(name, path) })
	})
	return cmp.Or(unmatched("plugin", m.Plugins, plugins), unmatched("tool", m.Tools, tools), unmatched("argument", unknown, arguments))
}

func unmatched(what string, patterns, known []string) error {
	for _, pattern := range patterns {
		if !slices.ContainsFunc(known, func(name string) bool { return matchesAny([]string{pattern}, name) }) {
			hint := ""
			if meant, found := nearest.Name(pattern, known); found {
				hint = fmt.Sprintf("; did you mean %q?", meant)
			}
			return fmt.Errorf("the %s %.80q, and there is none%s", what, pattern, hint)
		}
	}
	return nil
}

// matchesAny is true if there are no patterns.
func matchesAny(patterns []string, name string) bool {
	return len(patterns) == 0 || slices.ContainsFunc(patterns, func(pattern string) bool { return wildcard.Match(pattern, name) })
}

package manage

import (
	"bytes"
	"cmp"
	"slices"

	api "github.com/agenthost/agenthost/pluginapi"
)

// differences lists what a module has gained (+), lost (-) and changed (~).
func differences(before, now Module) (lines []string) {
	if before.Version != now.Version {
		lines = append(lines, "~ version "+cmp.Or(before.Version, "none")+" to "+cmp.Or(now.Version, "none"))
	}
	if before.Kind != now.Kind {
		lines = append(lines, "~ kind "+before.Kind+" to "+now.Kind)
	}
	had, has := traits(before), traits(now)
	for _, trait := range without(has, had) {
		lines = append(lines, "+ "+trait)
	}
	for _, trait := range without(had, has) {
		lines = append(lines, "- "+trait)
	}
	// A description is text that the model will follow, so a new one is worth a look.
	for _, tool := range now.Tools {
		if slices.ContainsFunc(before.Tools, func(old api.ToolSpec) bool {
			return old.Name == tool.Name && (old.Description != tool.Description || !bytes.Equal(old.Schema, tool.Schema))
		}) {
			lines = append(lines, "~ tool "+tool.Name+" has another description or schema")
		}
	}
	return lines
}

func traits(m Module) (list []string) {
	add := func(kind string, names ...string) {
		for _, name := range names {
			if trait := kind + " " + name; !slices.Contains(list, trait) {
				list = append(list, trait)
			}
		}
	}
	for _, tool := range m.Tools {
		add("tool", tool.Name)
	}
	for _, s := range m.Hooks {
		if s.Modify {
			add("modify", string(s.Hook))
		} else {
			add("observe", string(s.Hook))
		}
	}
	for _, service := range m.Needs.Services {
		add("service", string(service))
	}
	add("host", m.Needs.Hosts...)
	add("read", m.Needs.Read...)
	add("write", m.Needs.Write...)
	add("env", m.Needs.Env...)
	add("may use", m.MayUse...)
	return list
}

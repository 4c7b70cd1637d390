package component

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"strings"
)

// docs is the custom section package-docs: WIT's comments, by interface and function.
type docs map[[2]string]string

// comment is text in the section's version 0, and an object since.
type comment string

func (c *comment) UnmarshalJSON(data []byte) error {
	var object struct{ Docs string }
	if json.Unmarshal(data, &object.Docs) != nil {
		_ = json.Unmarshal(data, &object) // what is neither says nothing
	}
	*c = comment(strings.TrimSpace(object.Docs))
	return nil
}

func readDocs(section []byte) docs {
	type functions map[string]comment
	type interfaces map[string]struct{ Funcs functions }
	var content struct {
		Interfaces interfaces
		Worlds     map[string]struct {
			Interfaces       interfaces
			Funcs            functions
			InterfaceExports interfaces `json:"interface_exports"`
			FuncExports      functions  `json:"func_exports"`
		}
	}
	const maxSection = 4 << 20
	if len(section) == 0 || len(section) > maxSection || json.Unmarshal(section[1:], &content) != nil {
		return nil // a component runs without its comments
	}
	d := docs{}
	add := func(within string, list functions) {
		for name, text := range list {
			d[[2]string{within, name}] = cmp.Or(string(text), d[[2]string{within, name}])
		}
	}
	all := []interfaces{content.Interfaces}
	for _, name := range slices.Sorted(maps.Keys(content.Worlds)) {
		world := content.Worlds[name]
		add("", world.Funcs)
		add("", world.FuncExports)
		all = append(all, world.Interfaces, world.InterfaceExports)
	}
	for _, group := range all {
		for name, iface := range group {
			add(name, iface.Funcs)
		}
	}
	return d
}

func (d docs) of(e *Export) string { return d[[2]string{ShortName(e.Interface), e.Name}] }

package config

import (
	"fmt"
	"slices"
	"strings"

	"github.com/agenthost/agenthost/internal/base/nearest"
)

// A field is a known key of a table, and what to do with its value.
type field struct {
	key    string
	decode func(value)
}

// set is a field that stores its converted value in target.
func set[T any](key string, target *T, convert func(value) (T, bool)) field {
	return field{key, func(v value) {
		if converted, ok := convert(v); ok {
			*target = converted
		}
	}}
}

// optional adapts a conversion to a target that is nil when the key is absent.
func optional[T any](convert func(value) (T, bool)) func(value) (*T, bool) {
	return func(v value) (*T, bool) {
		converted, ok := convert(v)
		return &converted, ok
	}
}

func keysOf(fields []field) []string {
	keys := make([]string, len(fields))
	for i, f := range fields {
		keys[i] = f.key
	}
	return keys
}

const topLevel = "the top level"

// table decodes a table whose keys are fixed, and reports whether it is one.
func (v value) table(title string, fields []field) bool {
	if !v.isTable() {
		if v.isArray() && v.end == 0 {
			v.fail("there is only one %s table; write [%[1]s], with single brackets", v.key)
		} else {
			v.wrongType(fmt.Sprintf("a table (%s) with keys such as %s", title, fields[0].key))
		}
		return false
	}
	known := keysOf(fields)
	for _, key := range v.keys {
		if i := slices.Index(known, key); i >= 0 {
			fields[i].decode(v.get(key))
		} else {
			v.get(key).fail("unknown key %q in %s; %s", key, title, unknownKeyHint(key, title, known))
		}
	}
	return true
}

// require reports a missing key, unless it has been reported as mistyped.
func (v value) require(title, key, example string) {
	mistyped := func(other string) bool {
		_, near := nearest.Name(other, []string{key})
		return near || synonym(other) == key
	}
	if v.has(key) || len(v.d.faults) > 0 && slices.ContainsFunc(v.keys, mistyped) {
		return
	}
	v.fail("%s has no %s; add a line such as %[2]s = %s", title, key, example)
}

// entries returns the conversion of an array of tables, such as [[plugin]].
// If nameOf is not nil, no two entries may have the same name.
func entries[T any](header string, decode func(value) T, nameOf func(T) string) func(value) ([]T, bool) {
	return func(v value) ([]T, bool) {
		switch {
		case v.isTable() && v.end == 0:
			v.fail("write [[%s]], with double brackets, above each entry", header)
			return nil, false
		case !v.isArray():
			v.wrongType(fmt.Sprintf("a list of tables, each under [[%s]]", header))
			return nil, false
		}
		var list []T
		firstLine := map[string]int{}
		for _, item := range v.items {
			entry := value{item, v.d, v.key}
			decoded := decode(entry)
			list = append(list, decoded)
			if nameOf == nil || nameOf(decoded) == "" {
				continue
			}
			name := nameOf(decoded)
			if line, taken := firstLine[name]; taken {
				entry.fail(`the [[%s]] at line %d has the same name%s; give one of them another, with name = "…"`, header, line, v.d.quoteIfWritten(name))
			} else {
				firstLine[name] = v.d.line(item.at)
			}
		}
		return list, true
	}
}

// quoteIfWritten quotes s unless it can only have come from a variable.
func (d *document) quoteIfWritten(s string) string {
	if !strings.Contains(d.text, s) {
		return ""
	}
	return fmt.Sprintf(", %q", s)
}

func unknownKeyHint(key, title string, known []string) string {
	if meant := synonym(key); slices.Contains(known, meant) {
		return fmt.Sprintf("did you mean %q?", meant)
	}
	meant, near := nearest.Name(key, known)
	homes := strings.Join(tablesWith(key), " or ")
	switch {
	case near && homes != "":
		return fmt.Sprintf("did you mean %q? %q belongs in %s", meant, key, homes)
	case near:
		return fmt.Sprintf("did you mean %q?", meant)
	case homes != "":
		return "it belongs in " + homes
	case title == pluginTitle:
		return fmt.Sprintf("a plugin's own settings go in config = { %s = … }", tomlKey(key))
	}
	return suggest(key, known)
}

// synonym returns our key for one that other frameworks use.
func synonym(key string) string {
	switch key {
	case "system", "system_prompt", "prompt":
		return "instruction"
	case "model", "model_id", "model_name":
		return "id"
	case "endpoint", "endpoint_url", "api_base":
		return "base_url"
	case "path", "url", "wasm":
		return "source"
	case "max_turns", "max_steps", "max_iterations":
		return "max_cycles"
	}
	return ""
}

func tablesWith(key string) []string {
	var titles []string
	for _, table := range []struct {
		title  string
		fields []field
	}{
		{topLevel, new(Config).fields(nil)},
		{agentTitle, new(Agent).fields()},
		{modelTitle, new(Model).fields()},
		{storageTitle, new(Storage).fields()},
		{pluginTitle, new(Plugin).fields()},
		{allowTitle, new(Allow).fields()},
		{toolTitle, new(Tool).fields()},
		{mcpTitle, new(MCP).fields()},
		{commandTitle, new(Command).fields()},
		{subagentTitle, new(Subagent).fields()},
		{stepTitle, new(Step).fields()},
	} {
		if slices.Contains(keysOf(table.fields), key) {
			titles = append(titles, table.title)
		}
	}
	return titles
}

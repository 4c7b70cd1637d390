package config

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
	"unicode"
)

func (t *Tool) fields() []field {
	return []field{
		set("name", &t.Name, value.toolName),
		set("description", &t.Description, value.text),
		set("params", &t.Schema, value.params),
		set("schema", &t.Schema, value.schema),
		set("args", &t.Args, listOf(value.literal)),
		set("export", &t.Export, value.nonEmpty),
		set("input", &t.Input, optional(value.literal)),
		set("effect", &t.Effect, choice("effect", "reads", "changes")),
	}
}

func decodeTool(v value) Tool {
	var t Tool
	if !v.table(toolTitle, t.fields()) {
		return t
	}
	v.require(toolTitle, "name", `"run_js"`)
	v.exclusive("args", "export", "args is for a WASI command, and export for an Extism plugin")
	params, known := v.parameters(&t.Schema)
	if !known {
		return t
	}
	for i, arg := range t.Args {
		value{v.fields["args"].items[i], v.d, "args"}.checkTemplate(arg, params)
	}
	if t.Input != nil {
		v.get("input").checkTemplate(*t.Input, params)
	}
	return t
}

// parameters gives a tool with no schema an empty one, and names what it takes.
// If the schema is faulty they are unknown, so any placeholder may be right.
func (v value) parameters(schema *json.RawMessage) (names []string, known bool) {
	v.exclusive("params", "schema", "params is short for a schema of required strings")
	if !v.has("params") && !v.has("schema") {
		*schema = json.RawMessage(`{"type":"object","properties":{}}`)
	}
	var object struct{ Properties map[string]json.RawMessage }
	err := json.Unmarshal(*schema, &object)
	return slices.Sorted(maps.Keys(object.Properties)), err == nil
}

func (v value) exclusive(one, other, why string) {
	if v.has(one) && v.has(other) {
		v.get(other).fail("both %s and %s are set; %s: %s", one, other, keepOne, why)
	}
}

func (v value) checkTemplate(template string, params []string) {
	FillTemplate(template, func(name string) string {
		if !slices.Contains(params, name) {
			hint := "add it to params"
			if len(params) > 0 {
				hint = suggest(name, params)
			}
			v.fail("%s: {%s} names no parameter; %s (for the text itself, write {{%[2]s}})", v.key, name, hint)
		}
		return ""
	})
}

// FillTemplate replaces each {name} in a tool's args or input, in one pass.
// {{name}} stands for the text {name}, and all other braces for themselves.
func FillTemplate(template string, valueOf func(name string) string) string {
	var out strings.Builder
	for {
		before, after, found := strings.Cut(template, "{")
		out.WriteString(before)
		if !found {
			return out.String()
		}
		if name, rest, ok := placeholder(after, "}"); ok {
			out.WriteString(valueOf(name))
			template = rest
		} else if name, rest, ok := placeholder(strings.TrimPrefix(after, "{"), "}}"); ok {
			out.WriteString("{" + name + "}")
			template = rest
		} else {
			out.WriteByte('{')
			template = after
		}
	}
}

// placeholder cuts a parameter's name and closer from the start of s.
func placeholder(s, closer string) (name, rest string, ok bool) {
	rest = strings.TrimLeftFunc(s, func(r rune) bool {
		return r == '_' || r == '-' || unicode.IsLetter(r) || unicode.IsDigit(r)
	})
	name = s[:len(s)-len(rest)]
	rest, ok = strings.CutPrefix(rest, closer)
	return name, rest, ok && name != "" && name[0] != '-' && !unicode.IsDigit(rune(name[0]))
}

func (v value) toolName() (string, bool) {
	s, ok := v.text()
	if ok && (!isPlainName(s) || len(s) > 64) {
		v.reject("is not a name that models accept for a tool; use 1 to 64 letters, digits, _ and -")
		return "", false
	}
	return s, ok
}

func (v value) params() (json.RawMessage, bool) {
	descriptions, ok := tableOf(`{ code = "What it is." }`, value.text)(v)
	var properties, required []string
	for _, name := range v.keys {
		required = append(required, jsonString(name))
		properties = append(properties, fmt.Sprintf(`%s:{"type":"string","description":%s}`, jsonString(name), jsonString(descriptions[name])))
	}
	return fmt.Appendf(nil, `{"type":"object","properties":{%s},"required":[%s]}`, strings.Join(properties, ","), strings.Join(required, ",")), ok
}

func (v value) schema() (json.RawMessage, bool) {
	if _, isText := v.data.(string); !isText {
		return v.object()
	}
	s, ok := v.text()
	var object map[string]json.RawMessage
	if err := json.Unmarshal([]byte(s), &object); ok && object == nil {
		problem := ""
		if syntax, broken := errors.AsType[*json.SyntaxError](err); broken {
			problem = fmt.Sprintf(" (it breaks in its line %d)", strings.Count(s[:syntax.Offset], "\n")+1)
		}
		v.fail(`schema: the string is not a JSON object%s; write one such as '{"type": "object"}'`, problem)
		return nil, false
	}
	return json.RawMessage(strings.TrimSpace(s)), ok
}

func (v value) toolPatterns() ([]string, bool) {
	if v.isArray() && v.end == 0 {
		v.fail("%s is a list of names; a tool's description goes under [[plugin.tool]]", v.key)
		return nil, false
	}
	return listOf(checked(value.nonEmpty, func(pattern string) error {
		_, err := path.Match(pattern, "")
		return err
	}))(v)
}

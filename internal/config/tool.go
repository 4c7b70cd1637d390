package config

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"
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

func (m *MCP) fields() []field {
	return []field{
		set("name", &m.Name, value.nonEmpty),
		set("command", &m.Command, value.command),
		set("env", &m.Env, tableOf(`{ NAME = "value" }`, value.text)),
		set("url", &m.URL, value.webURL),
		set("headers", &m.Headers, value.headers),
		set("timeout", &m.Timeout, value.duration),
		set("effect", &m.Effect, choice("effect", "reads", "changes")),
		set("tools", &m.Only, value.toolPatterns),
		set("exclude_tools", &m.Exclude, value.toolPatterns),
		set("instructions", &m.Instructions, value.boolean),
		{"oauth", func(v value) {
			o := &m.OAuth
			v.table("oauth", []field{set("client_id", &o.ClientID, value.nonEmpty), set("client_secret", &o.ClientSecret, value.text), set("port", &o.Port, atLeast(1))})
		}},
	}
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

func decodeMCP(v value) MCP {
	m := MCP{Where: v.where(), Timeout: time.Minute, Instructions: true}
	if !v.table(mcpTitle, m.fields()) {
		return m
	}
	v.require(mcpTitle, "name", `"files"`)
	switch command, url := v.has("command"), v.has("url"); {
	case !command && !url:
		v.fail(`%s has neither command nor url; add command = ["program", "arg"] or url = "https://…"`, mcpTitle)
	case command && url:
		v.exclusive("command", "url", "command starts a server, and url reaches one that runs")
	case command && v.has("headers"):
		v.get("headers").fail("headers go with url; a command takes env")
	case url && v.has("env"):
		v.get("env").fail("env goes with command; a url takes headers")
	}
	return m
}

// command returns a program and its arguments. A program given by a path is
// found from the file's folder; one given by name alone, on PATH.
func (v value) command() ([]string, bool) {
	if !v.isArray() || len(v.items) == 0 {
		v.fail(`%s: want the program and its arguments as a list, as in ["npx", "some-server"]; no shell runs it`, v.key)
		return nil, false
	}
	command, ok := listOf(func(item value) (string, bool) {
		s, _ := item.data.(string)
		if hasDrive := len(s) > 2 && s[1] == ':'; hasDrive || item.node == v.items[0] {
			return item.location()
		}
		return item.text()
	})(v)
	if strings.Contains(filepath.ToSlash(command[0]), "/") {
		command[0] = absolute(v.d.dir, command[0])
	}
	return command, ok
}

func (s *Subagent) fields() []field {
	return []field{
		set("name", &s.Name, value.toolName),
		set("description", &s.Description, value.text),
		set("config", &s.File, existing("file")),
		set("handoff", &s.Handoff, value.boolean),
		set("url", &s.URL, value.webURL),
		set("headers", &s.Headers, value.headers),
		set("timeout", &s.Timeout, value.duration),
	}
}

// Source is the entry's file, or its URL without the parts that may hold a key.
func (s Subagent) Source() string {
	if u, err := url.Parse(s.URL); err == nil && s.URL != "" {
		return u.Scheme + "://" + u.Host
	}
	return s.File
}

func decodeSubagent(v value) Subagent {
	s := Subagent{Where: v.where(), Timeout: 10 * time.Minute}
	if !v.table(subagentTitle, s.fields()) {
		return s
	}
	v.require(subagentTitle, "name", `"researcher"`)
	if v.has("url") {
		v.exclusive("config", "url", "config runs an agent here, and url reaches one over A2A")
		if s.Handoff {
			v.get("handoff").fail("handoff goes with config; an agent at a url cannot share this session")
		}
		return s
	}
	v.require(subagentTitle, "config", `"./researcher/agent.toml"`)
	for _, key := range []string{"headers", "timeout"} {
		if v.has(key) {
			v.get(key).fail("%s goes with url; an agent with a config has its settings there", key)
		}
	}
	return s
}

package config

import (
	"encoding/json"
	"path/filepath"
	"strings"
	"time"
)

const (
	commandTitle = "[[command]]"
	maxCommands  = 1000
)

// Command is one [[command]] entry: a fixed program, offered as a tool.
type Command struct {
	Where       string            `json:"-"`
	Name        string            // name
	Description string            // description
	Schema      json.RawMessage   // schema, or built from params
	Argv        []string          // argv: the program, then templates
	Dir         string            // dir, that of the file
	Env         map[string]string // env
	Timeout     time.Duration     // timeout, 2m
	Effect      string            // effect, "changes"
}

func (c *Command) fields() []field {
	return []field{
		set("name", &c.Name, value.toolName),
		set("description", &c.Description, value.text),
		set("params", &c.Schema, value.params),
		set("schema", &c.Schema, value.schema),
		set("argv", &c.Argv, value.command),
		set("dir", &c.Dir, existing("folder")),
		set("env", &c.Env, tableOf(`{ NAME = "value" }`, value.text)),
		set("timeout", &c.Timeout, value.duration),
		set("effect", &c.Effect, choice("effect", "reads", "changes")),
	}
}

func decodeCommands(v value) ([]Command, bool) {
	if len(v.items) > maxCommands {
		v.fail("there are %d of %s, and the limit is %d", len(v.items), commandTitle, maxCommands)
		return nil, false
	}
	return entries("command", decodeCommand, func(c Command) string { return c.Name })(v)
}

func decodeCommand(v value) Command {
	c := Command{Where: v.where(), Dir: v.d.dir, Timeout: 2 * time.Minute, Effect: "changes"}
	if !v.table(commandTitle, c.fields()) {
		return c
	}
	v.require(commandTitle, "name", `"run_tests"`)
	v.require(commandTitle, "argv", `["go", "test", "{package}"]`)
	params, known := v.parameters(&c.Schema)
	for i, word := range c.Argv {
		item := value{v.fields["argv"].items[i], v.d, "argv"}
		filled := false
		FillTemplate(word, func(string) string { filled = true; return "" })
		switch extension := strings.ToLower(filepath.Ext(c.Argv[0])); {
		case filled && i == 0:
			item.fail("argv: the program is fixed, so its name cannot hold a parameter")
		case filled && (extension == ".bat" || extension == ".cmd"):
			item.fail("argv: a batch file's arguments are read by a shell, so they cannot hold a parameter")
		case known:
			item.checkTemplate(word, params)
		}
	}
	return c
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

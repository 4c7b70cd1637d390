package config

import (
	"encoding/json"
	"errors"
	"path/filepath"
	"strings"

	"github.com/agenthost/agenthost/internal/base/termsafe"
)

// NewEntry is a [[plugin]] entry to be written. Its strings are literal: no
// ${VAR} in them will expand. A relative path starts from the file's folder.
type NewEntry struct {
	Name    string // empty for the default
	Source  string
	SHA256  string
	Config  json.RawMessage // an object with no null in it, or nil
	Allow   Allow
	Tools   []Tool
	Comment []string // lines to write under the entry, commented out
}

// Text returns the entry as TOML.
func (n NewEntry) Text() string {
	lines := []string{pluginTitle}
	set := func(key, value string) {
		if value != "" {
			lines = append(lines, key+" = "+tomlValue(value))
		}
	}
	set("name", n.Name)
	set("source", n.Source)
	set("sha256", n.SHA256)
	if table := tomlOfJSON(n.Config); n.Config != nil && table != "{}" {
		lines = append(lines, "config = "+table)
	}
	if !n.Allow.Empty() {
		lines = append(lines, n.Allow.Line())
	}
	for _, comment := range n.Comment {
		for line := range strings.SplitSeq(termsafe.Strip(comment), "\n") {
			lines = append(lines, strings.TrimSpace("# "+strings.TrimPrefix(line, "# ")))
		}
	}
	for _, tool := range n.Tools {
		lines = append(lines, "", toolTitle)
		set("name", tool.Name)
		set("description", tool.Description)
		lines = append(lines, "schema = "+tomlOfJSON(tool.Schema))
		set("export", tool.Export)
		if tool.Args != nil {
			args := make([]string, len(tool.Args))
			for i, arg := range tool.Args {
				args[i] = tomlString(arg)
			}
			lines = append(lines, "args = ["+strings.Join(args, ", ")+"]")
		}
		if tool.Input != nil {
			lines = append(lines, "input = "+tomlString(*tool.Input))
		}
	}
	return strings.Join(lines, "\n") + "\n"
}

// Load returns what the entry would load as, in a file in dir.
func (n NewEntry) Load(dir string) (Plugin, error) {
	const where = "the command line"
	doc, err := parseDocument(where, n.Text())
	if err != nil {
		return Plugin{}, err
	}
	getenv, err := loadEnv(filepath.Join(dir, envFile))
	if err != nil { // it may be another program's, and holds at most an interpreter for this entry
		getenv, err = environment{}.lookup, nil
	}
	d := &decoder{document: doc, dir: dir, getenv: getenv}
	p := decodePlugin(value{node: doc.root.fields["plugin"].items[0], d: d})
	p.Where = where
	for _, fault := range d.faults {
		err = errors.Join(err, &Error{Message: fault.Message})
	}
	return p, err
}

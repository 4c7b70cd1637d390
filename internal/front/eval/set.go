// Package eval runs an evaluation set against agents, through the Go API.
package eval

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/BurntSushi/toml"

	"github.com/agenthost/agenthost/host"
	"github.com/agenthost/agenthost/internal/base/jsonline"
	"github.com/agenthost/agenthost/internal/base/names"
	"github.com/agenthost/agenthost/internal/base/nearest"
	"github.com/agenthost/agenthost/internal/base/textfile"
	"github.com/agenthost/agenthost/pluginapi"
)

const (
	maxCases           = 10_000
	maxAttachmentBytes = 128 << 20
)

// Case is one conversation, and what must come of it.
type Case struct {
	Name    string         `toml:"name"`
	Prompt  string         `toml:"prompt"`
	Prompts []string       `toml:"prompts"`
	Attach  list           `toml:"attach"`
	State   map[string]any `toml:"state"`
	Expect  expectation    `toml:"expect"`

	attachments []pluginapi.Block
	changes     []pluginapi.StateChange
}

// NeedsJudge reports whether a model must grade the case.
func (c Case) NeedsJudge() bool { return c.Expect.Judge != "" }

// list is a string or an array of strings.
type list []string

func (l *list) UnmarshalTOML(value any) error {
	items, isArray := value.([]any)
	if !isArray {
		items = []any{value}
	}
	*l = make(list, len(items))
	for i, item := range items {
		var isText bool
		if (*l)[i], isText = item.(string); !isText {
			return fmt.Errorf("%v is not a string in quotes", item)
		}
	}
	return nil
}

// Load reads a set with its attachments, and reports every faulty case.
func Load(path string) ([]Case, error) {
	text, err := textfile.Read(path)
	if err != nil {
		return nil, fmt.Errorf("cannot read the evaluation set %s: %w", path, err)
	}
	var file struct {
		Cases []Case `toml:"case"`
	}
	meta, err := toml.Decode(text, &file)
	switch {
	case err != nil && meta.Type("case") == "Hash":
		return nil, fmt.Errorf("%s: write [[case]], with two pairs of brackets", path)
	case err != nil:
		return nil, fmt.Errorf("%s: %s", path, strings.TrimPrefix(err.Error(), "toml: "))
	}
	if err := unknownKey(meta); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	if len(file.Cases) == 0 || len(file.Cases) > maxCases {
		return nil, fmt.Errorf("%s has %d cases; a set has 1 to %d, each under [[case]]", path, len(file.Cases), maxCases)
	}
	taken, files := map[string]bool{}, map[string]pluginapi.Block{}
	var faults []error
	for i := range file.Cases {
		c := &file.Cases[i]
		c.Name = cmp.Or(c.Name, fmt.Sprint("case ", i+1))
		fault := cmp.Or(c.prepare(), c.attach(filepath.Dir(path), files))
		if taken[c.Name] {
			fault = errors.New("an earlier case has the same name")
		}
		if taken[c.Name] = true; fault != nil {
			faults = append(faults, fmt.Errorf("%s: case %d (%s): %w", path, i+1, c.Name, fault))
		}
	}
	return file.Cases, errors.Join(faults...)
}

// unknownKey matters most under expect, where a slip would pass every case.
func unknownKey(meta toml.MetaData) error {
	known := map[string][]string{
		"":            {"case"},
		"case":        {"name", "prompt", "prompts", "attach", "state", "expect"},
		"case.expect": {"text", "matches", "tools", "not_tools", "state", "max_input_tokens", "judge"},
	}
	for _, key := range meta.Undecoded() {
		table, name := key[:len(key)-1].String(), key[len(key)-1]
		if keys := known[table]; keys != nil {
			if meant, near := nearest.Name(name, keys); near {
				return fmt.Errorf("unknown key %s; did you mean %q?", key, meant)
			}
			return fmt.Errorf("unknown key %s; use one of %s", key, strings.Join(keys, ", "))
		}
	}
	return nil
}

func (c *Case) prepare() (err error) {
	switch {
	case c.Prompt != "" && c.Prompts != nil:
		return errors.New("both prompt and prompts are set; keep one")
	case len(c.Prompts) == 0:
		c.Prompts = []string{c.Prompt}
	}
	if slices.ContainsFunc(c.Prompts, func(prompt string) bool { return strings.TrimSpace(prompt) == "" }) {
		return errors.New(`a prompt is missing or empty; add a line such as prompt = "Hello"`)
	}
	for _, key := range slices.Sorted(maps.Keys(c.State)) {
		value, err := jsonline.Marshal(c.State[key])
		if err = cmp.Or(names.CheckKey(key), err); err != nil {
			return fmt.Errorf("state: %w", err)
		}
		c.changes = append(c.changes, pluginapi.StateChange{Op: pluginapi.OpSet, Key: key, Value: value})
	}
	e := &c.Expect
	if e.MaxInputTokens != nil && *e.MaxInputTokens < 0 {
		return errors.New("expect.max_input_tokens is negative")
	}
	if e.Matches != "" {
		if e.matches, err = regexp.Compile(e.Matches); err != nil {
			return fmt.Errorf("expect.matches: %w", err)
		}
	}
	return nil
}

// attach reads each file once for all cases.
func (c *Case) attach(dir string, files map[string]pluginapi.Block) error {
	for _, name := range c.Attach {
		path := name
		if !filepath.IsAbs(path) {
			path = filepath.Join(dir, name)
		}
		if _, read := files[path]; !read {
			data, err := readAttachment(path)
			if err != nil {
				return fmt.Errorf("cannot attach %s: %w", name, err)
			}
			block, err := host.Attachment(name, data)
			if err != nil {
				return err
			}
			files[path] = block
		}
		c.attachments = append(c.attachments, files[path])
	}
	return nil
}

func readAttachment(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(io.LimitReader(file, maxAttachmentBytes+1)) // host.Attachment refuses the byte too many
}

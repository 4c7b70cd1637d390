// Package script is a model whose replies come from a TOML file, for demos and
// for testing an agent while its plugins and tools really run.
package script

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/BurntSushi/toml"

	"github.com/agenthost/agenthost/internal/base/jsonline"
	"github.com/agenthost/agenthost/internal/base/textfile"
	"github.com/agenthost/agenthost/internal/config"
	"github.com/agenthost/agenthost/internal/model"
)

type reply struct {
	Agent        string            `toml:"agent"`
	Text         string            `toml:"text"`
	Reasoning    string            `toml:"reasoning"`
	Tools        []call            `toml:"tools"`
	StopReason   string            `toml:"stop_reason"`
	Error        string            `toml:"error"`
	Delay        string            `toml:"delay"`
	Expect       list              `toml:"expect"`
	Reject       list              `toml:"reject"`
	ExpectSystem list              `toml:"expect_system"`
	Capture      map[string]string `toml:"capture"`

	delay    time.Duration
	kind     model.ErrorKind
	patterns map[string]*regexp.Regexp
}

type call struct {
	Name  string    `toml:"name"`
	Input arguments `toml:"input"`
}

// list is a string or an array of strings.
type list []string

func (l *list) UnmarshalTOML(value any) error {
	items, ok := value.([]any)
	if !ok {
		items = []any{value}
	}
	for _, item := range items {
		text, ok := item.(string)
		if !ok {
			return errors.New("write a string or an array of strings")
		}
		*l = append(*l, text)
	}
	return nil
}

// arguments is JSON text, written as a table or, so that it can be broken on
// purpose, as a string.
type arguments string

func (a *arguments) UnmarshalTOML(value any) error {
	switch value := value.(type) {
	case string:
		*a = arguments(value)
		return nil
	case map[string]any:
		text, err := jsonline.Marshal(value)
		*a = arguments(text)
		return err
	}
	return errors.New("write a table, or a string of JSON")
}

// Load reads and checks a script.
func Load(path string) (*Script, error) {
	text, err := textfile.Read(path)
	if err != nil {
		return nil, fmt.Errorf("cannot read the model's script: %w", err)
	}
	if err := config.CheckSyntax(path, text); err != nil {
		return nil, err
	}
	var file struct {
		Repeat  bool    `toml:"repeat"`
		Replies []reply `toml:"reply"`
	}
	meta, err := toml.Decode(text, &file)
	if err != nil && meta.Type("reply") == "Hash" {
		return nil, fmt.Errorf("%s: write [[reply]], with two pairs of brackets", path)
	} else if err != nil {
		return nil, fmt.Errorf("%s: %s", path, strings.TrimPrefix(err.Error(), "toml: "))
	}
	if err := unknownKey(text, meta); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	if len(file.Replies) == 0 {
		return nil, fmt.Errorf("%s has no replies: add a [[reply]] table with text or tools", path)
	}
	parts := map[string][]int{}
	for i := range file.Replies {
		parts[file.Replies[i].Agent] = append(parts[file.Replies[i].Agent], i)
		if err := file.Replies[i].compile(); err != nil {
			return nil, fmt.Errorf("%s: reply %d: %w", path, i+1, err)
		}
	}
	digest := fmt.Sprintf("%.8x", sha256.Sum256([]byte(text)))
	return &Script{path: path, repeat: file.Repeat, replies: file.Replies, digest: digest, parts: parts, places: map[string]model.Bookmark{}}, nil
}

func unknownKey(text string, meta toml.MetaData) error {
	unknown := slices.DeleteFunc(meta.Undecoded(), func(key toml.Key) bool {
		return strings.HasPrefix(key.String(), "reply.tools.input.")
	})
	if len(unknown) == 0 {
		return nil
	}
	key := unknown[0]
	number := replyWith(text, key[1:])
	switch {
	case key[0] != "reply":
		return fmt.Errorf("unknown key %q: a script has repeat and [[reply]] tables", key[0])
	case key[1] == "repeat":
		return errors.New("put repeat at the top, before the first [[reply]]")
	case key[1] == "tools":
		return fmt.Errorf("reply %d: unknown key %q: a tool call has name and input", number, key[2])
	}
	return fmt.Errorf("reply %d: unknown key %q: a reply has text, reasoning, tools, stop_reason, error, delay, expect, reject, expect_system, capture and agent", number, key[1])
}

// replyWith returns the number of the first reply that has a key.
func replyWith(text string, key []string) int {
	var file struct{ Reply []map[string]any }
	_, _ = toml.Decode(text, &file) // it has decoded once
	return 1 + slices.IndexFunc(file.Reply, func(r map[string]any) bool { return hasKey(r, key) })
}

func hasKey(value any, key []string) bool {
	if len(key) == 0 {
		return value != nil
	}
	switch value := value.(type) {
	case map[string]any:
		return hasKey(value[key[0]], key[1:])
	case []any:
		return slices.ContainsFunc(value, func(item any) bool { return hasKey(item, key) })
	case []map[string]any:
		return slices.ContainsFunc(value, func(item map[string]any) bool { return hasKey(item, key) })
	}
	return false
}

func (r *reply) compile() error {
	stops := []string{"end_turn", "tool_use", "max_tokens", "stop_sequence", "content_filtered"}
	if r.StopReason != "" && !slices.Contains(stops, r.StopReason) {
		return fmt.Errorf("stop_reason is %q: use one of %s", r.StopReason, strings.Join(stops, ", "))
	}
	kinds := map[string]model.ErrorKind{"overflow": model.Overflow, "throttled": model.Throttled, "transient": model.Transient, "fatal": model.Fatal}
	var known bool
	if r.kind, known = kinds[r.Error]; r.Error != "" && !known {
		return fmt.Errorf("error is %q: use overflow, throttled, transient or fatal", r.Error)
	}
	if r.Delay != "" {
		var err error
		if r.delay, err = time.ParseDuration(r.Delay); err != nil || r.delay < 0 {
			return fmt.Errorf(`delay is %q: write a duration such as "200ms"`, r.Delay)
		}
	}
	if slices.ContainsFunc(r.Tools, func(c call) bool { return c.Name == "" }) {
		return errors.New("a tool call has no name")
	}
	r.patterns = map[string]*regexp.Regexp{}
	for name, source := range r.Capture {
		if name == "result" || name == "system" || placeholder().FindString("{{"+name+"}}") != "{{"+name+"}}" {
			return fmt.Errorf("capture %q: use letters, digits, _ and -, and neither result nor system", name)
		}
		pattern, err := regexp.Compile(source)
		if err != nil {
			return fmt.Errorf("capture %q: %w", name, err)
		}
		if pattern.NumSubexp() != 1 {
			return fmt.Errorf("capture %q: the pattern needs exactly one (group), and has %d", name, pattern.NumSubexp())
		}
		r.patterns[name] = pattern
	}
	return nil
}

package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"hash/fnv"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/agenthost/agenthost/internal/base/wildcard"
	"github.com/agenthost/agenthost/pluginapi"
)

type rule struct {
	Action pluginapi.Decision  `json:"action" enum:"allow,deny,ask"`
	Plugin patterns            `json:"plugin,omitempty" description:"A pattern, or a list of them, for the entry's name."`
	Tool   patterns            `json:"tool,omitempty" description:"The same for the tool's name."`
	Args   map[string]patterns `json:"args,omitempty" description:"The same for each argument that is named."`
	Reason string              `json:"reason,omitempty" description:"Told to the model on a denial, and to the user with a question."`
}

func (r rule) strictness() int {
	return slices.Index([]pluginapi.Decision{pluginapi.Allow, pluginapi.Ask, pluginapi.Deny}, r.Action)
}

func (r rule) check() error {
	if r.strictness() < 0 {
		return fmt.Errorf("%q is not allow, deny or ask", r.Action)
	}
	return nil
}

func (r rule) fingerprint() string {
	hash := fnv.New64a()
	fmt.Fprintf(hash, "%q %q %q", r.Plugin, r.Tool, r.Args)
	return strconv.FormatUint(hash.Sum64(), 36)
}

func (r rule) hasPaths() bool {
	for _, wanted := range r.Args {
		if slices.ContainsFunc(wanted, path.IsAbs) {
			return true
		}
	}
	return false
}

// match is whether a rule applies. In doubt, one that denies or asks does, and
// one that allows does not.
type match int

const (
	no match = iota
	maybe
	yes
)

// firstMatch returns the rule that decides. The last matches every call.
func firstMatch(rules []rule, tool *pluginapi.ToolCall, arguments []argument) (r rule, found match) {
	for _, r = range rules {
		if found = r.match(tool, arguments); found == yes || found == maybe && r.Action != pluginapi.Allow {
			break
		}
	}
	return r, found
}

func (r rule) match(tool *pluginapi.ToolCall, arguments []argument) match {
	// In a clash of names, the host offers a tool as PLUGIN_TOOL.
	named := r.Tool.matchName(tool.Name) ||
		r.Action != pluginapi.Allow && r.Tool.matchName(strings.TrimPrefix(tool.Name, tool.Plugin+"_"))
	if !named || !r.Plugin.matchName(tool.Plugin) {
		return no
	}
	result := yes
	for name, wanted := range r.Args {
		var matches []match
		for _, value := range valuesAt(arguments, name) {
			matches = append(matches, wanted.matchValue(textOf(value)))
		}
		switch {
		case matches == nil:
			// Most tools take an absent argument for false or 0.
			result = min(result, max(wanted.matchValue(""), wanted.matchZero()))
		case r.Action == pluginapi.Allow:
			result = min(result, slices.Min(matches))
		default:
			result = min(result, slices.Max(matches))
		}
	}
	return result
}

func textOf(value any) string {
	switch v := value.(type) {
	case nil:
		return ""
	case string:
		return v
	}
	text, _ := json.Marshal(value) // it came from JSON
	return string(text)
}

// patterns matches what any of its members matches. In a pattern, * stands for
// any text.
type patterns []string

func (p *patterns) UnmarshalJSON(data []byte) error {
	var items []json.RawMessage
	if json.Unmarshal(data, &items) != nil || items == nil {
		items = []json.RawMessage{data}
	}
	for _, raw := range items {
		item := argument{raw: raw}
		if err := json.Unmarshal(raw, &item.value); err != nil {
			return err
		}
		switch item.value.(type) {
		case string, float64, bool:
			*p = append(*p, textOf(item.exact()))
		default:
			return fmt.Errorf(`%s is not a pattern; name a nested argument in quotes, like "options.force" = true`, data)
		}
	}
	if len(*p) == 0 {
		return errors.New("a list of patterns is empty")
	}
	return nil
}

func (p patterns) matchName(name string) bool {
	return p == nil || slices.ContainsFunc(p, func(pattern string) bool { return wildcard.Match(pattern, name) })
}

func (p patterns) matchZero() match {
	if slices.Contains(p, "false") || slices.Contains(p, "0") {
		return maybe
	}
	return no
}

func (p patterns) matchValue(value string) match {
	result := no
	for _, pattern := range p {
		result = max(result, matchValue(pattern, value))
	}
	return result
}

func matchValue(pattern, value string) match {
	if path.IsAbs(pattern) && value != "" {
		// Only the tool knows where a relative path starts, and what a backslash means.
		if !path.IsAbs(value) || strings.Contains(value, `\`) {
			return maybe
		}
		// With its slash, the folder itself matches "/folder/*".
		if value = path.Clean(value); wildcard.Match(pattern, value+"/") {
			return yes
		}
	}
	loose := strings.ToLower(strings.TrimSpace(value))
	if scheme, _, isURL := strings.Cut(pattern, "://"); isURL && loose != "" && !strings.Contains(loose, "://") {
		loose = strings.ToLower(scheme) + "://" + loose
	}
	switch {
	case wildcard.Match(pattern, value):
		return yes
	case wildcard.Match(strings.ToLower(pattern), loose): // methods, hosts and some file systems ignore case
		return maybe
	}
	return no
}

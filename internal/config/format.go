package config

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode"
)

// Line returns the grants as a line of TOML: allow = { … }. A variable stands
// in place of each secret's value.
func (a Allow) Line() string {
	var pairs []string
	for _, g := range a.grants() {
		pairs = append(pairs, g.pair())
	}
	return "allow = " + inlineTable(pairs)
}

// Empty reports whether nothing is granted.
func (a Allow) Empty() bool { return len(a.grants()) == 0 }

func inlineTable(pairs []string) string {
	if len(pairs) == 0 {
		return "{}"
	}
	return "{ " + strings.Join(pairs, ", ") + " }"
}

// A grant is one key of allow, with its items as TOML.
type grant struct {
	key, form string
	items     []string
}

func (g grant) pair() string { return g.key + " = " + fmt.Sprintf(g.form, strings.Join(g.items, ", ")) }

func (a Allow) grants() (grants []grant) {
	add := func(key, form string, items []string) {
		if len(items) > 0 {
			grants = append(grants, grant{key, form, items})
		}
	}
	list := func(key string, names []string) {
		var items []string
		for _, name := range names {
			items = append(items, tomlValue(name))
		}
		add(key, "[%s]", items)
	}
	folders := func(key string, mounts map[string]string) {
		var items []string
		for _, guest := range slices.Sorted(maps.Keys(mounts)) {
			items = append(items, tomlKey(guest)+" = "+tomlValue(mounts[guest]))
		}
		add(key, "{ %s }", items)
	}
	list("hosts", a.Hosts)
	folders("read", a.Read)
	folders("write", a.Write)
	list("env", a.Env)
	list("observe", a.Observe)
	list("modify", a.Modify)
	list("services", a.Services)
	var secrets []string
	for _, s := range a.Secrets {
		secrets = append(secrets, s.inline())
	}
	add("secrets", "[%s]", secrets)
	return grants
}

// tomlOfJSON returns a JSON value as inline TOML, with its numbers as written.
func tomlOfJSON(raw json.RawMessage) string {
	var (
		object map[string]json.RawMessage
		list   []json.RawMessage
		text   *string
		parts  []string
	)
	switch {
	case json.Unmarshal(raw, &object) == nil && object != nil:
		for _, key := range slices.Sorted(maps.Keys(object)) {
			parts = append(parts, tomlKey(key)+" = "+tomlOfJSON(object[key]))
		}
		return inlineTable(parts)
	case json.Unmarshal(raw, &list) == nil && list != nil:
		for _, item := range list {
			parts = append(parts, tomlOfJSON(item))
		}
		return "[" + strings.Join(parts, ", ") + "]"
	case json.Unmarshal(raw, &text) == nil && text != nil:
		return tomlValue(*text)
	}
	return string(raw)
}

func (s Secret) inline() string {
	header := ""
	if s.Header != "" {
		header = ", header = " + tomlValue(s.Header)
	}
	if s.FromTurn != "" {
		return fmt.Sprintf(`{ host = %s%s, from_turn = %s }`, tomlValue(s.Host), header, tomlValue(s.FromTurn))
	}
	variable := strings.Map(func(r rune) rune {
		if r == '-' || !isPlainName(string(r)) {
			return '_'
		}
		return unicode.ToUpper(r)
	}, s.Host)
	return fmt.Sprintf(`{ host = %s%s, value = "${SECRET_FOR_%s}" }`, tomlValue(s.Host), header, variable)
}

// tomlValue returns a string that loads as s. What a module asks for is written
// with it, and must not be able to name one of the user's variables.
func tomlValue(s string) string {
	return tomlString(strings.ReplaceAll(s, "${", "$${"))
}

func tomlKey(key string) string {
	if isPlainName(key) {
		return key
	}
	return tomlString(key)
}

func tomlString(s string) string {
	var b strings.Builder
	for _, r := range s {
		switch {
		case r == '"' || r == '\\':
			b.WriteString(`\` + string(r))
		case unicode.IsPrint(r):
			b.WriteRune(r)
		case r <= 0xffff:
			fmt.Fprintf(&b, `\u%04X`, r)
		default:
			fmt.Fprintf(&b, `\U%08X`, r)
		}
	}
	return `"` + b.String() + `"`
}

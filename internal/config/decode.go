package config

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/agenthost/agenthost/internal/base/jsonline"
	"github.com/agenthost/agenthost/internal/base/nearest"
)

// A decoder turns the nodes of a document into Go values, and collects faults.
type decoder struct {
	*document
	dir    string
	getenv func(string) (string, bool)
	faults []*Error
}

func (d *decoder) err() error {
	slices.SortStableFunc(d.faults, func(a, b *Error) int { return cmp.Compare(a.Line, b.Line) })
	errs := make([]error, len(d.faults))
	for i, fault := range d.faults {
		errs[i] = fault
	}
	return errors.Join(errs...)
}

// A value is a node being decoded. Each method that converts it reports its own
// faults; one that returns ok false has done so.
type value struct {
	*node
	d   *decoder
	key string // for messages
}

func (v value) fail(format string, args ...any) {
	v.d.faults = append(v.d.faults, &Error{v.d.name, v.d.line(v.at), fmt.Sprintf(format, args...)})
}

// reject reports the value as it is written, so never what a variable holds.
func (v value) reject(format string, args ...any) {
	v.fail("%s: %s %s", v.key, v.written(), fmt.Sprintf(format, args...))
}

func (v value) written() string { return v.d.text[v.start:v.end] }

func (v value) where() string { return fmt.Sprintf("%s:%d", v.d.name, v.d.line(v.at)) }

func (v value) has(key string) bool { return v.fields[key] != nil }

func (v value) get(key string) value { return value{v.fields[key], v.d, key} }

func (v value) wrongType(want string) {
	got := "a date"
	switch v.data.(type) {
	case string:
		got = "a string"
	case int64, float64, bool:
		got = v.written()
	case map[string]any:
		got = "a table"
	case []any, []map[string]any:
		got = "a list"
	}
	v.fail("%s: want %s, got %s", v.key, want, got)
}

// literal returns a string with its variables left as they are.
func (v value) literal() (string, bool) {
	s, ok := v.data.(string)
	if !ok {
		v.wrongType("a string in quotes")
	}
	return s, ok
}

func (v value) text() (string, bool) {
	s, ok := v.literal()
	if !ok {
		return "", false
	}
	s, problems := expand(s, v.d.getenv)
	for _, problem := range problems {
		v.fail("%s: %s", v.key, problem)
	}
	return s, len(problems) == 0
}

func (v value) nonEmpty() (string, bool) {
	s, ok := v.text()
	if ok && strings.TrimSpace(s) == "" {
		v.reject("is empty; give it a value")
		return "", false
	}
	return s, ok
}

// checked returns a conversion to text that is empty, or that check accepts.
func checked(convert func(value) (string, bool), check func(string) error) func(value) (string, bool) {
	return func(v value) (string, bool) {
		s, ok := convert(v)
		if !ok || s == "" {
			return s, ok
		}
		err := check(s)
		if err != nil {
			v.fail("%s: %v", v.key, err)
		}
		return s, err == nil
	}
}

// choice returns a conversion to one of the known names of a kind.
func choice(kind string, known ...string) func(value) (string, bool) {
	return func(v value) (string, bool) {
		s, ok := v.text()
		if ok && !slices.Contains(known, s) {
			v.reject("is not a known %s; %s", kind, suggest(s, known))
			return "", false
		}
		return s, ok
	}
}

func suggest(typed string, known []string) string {
	if name, ok := nearest.Name(typed, known); ok {
		return fmt.Sprintf("did you mean %q?", name)
	}
	return "use one of " + strings.Join(known, ", ")
}

func (v value) boolean() (bool, bool) {
	b, ok := v.data.(bool)
	if !ok {
		v.wrongType("true or false, without quotes")
	}
	return b, ok
}

// atLeast returns a conversion to an integer with a lower bound.
func atLeast(least int64) func(value) (int, bool) {
	return func(v value) (int, bool) {
		n, ok := v.data.(int64)
		switch {
		case !ok:
			v.wrongType("a whole number, without quotes")
		case n < least:
			v.reject("is too small; use %d or more", least)
		case n > math.MaxInt32:
			v.reject("is too large; use %d at most", math.MaxInt32)
		default:
			return int(n), true
		}
		return 0, false
	}
}

// quantity returns the text of a number with a unit, such as "5s".
func (v value) quantity(unit string) (string, bool) {
	s := strings.ReplaceAll(v.written(), "_", "")
	switch v.data.(type) {
	case int64, float64:
	case string:
		var ok bool
		if s, ok = v.text(); !ok {
			return "", false
		}
	default:
		v.wrongType(fmt.Sprintf(`a string such as "30%s"`, unit))
		return "", false
	}
	if _, err := strconv.ParseFloat(s, 64); err == nil {
		v.reject(`has no unit; add one, as in "%s%s"`, strings.Trim(v.written(), `"'`), unit)
		return "", false
	}
	return strings.Join(strings.Fields(s), ""), true
}

func (v value) duration() (time.Duration, bool) {
	s, ok := v.quantity("s")
	if !ok {
		return 0, false
	}
	d, err := time.ParseDuration(s)
	switch {
	case err != nil:
		v.reject(`is not a duration; write it like "500ms", "5s", "2m" or "1h30m"`)
	case d <= 0:
		v.reject("must be more than zero; remove the key for the default")
	default:
		return d, true
	}
	return 0, false
}

// sizeFrom returns a conversion to a number of bytes that Wasm can address.
func sizeFrom(least float64, leastText string) func(value) (int64, bool) {
	return func(v value) (int64, bool) {
		s, ok := v.quantity("MiB")
		if !ok {
			return 0, false
		}
		switch n, ok := ParseSize(s); {
		case !ok:
			v.reject(`is not a size; write it like "512KiB", "64MiB", "64MB" or "1GiB"`)
		case n < least || n > 4<<30:
			v.reject("is out of range; use %s to 4GiB", leastText)
		default:
			return int64(n), true
		}
		return 0, false
	}
}

// ParseSize returns the bytes in a number with a unit, such as "64MiB" or "1.5GB".
func ParseSize(text string) (size float64, ok bool) {
	digits := strings.TrimRightFunc(text, unicode.IsLetter)
	units := map[string]float64{"b": 1, "kb": 1e3, "mb": 1e6, "gb": 1e9, "kib": 1 << 10, "mib": 1 << 20, "gib": 1 << 30}
	unit := units[strings.ToLower(text[len(digits):])]
	n, err := strconv.ParseFloat(strings.TrimSpace(digits), 64)
	return n * unit, err == nil && unit != 0
}

// location returns a path or a URL as it is given.
func (v value) location() (string, bool) {
	// "C:\temp\new" is good TOML, with a tab and a newline in it.
	if s, _ := v.data.(string); strings.ContainsFunc(s, unicode.IsControl) {
		v.fail("%s: %s", v.key, backslashHint)
		return "", false
	}
	return v.nonEmpty()
}

func (v value) path() (string, bool) {
	s, ok := v.location()
	return absolute(v.d.dir, s), ok
}

func absolute(dir, path string) string {
	if path == "~" || strings.HasPrefix(filepath.ToSlash(path), "~/") {
		if home, err := os.UserHomeDir(); err == nil {
			return filepath.Join(home, path[1:])
		}
	}
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(dir, path)
}

// existing returns a conversion to the path of a "file" or a "folder".
func existing(kind string) func(value) (string, bool) {
	return func(v value) (string, bool) {
		path, ok := v.path()
		if !ok {
			return "", false
		}
		switch info, err := os.Stat(path); {
		case errors.Is(err, os.ErrNotExist):
			v.reject("does not exist; create the %s, or correct the path (it starts from %s)", kind, v.d.dir)
		case err != nil:
			v.reject("cannot be reached: %v", errors.Unwrap(err))
		case info.IsDir() != (kind == "folder"):
			v.reject("is not a %s; give the path of one", kind)
		default:
			return path, true
		}
		return "", false
	}
}

func (v value) webURL() (string, bool) {
	s, ok := v.text()
	if u, err := url.Parse(s); ok && (err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https") {
		v.fail("%s: want a URL that starts with https:// or http://", v.key) // it may hold a password
		return "", false
	}
	return s, ok
}

// listOf returns a conversion of a list of strings.
func listOf(convert func(value) (string, bool)) func(value) ([]string, bool) {
	return func(v value) ([]string, bool) {
		if !v.isArray() {
			v.wrongType(`a list, as in ["a", "b"]`)
			return nil, false
		}
		list, all := make([]string, len(v.items)), true
		for i, item := range v.items {
			s, ok := convert(value{item, v.d, v.key})
			list[i], all = s, all && ok
		}
		return list, all
	}
}

// tableOf returns a conversion of a table whose keys the user chooses.
func tableOf[T any](example string, convert func(value) (T, bool)) func(value) (map[string]T, bool) {
	return func(v value) (map[string]T, bool) {
		if !v.isTable() {
			v.wrongType("a table, as in " + example)
			return nil, false
		}
		table, all := make(map[string]T, len(v.keys)), true
		for _, key := range v.keys {
			item, ok := convert(value{v.fields[key], v.d, v.key + "." + tomlKey(key)})
			table[key], all = item, all && ok
		}
		return table, all
	}
}

func (v value) object() (json.RawMessage, bool) {
	if !v.isTable() {
		v.wrongType(`a table, as in { key = "value" }`)
		return nil, false
	}
	return v.json()
}

// json returns any value as JSON, with the keys of tables in file order.
func (v value) json() (json.RawMessage, bool) {
	var parts [][]byte
	all := true
	add := func(prefix string, child value) {
		part, ok := child.json()
		parts, all = append(parts, append([]byte(prefix), part...)), all && ok
	}
	switch data := v.data.(type) {
	case map[string]any:
		for _, key := range v.keys {
			add(jsonString(key)+":", v.get(key))
		}
		return fmt.Appendf(nil, "{%s}", bytes.Join(parts, []byte(","))), all
	case []any, []map[string]any:
		for _, item := range v.items {
			add("", value{item, v.d, v.key})
		}
		return fmt.Appendf(nil, "[%s]", bytes.Join(parts, []byte(","))), all
	case string:
		s, ok := v.text()
		return json.RawMessage(jsonString(s)), ok
	case time.Time:
		return json.RawMessage(jsonString(v.written())), true
	default:
		raw, err := json.Marshal(data)
		if err != nil {
			v.reject("is not a number that JSON can hold; use a finite one")
		}
		return raw, err == nil
	}
}

func jsonString(s string) string {
	quoted, _ := jsonline.Marshal(s) // a string always encodes
	return string(quoted)
}

package tables

import (
	"path"
	"slices"
	"strconv"
	"strings"
	"unicode"
)

// reserved are the words that SQLite takes for no name, or not in an expression.
const reserved = " add all alter and as autoincrement between case cast check collate commit constraint create cross current_date " +
	"current_time current_timestamp default deferrable delete distinct drop else escape except exists false foreign from full group having " +
	"in index indexed inner insert intersect into is isnull join left limit natural not nothing notnull null on or order outer primary " +
	"raise references returning right select set table then to transaction true union unique update using values when where with "

// Names are those that are taken.
type Names map[string]bool

// fold is how SQLite compares names.
func fold(name string) string {
	return strings.Map(func(r rune) rune {
		if 'A' <= r && r <= 'Z' {
			return r | 0x20
		}
		return r
	}, name)
}

// Take returns name, with a number after it if it was taken.
func (n Names) Take(name string) string {
	free := name
	for i := 2; n[fold(free)]; i++ {
		free = name + "_" + strconv.Itoa(i)
	}
	n[fold(free)] = true
	return free
}

// PlainName returns the nearest name that needs no quotes in SQL. The noun
// completes one that is reserved, or empty.
func PlainName(name, noun string) string {
	const maxRunes = 60
	words := strings.FieldsFunc(strings.NewReplacer("%", " pct ", "#", " no ").Replace(name), func(r rune) bool {
		return r != '_' && !unicode.In(r, unicode.Letter, unicode.Digit, unicode.Mark)
	})
	runes := []rune(strings.Join(words, "_"))
	plain := string(runes[:min(len(runes), maxRunes)])
	switch {
	case plain == "":
		return noun + "_1"
	case plain[0] <= '9', strings.HasPrefix(fold(plain), "sqlite_"):
		return "_" + plain
	case strings.Contains(reserved, " "+fold(plain)+" "):
		return plain + "_" + noun
	}
	return plain
}

// Formats are the extensions of the files that hold tables.
var Formats = []string{"csv", "tsv", "tab", "json", "jsonl", "ndjson", "xlsx"}

// SplitName returns the name of a file's table, and its format if that is one of Formats.
func SplitName(file string) (name, format string) {
	name = path.Base("/" + file)
	if strings.EqualFold(path.Ext(name), ".gz") {
		name = name[:len(name)-len(".gz")]
	}
	extension := path.Ext(name)
	if format = strings.ToLower(strings.TrimPrefix(extension, ".")); !slices.Contains(Formats, format) {
		format = ""
	}
	if name = strings.TrimSuffix(name, extension); name == "" || name == "/" {
		name = "data"
	}
	return PlainName(name, "table"), format
}

// Literal writes text as it stands in a query.
func Literal(text string) string { return "'" + strings.ReplaceAll(text, "'", "''") + "'" }

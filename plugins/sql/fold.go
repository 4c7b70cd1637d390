package main

import (
	"slices"
	"strconv"
	"strings"

	"github.com/agenthost/agenthost/plugins/internal/tables"
)

const (
	summaryName = "agenthost_summary"
	// Below this, SQLite is quick enough.
	leastFoldedRows = 2000

	// mayPrecedeBracket are the keywords and scalar functions with which a query means the same on a summary.
	mayPrecedeBracket = " select where by having and or not in when then else case between is like distinct " +
		"abs cast ceil coalesce date datetime day dayname floor ifnull iif instr julianday length lower ltrim month monthname " +
		"nullif printf quarter replace round rtrim strftime substr substring time trim typeof upper year "
	// A query with one of these sees single rows, or more than one table.
	needsRows = " with join union intersect except over filter window rowid oid _rowid_ values "
)

// onSummary returns the query rewritten for a summary of its table, or "" if it cannot
// be, or would gain little.
//
// In a guest, SQLite takes some 8 µs for a row. The summary has one row for each set of
// values that the query reads outside its aggregates, with the sums, counts and extremes
// of the rows that it stands for. SQLite then does all that the query says, on those.
func (s *statement) onSummary() string {
	if len(s.tables) != 1 || s.tables[0].Rows < leastFoldedRows {
		return ""
	}
	source := s.tables[0]
	f := &folder{source: source, words: split(s.sql)}
	sql, ok := f.rewrite()
	if !ok {
		return ""
	}
	shape := &tables.Table{Columns: slices.Clone(source.Columns)}
	for _, p := range f.partials {
		shape.Columns = append(shape.Columns, p.Column)
	}
	summary := &virtualTable{table: table{store: &store{Table: shape}}, probing: true}
	if summary.register(s.db, summaryName) != nil {
		return ""
	}
	probe, _, err := s.db.Prepare(sql)
	if probe.Close(); err != nil {
		return ""
	}
	source.fill(source.used)
	keys := slices.DeleteFunc(slices.Clone(summary.used), func(c *tables.Column) bool { return !slices.Contains(source.Columns, c) })
	if source.fill(keys); !summary.summarize(source.store, keys, f.partials) {
		return ""
	}
	summary.probing = false
	return sql
}

// folder rewrites the aggregates of a query into those of partial results.
type folder struct {
	source *virtualTable
	words
	partials []partial
}

func (f *folder) rewrite() (sql string, ok bool) {
	var out []string
	aggregates := false
	for i := 0; i < len(f.words); i++ {
		word, text := f.at(i), f.words[i]
		switch {
		case among(needsRows, strings.ToLower(unquoted(text))), word == "select" && i > 0:
			return "", false
		case word == "from":
			if text, ok = f.from(i); !ok {
				return "", false
			}
			i++
		case word == "group", word == "distinct" && i == 1:
			aggregates = true
		case f.at(i+1) != "(" || !isName(text) || among(mayPrecedeBracket, word):
		case !among(" count sum total avg min max ", word):
			return "", false
		case f.at(i+2) == "distinct":
			aggregates = true // and rows that are the same do not change it
		default:
			end := i + slices.Index(f.words[i:], ")")
			if text, ok = f.aggregate(word, f.words[i+2:end]); !ok {
				return "", false
			}
			aggregates, i = true, end
		}
		out = append(out, text)
	}
	return strings.Join(out, " "), aggregates
}

// from replaces FROM and the table's name, if no other table follows.
func (f *folder) from(i int) (string, bool) {
	const clauses = "  ; where group having order limit "
	if !strings.EqualFold(unquoted(f.at(i+1)), f.source.registered) {
		return "", false
	}
	if among(clauses, f.at(i+2)) {
		return "FROM " + summaryName + " AS " + f.words[i+1], true
	}
	return "FROM " + summaryName, f.at(i+2) == "as" && among(clauses, f.at(i+4)) || isName(f.at(i+2)) && among(clauses, f.at(i+3))
}

// aggregate takes * or one column as the argument.
func (f *folder) aggregate(function string, argument []string) (string, bool) {
	if len(argument) == 3 && argument[1] == "." {
		argument = argument[2:]
	}
	var of *tables.Column
	if len(argument) == 1 {
		of = f.source.column(argument[0])
	}
	if of == nil && (function != "count" || !slices.Equal(argument, []string{"*"}) && !slices.Equal(argument, []string{"1"})) {
		return "", false
	}
	switch function {
	case "count":
		return "coalesce(sum(" + f.partial("count", of) + "), 0)", true
	case "avg":
		return "(total(" + f.partial("sum", of) + ") / sum(" + f.partial("count", of) + "))", true
	case "total":
		return "total(" + f.partial("sum", of) + ")", true
	}
	return function + "(" + f.partial(function, of) + ")", true
}

func (f *folder) partial(function string, of *tables.Column) string {
	i := slices.IndexFunc(f.partials, func(p partial) bool { return p.function == function && p.of == of })
	if i < 0 {
		i = len(f.partials)
		name := summaryName + strconv.Itoa(i)
		f.partials = append(f.partials, partial{&tables.Column{Name: name, Plain: name, Hidden: true}, function, of})
	}
	return f.partials[i].Name
}

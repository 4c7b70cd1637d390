package main

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/agenthost/agenthost/plugins/internal/clip"
	"github.com/agenthost/agenthost/plugins/internal/tables"
)

var period = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^\d{4}(-\d\d){0,2}$`) })

// mend rewrites what SQLite would answer with nonsense, where it can mean one thing
// only, and notes that it has. A small model takes any answer for the truth.
func (s *statement) mend() {
	w := split(s.sql)
	before := len(s.notes)
	s.mendTimes(w)
	for i := 1; i+1 < len(w); i++ {
		// Both sides must be whole operands.
		if !among("  ; ) , and or then group order limit having union ", w.at(i+2)) {
			continue
		}
		if w[i] == "=" || w[i] == "==" {
			s.mendEquality(w, i)
		}
		if among(" = == <> != < <= > >= ", w[i]) {
			s.mendDatePart(w, i)
		}
		if w[i] == "<=" {
			s.mendLastDay(w, i-1, i+1)
		} else if w.at(i) == "and" && w.at(i-2) == "between" && i >= 3 {
			s.mendLastDay(w, i-3, i+1)
		}
	}
	if w = s.mendGrouping(w); len(s.notes) > before {
		s.sql = w.String()
	}
}

func (s *statement) mendEquality(w words, i int) {
	start := i - 1
	if w.at(i-2) == "." {
		start -= 2
	}
	var owners []*virtualTable
	for _, t := range s.tables {
		if t.column(w[i-1]) != nil {
			owners = append(owners, t)
		}
	}
	// After AS, the name may be that of something else.
	renamed := strings.Contains(strings.ToLower(w.String()+" "), " as "+w.at(i-1)+" ")
	if len(owners) != 1 || renamed || w[i+1][0] != '\'' || !among(" where and or on when having ( ", w.at(start-1)) {
		return
	}
	t, text := owners[0], unquoted(w[i+1])
	c := t.column(w[i-1])
	if c.Type != tables.Dates && c.Type != tables.Texts && c.Type != tables.Booleans {
		return
	}
	t.fill(t.used)
	v := t.vectors[c]
	var alike []string
	for _, row := range v.indexed().candidates(tables.Value{Kind: tables.Text, Text: text}) {
		if value := v.at(int(row)).Text; strings.EqualFold(value, text) && !slices.Contains(alike, value) {
			alike = append(alike, value)
		}
	}
	switch lower := strings.ToLower(text); {
	case slices.Contains(alike, text):
		return
	case c.Type == tables.Dates && period().MatchString(text) && slices.ContainsFunc(v.texts, func(date string) bool { return len(date) > len(text) }):
		w[i], w[i+1] = "LIKE", tables.Literal(text+"%")
	case c.Type == tables.Booleans && (lower == "true" || lower == "false"):
		w[i+1] = lower
	case len(alike) == 1:
		w[i+1] = tables.Literal(alike[0])
	default:
		return
	}
	s.notes = append(s.notes, "No "+c.Plain+" is "+tables.Literal(clip.Short(text, 20))+", so this ran with "+clip.Short(w[i-1:i+2].String(), 40)+".")
}

// mendLastDay is for at <= '2024-03-31', on a column with times. As text, even that day's
// midnight is above the limit.
func (s *statement) mendLastDay(w words, column, limit int) {
	day := unquoted(w[limit])
	if w[limit][0] != '\'' || len(day) != len(time.DateOnly) || !period().MatchString(day) {
		return
	}
	for _, t := range s.tables {
		if c := t.column(w[column]); c != nil && c.Type == tables.Dates {
			if t.fill(t.used); slices.ContainsFunc(t.vectors[c].texts, func(date string) bool { return len(date) > len(day) && strings.HasPrefix(date, day) }) {
				w[limit] = tables.Literal(day + " 24:00:00")
				s.notes = append(s.notes, c.Plain+" has times, so this ran with all of "+day+" included.")
				return
			}
		}
	}
}

// mendTimes is for start > '9:00', where the column has 09:00.
func (s *statement) mendTimes(w words) {
	const comparisons = " = == <> != < <= > >= "
	isLiteral := func(i int) bool { return strings.HasPrefix(w.at(i), "'") }
	for i := range w {
		column := s.timeColumn(w[i])
		if column == nil {
			continue
		}
		var literals []int
		start, next := i, i+1
		if w.at(i-1) == "." {
			start -= 2
		}
		if among(comparisons, w.at(start-1)) {
			literals = append(literals, start-2)
		}
		if w.at(next) == "not" {
			next++
		}
		switch {
		case among(comparisons, w.at(next)):
			literals = append(literals, next+1)
		case w.at(next) == "between":
			literals = append(literals, next+1, next+3)
		case w.at(next) == "in":
			for item := next + 2; isLiteral(item) && among(" ( , ", w.at(item-1)); item += 2 {
				literals = append(literals, item)
			}
		}
		for _, at := range slices.DeleteFunc(literals, func(at int) bool { return !isLiteral(at) }) {
			if spelled := tables.Literal(column.AsTime(unquoted(w[at]))); spelled != "''" && spelled != w[at] {
				s.notes = append(s.notes, "This ran with "+spelled+" for "+w[at]+", as "+column.Plain+" has it.")
				w[at] = spelled
			}
		}
	}
}

func (s *statement) timeColumn(name string) *tables.Column {
	for _, t := range s.tables {
		if c := t.column(name); c != nil && c.Type == tables.Times {
			return c
		}
	}
	return nil
}

// mendDatePart is for strftime('%m', day) = 3, whose left side is text, and for
// month(day) = '03', whose left side is a number.
func (s *statement) mendDatePart(w words, i int) {
	open := i - 1
	for depth := 0; open >= 0; open-- {
		if depth += strings.Count(")", w[open]) - strings.Count("(", w[open]); depth <= 0 {
			break
		}
	}
	number, err := strconv.Atoi(unquoted(w[i+1]))
	if err != nil || w[i-1] != ")" || open < 1 || !among(" where and or on when having ( ", w.at(open-2)) {
		return
	}
	was := w[i+1]
	if width := map[string]int{"'%Y'": 4, "'%m'": 2, "'%d'": 2, "'%H'": 2, "'%w'": 1}[w[open+1]]; w.at(open-1) == "strftime" && width > 0 {
		w[i+1] = fmt.Sprintf("'%0*d'", width, number)
	} else if among(" year quarter month day ", w.at(open-1)) && was[0] == '\'' {
		w[i+1] = strconv.Itoa(number)
	}
	if w[i+1] != was {
		s.notes = append(s.notes, "This ran with "+w[i+1]+" for "+was+", as "+w.at(open-1)+"() writes it.")
	}
}

// mendGrouping is for SELECT region, SUM(x) with no GROUP BY. Other databases refuse
// that, and SQLite gives the sum of all beside any one region.
func (s *statement) mendGrouping(w words) words {
	from := w.index("from")
	if from < 0 || w.at(0) != "select" || w[1:].has(" select group over union intersect except min max ") || !w[:from].has(" sum total count avg ") {
		return w
	}
	var keys []string
	for start, i, depth := 1, 1, 0; i <= from; i++ {
		if depth += strings.Count("(", w[i]) - strings.Count(")", w[i]); i < from && (w[i] != "," || depth > 0) {
			continue
		}
		item := w[start:i]
		if as := item.index("as"); as >= 0 {
			item = item[:as]
		}
		if start = i + 1; (len(item) == 1 || len(item) == 3 && item[1] == ".") && slices.ContainsFunc(s.tables, func(t *virtualTable) bool { return t.column(item[len(item)-1]) != nil }) {
			keys = append(keys, strings.Join(item, ""))
		}
	}
	aggregates := slices.ContainsFunc(ascending(from), func(i int32) bool { return among(" sum total count avg ", w.at(int(i))) && w[i+1] == "(" })
	if keys == nil || !aggregates {
		return w
	}
	end := from
	for end < len(w) && !among(" having order limit ; ", w.at(end)) {
		end++
	}
	grouping := "GROUP BY " + strings.Join(keys, ", ")
	s.notes = append(s.notes, "This ran with "+grouping+", which it lacked.")
	return slices.Insert(w, end, grouping)
}

// mendQuotes is for name = "Ann", where there is no such column.
func (s *statement) mendQuotes(problem string) bool {
	name, _, isQuoted := strings.Cut(strings.TrimPrefix(problem, "no such column: "), " - should this be a string literal")
	w := split(s.sql)
	i := slices.Index(w, name)
	if !isQuoted || i < 0 || !among(" = == <> != like ", w.at(i-1)) {
		return false
	}
	w[i] = tables.Literal(unquoted(name))
	s.sql, s.notes = w.String(), append(s.notes, "There is no column "+clip.Short(name, 20)+", so it was read as text.")
	return true
}

// mendBrackets is for SUM price, in a query that has failed.
func (s *statement) mendBrackets() bool {
	w := split(s.sql)
	for i := range w {
		if among(" sum avg min max count ", w.at(i)) && among(" select , ", w.at(i-1)) && isName(w.at(i+1)) && !among(" from as ", w.at(i+1)) && among(" from as , ", w.at(i+2)) {
			w[i+1] = "(" + w[i+1] + ")"
			s.sql, s.notes = w.String(), append(s.notes, "This ran with "+w[i]+clip.Short(w[i+1], 20)+", in brackets.")
			return true
		}
	}
	return false
}

package main

import (
	"cmp"
	"errors"
	"regexp"
	"slices"
	"strings"

	"github.com/agenthost/agenthost/internal/base/jsonline"
	"github.com/agenthost/agenthost/internal/base/tokens"
	"github.com/agenthost/agenthost/plugins/internal/clip"
	"github.com/agenthost/agenthost/plugins/internal/tables"
)

// explain words a failure so that a small model can mend it: the cause, the real
// tables and columns, and a call that works.
func (s *statement) explain(err error, budget int) string {
	lead := "Error: " + clip.Middle(message(err), 80) + "\n"
	if errors.Is(err, errAsksForTables) {
		lead = ""
	}
	sources := slices.Clone(s.sources)
	for _, t := range s.tables { // those of the query go first
		sources = slices.Insert(slices.DeleteFunc(sources, func(other *source) bool { return other == t.source }), 0, t.source)
	}
	var known []table
	entries := s.list(sources, func(_ *source, found []table) string {
		var lines []string
		for _, t := range found {
			known, lines = append(known, t), append(lines, t.Brief())
		}
		return strings.Join(lines, "\n")
	})
	if len(entries) == 0 {
		return lead + "There are no tables: no CSV, JSON or .xlsx data has been attached, offloaded or granted."
	}
	example := ""
	if len(known) > 0 {
		if len(s.tables) > 0 {
			known = slices.Insert(known, 0, s.tables[0].table)
		}
		place, sql := s.whereIs(err, known)
		if lead += place; sql == "" || s.prepare(sql) != nil {
			sql = "SELECT * FROM " + known[0].Name + " LIMIT 3"
		}
		call, _ := jsonline.Marshal(queryArgs{clip.Short(sql, budget/4)}) // a string always encodes
		example = "\nA call that works: " + tables.Tool + " " + string(call)
		if lead != "" {
			example += "\nMend the query. Answer with " + tables.AsACall
		}
	}
	return lead + clip.Short(strings.Join(entries, "\n"), budget-tokens.Text(lead+example)-1) + example
}

// whereIs names the tables that do have a column which was not found, and proposes
// the query with a join to one of them.
func (s *statement) whereIs(err error, known []table) (text, joined string) {
	name, missing := strings.CutPrefix(message(err), "no such column: ")
	name = name[strings.LastIndexByte(name, '.')+1:]
	var places []string
	for _, t := range known {
		if missing && !slices.Contains(places, t.Name) && slices.ContainsFunc(t.Columns, func(c *tables.Column) bool { return strings.EqualFold(c.Plain, name) }) {
			places, joined = append(places, t.Name), cmp.Or(joined, s.joinedTo(t))
		}
	}
	if len(places) == 0 {
		return "", ""
	}
	return name + " is a column of " + strings.Join(places, " and ") + ".\n", joined
}

// joinedTo adds a join to the query's first table, if a column links the two.
func (s *statement) joinedTo(other table) string {
	w := split(s.sql)
	at := w.index("from") + 1
	i := slices.IndexFunc(s.tables, func(t *virtualTable) bool { return strings.EqualFold(t.registered, unquoted(w.at(at))) })
	if i < 0 || s.tables[i].store == other.store {
		return ""
	}
	own, theirs := link(s.tables[i].Table, other.Table)
	if own == "" {
		theirs, own = link(other.Table, s.tables[i].Table)
	}
	if w.at(at+1) == "as" {
		at += 2
	} else if isName(w.at(at+1)) && !among(" where group order limit having join left inner cross ", w.at(at+1)) {
		at++
	}
	if own == "" {
		return ""
	}
	return slices.Insert(w, at+1, "JOIN", other.Name, "ON", w[at]+"."+own, "=", other.Name+"."+theirs).String()
}

// link guesses from their names which column of one table holds the ids of another.
func link(from, to *tables.Table) (column, key string) {
	for _, c := range from.Shown() {
		thing, isID := strings.CutSuffix(strings.ToLower(c.Plain), "id")
		if thing = strings.TrimSuffix(thing, "_"); !isID || thing == "" {
			continue
		}
		for _, id := range to.Shown() {
			if strings.EqualFold(id.Plain, c.Plain) || strings.EqualFold(id.Plain, "id") && strings.HasPrefix(strings.ToLower(to.Name), thing[:min(len(thing), 3)]) {
				return c.Plain, id.Plain
			}
		}
	}
	return "", ""
}

// explainBlank shows what the columns hold, as an answer of nothing or 0 most often
// comes from a value that is spelled otherwise there.
func (s *statement) explainBlank(rows int) string {
	var lines []string
	condition := regexp.MustCompile(`(?is)\b(where|having|on|when)\b.*`).FindString(s.sql)
	for _, t := range s.tables {
		columns := slices.DeleteFunc(slices.Clone(t.used), func(c *tables.Column) bool {
			return !strings.Contains(strings.ToLower(condition), strings.ToLower(c.Plain)) && !strings.Contains(strings.ToLower(condition), strings.ToLower(c.Name))
		})
		if len(columns) > 0 {
			lines = append(lines, t.Lines(columns, t.scan)...)
		}
	}
	if strings.Contains(strings.ToLower(condition), "strftime") {
		lines = append(lines, " strftime gives text such as '03'; month() and year() give numbers")
	}
	switch {
	case len(lines) > 0:
		return "[Nothing matched, or it comes to 0. The columns hold:\n" + strings.Join(lines, "\n") + "]"
	case rows == 0:
		return "[No rows.]"
	}
	return ""
}

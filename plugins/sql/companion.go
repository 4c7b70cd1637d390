package main

import (
	"strconv"
	"strings"

	"github.com/agenthost/agenthost/plugins/internal/clip"
	"github.com/agenthost/agenthost/plugins/internal/tables"
)

// maxCompanionRows keeps a second pass over the table short.
const maxCompanionRows = 100_000

// companion adds to the answer of one aggregate what a small model often meant to ask:
// the row that a MIN or MAX is in, or the sum of a quantity that it has counted.
func (s *statement) companion() string {
	w := split(s.sql)
	if w.at(len(w)-1) == ";" {
		w = w[:len(w)-1]
	}
	from := w.index("from")
	lone := len(s.header) == 1 && w.at(2) == "(" && w.at(4) == ")" && (from == 5 || from == 7 && w.at(5) == "as")
	if !lone || len(s.tables) != 1 || s.tables[0].Rows > maxCompanionRows || w[1:].has(needsRows+"select group having limit order ") {
		return ""
	}
	c, rest := s.tables[0].column(w[3]), w[from:]
	switch {
	case c == nil:
	case among(" min max ", w.at(1)) && len(s.tables[0].Shown()) > 1:
		return s.holders(rest, w[3])
	case w.at(1) == "count" && c.Type == tables.Numbers && !strings.HasSuffix(strings.ToLower(c.Plain), "id"):
		if rows := s.rowsOf("SELECT SUM(" + w[3] + ") " + rest.String()); len(rows) == 1 {
			return "[That is the number of rows. The total of " + c.Plain + " in them is " + rows[0] + ".]"
		}
	}
	return ""
}

func (s *statement) holders(from words, column string) string {
	const most = 3
	sql := "SELECT * " + from.String() + " WHERE "
	if where := from.index("where"); where >= 0 {
		sql = "SELECT * " + from[:where+1].String() + " (" + from[where+1:].String() + ") AND "
	}
	switch rows := s.rowsOf(sql + column + " = ? LIMIT " + strconv.Itoa(most+1)); {
	case len(rows) > most:
		return "[More than " + strconv.Itoa(most) + " rows have it.]"
	case len(rows) > 0:
		return "[It is in " + clip.Count(len(rows), "row") + ": " + strings.Join(rows, "; ") + "]"
	}
	return ""
}

// rowsOf runs a query whose parameter, if it has one, is the answer. It returns nothing for one that fails.
func (s *statement) rowsOf(sql string) (rows []string) {
	stmt, _, err := s.db.Prepare(sql)
	if err != nil {
		return nil
	}
	defer stmt.Close()
	if stmt.BindCount() > 0 && bind(stmt, s.first) != nil {
		return nil
	}
	for stmt.Step() {
		cells := make([]string, stmt.ColumnCount())
		for i := range cells {
			if cells[i] = clip.Short(line([]tables.Value{valueOf(stmt.ColumnValue(i))}), 10); len(cells) > 1 {
				cells[i] = stmt.ColumnName(i) + ": " + cells[i]
			}
		}
		rows = append(rows, clip.Short(strings.Join(cells, ", "), 80))
	}
	return rows
}

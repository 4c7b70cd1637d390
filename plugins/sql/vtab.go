package main

import (
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/ncruces/go-sqlite3"

	"github.com/agenthost/agenthost/plugins/internal/tables"
)

const maxSQLColumns = 2000

// virtualTable shows a table to SQLite, for one query.
type virtualTable struct {
	table
	registered string
	// columns is by SQLite's numbers. One with a name that needs quotes comes twice.
	columns []*tables.Column
	// used are those that the query reads.
	used  []*tables.Column
	plans []plan
	// probing is set while the query is only checked, so that nothing is read for one that fails.
	probing bool
}

var _ sqlite3.VTab = (*virtualTable)(nil)

// plan is a way through the rows: those that may equal the arguments, or all in some order.
type plan struct {
	equal []*vector
	order []ordering
}

type ordering struct {
	*vector
	descending bool
}

func quoted(name string) string { return `"` + strings.ReplaceAll(name, `"`, `""`) + `"` }

func (t *virtualTable) declaration() string {
	var parts []string
	add := func(c *tables.Column, name string, hidden bool) {
		// The affinity is what lets year = '2024' match a number.
		kind := map[tables.Type]string{tables.Numbers: "NUMERIC", tables.Booleans: "NUMERIC", tables.Texts: "TEXT", tables.Dates: "TEXT", tables.Times: "TEXT"}[c.Type]
		if kind == "" {
			kind = "BLOB"
		}
		if hidden {
			kind += " HIDDEN"
		}
		if len(parts) < maxSQLColumns {
			t.columns, parts = append(t.columns, c), append(parts, quoted(name)+" "+kind)
		}
	}
	t.columns = nil
	for _, c := range t.Columns {
		add(c, c.Name, c.Hidden)
	}
	for _, c := range t.Columns {
		if c.Plain != c.Name {
			add(c, c.Plain, true)
		}
	}
	return "CREATE TABLE x(" + strings.Join(parts, ",") + ")"
}

func (t *virtualTable) register(db *sqlite3.Conn, name string) error {
	//nolint:staticcheck // the method that replaces it needs Go 1.27
	return sqlite3.CreateModule(db, name, nil, func(db *sqlite3.Conn, _, _, _ string, _ ...string) (*virtualTable, error) {
		return t, db.DeclareVTab(t.declaration())
	})
}

func (t *virtualTable) BestIndex(info *sqlite3.IndexInfo) error {
	for i, c := range t.columns {
		// The last bit stands for all further columns.
		if info.ColumnsUsed>>min(i, 63)&1 != 0 && !slices.Contains(t.used, c) {
			t.used = append(t.used, c)
		}
	}
	if t.probing {
		return nil
	}
	t.fill(t.used)

	// SQLite checks the first 16 arguments against a single value of an IN list.
	const maxArguments = 16
	var p plan
	rows := t.Rows
	for i, constraint := range info.Constraint {
		if constraint.Usable && constraint.Op == sqlite3.INDEX_CONSTRAINT_EQ && constraint.Column >= 0 && len(p.equal) < maxArguments {
			v := t.vectors[t.columns[constraint.Column]]
			p.equal, rows = append(p.equal, v), min(rows, v.indexed().typical)
			info.ConstraintUsage[i].ArgvIndex = len(p.equal)
		}
	}
	if p.equal == nil {
		p.order = t.orderings(info.OrderBy)
	}
	info.OrderByConsumed = p.order != nil
	info.EstimatedRows, info.EstimatedCost = int64(max(rows, 1)), float64(rows+1)
	info.IdxNum, t.plans = len(t.plans), append(t.plans, p)
	return nil
}

func (t *virtualTable) orderings(terms []sqlite3.IndexOrderBy) (order []ordering) {
	for _, term := range terms {
		if term.Column < 0 || !t.vectors[t.columns[term.Column]].rank() {
			return nil
		}
		order = append(order, ordering{t.vectors[t.columns[term.Column]], term.Desc})
	}
	return order
}

func (t *virtualTable) Open() (sqlite3.VTabCursor, error) {
	c := &cursor{table: t}
	for _, column := range t.columns {
		c.vectors = append(c.vectors, t.vectors[column])
	}
	return c, nil
}

type cursor struct {
	table   *virtualTable
	vectors []*vector
	// rows is nil for all of them, as they come.
	rows    []int32
	at, end int
}

func (c *cursor) Filter(number int, _ string, arguments ...sqlite3.Value) error {
	p := c.table.plans[number]
	c.rows, c.at, c.end = nil, 0, c.table.Rows
	for i, v := range p.equal {
		value := valueOf(arguments[i])
		if value.Kind == tables.Null {
			c.end = 0
		} else if rows := v.index.candidates(value); len(rows) < c.end {
			c.rows, c.end = rows, len(rows)
		}
	}
	if p.order != nil {
		c.rows = ascending(c.end)
	}
	for _, by := range slices.Backward(p.order) {
		ranks := by.ranks
		if by.descending {
			ranks = slices.Clone(ranks)
			for row, rank := range ranks {
				ranks[row] = int32(by.groups-1) - rank
			}
		}
		c.rows, _ = distribute(c.rows, ranks, by.groups)
	}
	return nil
}

func (c *cursor) row() int {
	if c.rows == nil {
		return c.at
	}
	return int(c.rows[c.at])
}

func (c *cursor) Next() error {
	c.at++
	return nil
}

func (c *cursor) EOF() bool             { return c.at >= c.end }
func (c *cursor) RowID() (int64, error) { return int64(c.row()) + 1, nil }

func (c *cursor) Column(result sqlite3.Context, n int) error {
	v, row := c.vectors[n], c.row()
	switch v.kinds[row] {
	case tables.Null:
	case tables.Integer:
		result.ResultInt64(int64(v.bits[row]))
	case tables.Real:
		result.ResultFloat(math.Float64frombits(v.bits[row]))
	case tables.Text:
		result.ResultText(v.texts[row])
	}
	return nil
}

func valueOf(v sqlite3.Value) tables.Value {
	switch v.Type() {
	case sqlite3.NULL:
		return tables.Value{}
	case sqlite3.INTEGER:
		return tables.Value{Kind: tables.Integer, Bits: uint64(v.Int64())}
	case sqlite3.FLOAT:
		return tables.Value{Kind: tables.Real, Bits: math.Float64bits(v.Float())}
	case sqlite3.BLOB:
		return tables.Value{Kind: tables.Text, Text: strconv.Quote(string(v.RawBlob()))}
	}
	return tables.Value{Kind: tables.Text, Text: v.Text()}
}

func bind(stmt *sqlite3.Stmt, v tables.Value) error {
	switch v.Kind {
	case tables.Integer:
		return stmt.BindInt64(1, int64(v.Bits))
	case tables.Real:
		return stmt.BindFloat(1, v.Float())
	case tables.Text:
		return stmt.BindText(1, v.Text)
	}
	return stmt.BindNull(1)
}

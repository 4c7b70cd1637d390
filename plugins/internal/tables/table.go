// Package tables finds the tables in CSV and JSON, and tells a model of them. The
// offloader describes what it stores with it, and the SQL plugin queries with it.
package tables

import (
	"encoding/json"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/agenthost/agenthost/plugins/internal/csvtable"
)

// Tool is the name of the tool that queries tables.
const Tool = "query_data"

// One of these goes before an outline. Told less, a small model writes its query as text,
// and makes up the result. Where the question does not follow at once, it also needs
// the tag that open models are trained on.
const (
	AdviceInPrompt = "To answer, first call " + Tool + ", with no text before the call."
	AdviceInResult = "Answer each question with " + AsACall
)

// AsACall is how to ask for a query.
const AsACall = "a <tool_call> of " + Tool + ", and no text before it."

// MaxBytes is the largest text that is read as tables.
const MaxBytes = 128 << 20

// Kind is a value's storage class in SQL.
type Kind uint8

// The kinds.
const (
	Null Kind = iota
	Integer
	Real
	Text
)

// Value is one cell.
type Value struct {
	Kind Kind
	// Bits holds an int64 or a float64.
	Bits uint64
	Text string
}

func integer(n int) Value     { return Value{Kind: Integer, Bits: uint64(n)} }
func decimal(f float64) Value { return Value{Kind: Real, Bits: math.Float64bits(f)} }
func text(s string) Value     { return Value{Kind: Text, Text: s} }

// Float is the value of a number.
func (v Value) Float() float64 {
	if v.Kind == Integer {
		return float64(int64(v.Bits))
	}
	return math.Float64frombits(v.Bits)
}

// String writes a real with the 15 digits that hide the noise of a sum.
func (v Value) String() string {
	switch v.Kind {
	case Integer:
		return strconv.FormatInt(int64(v.Bits), 10)
	case Real:
		return strconv.FormatFloat(v.Float(), 'g', 15, 64)
	}
	return v.Text
}

// valueOf takes what the readers give. A whole number that is too long for SQL
// stays text, so that it keeps its digits.
func valueOf(read any) Value {
	switch v := read.(type) {
	case string:
		return text(v)
	case int:
		return integer(v)
	case float64:
		return decimal(v)
	case bool:
		if v {
			return integer(1)
		}
		return integer(0)
	case json.Number:
		if f, err := v.Float64(); err == nil && strings.ContainsAny(string(v), ".eE") {
			return decimal(f)
		}
		return text(string(v))
	}
	return Value{}
}

// Type is what a column holds.
type Type string

// The types, as a model is told them.
const (
	Numbers  Type = "number"
	Texts    Type = "text"
	Dates    Type = "date"
	Times    Type = "time"
	Booleans Type = "boolean"
	JSON     Type = "JSON"
	Mixed    Type = "mixed"
)

// Column is one of a table's, or a hidden one that is worked out from it.
type Column struct {
	// Name is as the data has it. Plain is the same, or another that needs no quotes.
	Name, Plain string
	Type        Type
	// Hidden leaves it out of SELECT *.
	Hidden bool
	// Doubt is what could not be read for certain.
	Doubt string

	// cell is its place among the cells of the source, and derive what is made of that.
	cell   int
	derive func(Value) Value
	// about adds to its description.
	about []string
}

// Table holds on to the text that it was found in, and reads that for each Scan.
type Table struct {
	Name    string
	Rows    int
	Columns []*Column
	// Notes are about the rows.
	Notes []string
	// Doubts are those notes that bear on any answer.
	Doubts []string

	// read visits each row, with at least the cells that are wanted.
	read func(wanted []int, visit func(cells []Value))
	// parent has the rows that these are nested in, and parentKey what their link holds.
	parent    *Table
	parentKey *Column
	// taken has its columns' names.
	taken Names
}

// Scan visits each row, with the values of some columns. It reuses the slice.
func (t *Table) Scan(columns []*Column, visit func(values []Value)) {
	values := make([]Value, len(columns))
	t.read(cellsOf(columns), func(cells []Value) {
		for i, c := range columns {
			if values[i] = cells[c.cell]; c.derive != nil && values[i].Kind != Null {
				values[i] = c.derive(values[i])
			}
		}
		visit(values)
	})
}

func cellsOf(columns []*Column) (cells []int) {
	for _, c := range columns {
		cells = append(cells, c.cell)
	}
	slices.Sort(cells)
	return slices.Compact(cells)
}

// Nested reports whether its rows lie inside those of another table.
func (t *Table) Nested() bool { return t.parent != nil }

// Shown lists the columns that are not hidden.
func (t *Table) Shown() []*Column {
	return slices.DeleteFunc(slices.Clone(t.Columns), func(c *Column) bool { return c.Hidden })
}

// nameColumns gives each column names that SQL tells from the others'.
func (t *Table) nameColumns() {
	t.taken = Names{}
	for _, c := range t.Columns {
		c.Name = t.taken.Take(strings.Join(strings.Fields(strings.ReplaceAll(c.Name, "\x00", " ")), " "))
	}
	for _, c := range t.Columns {
		if c.Plain = PlainName(c.Name, "column"); c.Plain != c.Name {
			c.Plain = t.taken.Take(c.Plain)
		}
	}
}

// addHidden adds a column that is named after another, and returns its name.
func (t *Table) addHidden(from *Column, suffix string, kind Type, derive func(Value) Value) string {
	name := t.taken.Take(from.Plain + suffix)
	t.Columns = append(t.Columns, &Column{Name: name, Plain: name, Type: kind, Hidden: true, cell: from.cell, derive: derive})
	return name
}

// withoutWords makes NULL of a word such as "TBD" among numbers. As text it
// would be the largest value, and would count as 0 in an average.
func withoutWords(v Value) Value {
	if v.Kind == Text && (!strings.ContainsAny(v.Text, "0123456789") || v.Text[0] == '#' && strings.HasSuffix(v.Text, "!") || csvtable.IsMissing(v.Text)) {
		return Value{}
	}
	return v
}

// Set is the tables of one file or result.
type Set struct {
	Tables []*Table
	// Beside is what the data holds outside them.
	Beside string
	// Partial says that this is the larger part.
	Partial bool
}

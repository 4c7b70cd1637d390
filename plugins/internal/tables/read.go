package tables

import (
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/agenthost/agenthost/plugins/internal/clip"
	"github.com/agenthost/agenthost/plugins/internal/csvtable"
	"github.com/agenthost/agenthost/plugins/internal/jsonscan"
)

// maxColumns leaves room for hidden ones within SQLite's 2,000.
const maxColumns = 1000

// Read finds the tables in a text, whose file may have no name. Text that holds none
// is an error only if its name promises some.
func Read(file, content string) (Set, error) {
	name, format := SplitName(file)
	delimited := IsDelimited(format)
	if first := jsonscan.New(content).Peek(); first == '{' || first == '[' {
		set, err := readJSON(name, content)
		if err == nil || format != "" && !delimited {
			return set, err
		}
	}
	var found *csvtable.Table
	switch {
	case delimited:
		found = csvtable.Read(content, 0)
	case format != "":
		return Set{}, errors.New("it is not a JSON object or array")
	default:
		if found = csvtable.Find(content); found == nil || found.Header == nil { // a log may have commas too
			return Set{}, nil
		}
	}
	t, err := FromCSV(name, found)
	switch {
	case err == nil:
		return Set{Tables: []*Table{t}}, nil
	case delimited:
		return Set{}, err
	}
	return Set{}, nil
}

// IsDelimited reports whether a format is that of a file with one table, named after it.
func IsDelimited(format string) bool { return format == "csv" || format == "tsv" || format == "tab" }

// FromCSV surveys a table that the CSV reader has found, or has not, if it is nil.
func FromCSV(name string, found *csvtable.Table) (*Table, error) {
	if found == nil {
		return nil, errors.New("it has no rows, or a quote in its first row is never closed")
	}
	var dates []dateColumn
	err := found.Survey(func(cells []string) {
		for len(dates) < len(cells) {
			dates = append(dates, dateColumn{})
		}
		for i, cell := range cells {
			if !dates[i].hopeless && cell != "" {
				dates[i].add(cell)
			}
		}
	})
	if err != nil {
		return nil, err
	}
	if len(found.Columns) > maxColumns {
		return nil, fmt.Errorf("it has %s, and a table can have %s", clip.Count(len(found.Columns), "column"), clip.Number(maxColumns))
	}
	t := &Table{Name: name, Rows: found.Rows, Notes: found.Notes, Doubts: found.Doubts}
	if note := found.TitleNote(); note != "" {
		t.Notes = append(slices.Clip(t.Notes), note)
	}
	t.read = func(wanted []int, visit func([]Value)) {
		values := make([]Value, len(found.Columns))
		_ = found.Each(func(cells []string) { // the survey has found no error
			for _, i := range wanted {
				// By way of found.Value, each would be allocated.
				if c := &found.Columns[i]; i >= len(cells) || cells[i] == "" {
					values[i] = Value{}
				} else if !c.HoldsNumbers() {
					values[i] = text(cells[i])
				} else if digits, decimals, ok := jsonscan.ShortDecimal(cells[i]); !ok || !c.Plain() {
					values[i] = valueOf(found.Value(cells, i))
				} else if decimals == 0 {
					values[i] = integer(digits)
				} else {
					values[i] = decimal(float64(digits) / jsonscan.Tens[decimals])
				}
			}
			visit(values)
		})
	}
	for i, read := range found.Columns {
		if read.Name == "" && found.Header != nil {
			continue
		}
		c := &Column{Name: read.Name, Type: Texts, Doubt: read.Doubt, cell: i}
		if c.Name == "" {
			c.Name = "column_" + strconv.Itoa(i+1)
		}
		if read.HoldsNumbers() {
			c.Type = Numbers
		}
		if read.Unit != "" {
			c.about = append(c.about, "in "+read.Unit)
		}
		t.Columns = append(t.Columns, c)
	}
	if len(t.Columns) == 0 {
		return nil, errors.New("it has no columns")
	}
	t.nameColumns()
	for _, c := range t.Shown() {
		if found.Columns[c.cell].Strays > 0 {
			t.setStraysAside(c)
		}
	}
	t.settleDates(dates, found.Separator == ';')
	return t, nil
}

func (t *Table) setStraysAside(c *Column) {
	c.derive = withoutWords
	c.Doubt += "; a word there is NULL, other text sorts above numbers, and " + t.addHidden(c, "_text", Mixed, nil) + " has it all"
}

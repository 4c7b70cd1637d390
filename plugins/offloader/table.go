package main

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/agenthost/agenthost/plugins/internal/clip"
)

// table is CSV text whose layout is known.
type table struct {
	text      string
	separator byte
	title     string   // what stands above the header
	header    []string // nil if there is none
	start     int      // where the rows begin

	// What survey finds.
	columns []column
	rows    int
	notes   []string
}

type column struct {
	name string
	// numbers holds the notations in which every cell so far is a number. After
	// survey it holds one, or none for a column of text.
	numbers notation
	// marked is a cell whose value depends on the notation.
	marked            string
	hasText, hasValue bool
}

// each visits the rows. It returns the lines among them that have no separator.
func (t *table) each(visit func(cells []string) bool) (strays []string, err error) {
	r := csvReader{text: t.text, at: t.start, separator: t.separator}
	for r.next() {
		cells := r.cells[:extent(r.cells)]
		switch {
		case isSpacer(cells), slices.Equal(cells, t.header):
		case len(r.cells) == 1:
			strays = append(strays, cells[0])
		case !visit(cells):
			return strays, nil
		}
	}
	return strays, r.err
}

func isMissing(cell string) bool {
	switch cell {
	case "", "-", "NA", "N/A", "n/a", "#N/A", "NaN", "nan", "null", "NULL", "None", `\N`:
		return true
	}
	return false
}

func (c *column) observe(cell string) {
	c.hasText = c.hasText || cell != ""
	if c.numbers == 0 || isMissing(cell) {
		return
	}
	c.hasValue = true
	if leadingDigits(cell) == len(cell) && (cell[0] != '0' || len(cell) == 1) {
		return
	}
	for _, in := range []notation{decimalPoint, decimalComma} {
		if c.numbers&in != 0 && parseCell(cell, in) == nil {
			c.numbers &^= in
		}
	}
	if c.marked == "" && strings.ContainsAny(cell, ".,") {
		c.marked = cell
	}
}

// survey reads every row once, to name the columns and to find their types.
func (t *table) survey() error {
	var last []string
	widen := func(width int) {
		for len(t.columns) < width {
			t.columns = append(t.columns, column{numbers: eitherNotation})
		}
	}
	widen(len(t.header))
	long := 0
	strays, err := t.each(func(cells []string) bool {
		widen(len(cells))
		for i, cell := range cells {
			t.columns[i].observe(cell)
		}
		if t.header != nil && len(cells) > len(t.header) {
			long++
		}
		t.rows, last = t.rows+1, append(last[:0], cells...)
		return true
	})
	if err != nil {
		return fmt.Errorf("this content is not valid CSV (%w); use pattern, line_range or offset", err)
	}
	if long > 0 {
		t.notef("%s with more cells than the header, so values may be shifted.", clip.Count(long, "row"))
	}
	if len(strays) > 0 {
		t.notef("Left out %s with no separator, such as %q.", clip.Count(len(strays), "line"), clip.Short(strays[0], 15))
	}
	if label := slices.IndexFunc(last, func(cell string) bool { return cell != "" }); label >= 0 && (filled(last) == 1 && len(t.header) > 2 || isTotal(last[label])) {
		t.notef("The last row (%q) may be a total or a note, not data; .[:-1] leaves it out.", clip.Short(last[label], 15))
	}
	t.nameColumns()
	t.chooseNotation()
	return nil
}

func isTotal(cell string) bool {
	word := strings.TrimRight(strings.ToLower(cell), ":s")
	return slices.Contains([]string{"total", "grand total", "sum", "summe", "gesamt", "totale", "合計", "合计", "итого"}, word)
}

func (t *table) notef(format string, args ...any) {
	t.notes = append(t.notes, fmt.Sprintf(format, args...))
}

// nameColumns leaves a column without a name only if it is wholly empty.
func (t *table) nameColumns() {
	taken := map[string]int{}
	for i := range t.columns {
		name := ""
		if i < len(t.header) {
			name = t.header[i]
		}
		if name == "" && t.columns[i].hasText {
			name = "column_" + strconv.Itoa(i+1)
		}
		for name != "" && taken[name] > 0 {
			taken[name]++
			name += "_" + strconv.Itoa(taken[name])
		}
		taken[name]++
		t.columns[i].name = name
	}
}

// chooseNotation settles columns such as 1.234 by the other columns, or else by
// the separator. Where neither tells, the column stays text: no silent guess.
func (t *table) chooseNotation() {
	var seen notation
	for _, c := range t.columns {
		if c.numbers != eitherNotation {
			seen |= c.numbers
		}
	}
	for i := range t.columns {
		switch c := &t.columns[i]; {
		case !c.hasValue:
			c.numbers = 0
		case c.numbers != eitherNotation:
		case seen == decimalPoint, seen == decimalComma:
			c.numbers = seen
		case c.marked == "", t.separator == ',', t.separator != ';' && !strings.Contains(c.marked, ","):
			c.numbers = decimalPoint
		default:
			c.numbers = 0
			t.notef("Column %q is text: the mark in %q could be for decimals or for thousands.", c.name, c.marked)
		}
	}
}

// value is a row's cell in a column: a number, a string, or nil if it is empty.
func (t *table) value(cells []string, i int) any {
	switch {
	case i >= len(cells) || cells[i] == "":
		return nil
	case t.columns[i].numbers != 0:
		return parseCell(cells[i], t.columns[i].numbers)
	}
	return cells[i]
}

// row is an object or, in a table without a header, an array.
func (t *table) row(cells []string) any {
	if t.header == nil {
		array := make([]any, len(t.columns))
		for i := range array {
			array[i] = t.value(cells, i)
		}
		return array
	}
	object := make(map[string]any, len(t.columns))
	for i := range t.columns {
		if name := t.columns[i].name; name != "" {
			object[name] = t.value(cells, i)
		}
	}
	return object
}

func (t *table) decode() (any, error) {
	if err := t.survey(); err != nil {
		return nil, err
	}
	if len(t.text)+t.rows*(objectBytes(len(t.columns))+valueBytes*(1+len(t.columns))) > maxDecoded {
		return nil, errTooManyValues
	}
	rows := make([]any, 0, t.rows)
	_, err := t.each(func(cells []string) bool {
		rows = append(rows, t.row(cells))
		return true
	})
	return rows, err
}

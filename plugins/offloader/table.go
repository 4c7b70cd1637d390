package main

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/agenthost/agenthost/plugins/internal/clip"
)

// maxFooterBytes is the room for notes below a row of totals.
const maxFooterBytes = 16 << 10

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

// each visits the rows. It returns what it left out: the lines among them that
// have no separator, and a closing row of totals.
func (t *table) each(visit func(cells []string)) (leftOut []string, err error) {
	r := csvReader{text: t.text, at: t.start, separator: t.separator}
	for r.next() {
		cells := r.cells[:extent(r.cells)]
		switch {
		case isSpacer(cells), slices.Equal(cells, t.header):
		case len(r.cells) == 1, len(t.text)-r.at < maxFooterBytes && isTotal(cells) && t.endsAt(r.at):
			leftOut = append(leftOut, strings.Join(cells, string(t.separator)))
		default:
			visit(cells)
		}
	}
	return leftOut, r.err
}

func isTotal(cells []string) bool {
	label := strings.TrimRight(cells[slices.IndexFunc(cells, func(cell string) bool { return cell != "" })], ":s")
	if label == "" || isDigit(label[0]) || len(label) > len("grand total") {
		return false
	}
	return slices.ContainsFunc([]string{"total", "grand total", "sum", "summe", "gesamt", "totale", "合計", "合计", "итого"},
		func(word string) bool { return len(word) == len(label) && strings.EqualFold(word, label) })
}

// endsAt reports whether nothing but notes follows a position.
func (t *table) endsAt(at int) bool {
	for r := (csvReader{text: t.text, at: at, separator: t.separator}); r.next(); {
		if filled(r.cells) > 1 {
			return false
		}
	}
	return true
}

// survey reads every row once, to name the columns and to find their types.
func (t *table) survey() error {
	var last []string
	widen := func(width int) {
		for len(t.columns) < width {
			t.columns = append(t.columns, column{})
		}
	}
	widen(len(t.header))
	long := 0
	leftOut, err := t.each(func(cells []string) {
		widen(len(cells))
		for i, cell := range cells {
			t.columns[i].observe(cell)
		}
		if t.header != nil && len(cells) > len(t.header) {
			long++
		}
		t.rows, last = t.rows+1, append(last[:0], cells...)
	})
	if err != nil {
		return fmt.Errorf("this content is not valid CSV (%w); use pattern, line_range or offset", err)
	}
	if long > 0 {
		t.notef("%s with more cells than the header, so values may be shifted.", clip.Count(long, "row"))
	}
	if len(leftOut) > 0 {
		t.notef("Left out %s of notes or totals, such as %q.", clip.Count(len(leftOut), "line"), clip.Short(leftOut[0], 25))
	}
	if filled(last) == 1 && len(t.header) > 2 {
		t.notef("The last row has only %q, and may be a note; .[:-1] leaves it out.", clip.Short(last[len(last)-1], 15))
	}
	t.nameColumns()
	t.chooseNotation()
	return nil
}

func (t *table) notef(format string, args ...any) {
	const most = 6 // the fields need room too
	if len(t.notes) == most {
		return
	}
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

// value is a row's cell in a column: a number, a string, or nil if it is empty.
func (t *table) value(cells []string, i int) any {
	switch {
	case i >= len(cells) || cells[i] == "":
		return nil
	case t.columns[i].numbers != 0:
		if number := t.columns[i].parse(cells[i], t.columns[i].numbers); number != nil || isMissing(cells[i]) {
			return number
		}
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
	_, err := t.each(func(cells []string) { rows = append(rows, t.row(cells)) })
	return rows, err
}

// Package csvtable reads CSV as spreadsheets and people save it. It is the one
// reader behind jq and SQL.
package csvtable

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/agenthost/agenthost/plugins/internal/clip"
)

// maxFooterBytes is the room for notes below a row of totals.
const maxFooterBytes = 16 << 10

// Table is CSV text whose layout is known.
type Table struct {
	text      string
	Separator byte
	Title     string   // what stands above the header
	Header    []string // nil if there is none
	units     []string // a row of them under the header
	start     int      // where the rows begin

	// What Survey finds.
	Columns []Column
	Rows    int
	// Notes are about the rows. A column has its own.
	Notes []string
	// Doubts are those notes that bear on any answer.
	Doubts []string
}

// TitleNote says what stands above the header, or is empty.
func (t *Table) TitleNote() string {
	words := strings.Fields(strings.ReplaceAll(t.Title, string(t.Separator), " "))
	if len(words) == 0 {
		return ""
	}
	return "Above the header: " + clip.Short(strings.Join(words, " "), 40)
}

// Each visits the rows.
func (t *Table) Each(visit func(cells []string)) error {
	_, err := t.each(visit, nil)
	return err
}

// each returns what it left out: the lines among the rows that have no separator,
// and a closing row of totals.
func (t *Table) each(visit func(cells []string), gaps *gaps) (leftOut []string, err error) {
	r := csvReader{text: t.text, at: t.start, separator: t.Separator}
	header := ""
	if t.Header != nil {
		header = t.Header[0]
	}
	for r.next() {
		cells := r.cells[:extent(r.cells)]
		switch {
		case len(cells) > 1 && cells[0] != "" && cells[0][0] >= '0' && cells[0][0] != ':' && cells[0][0] != '=' && cells[0] != header && t.units == nil && len(t.text)-r.at >= maxFooterBytes:
			visit(cells) // spares most rows the calls below
		case len(cells) == 0 && gaps != nil:
			gaps.see(t, r.at)
		case isSpacer(cells), slices.Equal(cells, t.Header), slices.Equal(cells, t.units):
		case len(r.cells) == 1 && len(t.Header) != 1, len(t.text)-r.at < maxFooterBytes && isTotal(cells) && len(t.Header) != 1 && t.endsAt(r.at):
			leftOut = append(leftOut, strings.Join(cells, string(t.Separator)))
		default:
			visit(cells)
		}
	}
	return leftOut, r.err
}

// endsAt reports whether nothing but notes follows a position.
func (t *Table) endsAt(at int) bool {
	for r := (csvReader{text: t.text, at: at, separator: t.Separator}); r.next(); {
		if filled(r.cells) > 1 {
			return false
		}
	}
	return true
}

// Survey reads every row once, to name the columns and to find their types. It shows
// each to visit too, unless that is nil.
func (t *Table) Survey(visit func(cells []string)) error {
	lone := "" // the last row, if it has one cell
	shifted := 0
	var sums totals
	var gaps gaps
	widen := func(width int) {
		for len(t.Columns) < width {
			t.Columns = append(t.Columns, Column{})
		}
	}
	widen(len(t.Header))
	leftOut, err := t.each(func(cells []string) {
		if len(cells) > len(t.Columns) {
			widen(len(cells))
		}
		for i, cell := range cells {
			if c := &t.Columns[i]; !c.isText {
				c.observe(cell)
			}
		}
		if visit != nil {
			visit(cells)
		}
		if t.Header != nil && len(cells) > len(t.Header) {
			shifted++
		}
		sums.see(cells)
		if t.Rows, lone = t.Rows+1, ""; (len(cells) == 1 || cells[0] == "") && filled(cells) == 1 {
			lone = cells[len(cells)-1]
		}
	}, &gaps)
	if err != nil {
		return fmt.Errorf("this content is not valid CSV (%w)", err)
	}
	t.nameColumns()
	t.chooseNotation()
	if shifted > 0 {
		t.notef("%s with more cells than the header, so values may be shifted.", clip.Count(shifted, "row"))
	}
	t.noteTotals(sums)
	t.noteOthers(gaps)
	t.Doubts = slices.Clone(t.Notes)
	if len(leftOut) > 0 {
		t.notef("Left out %s of notes or totals, such as %q.", clip.Count(len(leftOut), "line"), clip.Short(leftOut[0], 25))
	}
	if lone != "" && len(t.Header) > 2 {
		t.notef("The last row has only %q, and may be a note.", clip.Short(lone, 15))
	}
	t.noteUnits()
	return nil
}

func (t *Table) notef(format string, args ...any) {
	t.Notes = append(t.Notes, fmt.Sprintf(format, args...))
}

// nameColumns leaves a column without a name only if it is wholly empty.
func (t *Table) nameColumns() {
	taken := map[string]int{}
	for i := range t.Columns {
		name := ""
		if i < len(t.Header) {
			name = t.Header[i]
		}
		if name == "" && t.Columns[i].hasText {
			name = "column_" + strconv.Itoa(i+1)
		}
		for name != "" && taken[name] > 0 {
			taken[name]++
			name += "_" + strconv.Itoa(taken[name])
		}
		taken[name]++
		t.Columns[i].Name = name
	}
}

// Value is a row's cell in a column: a number, a string, or nil if it is empty.
func (t *Table) Value(cells []string, i int) any {
	switch {
	case i >= len(cells) || cells[i] == "":
		return nil
	case t.Columns[i].numbers != 0:
		if number := t.Columns[i].parse(cells[i], t.Columns[i].numbers); number != nil || IsMissing(cells[i]) {
			return number
		}
	}
	return cells[i]
}

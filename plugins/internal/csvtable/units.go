package csvtable

import (
	"slices"
	"strings"
	"unicode"

	"github.com/agenthost/agenthost/plugins/internal/clip"
)

const usualUnits = "usd eur gbp jpy chf cny inr cad aud krw yen dollars euros thousands millions " +
	"mg g kg t lb lbs oz mm cm m km in ft mi m2 m3 ha ml l ms s sec min h hr hrs hours d days yr yrs years " +
	"v mv a ma w kw kwh mwh hz pa hpa kpa bar psi n k c f deg degc ppm ppb rpm mph kb mb gb pcs units count pct percent 円 千円 個 件 人 元 руб шт"

// isUnits recognises a row that has no number, and has text above columns of
// numbers. So has a first record whose numbers are "TBD", but that has a name too.
func isUnits(cells []string, below []record) bool {
	if slices.ContainsFunc(cells, isNumber) {
		return false
	}
	units, others, labels := 0, 0, 0
	for i, cell := range cells {
		switch {
		case IsMissing(cell):
		case isUnit(cell) && holdsNumbers(below, i):
			units++
		case holdsNumbers(below, i):
			if cell[0] == '#' { // a spreadsheet's error
				return false
			}
			others++
		case !isUnit(cell) && !strings.HasPrefix(strings.ToLower(cell), "unit"):
			labels++
		}
	}
	return units > 0 && (units >= others || labels == 0) || others > 0 && labels == 0
}

func isUnit(cell string) bool {
	if cell[0] == '#' && len(cell) > 1 || len(cell) > 30 {
		return false
	}
	bracketed := strings.ContainsAny(cell[:1], "([") && strings.ContainsAny(cell[len(cell)-1:], ")]")
	return bracketed || slices.Contains(strings.Fields(usualUnits), strings.ToLower(cell)) ||
		strings.ContainsFunc(cell, func(r rune) bool { return unicode.Is(unicode.Sc, r) || strings.ContainsRune("%‰°℃/²³µμ#", r) })
}

func holdsNumbers(records []record, column int) bool {
	numbers, values := 0, 0
	for _, r := range records {
		if column < len(r.cells) && !IsMissing(r.cells[column]) {
			if values++; isNumber(r.cells[column]) {
				numbers++
			}
		}
	}
	return numbers > 0 && 5*numbers >= 4*values
}

func (t *Table) noteUnits() {
	if t.units != nil {
		t.notef("Left out a row of units under the header: %q.", clip.Short(strings.Join(t.units, string(t.Separator)), 25))
	}
	for i, unit := range t.units[:min(len(t.units), len(t.Columns))] {
		if t.Columns[i].HoldsNumbers() && !IsMissing(unit) {
			t.Columns[i].Unit = clip.Short(strings.Trim(unit, "()[] "), 10)
		}
	}
}

package csvtable

import (
	"math"
	"slices"
	"strings"

	"github.com/agenthost/agenthost/plugins/internal/clip"
)

var totalWords = []string{"total", "grand total", "sum", "summe", "gesamt", "totale", "合計", "合计", "итого"}

var subtotalWords = []string{"subtotal", "sub-total", "zwischensumme", "sous-total", "小計", "小计"}

func labelOf(cells []string) string {
	for _, cell := range cells {
		if cell != "" {
			return cell
		}
	}
	return ""
}

func isOneOf(words []string, label string) bool {
	label = strings.TrimRight(label, ":s")
	return slices.ContainsFunc(words, func(word string) bool { return len(word) == len(label) && strings.EqualFold(word, label) })
}

// isTotal recognises the label of a closing row beyond doubt.
func isTotal(cells []string) bool { return isOneOf(totalWords, labelOf(cells)) }

// totals finds the rows that may sum up others. They stay, as "Total Energies" may be
// data, but a sum that counts them twice must not pass for certain.
type totals struct {
	count int
	first string
	// unlabelled is the last row, if its first cell is empty.
	unlabelled []string
}

func (s *totals) see(cells []string) {
	if s.unlabelled = s.unlabelled[:0]; cells[0] == "" {
		s.unlabelled = append(s.unlabelled, cells...)
	}
	label := labelOf(cells)
	// Most labels are told by one byte at each end, and in a guest a call is dear.
	if first := label[0] | 0x20; first < 0x80 && first != 't' && first != 's' && first != 'g' && first != 'z' && label[len(label)-1]|0x20 != 'l' {
		return
	}
	head, _, _ := strings.Cut(label, " ")
	if isOneOf(totalWords, head) || isOneOf(subtotalWords, head) || isOneOf(totalWords[:1], label[strings.LastIndexByte(label, ' ')+1:]) {
		if s.count++; s.count == 1 {
			s.first = label
		}
	}
}

func (t *Table) noteTotals(found totals) {
	switch {
	case !slices.ContainsFunc(t.Columns, func(c Column) bool { return c.HoldsNumbers() }):
	case found.count > 0 && 2*found.count <= t.Rows:
		t.notef("%s such as %q may be totals of other rows; if so, leave those out of any sum or count.", clip.Count(found.count, "row"), clip.Short(found.first, 10))
	case len(found.unlabelled) > 0 && t.Rows > 2 && t.sumsUp(found.unlabelled):
		t.notef("The last row has no label, and is the total of the others; leave it out of any sum or count.")
	}
}

// sumsUp reports whether a number in the last row is the sum of those above it.
func (t *Table) sumsUp(last []string) bool {
	number := func(cells []string, i int) float64 {
		switch n := t.Value(cells, i).(type) {
		case int:
			return float64(n)
		case float64:
			return n
		}
		return 0
	}
	sums, terms := make([]float64, len(last)), make([]int, len(last))
	_ = t.Each(func(cells []string) { // the survey has found no error
		for i := range sums {
			if n := number(cells, i); n != 0 {
				sums[i], terms[i] = sums[i]+n, terms[i]+1
			}
		}
	})
	for i, sum := range sums {
		if total := number(last, i); total != 0 && terms[i] > 2 && math.Abs(sum/total-2) < 1e-9 {
			return true
		}
	}
	return false
}

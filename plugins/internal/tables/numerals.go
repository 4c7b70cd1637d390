package tables

import (
	"fmt"
	"slices"
	"strings"

	"github.com/agenthost/agenthost/plugins/internal/clip"
	"github.com/agenthost/agenthost/plugins/internal/csvtable"
	"github.com/agenthost/agenthost/plugins/internal/jsonscan"
)

// numerals counts what a JSON column holds that may be numbers in quotes.
type numerals struct {
	numbers, strays int
	stray           string
	hopeless        bool
	// Versions such as "1.1" and "1.10" would merge; prices such as "1.10" and "2.25" do not.
	decimals       jsonscan.Span[int]
	trailingZeroes bool
}

func numeral(v Value) Value {
	if v.Kind == Text {
		if n := valueOf(jsonscan.ParseNumber(csvtable.Narrow(v.Text))); n.Kind != Null && !strings.ContainsAny(v.Text, "eE") {
			return n
		}
	}
	return v
}

func (n *numerals) add(v Value) {
	switch read := numeral(v); {
	case v.Kind == Null, v.Kind == Text && csvtable.IsMissing(v.Text):
	case read.Kind == Text:
		if n.strays++; n.strays == 1 {
			n.stray = v.Text
		}
		n.hopeless = n.strays > plenty && n.strays > n.numbers
	default:
		n.numbers++
		if _, fraction, _ := strings.Cut(csvtable.Narrow(v.Text), "."); v.Kind == Text {
			n.decimals.Add(len(fraction))
			n.trailingZeroes = n.trailingZeroes || strings.HasSuffix(fraction, "0")
		}
	}
}

// readTexts finds the dates in a JSON table, and the numbers that an API has put in
// quotes: as text, "9" would be above "10".
func (t *jsonTable) readTexts() {
	candidates := slices.DeleteFunc(t.Shown(), func(c *Column) bool { return c.Type != Texts && c.Type != Mixed || c.cell == linkCell })
	counts, dates := make([]numerals, t.cells), make([]dateColumn, t.cells)
	if len(candidates) == 0 {
		return
	}
	t.read(cellsOf(candidates), func(cells []Value) {
		for _, c := range candidates {
			if v := cells[c.cell]; !dates[c.cell].hopeless && v.Kind == Text {
				dates[c.cell].add(v.Text)
			}
			if !counts[c.cell].hopeless {
				counts[c.cell].add(cells[c.cell])
			}
		}
	})
	for _, c := range candidates {
		switch n := counts[c.cell]; {
		case n.numbers == 0, 4*n.strays > n.numbers, n.trailingZeroes && n.decimals.Min != n.decimals.Max:
		case n.strays > 0 && c.Type == Texts && withoutWords(text(n.stray)).Kind != Null: // codes, some of which are all digits
		default:
			if c.Type = Numbers; n.strays > 0 {
				c.Doubt = fmt.Sprintf("has %s of text among its numbers, such as %q", clip.Count(n.strays, "cell"), clip.Short(n.stray, 10))
				t.setStraysAside(c)
			}
			c.derive = func(v Value) Value { return withoutWords(numeral(v)) }
		}
	}
	t.settleDates(dates, false)
}

package csvtable

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/agenthost/agenthost/plugins/internal/clip"
	"github.com/agenthost/agenthost/plugins/internal/jsonscan"
)

// Column finds out whether a table's column holds numbers.
type Column struct {
	Name string
	// Unit is the sign that its numbers have, or what a row under the header says.
	Unit string
	// Doubt says, after the column's name, what could not be read for certain.
	Doubt string
	// Strays counts the cells of text in a column of numbers.
	Strays int

	hasText bool
	// numbers is the notation of a column of numbers, once the survey is over.
	numbers notation

	// dialled counts the values such as +44. Where all are so, they are codes.
	values, dialled int
	// unit is the currency or percent sign of the first cell that has digits. The
	// other numbers must share it.
	unit      string
	hasDigits bool
	// isText is set by a cell such as 007, which a number would not keep, or by
	// plenty of cells that are no numbers.
	isText bool
	// misfits holds the cells that are no numbers in each notation.
	misfits [eitherNotation]misfits
	// marked is a number whose value depends on the notation.
	marked string
}

type misfits struct {
	count int
	first string
}

// HoldsNumbers is known after the survey.
func (c *Column) HoldsNumbers() bool { return c.numbers != 0 }

// IsMissing recognises the usual ways to write that there is no value.
func IsMissing(cell string) bool {
	switch cell {
	case "", "-", "NA", "N/A", "n/a", "#N/A", "NaN", "nan", "null", "NULL", "None", `\N`:
		return true
	}
	return false
}

func (c *Column) observe(cell string) {
	if c.isText || cell == "" {
		return
	}
	c.hasText = true
	// Most numbers need no parsing. A point before three digits could be for thousands.
	if _, decimals, ok := jsonscan.ShortDecimal(cell); ok && c.unit == "" && decimals != 3 {
		if c.values, c.hasDigits = c.values+1, true; decimals > 0 {
			if c.misfit(decimalComma, cell); c.marked == "" {
				c.marked = cell
			}
		}
		return
	}
	if IsMissing(cell) {
		return
	}
	if cell = Narrow(cell); cell[0] == '+' && jsonscan.LeadingDigits(cell[1:]) == len(cell)-1 {
		c.dialled++
	}
	if c.values++; !c.hasDigits && (hasDigit(cell) || isAccountingZero(cell)) {
		c.unit, c.hasDigits = unitOf(cell), true
	}
	if jsonscan.LeadingDigits(cell) == len(cell) && c.unit == "" {
		c.isText = cell[0] == '0' && len(cell) > 1
		return
	}
	word := cell[0]|0x20 >= 'a' && cell[0]|0x20 <= 'z'
	for _, in := range []notation{decimalPoint, decimalComma} {
		if word || c.parse(cell, in) == nil {
			c.misfit(in, cell)
		} else if c.marked == "" && strings.ContainsAny(cell, ".,") {
			c.marked = cell
		}
	}
	const plenty = 1000
	c.isText = c.values == plenty && c.fitting() == 0
}

func (c *Column) misfit(in notation, cell string) {
	if c.misfits[in].count++; c.misfits[in].count == 1 {
		c.misfits[in].first = cell
	}
}

// Plain reports whether the column's numbers are mostly as JSON would write them.
func (c *Column) Plain() bool { return c.numbers == decimalPoint && c.unit == "" }

func hasDigit(text string) bool { return strings.ContainsAny(text, "0123456789") }

// isAccountingZero recognises "$ -".
func isAccountingZero(cell string) bool {
	return len(cell) < 24 && strings.Contains(cell, "-") && strings.TrimSpace(strings.Replace(cell, unitOf(cell), "", 1)) == "-"
}

func unitOf(cell string) string {
	if i := strings.IndexFunc(cell, func(r rune) bool { return r == '%' || unicode.Is(unicode.Sc, r) }); i >= 0 {
		_, size := utf8.DecodeRuneInString(cell[i:])
		return cell[i : i+size]
	}
	return ""
}

// parse reads a cell such as -$5 or 5 % as a number of the column's unit, or returns nil.
func (c *Column) parse(cell string, in notation) any {
	if n, ok := jsonscan.SmallInteger(cell); ok && c.unit == "" {
		return n
	}
	if cell = Narrow(cell); c.unit != "" {
		before, after, found := strings.Cut(cell, c.unit)
		if !found || hasDigit(before) && hasDigit(after) {
			return nil
		}
		if cell = strings.TrimSpace(before) + strings.TrimSpace(after); cell == "-" {
			return 0
		}
	}
	return parseCell(cell, in)
}

// fitting returns the notations that explain the column best, or none if it is
// text. A few cells, such as #DIV/0!, may be no numbers.
func (c *Column) fitting() notation {
	point, comma := c.misfits[decimalPoint].count, c.misfits[decimalComma].count
	switch {
	case c.isText || c.values == c.dialled || 5*min(point, comma) > c.values:
		return 0
	case point < comma:
		return decimalPoint
	case comma < point:
		return decimalComma
	}
	return eitherNotation
}

// chooseNotation settles columns such as 1.234 by the other columns, or else by
// the separator. Where neither tells, the column stays text: no silent guess.
func (t *Table) chooseNotation() {
	var seen notation
	for i := range t.Columns {
		c := &t.Columns[i]
		if c.numbers = c.fitting(); c.numbers != eitherNotation {
			seen |= c.numbers
		}
	}
	for i := range t.Columns {
		c := &t.Columns[i]
		switch {
		case c.numbers != eitherNotation:
		case seen == decimalPoint, seen == decimalComma:
			c.numbers = seen
		case c.marked == "", t.Separator == ',', t.Separator != ';' && !strings.Contains(c.marked, ","):
			c.numbers = decimalPoint
		default:
			c.numbers = 0
			c.Doubt = fmt.Sprintf("is text: the mark in %q could be for decimals or for thousands", c.marked)
		}
		if c.numbers != 0 {
			c.Unit = c.unit
		}
		if m := c.misfits[c.numbers]; m.count > 0 {
			c.Strays = m.count
			c.Doubt = fmt.Sprintf("has %s of text among its numbers, such as %q", clip.Count(m.count, "cell"), clip.Short(m.first, 10))
		}
	}
}

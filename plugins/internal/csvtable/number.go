package csvtable

import (
	"strings"

	"github.com/agenthost/agenthost/plugins/internal/jsonscan"
)

// notation is a set of the ways in which a spreadsheet writes numbers.
type notation uint8

const (
	decimalPoint   notation = 1 << iota // 1,234.5
	decimalComma                        // 1.234,5
	eitherNotation = decimalPoint | decimalComma
)

// parseCell reads a table's cell as a number in one notation, or returns nil.
func parseCell(cell string, in notation) any {
	decimal, group := ".", ","
	if in == decimalComma {
		decimal, group = ",", "."
	}
	if in == decimalPoint || jsonscan.LeadingDigits(cell) == len(cell) {
		if number := jsonscan.ParseNumber(cell); number != nil {
			return number
		}
	}
	sign := ""
	// Accountants write -5 as (5) or 5-.
	for _, marks := range [][2]string{{"-", ""}, {"−", ""}, {"(", ")"}, {"", "-"}} {
		if strings.HasPrefix(cell, marks[0]) && strings.HasSuffix(cell, marks[1]) {
			sign, cell = "-", cell[len(marks[0]):len(cell)-len(marks[1])]
			break
		}
	}
	whole, fraction, hasFraction := strings.Cut(cell, decimal)
	if whole == "" && hasFraction {
		whole = "0"
	}
	if first := jsonscan.LeadingDigits(whole); first < len(whole) && 0 < first && first <= 3 {
		whole = ungroup(whole[:first], whole[first:], group)
	}
	if hasFraction {
		return jsonscan.ParseNumber(sign + whole + "." + fraction)
	}
	return jsonscan.ParseNumber(sign + whole)
}

// ungroup appends groups of three digits, each after the same mark, to digits.
// It returns "" if that is not what they are.
func ungroup(digits, groups, usual string) string {
	for _, mark := range []string{usual, " ", "\u00A0", "\u202F", "'", "’"} {
		rest, found := strings.CutPrefix(groups, mark)
		if !found || len(rest) > 40 {
			continue
		}
		for part := range strings.SplitSeq(rest, mark) {
			if len(part) != 3 || jsonscan.LeadingDigits(part) != 3 {
				return ""
			}
			digits += part
		}
		return digits
	}
	return ""
}

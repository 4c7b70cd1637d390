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

// Narrow respells full-width digits and signs, which East Asian keyboards type.
func Narrow(cell string) string {
	if strings.IndexByte(cell, "０"[0]) < 0 {
		return cell
	}
	return strings.Map(func(r rune) rune {
		if '！' <= r && r <= '～' {
			return r - '！' + '!'
		} else if r == '￥' {
			return '¥'
		}
		return r
	}, cell)
}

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
	cell, plus := strings.CutPrefix(cell, "+")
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
	const shortestPhoneNumber = 7
	if plus && (sign != "" || !hasFraction && len(whole) >= shortestPhoneNumber) {
		return nil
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
		parts := strings.Split(rest, mark)
		lakhs := mark == "," && len(digits) <= 2 && len(parts[0]) == 2 // India writes 12,34,567
		for i, part := range parts {
			size := 3
			if lakhs && i < len(parts)-1 {
				size = 2
			}
			if len(part) != size || jsonscan.LeadingDigits(part) != size {
				return ""
			}
			digits += part
		}
		return digits
	}
	return ""
}

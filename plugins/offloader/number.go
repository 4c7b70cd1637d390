package main

import (
	"encoding/json"
	"strconv"
	"strings"
)

// exactDigits is how many digits a float64 always keeps.
const exactDigits = 15

func isDigit(c byte) bool { return '0' <= c && c <= '9' }

func leadingDigits(text string) int {
	n := 0
	for n < len(text) && isDigit(text[n]) {
		n++
	}
	return n
}

// smallInteger reads the commonest kind of number without a call.
func smallInteger(text string) (n int, ok bool) {
	for i := range len(text) {
		if !isDigit(text[i]) {
			return 0, false
		}
		n = 10*n + int(text[i]-'0')
	}
	return n, len(text) == 1 || 1 < len(text) && len(text) <= exactDigits && text[0] != '0'
}

// parseNumber reads a JSON number as one of gojq's types, without losing a
// digit. It returns nil for anything else.
func parseNumber(text string) any {
	if n, ok := smallInteger(text); ok {
		return n
	}
	rest := strings.TrimPrefix(text, "-")
	whole := leadingDigits(rest)
	if whole == 0 || whole > 1 && rest[0] == '0' {
		return nil
	}
	if rest = rest[whole:]; rest == "" {
		if n, err := strconv.Atoi(text); err == nil {
			return n
		}
		return json.Number(text)
	}
	if rest[0] == '.' {
		fraction := leadingDigits(rest[1:])
		if fraction == 0 {
			return nil
		}
		if rest = rest[1+fraction:]; rest == "" && whole+fraction <= exactDigits {
			f, _ := strconv.ParseFloat(text, 64)
			return f
		}
	}
	if rest != "" {
		exponent := rest[1:]
		if exponent != "" && (exponent[0] == '+' || exponent[0] == '-') {
			exponent = exponent[1:]
		}
		if rest[0]|0x20 != 'e' || exponent == "" || leadingDigits(exponent) < len(exponent) {
			return nil
		}
	}
	return json.Number(text)
}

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
	if in == decimalPoint || leadingDigits(cell) == len(cell) {
		if number := parseNumber(cell); number != nil {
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
	if first := leadingDigits(whole); first < len(whole) && 0 < first && first <= 3 {
		whole = ungroup(whole[:first], whole[first:], group)
	}
	if hasFraction {
		return parseNumber(sign + whole + "." + fraction)
	}
	return parseNumber(sign + whole)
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
			if len(part) != 3 || leadingDigits(part) != 3 {
				return ""
			}
			digits += part
		}
		return digits
	}
	return ""
}

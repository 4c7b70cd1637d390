package jsonscan

import (
	"encoding/json"
	"strconv"
	"strings"
)

// exactDigits is how many digits a float64 always keeps.
const exactDigits = 15

func IsDigit(c byte) bool { return '0' <= c && c <= '9' }

func LeadingDigits(text string) int {
	n := 0
	for n < len(text) && IsDigit(text[n]) {
		n++
	}
	return n
}

// SmallInteger reads the commonest kind of number without a call.
func SmallInteger(text string) (n int, ok bool) {
	for i := range len(text) {
		if !IsDigit(text[i]) {
			return 0, false
		}
		n = 10*n + int(text[i]-'0')
	}
	return n, len(text) == 1 || 1 < len(text) && len(text) <= exactDigits && text[0] != '0'
}

// ParseNumber reads a JSON number as one of gojq's types, without losing a
// digit. It returns nil for anything else.
func ParseNumber(text string) any {
	if n, ok := SmallInteger(text); ok {
		return n
	}
	if digits, decimals, ok := ShortDecimal(text); ok && decimals > 0 && digits != 0 {
		return float64(digits) / Tens[decimals]
	}
	rest := strings.TrimPrefix(text, "-")
	whole := LeadingDigits(rest)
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
		fraction := LeadingDigits(rest[1:])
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
		if rest[0]|0x20 != 'e' || exponent == "" || LeadingDigits(exponent) < len(exponent) {
			return nil
		}
	}
	return json.Number(text)
}

// ShortDecimal reads a number such as -12.5 whose digits a float64 keeps, without an
// allocation. It is digits divided by ten to the power of decimals.
func ShortDecimal(text string) (digits, decimals int, ok bool) {
	start, point := 0, -1
	if len(text) > 1 && text[0] == '-' {
		start = 1
	}
	if len(text) == 0 || len(text) > exactDigits {
		return 0, 0, false
	}
	for i := start; i < len(text); i++ {
		if digit := text[i] - '0'; digit <= 9 {
			digits = 10*digits + int(digit)
		} else if text[i] != '.' || point >= 0 {
			return 0, 0, false
		} else {
			point = i
		}
	}
	whole := len(text) - start
	if point >= 0 {
		whole, decimals = point-start, len(text)-point-1
	}
	if start > 0 {
		digits = -digits
	}
	return digits, decimals, whole > 0 && (whole == 1 || text[start] != '0') && (point < 0 || decimals > 0)
}

// Tens are the powers of ten that ShortDecimal can ask for.
var Tens = [exactDigits]float64{1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14}

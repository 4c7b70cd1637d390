// Package bytesize reads sizes as people write them.
package bytesize

import (
	"strconv"
	"strings"
	"unicode"
)

// Parse returns the bytes in a number with a unit, such as "64MiB" or "1.5GB".
func Parse(text string) (bytes float64, ok bool) {
	digits := strings.TrimRightFunc(text, unicode.IsLetter)
	units := map[string]float64{"b": 1, "kb": 1e3, "mb": 1e6, "gb": 1e9, "kib": 1 << 10, "mib": 1 << 20, "gib": 1 << 30}
	unit := units[strings.ToLower(text[len(digits):])]
	n, err := strconv.ParseFloat(strings.TrimSpace(digits), 64)
	return n * unit, err == nil && unit != 0
}

package jsonscan

import (
	"math/bits"

	"github.com/agenthost/agenthost/internal/base/word"
)

const ones, low7 = 0x0101010101010101, 0x7f7f7f7f7f7f7f7f

// Stops looks at the eight bytes from i, which must be there. It sets the top bit of
// each that is a, b or a control character, with the first byte as the lowest.
func Stops(text string, i int, a, b byte) uint64 {
	w := word.At(text, i)
	x, y := w^ones*uint64(a), w^ones*uint64(b)
	return ^((x&low7+low7|x)&(y&low7+low7|y)&(w&low7+(0x80-' ')*ones|w) | low7)
}

// plainEnd returns a position from i on, with nothing before it that could end a string.
func plainEnd(text string, i int) int {
	for ; i+8 <= len(text); i += 8 {
		if stops := Stops(text, i, '"', '\\'); stops != 0 {
			return i + bits.TrailingZeros64(stops)>>3
		}
	}
	return i
}

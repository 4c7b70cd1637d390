package main

import (
	"math"
	"math/bits"
	"strconv"
	"strings"

	"github.com/agenthost/agenthost/plugins/internal/tables"
)

// index finds the rows that may equal a value, whatever the affinity and collation.
// SQLite checks each.
type index struct {
	rows, starts []int32
	shift        int
	// typical is how many rows a value has.
	typical int
}

func (v *vector) indexed() *index {
	if v.index != nil {
		return v.index
	}
	width := bits.Len(uint(len(v.kinds)))
	x := &index{shift: 64 - width}
	buckets := make([]int32, len(v.kinds))
	for row := range buckets {
		buckets[row] = int32(hash(v.at(row)) >> x.shift)
	}
	x.rows, x.starts = distribute(ascending(len(buckets)), buckets, 1<<width)
	used := 0
	for k := range 1 << width {
		used += min(int(x.starts[k+1]-x.starts[k]), 1)
	}
	x.typical, v.index = max(len(buckets)/max(used, 1), 1), x
	return x
}

func (x *index) candidates(value tables.Value) []int32 {
	k := hash(value) >> x.shift
	return x.rows[x.starts[k]:x.starts[k+1]]
}

// hash is the same for 7, 7.0 and '007', and for 'a' and 'A '.
func hash(value tables.Value) uint64 {
	const mix = 0x9E3779B97F4A7C15
	number, text := value.Float(), value.Text
	if value.Kind == tables.Text {
		text = strings.TrimSpace(text)
		var err error
		if mayBeNumber(text) {
			number, err = strconv.ParseFloat(text, 64)
		}
		if err != nil || !mayBeNumber(text) {
			var sum uint64
			for i := range len(text) {
				sum = (sum ^ uint64(text[i]|0x20)) * mix
			}
			return sum
		}
	}
	sum := math.Float64bits(number + 0) // -0 becomes 0
	return (sum ^ sum>>32) * mix
}

// mayBeNumber spares most text, and dates, a failure to parse.
func mayBeNumber(text string) bool {
	for i := range len(text) {
		if c := text[i]; (c < '0' || c > '9') && c != '.' && c != '+' && c|0x20 != 'e' && (c != '-' || i > 0 && text[i-1]|0x20 != 'e') {
			return false
		}
	}
	return text != ""
}

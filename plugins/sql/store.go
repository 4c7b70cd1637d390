package main

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"github.com/agenthost/agenthost/plugins/internal/tables"
)

const (
	// maxGroups is the most different values that are ranked here. SQLite sorts more.
	maxGroups = 100_000
	// A table of up to maxEagerCells is read whole, which spares the next query a pass.
	maxEagerCells = 3_000_000
)

// store holds the columns of a table that queries have used. Inserting rows into
// SQLite's own tables takes a guest several times as long as reading them.
type store struct {
	*tables.Table
	vectors map[*tables.Column]*vector
	bytes   int
}

// vector is one column's values.
type vector struct {
	kinds []tables.Kind
	bits  []uint64
	texts []string

	index *index
	// ranks gives each row its place among the different values, if ranked is set
	// and there are few enough.
	ranks  []int32
	groups int
	ranked bool
}

func (v *vector) at(row int) tables.Value {
	switch kind := v.kinds[row]; kind {
	case tables.Null:
		return tables.Value{}
	case tables.Text:
		return tables.Value{Kind: kind, Text: v.texts[row]}
	default:
		return tables.Value{Kind: kind, Bits: v.bits[row]}
	}
}

// fill reads the columns that it lacks, in one pass.
func (s *store) fill(columns []*tables.Column) {
	if s.vectors == nil {
		s.vectors = map[*tables.Column]*vector{}
		if shown := s.Shown(); s.Rows*len(shown) <= maxEagerCells {
			columns = append(shown, columns...)
		}
	}
	var missing []*tables.Column
	var vectors []*vector
	for _, c := range columns {
		if s.vectors[c] == nil {
			s.vectors[c] = &vector{kinds: make([]tables.Kind, s.Rows)}
			missing, vectors = append(missing, c), append(vectors, s.vectors[c])
		}
	}
	if missing == nil {
		return
	}
	row := 0
	s.Scan(missing, func(values []tables.Value) {
		for i, value := range values {
			v := vectors[i]
			switch v.kinds[row] = value.Kind; value.Kind {
			case tables.Null:
			case tables.Text:
				if v.texts == nil {
					v.texts = make([]string, s.Rows)
				}
				v.texts[row] = value.Text
			default:
				if v.bits == nil {
					v.bits = make([]uint64, s.Rows)
				}
				v.bits[row] = value.Bits
			}
		}
		row++
	})
	for _, v := range vectors {
		v.widen()
		s.bytes += len(v.kinds) + 8*len(v.bits) + 16*len(v.texts)
	}
}

// widen makes reals of the integers among reals, or price/4 would be rounded in some rows.
func (v *vector) widen() {
	if !slices.Contains(v.kinds, tables.Real) {
		return
	}
	for row, kind := range v.kinds {
		if kind == tables.Integer && int64(float64(int64(v.bits[row]))) == int64(v.bits[row]) {
			v.kinds[row], v.bits[row] = tables.Real, math.Float64bits(float64(int64(v.bits[row])))
		}
	}
}

// scan is Scan for columns that have been filled.
func (s *store) scan(columns []*tables.Column, visit func([]tables.Value)) {
	values, vectors := make([]tables.Value, len(columns)), make([]*vector, len(columns))
	for i, c := range columns {
		vectors[i] = s.vectors[c]
	}
	for row := range s.Rows {
		for i, v := range vectors {
			values[i] = v.at(row)
		}
		visit(values)
	}
}

// compare is SQLite's order: NULL, numbers, and then text by its bytes.
func compare(a, b tables.Value) int {
	switch {
	case a.Kind == tables.Integer && b.Kind == tables.Integer:
		return cmp.Compare(int64(a.Bits), int64(b.Bits))
	case a.Kind == tables.Null || b.Kind == tables.Null || a.Kind == tables.Text || b.Kind == tables.Text:
		return cmp.Or(cmp.Compare(a.Kind, b.Kind), strings.Compare(a.Text, b.Text))
	}
	return cmp.Compare(a.Float(), b.Float())
}

// rank reports whether the rows can be put in order without SQLite's sorter.
func (v *vector) rank() bool {
	if v.ranked {
		return v.ranks != nil
	}
	v.ranked = true
	var distinct []tables.Value
	byText, byOther := map[string]int32{}, map[[2]uint64]int32{}
	codes := make([]int32, len(v.kinds))
	for row := range codes {
		var seen bool
		value, code := v.at(row), int32(len(distinct))
		if value.Kind == tables.Text {
			codes[row], seen = remember(byText, value.Text, code)
		} else {
			codes[row], seen = remember(byOther, [2]uint64{uint64(value.Kind), value.Bits}, code)
		}
		if !seen {
			if distinct = append(distinct, value); len(distinct) > maxGroups {
				return false
			}
		}
	}
	sorted, rankOf := ascending(len(distinct)), make([]int32, len(distinct))
	slices.SortFunc(sorted, func(a, b int32) int { return compare(distinct[a], distinct[b]) })
	for i, code := range sorted {
		if i == 0 || compare(distinct[sorted[i-1]], distinct[code]) != 0 {
			v.groups++
		}
		rankOf[code] = int32(v.groups - 1)
	}
	for row, code := range codes {
		codes[row] = rankOf[code]
	}
	v.ranks = codes
	return true
}

func remember[K comparable](codes map[K]int32, key K, next int32) (code int32, seen bool) {
	if code, seen = codes[key]; !seen {
		code, codes[key] = next, next
	}
	return code, seen
}

func ascending(n int) []int32 {
	numbers := make([]int32, n)
	for i := range numbers {
		numbers[i] = int32(i)
	}
	return numbers
}

// distribute sorts rows by their keys, which are below count, and keeps the order of
// equal ones. Those with the key k are sorted[starts[k]:starts[k+1]].
func distribute(rows, keys []int32, count int) (sorted, starts []int32) {
	sorted, starts = make([]int32, len(rows)), make([]int32, count+2)
	for _, row := range rows {
		starts[keys[row]+2]++
	}
	for k := 2; k < len(starts); k++ {
		starts[k] += starts[k-1]
	}
	for _, row := range rows {
		next := &starts[keys[row]+1]
		sorted[*next] = row
		*next++
	}
	return sorted, starts
}

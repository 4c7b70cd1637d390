package main

import (
	"math"

	"github.com/agenthost/agenthost/plugins/internal/tables"
)

// partial is a column of a summary: the count, sum, min or max of a column, or with none, the count of rows.
type partial struct {
	*tables.Column
	function string
	of       *tables.Column
}

// summarize fills an empty store with a row for each set of values that the keys have in
// source. It gives up if those are many, or if a sum is not plainly of numbers.
func (s *store) summarize(source *store, keys []*tables.Column, partials []partial) bool {
	groupOf, firsts, ok := source.group(keys)
	if !ok {
		return false
	}
	s.Rows, s.vectors = len(firsts), map[*tables.Column]*vector{}
	for _, c := range keys {
		s.vectors[c] = source.vectors[c].pick(firsts)
	}
	for _, p := range partials {
		switch v := source.vectors[p.of]; p.function {
		case "count":
			s.vectors[p.Column] = v.count(groupOf, s.Rows)
		case "sum":
			if s.vectors[p.Column], ok = v.sum(groupOf, s.Rows); !ok {
				return false
			}
		default:
			s.vectors[p.Column] = v.extreme(groupOf, firsts, p.function == "max")
		}
	}
	return true
}

// group numbers the sets of values in the order in which they first come, and returns those first rows.
func (s *store) group(keys []*tables.Column) (groupOf, firsts []int32, ok bool) {
	groupOf, firsts = make([]int32, s.Rows), []int32{0}
	for _, c := range keys {
		v := s.vectors[c]
		if !v.rank() || len(firsts)*v.groups > 4*max(s.Rows, maxGroups) {
			return nil, nil, false
		}
		numbers := make([]int32, len(firsts)*v.groups) // from 1
		firsts = nil
		for row, rank := range v.ranks {
			number := &numbers[int(groupOf[row])*v.groups+int(rank)]
			if *number == 0 {
				firsts = append(firsts, int32(row))
				*number = int32(len(firsts))
			}
			groupOf[row] = *number - 1
		}
	}
	return groupOf, firsts, 2*len(firsts) <= s.Rows
}

func newVector(rows int) *vector {
	return &vector{kinds: make([]tables.Kind, rows), bits: make([]uint64, rows)}
}

func (v *vector) pick(rows []int32) *vector {
	picked := newVector(len(rows))
	picked.texts = make([]string, len(rows))
	for i, row := range rows {
		value := v.at(int(row))
		picked.kinds[i], picked.bits[i], picked.texts[i] = value.Kind, value.Bits, value.Text
	}
	return picked
}

// count counts the values that are not NULL or, if v is nil, the rows.
func (v *vector) count(groupOf []int32, groups int) *vector {
	counts := newVector(groups)
	for group := range groups {
		counts.kinds[group] = tables.Integer
	}
	for row, group := range groupOf {
		if v == nil || v.kinds[row] != tables.Null {
			counts.bits[group]++
		}
	}
	return counts
}

// sum keeps what each addition of reals rounds off, as SQLite does.
func (v *vector) sum(groupOf []int32, groups int) (*vector, bool) {
	sums, lost := newVector(groups), make([]float64, groups)
	for row, group := range groupOf {
		kind := v.kinds[row]
		switch {
		case kind == tables.Null:
			continue
		case kind == tables.Text, sums.kinds[group] != tables.Null && sums.kinds[group] != kind:
			return nil, false
		case kind == tables.Integer:
			a, b := int64(sums.bits[group]), int64(v.bits[row])
			if (a+b < a) != (b < 0) {
				return nil, false
			}
			sums.bits[group] = uint64(a + b)
		default:
			a, b := math.Float64frombits(sums.bits[group]), math.Float64frombits(v.bits[row])
			if math.Abs(a) < math.Abs(b) {
				a, b = b, a
			}
			sums.bits[group], lost[group] = math.Float64bits(a+b), lost[group]+(a-(a+b)+b)
		}
		sums.kinds[group] = kind
	}
	for group, rest := range lost {
		if rest != 0 && !math.IsNaN(rest) {
			sums.bits[group] = math.Float64bits(math.Float64frombits(sums.bits[group]) + rest)
		}
	}
	return sums, true
}

func (v *vector) extreme(groupOf, firsts []int32, largest bool) *vector {
	best := append([]int32(nil), firsts...)
	for row, group := range groupOf {
		if held := int(best[group]); v.kinds[row] != tables.Null && (v.kinds[held] == tables.Null || compare(v.at(row), v.at(held)) > 0 == largest) {
			best[group] = int32(row)
		}
	}
	return v.pick(best)
}

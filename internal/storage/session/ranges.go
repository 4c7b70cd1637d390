package session

import "slices"

// ranges is a list of message ids, as runs [first, last] of consecutive ones.
type ranges [][2]int

func rangesOf(ids []int) ranges {
	r := ranges{}
	for _, id := range ids {
		if n := len(r); n > 0 && id > 0 && r[n-1][1] == id-1 {
			r[n-1][1] = id
		} else {
			r = append(r, [2]int{id, id})
		}
	}
	return r
}

// gapsIn returns the ids below next that a sorted list lacks.
func gapsIn(ids []int, next int) ranges {
	var gaps ranges
	expected := 0
	for _, id := range append(slices.Clip(ids), next) {
		if id > expected {
			gaps = append(gaps, [2]int{expected, id - 1})
		}
		expected = id + 1
	}
	return gaps
}

func (r ranges) ids() []int {
	var ids []int
	for _, run := range r {
		for id := run[0]; id <= run[1]; id++ {
			ids = append(ids, id)
		}
	}
	return ids
}

func (r ranges) contains(id int) bool {
	return slices.ContainsFunc(r, func(run [2]int) bool { return run[0] <= id && id <= run[1] })
}

// countBelow counts the ids that are less than limit.
func (r ranges) countBelow(limit int) int {
	count := 0
	for _, run := range r {
		count += max(min(run[1]+1, limit)-run[0], 0)
	}
	return count
}

// within says whether every run lies in [low, high).
func (r ranges) within(low, high int) bool {
	return !slices.ContainsFunc(r, func(run [2]int) bool { return run[0] < low || run[0] > run[1] || run[1] >= high })
}

package main

import (
	"slices"
	"strings"

	"github.com/itchyny/gojq"
)

// onlyAdds recognises `.key += AMOUNT | …`, where no amount reads the state.
// The host can apply such a rule to whatever a shared key holds by then, so a
// counter that many sessions write never conflicts.
func onlyAdds(q *gojq.Query) bool {
	if len(q.FuncDefs) > 0 || len(q.Patterns) > 0 {
		return false
	}
	if q.Op == gojq.OpPipe {
		return onlyAdds(q.Left) && onlyAdds(q.Right)
	}
	return q.Op == gojq.OpUpdateAdd && isKey(q.Left.Term) && isAmount(q.Right)
}

func isKey(t *gojq.Term) bool {
	return t != nil && t.Type == gojq.TermTypeIndex && len(t.SuffixList) == 0 && isField(t.Index)
}

func isField(index *gojq.Index) bool {
	return index != nil && (index.Name != "" || index.Str != nil && index.Str.Queries == nil)
}

// isAmount accepts numbers, variables and their fields, sums and products of
// those, and a list of one.
func isAmount(q *gojq.Query) bool {
	if q == nil || len(q.FuncDefs) > 0 {
		return false
	}
	t := q.Term
	if t == nil {
		return slices.Contains([]gojq.Operator{gojq.OpAdd, gojq.OpSub, gojq.OpMul, gojq.OpDiv}, q.Op) && isAmount(q.Left) && isAmount(q.Right)
	}
	if slices.ContainsFunc(t.SuffixList, func(s *gojq.Suffix) bool { return !isField(s.Index) }) {
		return false
	}
	switch t.Type {
	case gojq.TermTypeNumber:
		return true
	case gojq.TermTypeFunc:
		return strings.HasPrefix(t.Func.Name, "$")
	case gojq.TermTypeQuery:
		return isAmount(t.Query)
	case gojq.TermTypeArray:
		return isAmount(t.Array.Query)
	}
	return false
}

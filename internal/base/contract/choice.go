package contract

import (
	"slices"
	"strings"
)

// Choose finds the choice that an answer names, in any case. A reason may follow
// it, as in "no: that file is shared". The index is -1 if it names none.
func Choose(choices []string, answer string) (index int, reason string) {
	find := func(text string) int {
		return slices.IndexFunc(choices, func(choice string) bool { return strings.EqualFold(choice, text) })
	}
	if index = find(answer); index >= 0 {
		return index, ""
	}
	choice, reason, _ := strings.Cut(answer, ":")
	return find(strings.TrimSpace(choice)), strings.TrimSpace(reason)
}

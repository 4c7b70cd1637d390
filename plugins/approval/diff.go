package main

import (
	"slices"
	"strings"
)

// maxCompared bounds the table of a diff. Past it, all lines between the first
// change and the last are shown as changed.
const maxCompared = 1 << 20

// cutEdit takes the old and the new text out of an edit's arguments, and returns
// them as a diff.
func cutEdit(arguments []argument) (rest []argument, diff []string) {
	text := func(name string) int {
		return slices.IndexFunc(arguments, func(a argument) bool {
			_, isText := a.value.(string)
			return isText && a.name == name
		})
	}
	for _, suffix := range []string{"", "_string", "_str", "_text", "Text"} {
		from, to := text("old"+suffix), text("new"+suffix)
		if from < 0 || to < 0 {
			continue
		}
		for i, a := range arguments {
			if i != from && i != to {
				rest = append(rest, a)
			}
		}
		header := []string{"  --- old" + suffix, "  +++ new" + suffix}
		return rest, append(header, diffLines(linesOf(arguments[from]), linesOf(arguments[to]))...)
	}
	return arguments, nil
}

func linesOf(a argument) []string {
	if a.value == "" {
		return nil
	}
	return strings.Split(a.value.(string), "\n")
}

// diffLines leaves no line out.
func diffLines(before, after []string) (diff []string) {
	show := func(mark string, lines ...string) {
		for _, line := range lines {
			diff = append(diff, "  "+mark+strings.Join(visibleParts(line), "\t"))
		}
	}
	for len(before) > 0 && len(after) > 0 && before[0] == after[0] {
		show(" ", before[0])
		before, after = before[1:], after[1:]
	}
	n, m := len(before), len(after)
	for n > 0 && m > 0 && before[n-1] == after[m-1] {
		n, m = n-1, m-1
	}
	i, j := 0, 0
	if int64(n)*int64(m) <= maxCompared {
		common := commonLines(before[:n], after[:m])
		for i < n && j < m {
			switch {
			case before[i] == after[j]:
				show(" ", before[i])
				i, j = i+1, j+1
			case common[i+1][j] >= common[i][j+1]:
				show("-", before[i])
				i++
			default:
				show("+", after[j])
				j++
			}
		}
	}
	show("-", before[i:n]...)
	show("+", after[j:m]...)
	show(" ", before[n:]...)
	return diff
}

// commonLines gives, at [i][j], how many lines before[i:] and after[j:] can share.
func commonLines(before, after []string) [][]int32 {
	common := make([][]int32, len(before)+1)
	for i := len(before); i >= 0; i-- {
		common[i] = make([]int32, len(after)+1)
		for j := len(after) - 1; j >= 0 && i < len(before); j-- {
			if common[i][j] = max(common[i+1][j], common[i][j+1]); before[i] == after[j] {
				common[i][j] = common[i+1][j+1] + 1
			}
		}
	}
	return common
}

// visibleParts escapes what stands between a line's tabs.
func visibleParts(line string) []string {
	parts := strings.Split(line, "\t")
	for i, part := range parts {
		parts[i] = visible(part)
	}
	return parts
}

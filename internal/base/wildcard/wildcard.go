// Package wildcard has the patterns of approval rules, workflows and evaluation sets.
package wildcard

import "strings"

// Match reports whether all of text fits a pattern in which * stands for any text.
func Match(pattern, text string) bool {
	parts := strings.Split(pattern, "*")
	if len(parts) == 1 {
		return pattern == text
	}
	text, found := strings.CutPrefix(text, parts[0])
	for i := 1; found && i < len(parts)-1; i++ {
		_, text, found = strings.Cut(text, parts[i])
	}
	return found && strings.HasSuffix(text, parts[len(parts)-1])
}

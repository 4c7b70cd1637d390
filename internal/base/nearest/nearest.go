// Package nearest finds the name that a mistyped one was meant to be.
package nearest

import (
	"strings"

	"github.com/agnivade/levenshtein"
)

// Name returns the known name that is closest to typed, if any is close.
func Name(typed string, known []string) (string, bool) {
	const longest = 100 // the distance takes quadratic time
	if len(typed) > longest {
		return "", false
	}
	typed = fold(typed)
	best, bestDistance := "", longest
	for _, name := range known {
		if len(name) > longest {
			continue
		}
		folded := fold(name)
		distance := levenshtein.ComputeDistance(typed, folded)
		shorter, longer := min(len(typed), len(folded)), max(len(typed), len(folded))
		similar := distance <= max(2, longer/3) && 2*distance <= longer
		part := shorter >= 3 && (strings.Contains(folded, typed) || strings.Contains(typed, folded))
		if (similar || part) && distance < bestDistance {
			best, bestDistance = name, distance
		}
	}
	return best, best != ""
}

var separators = strings.NewReplacer("_", "", "-", "", " ", "")

// fold makes maxTokens, max-tokens and max_tokens the same.
func fold(name string) string { return separators.Replace(strings.ToLower(name)) }

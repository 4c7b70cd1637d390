package main

import (
	"fmt"
	"regexp"
	"regexp/syntax"
	"slices"
	"strings"
	"unicode/utf8"
)

// matcher tests lines against a pattern. Go's regexp is slow in a guest unless
// the pattern starts with a literal, so lines are first sifted by the words
// that any match must contain.
type matcher struct {
	regexp *regexp.Regexp
	// An ASCII line matches only if, in lower case, it has one of these.
	needles []string
}

func newMatcher(pattern string) (*matcher, error) {
	compiled, err := regexp.Compile(pattern)
	if err != nil {
		return nil, fmt.Errorf(`pattern is not valid: %w. The syntax is RE2: no lookaround or backreferences, and \ before a literal ( [ * + or ?`, err)
	}
	m := &matcher{regexp: compiled}
	if prefix, _ := compiled.LiteralPrefix(); prefix == "" {
		tree, _ := syntax.Parse(pattern, syntax.Perl) // it has just compiled
		m.needles = needles(tree)
	}
	return m, nil
}

func (m *matcher) matches(line string) bool {
	if m.needles != nil && isASCII(line) {
		lower := strings.ToLower(line)
		if !slices.ContainsFunc(m.needles, func(needle string) bool { return strings.Contains(lower, needle) }) {
			return false
		}
	}
	return m.regexp.MatchString(line)
}

func isASCII(text string) bool {
	for i := range len(text) {
		if text[i] >= utf8.RuneSelf {
			return false
		}
	}
	return true
}

// needles returns words of which every match has one, or nil if it knows none.
func needles(re *syntax.Regexp) (words []string) {
	shortest := func(words []string) int {
		return len(slices.MinFunc(words, func(a, b string) int { return len(a) - len(b) }))
	}
	switch re.Op {
	case syntax.OpLiteral:
		// A literal that ignores case holds the least of each letter's forms,
		// which is the ASCII one if there is one.
		return []string{strings.ToLower(string(re.Rune))}
	case syntax.OpCapture, syntax.OpPlus:
		return needles(re.Sub[0])
	case syntax.OpConcat:
		for _, part := range re.Sub {
			if found := needles(part); found != nil && (words == nil || shortest(found) > shortest(words)) {
				words = found
			}
		}
	case syntax.OpAlternate:
		for _, choice := range re.Sub {
			found := needles(choice)
			if found == nil {
				return nil
			}
			words = append(words, found...)
		}
	}
	return words
}

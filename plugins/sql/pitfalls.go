package main

import (
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/agenthost/agenthost/plugins/internal/clip"
	"github.com/agenthost/agenthost/plugins/internal/tables"
)

// sumOfText is for SUM(name), which SQLite answers with 0, or with the sum of the
// digits that the cells begin with.
func (s *statement) sumOfText(t *virtualTable) string {
	w := split(s.sql)
	for i := range w {
		last := i + 2
		if w.at(last+1) == "." {
			last += 2
		}
		if !among(" sum total avg ", w.at(i)) || w.at(i+1) != "(" || w.at(last+1) != ")" {
			continue
		}
		if c := t.column(w[last]); c != nil && (c.Type == tables.Texts || c.Type == tables.Dates || c.Type == tables.Times) {
			return "Column " + c.Plain + " of " + t.Name + " holds text, not numbers, so its " + strings.ToUpper(w[i]) + " means nothing."
		}
	}
	return ""
}

// quantity matches "9 kg", "R$ 1,200" and "09". Its group is the whole part.
var quantity = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^[^\p{Ll}\p{Nd}]{0,4}(\p{Nd}[\p{Nd},']*)[\p{Nd}.,]*\P{Nd}{0,12}$`)
})

// orderOfText is for MAX(weight), or weight > 9, where "9 kg" is above "10 kg".
func (s *statement) orderOfText(t *virtualTable) string {
	const comparisons = " < <= > >= between "
	w := split(s.sql)
	order := w.index("order")
	for i, word := range w {
		c, before := t.column(word), i-1
		if w.at(before) == "." {
			before -= 2
		}
		if c == nil || c.Type != tables.Texts {
			continue
		}
		withNumber := among(comparisons, w.at(i+1)) && isNumeral(w.at(i+2)) || among(comparisons, w.at(before)) && isNumeral(w.at(before-1))
		sorted := among(comparisons, w.at(i+1)) || among(comparisons, w.at(before)) ||
			w.at(before) == "(" && among(" min max ", w.at(before-1)) || order >= 0 && i > order && among(" by , ", w.at(before))
		if !sorted {
			continue
		}
		t.fill(t.used)
		if example, even := quantitiesIn(t.vectors[c].texts); example != "" && (withNumber || !even) {
			return "Column " + c.Plain + " of " + t.Name + " holds text such as " + tables.Literal(clip.Short(example, 10)) +
				", so '9' counts as above '10'. For numbers, use replace() and CAST(… AS REAL)."
		}
	}
	return ""
}

// quantitiesIn returns an example, if most of the first texts are quantities. Those of
// even length, such as Q1 to Q4, sort as numbers do.
func quantitiesIn(texts []string) (example string, even bool) {
	const plenty = 200
	seen, found, length := 0, 0, 0
	even = true
	for _, text := range texts {
		if text == "" {
			continue
		}
		if seen++; seen > plenty {
			break
		}
		if match := quantity().FindStringSubmatch(text); match != nil {
			if found++; found == 1 {
				example, length = text, len(match[1])
			}
			even = even && len(match[1]) == length && text[0] != '-'
		}
	}
	if 2*found <= seen {
		return "", true
	}
	return example, even
}

func isNumeral(word string) bool {
	return word != "" && word[0]-'0' < 10 || len(word) > 1 && word[0] == '.'
}

// wholeDivision is for SUM(units) / COUNT(*). It is not mended, as year / 10 * 10 means it.
func (s *statement) wholeDivision() string {
	const ends = " , + - = == <> != < <= > >= || ; select from where as and or by group having order limit when then else end "
	w := split(s.sql)
	for i, word := range w {
		if word != "/" {
			continue
		}
		// All factors before it count, and one after it.
		first, last := i-1, i+1
		for depth := 0; first >= 0; first-- {
			if depth += strings.Count(")", w[first]) - strings.Count("(", w[first]); depth < 0 || depth == 0 && among(ends, w.at(first)) {
				break
			}
		}
		for depth := 0; last < len(w); last++ {
			if depth += strings.Count("(", w[last]) - strings.Count(")", w[last]); depth < 0 || depth == 0 && among(ends+"* / ", w.at(last)) {
				break
			}
		}
		if !slices.ContainsFunc(w[first+1:last], s.isReal) {
			return "Between whole numbers, / drops the remainder: 9 / 2 is 4. For a fraction, write 1.0 * a / b."
		}
	}
	return ""
}

func (s *statement) isReal(word string) bool {
	return isNumeral(word) && strings.ContainsAny(word, ".eE") ||
		among(" real float double avg total round julianday stddev_samp sqrt ", strings.ToLower(word)) ||
		slices.ContainsFunc(s.tables, func(t *virtualTable) bool {
			c := t.column(word)
			if c == nil {
				return false
			}
			t.fill(t.used)
			return slices.Contains(t.vectors[c].kinds, tables.Real)
		})
}

package main

import (
	"cmp"
	"math"
	"slices"
	"strings"
	"unicode"

	"github.com/agenthost/agenthost/pluginapi"
)

// rank returns the tools that share a term with the query, the best first. A rare
// term counts for more, and so does one in a short name or summary.
func rank(tools []pluginapi.ToolInfo, query string) []pluginapi.ToolInfo {
	const maxTerms, maxText = 32, 400
	wanted := terms(query)
	wanted = wanted[:min(len(wanted), maxTerms)]
	weights := make([][]float64, len(tools)) // of each wanted term
	holders := make([]float64, len(wanted))
	for i, tool := range tools {
		summary, rest, _ := strings.Cut(tool.Description[:min(len(tool.Description), maxText)], "\n")
		weights[i] = make([]float64, len(wanted))
		for _, part := range []struct {
			text   string
			weight float64
		}{{tool.Name, 2}, {summary, 2}, {tool.Plugin + " " + rest, 1}} {
			has := terms(part.text)
			for j, term := range wanted {
				if slices.Contains(has, term) {
					weights[i][j] += part.weight / math.Sqrt(float64(len(has)+2))
				}
			}
		}
		for j, weight := range weights[i] {
			if weight > 0 {
				holders[j]++
			}
		}
	}
	scores := map[string]float64{}
	for i, tool := range tools {
		for j, weight := range weights[i] {
			scores[tool.Name] += weight / (weight + 1) * math.Log(1+float64(len(tools))/max(holders[j], 1))
		}
		if summary, _, _ := strings.Cut(tool.Description, "\n"); scores[tool.Name] > 0 && slices.Equal(terms(summary), wanted) {
			scores[tool.Name] *= 2
		}
		if strings.EqualFold(tool.Name, strings.TrimSpace(query)) {
			scores[tool.Name] = math.Inf(1)
		}
	}
	hits := slices.DeleteFunc(slices.Clone(tools), func(tool pluginapi.ToolInfo) bool { return scores[tool.Name] == 0 })
	slices.SortStableFunc(hits, func(a, b pluginapi.ToolInfo) int { return cmp.Compare(scores[b.Name], scores[a.Name]) })
	return hits
}

// terms splits text into words without their English endings, at capitals too.
// A script without spaces gives each pair of letters.
func terms(text string) (all []string) {
	var word []rune
	end := func() {
		term := strings.ToLower(string(word))
		for _, ending := range []string{"s", "ing", "ed", "e", "i", "y"} {
			if stem, has := strings.CutSuffix(term, ending); has && len(stem) > 2 {
				term = stem
			}
		}
		if word = nil; len(term) > 1 && !slices.Contains([]string{"the", "an", "of", "to", "for", "in", "on", "and", "or"}, term) {
			all = append(all, term)
		}
	}
	var last rune
	unspaced := func(r rune) bool {
		return r > unicode.MaxLatin1 && (r == 'ー' || unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Thai, unicode.Hangul))
	}
	for _, r := range text {
		inWord := !unspaced(r) && (unicode.IsLetter(r) || unicode.IsDigit(r) || unicode.IsMark(r))
		if !inWord || unicode.IsUpper(r) && unicode.IsLower(last) {
			end()
		}
		if inWord {
			word = append(word, r)
		} else if unspaced(r) && unspaced(last) {
			all = append(all, string([]rune{last, r}))
		}
		last = r
	}
	end()
	return all
}

package main

import (
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/agenthost/agenthost/plugins/internal/tables"
)

// words are the tokens of a query that SQLite has accepted, without its comments.
type words []string

var token = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?s)--[^\n]*|/\*.*?(?:\*/|$)|[xX]?(?:'[^']*')+|(?:"[^"]*")+|(?:\x60[^\x60]*\x60)+|\[[^\]]*\]|` +
		`(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?\w*|[\w$\x{80}-\x{10FFFF}]+|->>?|[<>=!]=|<[<>]|>>|\|\||\S`)
})

func split(sql string) words {
	return slices.DeleteFunc(token().FindAllString(sql, -1), func(word string) bool {
		return strings.HasPrefix(word, "--") || strings.HasPrefix(word, "/*")
	})
}

// at returns a word in lower case, or "" beyond the ends.
func (w words) at(i int) string {
	if i < 0 || i >= len(w) {
		return ""
	}
	return strings.ToLower(w[i])
}

func (w words) index(keyword string) int {
	return slices.IndexFunc(w, func(word string) bool { return strings.EqualFold(word, keyword) })
}

func (w words) has(keywords string) bool {
	return slices.ContainsFunc(w, func(word string) bool { return among(keywords, strings.ToLower(word)) })
}

// String leaves out the spaces that nobody would write.
func (w words) String() string {
	var out strings.Builder
	for i, word := range w {
		if tight := among(" . , ) ; ", word) || among(" . ( ", w.at(i-1)) || word == "(" && among(" sum avg min max count ", w.at(i-1)); i > 0 && !tight {
			out.WriteByte(' ')
		}
		out.WriteString(word)
	}
	return out.String()
}

func among(list, word string) bool { return strings.Contains(list, " "+word+" ") }

func isName(word string) bool {
	return word != "" && (word[0]|0x20 >= 'a' && word[0]|0x20 <= 'z' || word[0] >= 0x80 || strings.Contains("_\"`[", word[:1]))
}

func unquoted(word string) string {
	if len(word) < 2 || !strings.Contains("\"`['", word[:1]) {
		return word
	}
	closer := word[len(word)-1:]
	return strings.ReplaceAll(word[1:len(word)-1], closer+closer, closer)
}

// column returns the one that a word names, among those that the query reads.
func (t *virtualTable) column(word string) *tables.Column {
	name := unquoted(word)
	i := slices.IndexFunc(t.used, func(c *tables.Column) bool {
		return strings.EqualFold(c.Name, name) || strings.EqualFold(c.Plain, name)
	})
	if i < 0 || !isName(word) {
		return nil
	}
	return t.used[i]
}

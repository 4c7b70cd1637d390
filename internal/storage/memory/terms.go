package memory

import (
	"cmp"
	"iter"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

// script says how a run of letters becomes terms.
type script int

const (
	separator script = iota
	spaced           // a word is a term
	// The others are written without spaces, so each two neighbours are a term.
	ideographic // Han and Hangul, where one character can be a word too
	hiragana
	katakana
	unspaced
)

const prolongation = 'ー'

func scriptOf(r rune, previous script) script {
	switch {
	case r >= utf8.RuneSelf && (unicode.IsMark(r) || r == prolongation):
		return previous
	case !unicode.IsLetter(r) && !unicode.IsDigit(r):
		return separator
	case r < 0x0E00: // before Thai
		return spaced
	case unicode.Is(unicode.Hiragana, r):
		return hiragana
	case unicode.Is(unicode.Katakana, r):
		return katakana
	case unicode.In(r, unicode.Han, unicode.Hangul):
		return ideographic
	case unicode.In(r, unicode.Thai, unicode.Lao, unicode.Khmer, unicode.Myanmar):
		return unspaced
	}
	return spaced
}

// runs yields the stretches of one script, without regard to case or width.
func runs(text string) iter.Seq2[script, string] {
	return func(yield func(script, string) bool) {
		text := strings.ToLower(norm.NFKC.String(text)) + " "
		start, current := 0, separator
		for i, r := range text {
			next := scriptOf(r, current)
			if next == current {
				continue
			}
			if current != separator && !yield(current, text[start:i]) {
				return
			}
			start, current = i, next
		}
	}
}

// termsOf returns a run's terms. singles asks for each ideograph by itself too.
func termsOf(s script, run string, singles bool) (terms []string) {
	if s == spaced {
		if isFiller(run) {
			return nil
		}
		return []string{stem(unaccent(run))}
	}
	letters := []rune(run)
	for i, r := range letters {
		if 'ァ' <= r && r <= 'ヶ' { // so that ねこ finds ネコ
			letters[i] += 'ぁ' - 'ァ'
		}
		if s == ideographic && singles {
			terms = append(terms, string(r))
		}
		if i == 0 {
			continue
		}
		if pair := string(letters[i-1 : i+1]); s != hiragana || !isFiller(pair) {
			terms = append(terms, pair)
		}
	}
	return terms
}

func indexTerms(text string) (terms []string) {
	for s, run := range runs(text) {
		terms = append(terms, termsOf(s, run, true)...)
	}
	return terms
}

type queryTerm struct {
	text   string
	hash   uint32
	weight float64
}

// A whole prompt can be a query. These keep a long one cheap.
const (
	maxQueryBytes = 16 << 10
	maxQueryTerms = 256
)

// queryTerms returns a query's distinct terms, sorted by hash.
func queryTerms(text string) []queryTerm {
	var terms []queryTerm
	for s, run := range runs(text[:min(len(text), maxQueryBytes)]) {
		// Two or three ideographs are one word, and 東京 should not find 京都. More
		// are a phrase, as in Chinese, that may hold words of one character.
		length := utf8.RuneCountInString(run)
		for _, term := range termsOf(s, run, length == 1 || length > 3) {
			weight := 1.0
			if s == hiragana || s == ideographic && length > 1 && utf8.RuneCountInString(term) == 1 {
				weight = 0.4 // as often an ending, or a part of a word, as a word
			}
			if len(terms) < maxQueryTerms && !slices.ContainsFunc(terms, func(t queryTerm) bool { return t.text == term }) {
				terms = append(terms, queryTerm{term, hash(term), weight})
			}
		}
	}
	slices.SortFunc(terms, func(a, b queryTerm) int { return cmp.Compare(a.hash, b.hash) })
	return terms
}

// mentions goes by the terms themselves, as two can have one hash.
func mentions(text string, terms []queryTerm) bool {
	found := indexTerms(text)
	return slices.ContainsFunc(terms, func(t queryTerm) bool { return slices.Contains(found, t.text) })
}

// unaccent drops the accents of Latin, Greek and Cyrillic letters.
func unaccent(word string) string {
	return strings.Map(func(r rune) rune {
		if 0x0300 <= r && r <= 0x036F {
			return -1
		}
		return r
	}, norm.NFD.String(word))
}

// stem makes the regular forms of an English word alike. It is kept this small
// because it meets the words of every other language too.
func stem(word string) string {
	trim := func(suffix, replacement string) bool {
		rest, found := strings.CutSuffix(word, suffix)
		if found = found && len(rest)+len(replacement) >= 3 && strings.ContainsAny(rest+replacement, "aeiouy"); found {
			word = rest + replacement
		}
		return found
	}
	if !strings.HasSuffix(word, "ss") && !strings.HasSuffix(word, "us") {
		trim("s", "")
	}
	if !strings.HasSuffix(word, "eed") && (trim("ing", "") || trim("ed", "")) {
		if n := len(word); n > 3 && word[n-1] == word[n-2] && strings.Contains("bgmnprt", word[n-1:]) {
			word = word[:n-1]
		}
	} else {
		trim("e", "")
	}
	trim("y", "i")
	return word
}

// isFiller knows the English words and Japanese endings that nearly every
// prompt has, and by which a preload would find nearly every message.
func isFiller(term string) bool {
	switch term {
	case "a", "about", "am", "an", "and", "any", "are", "as", "at", "be", "been", "but", "by", "can", "could", "did",
		"do", "does", "for", "from", "had", "has", "have", "he", "her", "his", "how", "i", "if", "in", "is", "it",
		"its", "ll", "m", "me", "my", "of", "on", "or", "our", "please", "re", "s", "she", "should", "so", "t",
		"that", "the", "their", "them", "there", "they", "this", "to", "ve", "was", "we", "were", "what", "when",
		"where", "which", "who", "why", "with", "would", "you", "your",
		"です", "ます", "すか", "すね", "でし", "まし", "した", "たか", "ませ", "せん", "して", "てい", "いま", "てく",
		"くだ", "ださ", "さい", "する", "しま", "ある", "あり", "りま", "いる", "って", "った", "ない", "こと", "から",
		"この", "その", "これ", "それ", "ので", "には", "では", "とは":
		return true
	}
	return false
}

// Package clip cuts text to a number of tokens, by the host's estimate.
package clip

import (
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/agenthost/agenthost/internal/base/tokens"
)

// BytesPerToken is the most bytes that one token stands for.
const BytesPerToken = 4

// cost is in quarters of a token, and mirrors tokens.Text.
func cost(b byte) int {
	switch {
	case b < utf8.RuneSelf:
		return 1
	case utf8.RuneStart(b):
		return 4
	}
	return 0
}

// Head returns the longest start of text that fits the budget.
func Head(text string, budget int) string {
	left := max(budget, 0) * 4
	for i := range len(text) {
		if left -= cost(text[i]); left < 0 {
			return text[:i]
		}
	}
	return text
}

// Tail returns the longest end of text that fits the budget.
func Tail(text string, budget int) string {
	left, start := max(budget, 0)*4, len(text)
	for i := len(text) - 1; i >= 0; i-- {
		if left -= cost(text[i]); left < 0 {
			return text[start:]
		}
		if utf8.RuneStart(text[i]) {
			start = i
		}
	}
	return text
}

// Fits reports whether text is within the budget, without reading all of it.
func Fits(text string, budget int) bool { return len(Head(text, budget)) == len(text) }

// Short returns text, or its start and an ellipsis.
func Short(text string, budget int) string {
	if Fits(text, budget) {
		return text
	}
	if budget < 1 {
		return ""
	}
	return Head(text, budget-1) + "…"
}

// Middle returns text, or its head and tail around a note of what is missing.
func Middle(text string, budget int) string {
	if Fits(text, budget) {
		return text
	}
	return Ends(text, text, len(text), budget)
}

// Ends is Middle for a text of size bytes, of which only the ends are at hand.
func Ends(start, end string, size, budget int) string {
	note := func(missing int) string { return "\n[… " + Count(missing, "byte") + " left out …]\n" }
	room := budget - tokens.Text(note(size))
	if room < 2 {
		return Short(start, budget)
	}
	head, tail := Head(start, room*3/5), Tail(end, room*2/5)
	// Whole lines read better, unless they cost half of what there is room for.
	if i := strings.LastIndexByte(head, '\n'); i > len(head)/2 {
		head = head[:i]
	}
	if i := strings.IndexByte(tail, '\n'); i >= 0 && i < len(tail)/2 {
		tail = tail[i+1:]
	}
	return head + note(size-len(head)-len(tail)) + tail
}

// Number writes a count with commas between the thousands.
func Number(n int) string {
	digits := strconv.Itoa(n)
	for i := len(digits) - 3; i > 0; i -= 3 {
		digits = digits[:i] + "," + digits[i:]
	}
	return digits
}

// Count writes a count and its noun, as in "1 line" and "1,200 lines".
func Count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return Number(n) + " " + noun
}

// Lines counts the lines of text. A final newline starts none.
func Lines(text string) int {
	count := strings.Count(text, "\n")
	if text != "" && !strings.HasSuffix(text, "\n") {
		count++
	}
	return count
}

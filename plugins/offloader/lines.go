package main

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/agenthost/agenthost/plugins/internal/clip"
)

const (
	defaultContextLines = 2
	// A longer line is shown by the pieces around its matches.
	longLine     = 500
	aroundTokens = 25
	matchTokens  = 100
)

// listing is numbered lines, of which only the start may be needed.
type listing struct {
	strings.Builder
	text    string
	wanted  int
	partial bool
	last    int // the number of the last line written
	// separate puts a rule between groups of lines.
	separate    bool
	hasExcerpts bool
}

func (l *listing) full() bool {
	l.partial = l.Len() > l.wanted
	return l.partial
}

// lineAt returns the line that starts at a position, and where the next starts.
func lineAt(text string, at int) (line string, next int) {
	line, _, _ = strings.Cut(text[at:], "\n")
	return strings.TrimSuffix(line, "\r"), at + len(line) + 1
}

// selectLines answers a pattern, a line range or both. It reports whether it
// stopped writing after the wanted bytes.
func selectLines(text string, r request, wanted int) (answer string, partial bool, err error) {
	total := clip.Lines(text)
	first, last := max(r.LineRange.Start, 1), r.LineRange.End
	switch {
	case r.LineRange.Start < 0 || last < 0:
		return "", false, fmt.Errorf("line_range counts from 1 to %d", total)
	case last > 0 && first > last:
		return "", false, fmt.Errorf("line_range starts (%d) after it ends (%d)", first, last)
	case first > max(total, 1):
		return "", false, fmt.Errorf("line_range starts at %d, but the content has %s", first, clip.Count(total, "line"))
	case last == 0 || last > total:
		last = total
	}
	at := 0
	for range first - 1 {
		_, at = lineAt(text, at)
	}
	l := &listing{text: text, wanted: wanted}
	scope := fmt.Sprintf("%d-%d of %d", first, last, total)
	if r.Pattern == "" {
		for number := first; number <= last && !l.full(); number++ {
			var line string
			line, at = lineAt(text, at)
			l.write(' ', number, "", line)
		}
		return "[Lines " + scope + "]" + l.String(), l.partial, nil
	}

	context := defaultContextLines
	if r.ContextLines != nil {
		context = min(*r.ContextLines, total)
	}
	if context < 0 {
		return "", false, errors.New("context_lines cannot be negative")
	}
	m, err := newMatcher(r.Pattern)
	if err != nil {
		return "", false, err
	}
	l.separate = context > 0
	matches := l.search(m, at, first, last, context)
	header := "[" + clip.Count(matches, "matching line") + " in lines " + scope
	if l.hasExcerpts {
		header += ". @N is a byte position: pass it alone as offset to read on"
	}
	return header + "]" + l.String(), l.partial, nil
}

// search lists the matching lines with their context, and counts them all.
func (l *listing) search(m *matcher, at, first, last, context int) (matches int) {
	// The lines from pending on may still be needed as context before a match.
	pending, pendingAt, showUntil := first, at, 0
	for number := first; number <= last; number++ {
		line, next := lineAt(l.text, at)
		matched := m.matches(line)
		if matched {
			matches, showUntil = matches+1, number+context
		}
		if number <= showUntil && !l.full() {
			for ; pending < number && !l.full(); pending++ {
				var before string
				before, pendingAt = lineAt(l.text, pendingAt)
				l.write(' ', pending, "", clip.Short(before, matchTokens))
			}
			switch {
			case l.partial:
			case !matched:
				l.write(' ', number, "", clip.Short(line, matchTokens))
			case len(line) <= longLine:
				l.write('>', number, "", line)
			default:
				l.writeExcerpts(m, number, line, at)
			}
			pending, pendingAt = number+1, next
		} else if number-pending >= context {
			_, pendingAt = lineAt(l.text, pendingAt)
			pending++
		}
		at = next
	}
	return matches
}

func (l *listing) write(mark byte, number int, position, line string) {
	if l.separate && l.last > 0 && number > l.last+1 {
		l.WriteString("\n---")
	}
	l.last = number
	l.WriteString("\n" + string(mark) + " " + strconv.Itoa(number) + position + "| ")
	l.WriteString(line)
}

func (l *listing) writeExcerpts(m *matcher, number int, line string, lineStart int) {
	l.hasExcerpts = true
	// Matches that overlap an excerpt are skipped, so ask for more until it is enough.
	shownTo, seen := 0, 0
	for limit := 256; ; limit *= 4 {
		found := m.regexp.FindAllStringIndex(line, limit)
		for _, match := range found[seen:] {
			if shownTo > 0 && match[1] <= shownTo {
				continue
			}
			if l.full() {
				return
			}
			from := match[0] - len(clip.Tail(line[:match[0]], aroundTokens))
			to := match[0] + len(clip.Head(line[match[0]:match[1]], matchTokens))
			to += len(clip.Head(line[to:], aroundTokens))
			l.write('>', number, " @"+strconv.Itoa(lineStart+from), line[from:to])
			shownTo = to
		}
		if seen = len(found); seen < limit {
			return
		}
	}
}

package main

import (
	"slices"
	"strconv"
	"strings"

	"github.com/agenthost/agenthost/internal/base/textenc"
	"github.com/agenthost/agenthost/internal/base/tokens"
)

// noteTokens is kept free for the note that says how to go on.
const noteTokens = 60

// answer is lines of text within a budget.
type answer struct {
	text strings.Builder
	room int
}

func (j *job) newAnswer() *answer { return &answer{room: j.maxTokens - noteTokens} }

// add appends a line if it fits. The first always does, so every call advances.
func (a *answer) add(line string) bool {
	line = string(textenc.Escape([]byte(line))) + "\n"
	cost := tokens.Text(line)
	if cost > a.room && !a.empty() {
		return false
	}
	a.room -= cost
	a.text.WriteString(line)
	return true
}

func (a *answer) empty() bool { return a.text.Len() == 0 }

// finish returns the lines, and after them those notes that are not empty.
func (a *answer) finish(notes ...string) string {
	said := slices.DeleteFunc(notes, func(note string) bool { return note == "" })
	if len(said) == 0 {
		return strings.TrimSuffix(a.text.String(), "\n")
	}
	return a.text.String() + "[" + strings.Join(said, "; ") + "]"
}

func size(bytes int64) string {
	value, units := float64(bytes), []string{"B", "kB", "MB", "GB", "TB"}
	for value >= 1000 && len(units) > 1 {
		value, units = value/1000, units[1:]
	}
	return strings.TrimSuffix(strconv.FormatFloat(value, 'f', 1, 64), ".0") + " " + units[0]
}

func plural(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return strconv.Itoa(n) + " " + noun
}

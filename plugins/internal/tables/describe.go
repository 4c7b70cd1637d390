package tables

import (
	"slices"
	"strings"

	"github.com/agenthost/agenthost/plugins/internal/clip"
)

const (
	maxEnumeration    = 16
	enumerationTokens = 80
	valueTokens       = 15
)

// summary sums up the values of one column.
type summary struct {
	present     int
	low, top    Value
	least, most float64
	// distinct has up to one more than an enumeration does.
	distinct []Value
}

func (s *summary) add(v *Value, kind Type) {
	s.present++
	if len(s.distinct) <= maxEnumeration && !s.has(v) {
		s.distinct = append(s.distinct, *v)
	}
	if v.Kind != Text {
		n := v.Float()
		if n < s.least || s.low.Kind == Null {
			s.low, s.least = *v, n
		}
		if n > s.most || s.top.Kind == Null {
			s.top, s.most = *v, n
		}
	} else if kind == Dates || kind == Times {
		if v.Text > s.top.Text {
			s.top = *v
		}
		if v.Text < s.low.Text || s.low.Kind == Null {
			s.low = *v
		}
	}
}

func (s *summary) has(v *Value) bool {
	for i := range s.distinct {
		if seen := &s.distinct[i]; seen.Bits == v.Bits && len(seen.Text) == len(v.Text) && (v.Text == "" || seen.Text[0] == v.Text[0] && seen.Text == v.Text) {
			return true
		}
	}
	return false
}

func (s *summary) longest() string {
	return slices.MaxFunc(s.distinct, func(a, b Value) int { return len(a.Text) - len(b.Text) }).Text
}

func spelled(v Value) string {
	if v.Kind == Text {
		return Literal(clip.Short(strings.Join(strings.Fields(v.Text), " "), valueTokens))
	}
	return v.String()
}

func (s *summary) describe(c *Column, rows int) string {
	kind := c.Type
	var values []string
	for _, v := range s.distinct {
		values = append(values, spelled(v))
	}
	list := strings.Join(values, "|")
	repeats := len(values) <= maxEnumeration && (len(values) <= 3 || 2*len(values) <= s.present || rows <= maxEnumeration)
	var description string
	switch {
	case s.present == 0:
		return " always NULL"
	case kind == JSON:
		description = ", like " + clip.Short(s.longest(), 6)
		if item, isList := strings.CutPrefix(s.longest(), `["`); isList {
			item, _, _ = strings.Cut(item, `"`)
			description = " list, as in " + c.Plain + " LIKE " + Literal("%"+clip.Head(item, 6)+"%")
		}
	case kind == Booleans:
		description = " 0|1"
	case (kind == Numbers || kind == Dates || kind == Times) && len(values) > 1:
		description = " " + spelled(s.low) + ".." + spelled(s.top)
		if kind == Dates && s.low.Text[:4] == s.top.Text[:4] { // or a small model makes up a year
			description = " in " + s.low.Text[:4] + "," + description
		}
	case repeats && clip.Fits(list, enumerationTokens):
		description = " " + list
	default:
		description = ", like " + values[0]
	}
	if s.present < rows {
		description += ", NULL in " + clip.Count(rows-s.present, "row")
	}
	return description
}

// Heading begins every line that tells a model of a table.
func (t *Table) Heading() string { return "Table " + t.Name + ", " + clip.Count(t.Rows, "row") }

// Brief names the table and its columns, in one line.
func (t *Table) Brief() string {
	var names []string
	for _, c := range t.Shown() {
		names = append(names, c.Plain)
	}
	return t.Heading() + ": " + strings.Join(names, ", ")
}

// Lines describes columns by their values, which it gets from scan: Scan, or a quicker one.
func (t *Table) Lines(columns []*Column, scan func([]*Column, func([]Value))) []string {
	summaries := make([]summary, len(columns))
	scan(columns, func(values []Value) {
		for i := range values {
			if values[i].Kind != Null {
				summaries[i].add(&values[i], columns[i].Type)
			}
		}
	})
	lines := make([]string, len(columns))
	for i, c := range columns {
		name := c.Plain
		if c.Name != c.Plain {
			name += " (" + clip.Short(c.Name, 2*valueTokens) + ")"
		}
		lines[i] = " " + name + ": " + strings.Join(append([]string{string(c.Type) + summaries[i].describe(c, t.Rows)}, c.about...), "; ")
		if t.parent != nil && c.cell == linkCell {
			lines[i] = " " + name + ": joins " + t.parent.Name + "." + t.parentKey.Plain
		}
	}
	return lines
}

// Describe gives up the values first, and then columns: their names are what a query
// needs most. What is in doubt stays as long as they do.
func (s Set) Describe(budget int) string {
	var full, brief, bare []string
	for _, t := range s.Tables {
		columns := t.Shown()
		full = append(append(full, t.Heading()+":"), t.Lines(columns, t.Scan)...)
		notes := slices.Clone(t.Notes)
		for _, c := range columns {
			if c.Doubt != "" {
				notes = append(notes, "Column "+c.Plain+" "+c.Doubt+".")
			}
		}
		full, brief = append(full, notes...), append(append(brief, t.Brief()), notes...)
		bare = append(bare, clip.Short(t.Brief(), max(budget/len(s.Tables)-1, 15)))
	}
	if s.Beside != "" {
		full = append(full, "Beside the tables: "+clip.Short(s.Beside, 100))
	}
	text := ""
	for _, lines := range [][]string{full, brief, bare} {
		if text = strings.Join(lines, "\n"); clip.Fits(text, budget) {
			break
		}
	}
	return clip.Short(text, budget)
}

package main

import (
	"strings"

	"github.com/agenthost/agenthost/internal/tokens"
	"github.com/agenthost/agenthost/plugins/internal/clip"
	"github.com/agenthost/agenthost/plugins/internal/placeholder"
)

const (
	sampleTokens   = 250
	leastForSample = 20
)

// summary is what a preview can say about structured content.
type summary struct {
	title string
	root  *shape
	// sample writes an example within a budget.
	sample func(budget int) string
}

// preview outlines JSON, JSON Lines and CSV, and shows the ends of other text.
func preview(text string, budget int) string {
	s := summarizeJSON(text)
	if s == nil {
		s = summarizeTable(text)
	}
	if s == nil {
		return placeholder.HeadAndTail(text, budget)
	}
	return s.within(budget)
}

// within gives up the sample first, then values, then types, and then depth:
// the names of the fields are what a query needs most.
func (s *summary) within(budget int) string {
	for _, level := range []detail{withValues, typesOnly} {
		var out strings.Builder
		out.WriteString(s.title + "\n")
		s.root.outline(&out, "", ".", 0, level)
		if text := out.String(); clip.Fits(text, budget) {
			if left := budget - tokens.Text(text); left >= leastForSample {
				text += s.sample(left)
			}
			return text
		}
	}
	text := ""
	for depth := maxShapeDepth; depth > 0; depth-- {
		if text = s.title + "\n" + s.root.names(depth); clip.Fits(text, budget) {
			break
		}
	}
	return clip.Short(text, budget)
}

func summarizeJSON(text string) *summary {
	v := &surveyor{scanner: newScanner(text)}
	first, root, values := v.peek(), &shape{}, 0
	if first != '{' && first != '[' {
		return nil
	}
	for ; v.more(); values++ {
		v.add(root)
	}
	if v.err != nil {
		return nil
	}
	s := &summary{title: "JSON outline:", root: root}
	path := pathToRecords(root)
	if values > 1 {
		s.title, s.root, path = "JSON Lines. A query gets one array of all the lines:", &shape{item: root}, nil
		s.root.arrays.add(values)
	}
	s.sample = func(budget int) string {
		label, at := "", newScanner(text)
		for _, step := range path {
			if step == nil {
				label += "[0]"
			} else {
				label += "." + fieldName(step.name)
			}
			if !at.enter(step) {
				return ""
			}
		}
		switch {
		case values > 1:
			label = "Sample .[0]: "
		case path == nil:
			return clip.Short("It begins: "+at.compactValue(budget), budget)
		default:
			label = "Sample ." + strings.TrimPrefix(label, ".") + ": "
		}
		return clip.Short(label+at.compactValue(sampleTokens), min(budget, sampleTokens))
	}
	return s
}

// pathToRecords leads to the first item of the longest array outside others.
// Each step is a field, or nil for an array's first item.
func pathToRecords(root *shape) (best []*shape) {
	longest := 0
	var search func(sh *shape, path []*shape)
	search = func(sh *shape, path []*shape) {
		if sh.arrays.max > longest {
			longest, best = sh.arrays.max, append(append([]*shape{}, path...), nil)
		}
		for _, field := range sh.fields {
			search(field, append(path, field))
		}
	}
	search(root, nil)
	return best
}

// enter moves to a field of the object that is next or, for nil, to the first
// item of the array.
func (s *scanner) enter(field *shape) bool {
	if field == nil {
		return s.peek() == '[' && s.open(']')
	}
	if s.peek() != '{' {
		return false
	}
	skipper := &surveyor{scanner: s, shapes: maxShapes}
	for more := s.open('}'); more; more = s.next('}') {
		if s.key() == field.name {
			return true
		}
		skipper.add(&skipper.ignored)
	}
	return false
}

// compactValue writes the next value of valid JSON without white space and with
// long strings shortened, and stops soon after the budget.
func (s *scanner) compactValue(budget int) string {
	var out strings.Builder
	for depth := 0; s.more() && out.Len() <= (budget+1)*clip.BytesPerToken; {
		switch c := s.peek(); c {
		case '{', '[', '}', ']', ',', ':':
			out.WriteByte(c)
			s.at++
			depth += strings.Count("{[", string(c)) - strings.Count("}]", string(c))
		case '"':
			out.WriteString(compact(clip.Short(s.quoted(), max(budget/4, valueTokens))))
		default:
			out.WriteString(compact(s.scalar()))
		}
		if depth == 0 {
			break
		}
	}
	return out.String()
}

func summarizeTable(text string) *summary {
	t := findTable(text)
	if t == nil || t.header == nil || t.survey() != nil || t.rows == 0 {
		return nil
	}
	row, first := &shape{}, ""
	shapes := make([]shape, len(t.columns))
	_, _ = t.each(func(cells []string) { // survey has found no error
		for i, cell := range cells {
			if cell != "" && t.columns[i].numbers == 0 {
				shapes[i].addText(cell) // as a value, it would be allocated
			} else {
				shapes[i].addScalar(t.value(cells, i))
			}
		}
		if first == "" {
			first = compact(t.row(cells))
		}
	})
	for i, c := range t.columns {
		if c.name != "" {
			shapes[i].name = c.name
			shapes[i].nulls += t.rows - shapes[i].count()
			row.addField(&shapes[i])
		}
	}
	row.objects = span[int]{t.rows, len(row.fields), len(row.fields)}
	root := &shape{item: row}
	root.arrays.add(t.rows)

	lines := []string{"CSV, " + clip.Count(t.rows, "row") + ". A query gets one array of objects."}
	if title := strings.Fields(strings.ReplaceAll(t.title, string(t.separator), " ")); len(title) > 0 {
		lines = append(lines, "Above the header: "+clip.Short(strings.Join(title, " "), 40))
	}
	return &summary{
		title:  strings.Join(append(lines, t.notes...), "\n"),
		root:   root,
		sample: func(budget int) string { return clip.Short("Sample .[0]: "+first, min(budget, sampleTokens)) },
	}
}

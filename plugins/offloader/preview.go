package main

import (
	"fmt"
	"strings"

	"github.com/agenthost/agenthost/internal/base/tokens"
	"github.com/agenthost/agenthost/plugins/internal/clip"
	"github.com/agenthost/agenthost/plugins/internal/csvtable"
	"github.com/agenthost/agenthost/plugins/internal/jsonscan"
	"github.com/agenthost/agenthost/plugins/internal/placeholder"
)

const (
	sampleTokens   = 250
	leastForSample = 20
)

// summary is what a preview can say about structured content.
type summary struct {
	title string
	root  *jsonscan.Shape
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
		outline(s.root, &out, "", ".", 0, level)
		if text := out.String(); clip.Fits(text, budget) {
			if left := budget - tokens.Text(text); left >= leastForSample {
				text += s.sample(left)
			}
			return text
		}
	}
	text := ""
	for depth := jsonscan.MaxDepth; depth > 0; depth-- {
		if text = s.title + "\n" + names(s.root, depth); clip.Fits(text, budget) {
			break
		}
	}
	return clip.Short(text, budget)
}

func summarizeJSON(text string) *summary {
	if first := jsonscan.New(text).Peek(); first != '{' && first != '[' {
		return nil
	}
	root, values, err := jsonscan.Survey(text, jsonscan.MaxFields)
	if err != nil {
		return nil
	}
	s := &summary{title: "JSON outline:", root: root}
	path := pathToRecords(root)
	if values > 1 {
		s.title, s.root, path = "JSON Lines. A query gets one array of all the lines:", &jsonscan.Shape{Item: root}, nil
		s.root.Arrays.Add(values)
	}
	s.sample = func(budget int) string {
		label, at := "", jsonscan.New(text)
		for _, step := range path {
			if step == nil {
				label += "[0]"
			} else {
				label += "." + fieldName(step.Name)
			}
			if !enter(at, step) {
				return ""
			}
		}
		switch {
		case values > 1:
			label = "Sample .[0]: "
		case path == nil:
			return clip.Short("It begins: "+compactValue(at, budget), budget)
		default:
			label = "Sample ." + strings.TrimPrefix(label, ".") + ": "
		}
		return clip.Short(label+compactValue(at, sampleTokens), min(budget, sampleTokens))
	}
	return s
}

// pathToRecords leads to the first item of the longest array outside others.
// Each step is a field, or nil for an array's first item.
func pathToRecords(root *jsonscan.Shape) (best []*jsonscan.Shape) {
	longest := 0
	var search func(sh *jsonscan.Shape, path []*jsonscan.Shape)
	search = func(sh *jsonscan.Shape, path []*jsonscan.Shape) {
		if sh.Arrays.Max > longest {
			longest, best = sh.Arrays.Max, append(append([]*jsonscan.Shape{}, path...), nil)
		}
		for _, field := range sh.Fields {
			search(field, append(path, field))
		}
	}
	search(root, nil)
	return best
}

// enter moves to a field of the object that is next or, for nil, to the first
// item of the array.
func enter(s *jsonscan.Scanner, field *jsonscan.Shape) bool {
	if field == nil {
		return s.Peek() == '[' && s.Open(']')
	}
	if s.Peek() != '{' {
		return false
	}
	for more := s.Open('}'); more; more = s.Next('}') {
		if s.Key() == field.Name {
			return true
		}
		s.Raw()
	}
	return false
}

// compactValue writes the next value of valid JSON without white space and with
// long strings shortened, and stops soon after the budget.
func compactValue(s *jsonscan.Scanner, budget int) string {
	var out strings.Builder
	for depth := 0; s.More() && out.Len() <= (budget+1)*clip.BytesPerToken; {
		switch c := s.Peek(); c {
		case '{', '[', '}', ']', ',', ':':
			out.WriteByte(s.Punctuation())
			depth += strings.Count("{[", string(c)) - strings.Count("}]", string(c))
		case '"':
			out.WriteString(compact(clip.Short(s.Quoted(), max(budget/4, valueTokens))))
		default:
			out.WriteString(compact(s.Scalar()))
		}
		if depth == 0 {
			break
		}
	}
	return out.String()
}

func summarizeTable(text string) *summary {
	t := csvtable.Find(text)
	if t == nil || t.Header == nil || t.Survey(nil) != nil || t.Rows == 0 {
		return nil
	}
	row, first := &jsonscan.Shape{}, ""
	shapes := make([]jsonscan.Shape, len(t.Columns))
	_ = t.Each(func(cells []string) { // survey has found no error
		for i, cell := range cells {
			if cell != "" && !t.Columns[i].HoldsNumbers() {
				shapes[i].AddText(cell) // as a value, it would be allocated
			} else {
				shapes[i].AddScalar(t.Value(cells, i))
			}
		}
		if first == "" {
			first = compact(rowOf(t, cells))
		}
	})
	for i, c := range t.Columns {
		if c.Name != "" {
			shapes[i].Name = c.Name
			shapes[i].Nulls += t.Rows - shapes[i].Count()
			row.AddField(&shapes[i])
		}
	}
	row.Objects = jsonscan.Span[int]{Count: t.Rows, Min: len(row.Fields), Max: len(row.Fields)}
	root := &jsonscan.Shape{Item: row}
	root.Arrays.Add(t.Rows)

	lines := []string{"CSV, " + clip.Count(t.Rows, "row") + ". A query gets one array of objects."}
	if note := t.TitleNote(); note != "" {
		lines = append(lines, note)
	}
	notes := t.Notes
	for _, c := range t.Columns {
		if c.Doubt != "" {
			notes = append(notes, fmt.Sprintf("Column %q %s.", c.Name, c.Doubt))
		}
	}
	for _, c := range t.Columns {
		if c.Unit != "" {
			notes = append(notes, fmt.Sprintf("Column %q is in %s.", c.Name, c.Unit))
		}
	}
	const mostNotes = 6 // the fields need room too
	return &summary{
		title:  strings.Join(append(lines, notes[:min(len(notes), mostNotes)]...), "\n"),
		root:   root,
		sample: func(budget int) string { return clip.Short("Sample .[0]: "+first, min(budget, sampleTokens)) },
	}
}

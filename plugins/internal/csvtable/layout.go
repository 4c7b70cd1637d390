package csvtable

import (
	"slices"
	"strconv"
	"strings"

	"github.com/agenthost/agenthost/plugins/internal/jsonscan"
)

const (
	sampleRecords  = 100
	sampleBytes    = 256 << 10
	maxTitleRows   = 20
	maxHeaderBytes = 300
	// Further down, a gap and a header more likely begin a second table.
	maxWideTitleRows = 3
)

// Find returns the table in text as a spreadsheet or a person saves one,
// or nil if the text is something else.
func Find(text string) *Table { return find(text, separators) }

// A tie goes to the separator that is least likely to be part of a value.
const separators = "\t;|,"

// Read is Find for text that is known to be a table, which may then have one column,
// or no rows. The separator is 0 if that is not known. It returns nil for blank text.
func Read(text string, separator byte) *Table {
	possible := separators
	if separator != 0 {
		possible = string(separator)
	}
	if t := find(text, possible); t != nil {
		return t
	}
	text = jsonscan.Unwrap(text)
	var best *Table
	for _, separator := range []byte(possible) {
		records := sample(text, separator)
		if len(records) == 0 {
			continue
		}
		head := records[0]
		t := &Table{text: text, Separator: separator, Header: head.cells[:extent(head.cells)], start: head.end}
		if len(t.Header) == 1 && isNumber(t.Header[0]) {
			t.Header, t.start = []string{""}, head.start
		}
		if best == nil || len(t.Header) > len(best.Header) {
			best = t
		}
	}
	return best
}

func find(text, separators string) *Table {
	text = jsonscan.Unwrap(text)
	if start := jsonscan.New(text); start.Peek() == '{' || start.Peek() == '[' && start.Open(']') && strings.IndexByte(`{["`, start.Peek()) >= 0 {
		return nil // broken JSON, which has commas too
	}
	var best *Table
	bestScore := 0
	for _, separator := range []byte(separators) {
		if t, score := tryLayout(text, separator); score > bestScore {
			best, bestScore = t, score
		}
	}
	return best
}

type record struct {
	cells      []string
	start, end int
}

// extent is the number of cells up to the last that has content.
func extent(cells []string) int {
	n := len(cells)
	for n > 0 && cells[n-1] == "" {
		n--
	}
	return n
}

func filled(cells []string) (n int) {
	for _, cell := range cells {
		if cell != "" {
			n++
		}
	}
	return n
}

// isSpacer recognises an empty row, and a rule such as Markdown's ---|---.
func isSpacer(cells []string) bool {
	for _, cell := range cells {
		if cell != "" && (len(cell) < 3 || cell[0] > '=' || jsonscan.IsDigit(cell[0]) || strings.Trim(cell, "-=:+") != "") {
			return false
		}
	}
	return true
}

func sample(text string, separator byte) (records []record) {
	r := csvReader{text: text[:min(len(text), sampleBytes)], separator: separator}
	for start := 0; len(records) < sampleRecords && r.next(); start = r.at {
		if !isSpacer(r.cells) {
			records = append(records, record{slices.Clone(r.cells), start, r.at})
		}
	}
	return records
}

// commonest returns the value that most records with a separator have, and how
// many have it.
func commonest(records []record, measure func([]string) int) (value, count int) {
	counts := map[int]int{}
	for _, r := range records {
		n := measure(r.cells)
		if counts[n]++; n > 1 && counts[n] >= count {
			value, count = n, counts[n]
		}
	}
	return value, count
}

// tryLayout scores how well a separator explains the start of the text.
func tryLayout(text string, separator byte) (*Table, int) {
	records := sample(text, separator)
	width, _ := commonest(records, extent)
	first := slices.IndexFunc(records, func(r record) bool { return extent(r.cells) >= width && 2*filled(r.cells) > width })
	if width < 2 || first < 0 || first > maxTitleRows || first == len(records)-1 {
		return nil, 0
	}
	// A title as wide as the table gives itself away by the gap below it.
	for i := first + 1; i+1 < len(records) && i <= first+maxWideTitleRows; i++ {
		gap := strings.Trim(text[records[i-1].end:records[i].start], " \t\r\n,;") == "" && records[i-1].end < records[i].start
		if gap && !slices.Equal(records[i].cells, records[first].cells) && records[i].end == records[i+1].start && headsNumbers(records[i].cells, records[i+1].cells, width) &&
			!runsThrough(records[first:i], records[i+1].cells, width) {
			first = i
			break
		}
	}
	head, rows := records[first], records[first+1:]
	_, regular := commonest(rows, func(cells []string) int { return len(cells) })
	within, complete := 0, 0
	for _, r := range rows {
		if len(r.cells) > 1 && extent(r.cells) <= extent(head.cells) {
			within++
		}
		if len(r.cells) >= extent(head.cells) && !slices.Equal(r.cells, head.cells) {
			complete++
		}
	}
	// One row's grace, for a note under a short table.
	if 2*regular < len(rows) || 10*(within+1) < 8*len(rows) || within == 0 || complete == 0 {
		return nil, 0
	}
	t := &Table{text: text, Separator: separator, start: head.start, Title: text[:head.start]}
	score := regular * extent(head.cells)
	if isHeader(head.cells, rows[0].cells) {
		t.Header, t.start = head.cells[:extent(head.cells)], head.end
		if isUnits(rows[0].cells, rows[1:]) {
			t.units = rows[0].cells[:extent(rows[0].cells)]
		}
		return t, score << 24
	}
	if width < 3 || 10*regular < 9*len(rows) {
		return nil, 0
	}
	return t, score
}

// runsThrough reports whether a table above a gap goes on in a row below it. Two columns
// do not tell, as facts about a report come in pairs too.
func runsThrough(above []record, below []string, width int) bool {
	return width > 2 && len(above) > 1 && headsNumbers(above[0].cells, above[1].cells, width) &&
		slices.EqualFunc(above[1].cells, below, func(a, b string) bool { return hasDigit(a) == hasDigit(b) })
}

// headsNumbers recognises a header beyond doubt: all names, over a row with a number.
func headsNumbers(cells, below []string, width int) bool {
	return filled(cells) >= width && isHeader(cells, below) && slices.ContainsFunc(below, isNumber)
}

func isNumber(cell string) bool {
	c := Column{unit: unitOf(Narrow(cell))}
	return c.parse(cell, decimalPoint) != nil || c.parse(cell, decimalComma) != nil
}

// isHeader tells names from data and from prose.
func isHeader(cells, below []string) bool {
	for i, cell := range cells {
		year, _ := strconv.Atoi(cell)
		switch {
		case cell == "", i > 0 && 1900 <= year && year <= 2100:
		case len(cell) > maxHeaderBytes, isNumber(cell):
			return false
		case i < len(below) && (hasDigit(cell) || cell == below[i]) && withoutDigits(cell) == withoutDigits(below[i]) && !slices.Equal(cells, below):
			return false
		case strings.HasSuffix(cell, ".") && strings.Count(cell, " ") > 2:
			return false
		}
	}
	return !slices.Equal(cells, below)
}

func withoutDigits(text string) string {
	return strings.Map(func(r rune) rune {
		if '0' <= r && r <= '9' {
			return -1
		}
		return r
	}, text)
}

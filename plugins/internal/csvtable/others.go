package csvtable

import (
	"slices"
	"strings"

	"github.com/agenthost/agenthost/plugins/internal/clip"
)

// gaps looks behind empty rows for the header of another table, as a sheet may hold several.
type gaps struct {
	seen   int
	header string
}

// see is given where an empty row ends.
func (g *gaps) see(t *Table, at int) {
	// A file with a gap after every row has shown that by then.
	const plenty = 200
	if g.seen++; g.seen <= plenty && g.header == "" {
		g.header = t.headerIn(t.text[at:min(len(t.text), at+maxFooterBytes)], 1)
	}
}

// headerIn returns the names of a table other than t with which a text begins, below any title.
func (t *Table) headerIn(text string, leastRows int) string {
	r := csvReader{text: text, separator: t.Separator}
	for r.next() && filled(r.cells) < 2 {
	}
	head := slices.Clone(r.cells[:extent(r.cells)])
	if len(head) < 2 || slices.Equal(head, t.Header) {
		return ""
	}
	for range leastRows {
		if !r.next() || filled(r.cells) < 2 || !headsNumbers(head, r.cells, len(head)) {
			return ""
		}
	}
	return clip.Short(strings.Join(head, ", "), 15)
}

func (t *Table) noteOthers(found gaps) {
	const remedy = "save each table as a file or sheet of its own"
	if above := t.headerIn(t.Title, 2); above != "" {
		t.notef("Another table (%s) stands above this one, and is not read; %s.", above, remedy)
	}
	if found.header != "" {
		t.notef("Another table (%s) seems to begin among the rows, and is mixed into this one; %s.", found.header, remedy)
	}
}

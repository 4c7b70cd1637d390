package csvtable

import (
	"slices"
	"strings"

	"github.com/agenthost/agenthost/plugins/internal/clip"
)

// gaps looks behind empty rows for the header of another table, as a sheet may hold several.
type gaps struct {
	seen   int
	header []string
}

// see is given where an empty row ends.
func (g *gaps) see(t *Table, at int) {
	// A file with a gap after every row has shown that by then.
	const plenty = 200
	if g.seen++; g.seen <= plenty && g.header == nil {
		g.header = t.headerIn(t.text[at:min(len(t.text), at+maxFooterBytes)])
	}
}

// headerIn returns the names of a table other than t with which a text begins, below any title.
func (t *Table) headerIn(text string) []string {
	r := csvReader{text: text, separator: t.Separator}
	for r.next() && filled(r.cells) < 2 {
	}
	head := slices.Clone(r.cells[:extent(r.cells)])
	if len(head) < 2 || slices.Equal(head, t.Header) || !r.next() || filled(r.cells) < 2 || extent(r.cells) > len(head) || !headsNumbers(head, r.cells, len(head)) {
		return nil
	}
	return head
}

func (t *Table) noteOthers(found gaps) {
	const remedy = "save each table as a file or sheet of its own"
	// Pairs above a wider table are facts about it, such as a bank's balances.
	if above := t.headerIn(t.Title); len(above) >= min(3, max(2, len(t.Header))) {
		t.notef("Another table (%s) stands above this one, and is not read; %s.", clip.Short(strings.Join(above, ", "), 15), remedy)
	}
	if found.header != nil {
		t.notef("Another table (%s) seems to begin among the rows, and is mixed into this one; %s.", clip.Short(strings.Join(found.header, ", "), 15), remedy)
	}
}

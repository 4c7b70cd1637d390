package tables

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/agenthost/agenthost/plugins/internal/clip"
	"github.com/agenthost/agenthost/plugins/internal/csvtable"
)

// plenty of cells tell what a column holds.
const plenty = 200

// dateColumn gathers what tells how a column's dates are to be read.
type dateColumn struct {
	// hopeless is set once plenty of cells have been no dates.
	hopeless bool
	// respelled says that some cell is not written as SQLite wants it.
	respelled bool

	dates, strays int
	// clocks is about the strays.
	clocks clockColumn
	// Of those that have two numbers before the year: the ones that fit one order
	// only, and the first that means another day in each.
	dayFirst, monthFirst int
	either               string
	dotted, shortYear    bool
	stray                string

	clock, zoned, zonesDiffer bool
	offset                    int
}

func (c *dateColumn) add(cell string) {
	if isPlainDate(cell) {
		c.dates++
		return
	}
	if c.respelled = true; csvtable.IsMissing(cell) {
		return
	}
	d, ok := parseDate(cell)
	if !ok {
		c.strays, c.stray = c.strays+1, cmp.Or(c.stray, cell)
		c.clocks.add(cell)
		c.hopeless = c.strays-c.clocks.count > max(plenty, c.dates+c.clocks.count)
		return
	}
	switch c.dates++; {
	case !d.open:
	case !d.exists():
		c.dayFirst++
	case !d.swapped().exists():
		c.monthFirst++
	case d.day != d.month && c.either == "":
		c.either, c.dotted = cell, d.dotted
	}
	c.shortYear = c.shortYear || d.shortYear
	c.clock = c.clock || d.seconds > 0 || d.fraction != ""
	if d.zoned {
		c.zonesDiffer = c.zonesDiffer || c.zoned && c.offset != d.offset
		c.zoned, c.offset = true, d.offset
	}
}

// isPlainDate recognises most dates in the form 2024-03-05 without parsing them.
func isPlainDate(cell string) bool {
	if len(cell) != len("2024-03-05") || cell[4] != '-' || cell[7] != '-' {
		return false
	}
	month, day := 10*(cell[5]-'0')+cell[6]-'0', 10*(cell[8]-'0')+cell[9]-'0'
	return cell[0]-'1' < 2 && cell[1]-'0' < 10 && cell[2]-'0' < 10 && cell[3]-'0' < 10 && cell[5]-'0' < 2 && cell[6]-'0' < 10 && cell[8]-'0' < 4 && cell[9]-'0' < 10 &&
		month-1 < 12 && (day-1 < 28 || date{year: small(cell[:4]), month: int(month), day: int(day), open: true}.exists())
}

// settleDates makes date columns of those texts that are mostly dates. What was found
// is by cell, and dayFirst says that the file is from a place where the day comes first.
func (t *Table) settleDates(found []dateColumn, dayFirst bool) {
	columns := slices.DeleteFunc(t.Shown(), func(c *Column) bool {
		return c.Type != Texts || c.cell >= len(found) || found[c.cell].dates == 0 || 4*found[c.cell].strays > found[c.cell].dates
	})
	t.settleClocks(found)
	votes := 0
	for _, c := range columns {
		votes += found[c.cell].dayFirst - found[c.cell].monthFirst
	}
	for _, c := range columns {
		if c.Type = Dates; found[c.cell].respelled {
			c.respellDates(found[c.cell], votes > 0 || votes == 0 && dayFirst, t.addHidden(c, "_text", Texts, nil))
		}
	}
}

// respellDates takes the order of day and month from the column's own dates, or else as
// it is likely in this file, and then says so. The column written keeps them as they are.
func (c *Column) respellDates(found dateColumn, likelyDayFirst bool, written string) {
	dayFirst := found.dayFirst > found.monthFirst || found.dayFirst == found.monthFirst && (found.dotted || likelyDayFirst)
	order := map[bool]string{true: "day/month", false: "month/day"}[dayFirst]
	var doubts []string
	switch {
	case found.either == "":
	case found.dayFirst > 0 && found.monthFirst > 0:
		doubts = append(doubts, fmt.Sprintf("mixes day/month and month/day, so %q is ambiguous, and is read as %s", found.either, order))
	case found.dayFirst+found.monthFirst == 0 && !found.dotted:
		doubts = append(doubts, fmt.Sprintf("is ambiguous in day and month: %q is read as %s", found.either, order))
	}
	if found.strays > 0 {
		doubts = append(doubts, fmt.Sprintf("has %s that are no date and so NULL, such as %q", clip.Count(found.strays, "cell"), clip.Short(found.stray, 10)))
	}
	if found.zonesDiffer {
		doubts = append(doubts, "has times in several zones, and is read in UTC, where some fall on another day")
	}
	if len(doubts) > 0 {
		c.Doubt = strings.Join(doubts, ", and ") + "; " + written + " has it as written"
	}
	if found.shortYear {
		c.about = append(c.about, fmt.Sprintf("a year of two digits is read as %d..%d", 1900+centuryTurn, 1999+centuryTurn))
	}
	if found.zonesDiffer {
		found.clock, c.about = true, append(c.about, "in UTC")
	} else if found.offset != 0 {
		c.about = append(c.about, fmt.Sprintf("in UTC%+g", float64(found.offset)/60))
	}
	var buffer []byte
	// Days come again and again.
	known := map[string]Value{}
	respell := func(v Value) Value {
		d, ok := parseDate(v.Text)
		if !ok {
			return Value{}
		}
		if d.open && (!d.exists() || dayFirst && d.swapped().exists()) {
			d = d.swapped()
		}
		if found.zonesDiffer {
			d = d.inUTC()
		}
		if buffer = d.appendISO(buffer[:0], found.clock); string(buffer) == v.Text {
			return v
		}
		return text(string(buffer))
	}
	c.derive = func(v Value) Value {
		const mostKnown = 20_000
		if found.clock {
			return respell(v)
		}
		iso, seen := known[v.Text]
		if !seen {
			if iso = respell(v); len(known) < mostKnown {
				known[v.Text] = iso
			}
		}
		return iso
	}
}

package tables

import (
	"fmt"
	"strings"

	"github.com/agenthost/agenthost/plugins/internal/clip"
	"github.com/agenthost/agenthost/plugins/internal/csvtable"
	"github.com/agenthost/agenthost/plugins/internal/jsonscan"
)

// parseClock reads a time with no date, such as 9:05, 9:05:30 PM or 2pm, or a length of time such as 37:30.
func parseClock(cell string) (seconds int, ok bool) {
	if len(cell) > len("１２：００：００ a.m.") {
		return 0, false
	}
	rest := csvtable.Narrow(cell)
	var parts [3]int
	count := 0
	for more := true; more; count++ {
		size := jsonscan.LeadingDigits(rest)
		if count == len(parts) || size != 2 && (size != 1 || count > 0) {
			return 0, false
		}
		parts[count] = small(rest[:size])
		rest, more = strings.CutPrefix(rest[size:], ":")
	}
	switch half := strings.ToLower(strings.ReplaceAll(strings.TrimSpace(rest), ".", "")); {
	case rest == "" && count > 1:
	case half == "am" && parts[0] <= 12:
		parts[0] %= 12
	case half == "pm" && parts[0] <= 12:
		parts[0] = parts[0]%12 + 12
	default:
		return 0, false
	}
	return parts[0]*3600 + parts[1]*60 + parts[2], parts[1] < 60 && parts[2] < 60
}

// clockColumn gathers what a column's cells that are no dates say of times.
type clockColumn struct {
	count int
	// With two parts, 3:45 is in hours beside 9:05 AM, but in minutes beside 1:02:03.
	twoParts, threeParts, seconds bool
	// misfit is a cell with digits that is no time, such as 120:30.
	misfit string
}

func (c *clockColumn) add(cell string) {
	seconds, ok := parseClock(cell)
	if !ok {
		if c.misfit == "" && strings.ContainsAny(cell, "0123456789") {
			c.misfit = cell
		}
		return
	}
	c.count, c.seconds = c.count+1, c.seconds || seconds%60 != 0
	if !strings.ContainsAny(cell, "mM") {
		colons := strings.Count(csvtable.Narrow(cell), ":")
		c.twoParts, c.threeParts = c.twoParts || colons == 1, c.threeParts || colons == 2
	}
}

// settleClocks makes times of the texts that hold little else: as written, 9:05 is after 14:00.
func (t *Table) settleClocks(found []dateColumn) {
	withSeconds := false // in all of them or none, so that they compare
	for _, c := range t.Shown() {
		if c.Type != Texts || c.cell >= len(found) {
			continue
		}
		seen := found[c.cell].clocks
		words := found[c.cell].strays - seen.count
		switch {
		case seen.count == 0 || found[c.cell].dates > 0 || 4*words > seen.count:
			continue
		case seen.twoParts && seen.threeParts:
			c.Doubt = "mixes forms such as 3:45 and 1:02:03, so it is text, and does not sort as times do"
			continue
		case seen.misfit != "":
			c.Doubt = fmt.Sprintf("has cells such as %q among its times, so it is text, and does not sort as times do", clip.Short(seen.misfit, 10))
			continue
		}
		if written := t.addHidden(c, "_text", Texts, nil); words > 0 {
			c.Doubt = "has " + clip.Count(words, "cell") + " with no time, and so NULL; " + written + " has it as written"
		}
		withSeconds = withSeconds || seen.seconds || seen.threeParts
		c.Type, c.derive = Times, func(v Value) Value {
			seconds, ok := parseClock(v.Text)
			if !ok {
				return Value{}
			}
			spelled := fmt.Sprintf("%02d:%02d:%02d", seconds/3600, seconds/60%60, seconds%60)
			if !withSeconds && seconds%60 == 0 {
				spelled = spelled[:len("15:04")]
			}
			return text(spelled)
		}
	}
}

// AsTime spells a text as this column of Times does, or returns "".
func (c *Column) AsTime(written string) string {
	return c.derive(text(written)).Text
}

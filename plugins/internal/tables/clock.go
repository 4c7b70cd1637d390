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

// settleClocks makes times of the texts that hold nothing else: as written, 9:05 is after 14:00.
func (t *Table) settleClocks(found []dateColumn) {
	for _, c := range t.Shown() {
		if c.Type != Texts || c.cell >= len(found) {
			continue
		}
		seen := found[c.cell]
		if seen.clocks == 0 || seen.dates > 0 || 4*(seen.strays-seen.clocks) > seen.clocks {
			continue
		}
		written := t.addHidden(c, "_text", Texts, nil)
		if others := seen.strays - seen.clocks; others > 0 {
			c.Doubt = "has " + clip.Count(others, "cell") + " that are no time and so NULL; " + written + " has it as written"
		}
		c.Type, c.derive = Times, func(v Value) Value {
			seconds, ok := parseClock(v.Text)
			if !ok {
				return Value{}
			}
			spelled := fmt.Sprintf("%02d:%02d:%02d", seconds/3600, seconds/60%60, seconds%60)
			if !seen.clockSeconds && seconds%60 == 0 {
				spelled = spelled[:len("15:04")]
			}
			return text(spelled)
		}
	}
}

// AsTime spells a text as a column of Times does, or returns "".
func (c *Column) AsTime(written string) string {
	if c.Type != Times {
		return ""
	}
	return c.derive(text(written)).Text
}

package tables

import (
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/agenthost/agenthost/plugins/internal/csvtable"
	"github.com/agenthost/agenthost/plugins/internal/jsonscan"
)

// date is what a cell spells. The zero day stands for a whole month.
type date struct {
	year, month, day int
	// open says that month and day are in the order written, which may be the other.
	open, dotted, shortYear bool

	clock    bool
	seconds  int
	fraction string
	zoned    bool
	offset   int // minutes east
}

func (d date) swapped() date {
	d.month, d.day = d.day, d.month
	return d
}

func (d date) exists() bool {
	if d.month < 1 || d.month > 12 || d.day == 0 && d.open {
		return false
	}
	return d.day <= 28 || d.day <= time.Date(d.year, time.Month(d.month+1), 0, 0, 0, 0, 0, time.UTC).Day()
}

// English, German, French, Spanish, Italian, Portuguese and Dutch.
var monthNames = [12]string{
	" jan january januar jänner janv janvier ene enero gen gennaio janeiro januari ",
	" feb february februar févr février fevrier febrero febbraio fev fevereiro februari ",
	" mar march mär märz mrz mars marzo março mrt maart ",
	" apr april avr avril abr abril aprile ",
	" may mai mayo mag maggio maio mei ",
	" jun june juni juin junio giu giugno junho ",
	" jul july juli juil juillet julio lug luglio julho ",
	" aug august août aout ago agosto augustus ",
	" sep sept september septembre septiembre set settembre setembro ",
	" oct october okt oktober octobre octubre ott ottobre out outubro ",
	" nov november novembre noviembre novembro ",
	" dec december dez dezember déc décembre dic diciembre dicembre dezembro ",
}

const fillers = " mon monday tue tues tuesday wed wednesday thu thur thurs thursday fri friday sat saturday sun sunday " +
	"montag dienstag mittwoch donnerstag freitag samstag sonntag st nd rd th er of de at t 年 月 日 년 월 일 г "

// parseDate reads the ways in which people and programs write a date, with or without a time.
func parseDate(cell string) (d date, ok bool) {
	const longest = 64
	if cell = csvtable.Narrow(cell); len(cell) < len("1/1/24") || len(cell) > longest {
		return d, false
	}
	if colon := strings.IndexByte(cell, ':'); colon >= 0 {
		if cell, ok = d.cutClock(cell, colon); !ok {
			return d, false
		}
	}
	var numbers, digits [3]int
	count := 0
	for i := 0; i < len(cell); {
		switch c := cell[i]; {
		case jsonscan.IsDigit(c):
			if count == len(numbers) {
				return d, false
			}
			for ; i < len(cell) && jsonscan.IsDigit(cell[i]); i++ {
				numbers[count], digits[count] = 10*numbers[count]+int(cell[i]-'0'), digits[count]+1
			}
			count++
		case c == '-', c == '/', c == ' ', c == ',', c == '.', c == '\'':
			d.dotted = d.dotted || c == '.' && count == 1
			i++
		default:
			size, known := d.takeWord(cell[i:])
			if !known {
				return d, false
			}
			i += size
		}
	}
	return d, d.place(numbers[:count], digits[:count], cell) && (d.exists() || d.open && d.swapped().exists())
}

func (d *date) takeWord(rest string) (size int, known bool) {
	if size = strings.IndexFunc(rest, func(r rune) bool { return !unicode.IsLetter(r) }); size < 0 {
		size = len(rest)
	}
	if size == 0 {
		r, width := utf8.DecodeRuneInString(rest)
		return width, unicode.IsSpace(r)
	}
	word := " " + strings.ToLower(rest[:size]) + " "
	for i, names := range monthNames {
		if strings.Contains(names, word) && d.month == 0 {
			d.month = i + 1
			return size, true
		}
	}
	return size, strings.Contains(fillers, word)
}

// place gives the numbers their roles.
func (d *date) place(n, digits []int, cell string) bool {
	var yearDigits, dayDigits int
	switch named := d.month != 0; {
	case named && len(n) == 2 && digits[0] == 4:
		d.year, d.day, yearDigits, dayDigits = n[0], n[1], 4, digits[1]
	case named && len(n) == 2:
		d.year, d.day, yearDigits, dayDigits = n[1], n[0], digits[1], digits[0]
	case named && len(n) == 1 && digits[0] == 4:
		d.year = n[0]
		return !d.clock && d.year >= 1800 && d.year <= 2200
	case named, len(n) != 3, digits[1] > 2:
		return false
	case digits[0] == 4:
		d.year, d.month, d.day, yearDigits, dayDigits = n[0], n[1], n[2], 4, digits[2]
	case digits[2] == 2 && (d.dotted && digits[0]+digits[1] < 4 || strings.ContainsAny(strings.TrimSpace(cell), " ,")):
		return false // a version, or a list
	default:
		d.month, d.day, d.year, yearDigits, dayDigits, d.open = n[0], n[1], n[2], digits[2], digits[0], true
	}
	if d.shortYear = yearDigits == 2; d.shortYear {
		if d.year += 2000; d.year >= 2000+centuryTurn {
			d.year -= 100
		}
	}
	return (yearDigits == 2 || yearDigits == 4) && dayDigits <= 2 && d.day > 0 && d.year >= 1000
}

// centuryTurn is the first two-digit year that is in the 1900s, as in Excel on today's Windows.
const centuryTurn = 50

// cutClock takes the time out of a cell, and returns the rest.
func (d *date) cutClock(cell string, colon int) (rest string, ok bool) {
	start := colon
	for start > 0 && jsonscan.IsDigit(cell[start-1]) {
		start--
	}
	if colon-start == 4 { // as in a web server's 05/Mar/2024:14:05:09
		start = colon + 1
	}
	before, after := strings.TrimSuffix(strings.TrimSuffix(cell[:start], ":"), "T"), cell[start:]
	var parts [3]int
	count := 0
	for more := true; more && count < len(parts); count++ {
		size := jsonscan.LeadingDigits(after)
		if size == 0 || size > 2 {
			return "", false
		}
		parts[count] = small(after[:size])
		after, more = strings.CutPrefix(after[size:], ":")
	}
	if count == 3 && len(after) > 1 && (after[0] == '.' || after[0] == ',') {
		size := jsonscan.LeadingDigits(after[1:])
		d.fraction, after = strings.TrimRight(after[1:1+size], "0"), after[1+size:]
	}
	if after = strings.TrimSpace(after); len(after) >= 2 && (after[1]|0x20 == 'm') && (after[0]|0x20 == 'a' || after[0]|0x20 == 'p') {
		if parts[0] %= 12; after[0]|0x20 == 'p' {
			parts[0] += 12
		}
		after = strings.TrimSpace(after[2:])
	}
	d.clock, d.seconds = true, parts[0]*3600+parts[1]*60+parts[2]
	if after = d.cutZone(after); after != "" {
		before += " " + after
	}
	return before, count > 1 && parts[0] < 24 && parts[1] < 60 && parts[2] < 60
}

func (d *date) cutZone(text string) string {
	for _, name := range []string{"Z", "UTC", "GMT"} {
		if rest, found := strings.CutPrefix(text, name); found {
			d.zoned, text = true, rest
		}
	}
	if len(text) < 2 || text[0] != '+' && text[0] != '-' {
		return text
	}
	sign, hours := text[0], min(jsonscan.LeadingDigits(text[1:]), 2)
	rest := strings.TrimPrefix(text[1+hours:], ":")
	minutes := min(jsonscan.LeadingDigits(rest), 2)
	if d.zoned, d.offset = true, 60*small(text[1:1+hours])+small(rest[:minutes]); sign == '-' {
		d.offset = -d.offset
	}
	return strings.TrimSuffix(rest[minutes:], " UTC")
}

func small(digits string) (n int) {
	for i := range len(digits) {
		n = 10*n + int(digits[i]-'0')
	}
	return n
}

func (d date) inUTC() date {
	t := time.Date(d.year, time.Month(d.month), d.day, 0, -d.offset, d.seconds, 0, time.UTC)
	d.year, d.month, d.day, d.seconds = t.Year(), int(t.Month()), t.Day(), t.Hour()*3600+t.Minute()*60+t.Second()
	return d
}

// appendISO writes the form that sorts, and that SQLite's functions take.
func (d date) appendISO(out []byte, withClock bool) []byte {
	two := func(before byte, n int) { out = append(out, before, byte('0'+n/10), byte('0'+n%10)) }
	out = append(out, byte('0'+d.year/1000), byte('0'+d.year/100%10), byte('0'+d.year/10%10), byte('0'+d.year%10))
	two('-', d.month)
	two('-', max(d.day, 1))
	if withClock {
		two(' ', d.seconds/3600)
		two(':', d.seconds/60%60)
		two(':', d.seconds%60)
		if d.fraction != "" {
			out = append(append(out, '.'), d.fraction...)
		}
	}
	return out
}

package csvtable

import (
	"fmt"
	"math/bits"
	"strings"
	"unicode/utf8"

	"github.com/agenthost/agenthost/plugins/internal/jsonscan"
)

// maxColumns is a spreadsheet's limit.
const maxColumns = 16384

// csvReader splits text into records. Unlike encoding/csv it copies no plain
// cell, takes any line ending, and accepts a quote inside an unquoted cell
// while it still refuses one that is never closed.
type csvReader struct {
	text      string
	at        int
	separator byte
	cells     []string
	err       error
}

// next reads a record into cells, which it reuses, and trims each cell.
func (r *csvReader) next() bool {
	r.cells = r.cells[:0]
	if r.at >= len(r.text) {
		return false
	}
	r.takePlainCells()
	if len(r.cells) > 0 && r.text[r.at-1] != r.separator {
		return true
	}
	for {
		// Most cells have nothing to unquote or trim, and in a guest a call is dear.
		start, end := r.at, r.endOfCell(r.at)
		if start < end && isPlain(r.text[start]) && isPlain(r.text[end-1]) {
			r.cells, r.at = append(r.cells, r.text[start:end]), end
		} else {
			r.cells = append(r.cells, r.cell())
		}
		if len(r.cells) > maxColumns {
			r.fail(fmt.Sprintf("more than %d columns", maxColumns))
		}
		if r.at >= len(r.text) {
			return r.err == nil
		}
		if r.at++; r.text[r.at-1] != r.separator {
			if r.text[r.at-1] == '\r' && strings.HasPrefix(r.text[r.at:], "\n") {
				r.at++
			}
			return true
		}
	}
}

// takePlainCells takes the cells at the start of a record that have nothing to unquote or
// trim, with the separator or newline after each. It looks at eight bytes at a time: in
// a guest, each turn of a loop is dear.
func (r *csvReader) takePlainCells() {
	text, cells, start := r.text, r.cells, r.at
	for i := start; i+8 <= len(text); {
		ends := jsonscan.Stops(text, i, r.separator, r.separator)
		if ends == 0 {
			i += 8
			continue
		}
		end := i + bits.TrailingZeros64(ends)>>3
		mark := text[end]
		if i = end + 1; mark == '\r' && i < len(text) && text[i] == '\n' {
			mark, i = '\n', i+1
		}
		if mark != r.separator && mark != '\n' || start < end && (!isPlain(text[start]) || !isPlain(text[end-1])) || len(cells) == maxColumns {
			break
		}
		if cells, start = append(cells, text[start:end]), i; mark == '\n' {
			break
		}
	}
	r.cells, r.at = cells, start
}

func isPlain(c byte) bool { return '"' < c && c < utf8.RuneSelf }

func (r *csvReader) fail(problem string) {
	r.err = fmt.Errorf("line %d: %s", strings.Count(r.text[:r.at], "\n")+1, problem)
	r.at = len(r.text)
}

// cell stops at the separator or line ending that follows it.
func (r *csvReader) cell() string {
	text, start := r.text, r.at
	for start < len(text) && text[start] == ' ' {
		start++
	}
	if start == len(text) || text[start] != '"' {
		r.at = r.endOfCell(start)
		return trimCell(text[start:r.at])
	}
	closing := start
	for {
		i := strings.IndexByte(text[closing+1:], '"')
		if i < 0 {
			r.fail("a quote is never closed")
			return ""
		}
		if closing += i + 1; !strings.HasPrefix(text[closing:], `""`) {
			break
		}
		closing++
	}
	quoted, end := text[start+1:closing], r.endOfCell(closing+1)
	if trimCell(text[closing+1:end]) == "" {
		r.at = end
		return trimCell(strings.ReplaceAll(quoted, `""`, `"`))
	}
	if strings.ContainsAny(quoted, "\r\n"+string(r.separator)) {
		r.fail("a quote is not closed in its own cell")
		return ""
	}
	r.at = end
	return trimCell(text[start:end]) // as in: "Big" Jim
}

func (r *csvReader) endOfCell(i int) int {
	text, separator := r.text, r.separator
	for i < len(text) && text[i] != separator && text[i] != '\n' && text[i] != '\r' {
		i++
	}
	return i
}

// trimCell also removes the mark that ends a DOS file.
func trimCell(cell string) string { return strings.TrimSuffix(strings.TrimSpace(cell), "\x1a") }

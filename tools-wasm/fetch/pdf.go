package main

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"strings"

	"github.com/ledongthuc/pdf"
)

// pdfText gives the text of each page, in the order in which it is drawn.
func pdfText(data []byte) (string, error) {
	var reader *pdf.Reader
	var pages int
	err := recovering(func() (err error) {
		if reader, err = pdf.NewReader(bytes.NewReader(data), int64(len(data))); err == nil {
			pages = reader.NumPage()
		}
		return err
	})
	if err != nil {
		return "", fmt.Errorf("the response is a PDF that cannot be read: %.200w", err)
	}
	var out strings.Builder
	found := false
	for number := 1; number <= min(pages, len(data)); number++ {
		var text string
		err := recovering(func() error {
			text = layOut(reader.Page(number).Content().Text)
			return nil
		})
		switch {
		case err != nil:
			fmt.Fprintf(&out, "[page %d cannot be read]\n", number)
		case text == "":
			fmt.Fprintf(&out, "[page %d has no text]\n", number)
		default:
			fmt.Fprintf(&out, "[page %d]\n%s\n", number, text)
			found = true
		}
	}
	if !found {
		return "", errors.New("the response is a PDF with no text that can be read; it may be a scan")
	}
	return strings.TrimSuffix(out.String(), "\n"), nil
}

// recovering is for the library, which panics over a damaged file.
func recovering(work func() error) (err error) {
	defer func() {
		if fault := recover(); fault != nil {
			err = fmt.Errorf("%v", fault)
		}
	}()
	return work()
}

// layOut finds the spaces and line ends, which a PDF has only as positions.
func layOut(glyphs []pdf.Text) string {
	var out strings.Builder
	var last pdf.Text
	space, run := false, 0
	for _, glyph := range glyphs {
		if strings.TrimSpace(glyph.S) == "" {
			if glyph.S == " " {
				space, run = true, run+1
			}
			continue
		}
		size := math.Abs(glyph.FontSize)
		width := last.W
		if width == 0 { // the library knows no widths in this font, and gives a run of glyphs one position
			width = size * (0.35 + 0.55*float64(run))
		}
		switch gap := glyph.X - last.X - width; {
		case out.Len() == 0:
		case math.Abs(glyph.Y-last.Y) > size*0.6:
			out.WriteByte('\n')
		case space, gap > size*0.15, glyph.X < last.X-size:
			out.WriteByte(' ')
		}
		out.WriteString(glyph.S)
		if run++; glyph.X != last.X || glyph.Y != last.Y {
			run = 1
		}
		last, space = glyph, false
	}
	return strings.NewReplacer("ﬀ", "ff", "ﬁ", "fi", "ﬂ", "fl", "ﬃ", "ffi", "ﬄ", "ffl").Replace(out.String())
}

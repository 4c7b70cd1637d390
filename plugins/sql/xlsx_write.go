package main

import (
	"archive/zip"
	"bufio"
	"encoding/xml"
	"fmt"
	"io"
	"math"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/agenthost/agenthost/plugins/internal/clip"
	"github.com/agenthost/agenthost/plugins/internal/tables"
)

// A spreadsheet's limits.
const (
	maxSheetRows  = 1 << 20
	maxCellLength = 32767
	maxExactWhole = 1e15
)

const (
	schemas       = "http://schemas.openxmlformats.org/"
	mainNamespace = schemas + "spreadsheetml/2006/main"
	relations     = schemas + "officeDocument/2006/relationships"
	contentTypes  = "application/vnd.openxmlformats-"
)

// workbookWriter writes one sheet, whose text is in strings and so is never a formula.
type workbookWriter struct {
	archive *zip.Writer
	out     *bufio.Writer
	rows    int
}

func newWorkbook(file io.Writer) (sheet, error) {
	relation := func(kind, target string) string {
		return `<Relationships xmlns="` + schemas + `package/2006/relationships"><Relationship Id="rId1" Type="` + relations + "/" + kind + `" Target="` + target + `"/></Relationships>`
	}
	w := &workbookWriter{archive: zip.NewWriter(file)}
	for _, part := range [][2]string{
		{"[Content_Types].xml", `<Types xmlns="` + schemas + `package/2006/content-types">` +
			`<Default Extension="rels" ContentType="` + contentTypes + `package.relationships+xml"/><Default Extension="xml" ContentType="application/xml"/>` +
			`<Override PartName="/xl/workbook.xml" ContentType="` + contentTypes + `officedocument.spreadsheetml.sheet.main+xml"/>` +
			`<Override PartName="/xl/worksheets/sheet1.xml" ContentType="` + contentTypes + `officedocument.spreadsheetml.worksheet+xml"/></Types>`},
		{"_rels/.rels", relation("officeDocument", "xl/workbook.xml")},
		{"xl/workbook.xml", `<workbook xmlns="` + mainNamespace + `" xmlns:r="` + relations + `"><sheets><sheet name="Sheet1" sheetId="1" r:id="rId1"/></sheets></workbook>`},
		{"xl/_rels/workbook.xml.rels", relation("worksheet", "worksheets/sheet1.xml")},
		{"xl/worksheets/sheet1.xml", `<worksheet xmlns="` + mainNamespace + `"><sheetData>`},
	} {
		out, err := w.archive.Create(part[0])
		if err == nil {
			_, err = io.WriteString(out, xml.Header+part[1])
		}
		if err != nil {
			return nil, err
		}
		w.out = bufio.NewWriter(out)
	}
	return w, nil
}

func (w *workbookWriter) write(row []tables.Value) error {
	if w.rows++; w.rows > maxSheetRows {
		return fmt.Errorf("a sheet holds %s; write a .csv file", clip.Count(maxSheetRows, "row"))
	}
	number := strconv.Itoa(w.rows)
	line := `<row r="` + number + `">`
	for i, v := range row {
		cell := `<c r="` + columnLetters(i) + number
		switch {
		case v.Kind == tables.Null:
		case v.Kind == tables.Real && !math.IsInf(v.Float(), 0), v.Kind == tables.Integer && math.Abs(v.Float()) < maxExactWhole:
			line += cell + `"><v>` + v.String() + `</v></c>`
		case len(v.Text) > maxCellLength && utf8.RuneCountInString(v.Text) > maxCellLength:
			return fmt.Errorf("row %d has a text of over %s, which a sheet cannot hold; write a .csv file", w.rows, clip.Count(maxCellLength, "character"))
		default:
			line += cell + `" t="inlineStr"><is><t xml:space="preserve">` + escapeCell(v.String()) + `</t></is></c>`
		}
	}
	_, err := w.out.WriteString(line + "</row>")
	return err
}

func (w *workbookWriter) finish() error {
	_, _ = w.out.WriteString("</sheetData></worksheet>") // Flush reports it
	if err := w.out.Flush(); err != nil {
		return err
	}
	return w.archive.Close()
}

func columnLetters(i int) string {
	if i < 26 {
		return string(rune('A' + i))
	}
	return columnLetters(i/26-1) + columnLetters(i%26)
}

// escapeCell writes what XML cannot hold as _xHHHH_, and guards text that looks like that.
func escapeCell(text string) string {
	var out strings.Builder
	for i, r := range text {
		switch _, looksEscaped := escapedRune(text[i:]); {
		case r < ' ' && r != '\t' && r != '\n', r == 0xFFFE, r == 0xFFFF, looksEscaped:
			fmt.Fprintf(&out, "_x%04X_", r)
		case r == '<', r == '>', r == '&':
			fmt.Fprintf(&out, "&#%d;", r)
		default:
			out.WriteRune(r)
		}
	}
	return out.String()
}

func escapedRune(text string) (rune, bool) {
	if len(text) < len("_x0000_") || text[0] != '_' || text[1] != 'x' || text[6] != '_' {
		return 0, false
	}
	n, err := strconv.ParseUint(text[2:6], 16, 16)
	return rune(n), err == nil
}

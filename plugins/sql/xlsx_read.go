package main

import (
	"archive/zip"
	"bytes"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"regexp"
	"strings"

	"github.com/agenthost/agenthost/plugins/internal/csvtable"
	"github.com/agenthost/agenthost/plugins/internal/tables"
)

const maxPartBytes = 512 << 20

// workbook is an .xlsx file being read. Each sheet becomes CSV text, so that titles,
// totals and numbers in text mean what they do in a CSV file.
type workbook struct {
	archive  *zip.Reader
	strings  []string
	styles   []numberStyle
	from1904 bool
}

func readWorkbook(data []byte) (set tables.Set, textBytes int, err error) {
	archive, err := zip.NewReader(bytes.NewReader(data), int64(len(data)))
	if err != nil {
		return set, 0, errors.New("it is not an .xlsx workbook, or is damaged or protected by a password")
	}
	w := &workbook{archive: archive}
	sheets, err := w.readIndex()
	if err != nil {
		return set, 0, err
	}
	names := tables.Names{}
	for _, sheet := range sheets {
		grid, err := w.readSheet(sheet.part)
		if err != nil {
			return set, 0, fmt.Errorf("sheet %q: %w", sheet.name, err)
		}
		text := grid.csv()
		found := csvtable.Read(text, ',')
		if found == nil {
			continue
		}
		t, err := tables.FromCSV(names.Take(tables.PlainName(sheet.name, "table")), found)
		if err != nil {
			return set, 0, fmt.Errorf("sheet %q: %w", sheet.name, err)
		}
		if grid.uncomputed > 0 {
			doubt := "Some formulas have no saved result, and are NULL; open the file in a spreadsheet and save it."
			t.Notes, t.Doubts = append(t.Notes, doubt), append(t.Doubts[:len(t.Doubts):len(t.Doubts)], doubt)
		}
		if set.Tables, textBytes = append(set.Tables, t), textBytes+len(text); textBytes > tables.MaxBytes {
			return set, 0, errTooMuchText
		}
	}
	if len(set.Tables) == 0 {
		return set, 0, errors.New("its sheets are empty")
	}
	return set, textBytes, nil
}

// open returns a nil decoder for a part that is missing.
func (w *workbook) open(part string) (*xml.Decoder, error) {
	file, err := w.archive.Open(part)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	if info, err := file.Stat(); err != nil || info.Size() > maxPartBytes {
		return nil, fmt.Errorf("it unpacks to more than %d MiB", maxPartBytes>>20)
	}
	return xml.NewDecoder(file), nil
}

func (w *workbook) decode(part string, into any) error {
	decoder, err := w.open(part)
	if decoder == nil {
		return err
	}
	return decoder.Decode(into)
}

type sheetEntry struct{ name, part string }

func (w *workbook) readIndex() (sheets []sheetEntry, err error) {
	var book struct {
		Properties struct {
			From1904 bool `xml:"date1904,attr"`
		} `xml:"workbookPr"`
		Sheets []struct {
			Name string `xml:"name,attr"`
			ID   string `xml:"id,attr"`
		} `xml:"sheets>sheet"`
	}
	var links struct {
		Links []struct {
			ID     string `xml:"Id,attr"`
			Type   string `xml:"Type,attr"`
			Target string `xml:"Target,attr"`
		} `xml:"Relationship"`
	}
	err = errors.Join(w.decode("xl/workbook.xml", &book), w.decode("xl/_rels/workbook.xml.rels", &links))
	parts := map[string]string{}
	for _, link := range links.Links {
		part := strings.TrimPrefix(link.Target, "/")
		if part == link.Target {
			part = path.Join("xl", part)
		}
		switch path.Base(link.Type) {
		case "worksheet":
			parts[link.ID] = part
		case "sharedStrings":
			err = errors.Join(err, w.readStrings(part))
		case "styles":
			err = errors.Join(err, w.readStyles(part))
		}
	}
	for _, sheet := range book.Sheets {
		if part := parts[sheet.ID]; part != "" {
			sheets = append(sheets, sheetEntry{sheet.Name, part})
		}
	}
	w.from1904 = book.Properties.From1904
	return sheets, err
}

func (w *workbook) readStrings(part string) error {
	return w.walk(part, func(xml.StartElement) {}, func(name, text string) error {
		if name == "si" {
			w.strings = append(w.strings, text)
		}
		return nil
	})
}

// walk calls start and end for each element. At the end of a cell or a shared
// string, text is its value, without the readings that Japanese text carries.
func (w *workbook) walk(part string, start func(xml.StartElement), end func(name, text string) error) error {
	decoder, err := w.open(part)
	if decoder == nil {
		return errors.Join(err, fmt.Errorf("its part %s is missing", part))
	}
	var text []byte
	inValue, inReading, depth := false, false, 0
	for {
		token, err := decoder.RawToken()
		if errors.Is(err, io.EOF) && depth == 0 {
			return nil
		}
		if err != nil {
			return fmt.Errorf("it is damaged (%w)", err)
		}
		switch token := token.(type) {
		case xml.StartElement:
			name := token.Name.Local
			depth, inValue, inReading = depth+1, name == "v" || name == "t", inReading || name == "rPh"
			start(token)
		case xml.CharData:
			if inValue && !inReading {
				text = append(text, token...)
			}
		case xml.EndElement:
			name, value := token.Name.Local, ""
			depth, inValue, inReading = depth-1, false, inReading && name != "rPh"
			if name == "c" || name == "si" {
				value, text = unescapeCell(string(text)), text[:0]
			}
			if err := end(name, value); err != nil {
				return err
			}
		}
	}
}

func unescapeCell(text string) string {
	var out strings.Builder
	for {
		at := strings.Index(text, "_x")
		if at < 0 && out.Len() == 0 {
			return text
		} else if at < 0 {
			return out.String() + text
		}
		if r, escaped := escapedRune(text[at:]); escaped {
			out.WriteString(text[:at] + string(r))
			text = text[at+len("_x0000_"):]
		} else {
			out.WriteString(text[:at+1])
			text = text[at+1:]
		}
	}
}

// numberStyle is what a cell's format makes of a number.
type numberStyle struct {
	date, clock, percent bool
	// width is that of a code such as 00501.
	width int
}

func (w *workbook) readStyles(part string) error {
	type format struct {
		ID   int    `xml:"numFmtId,attr"`
		Code string `xml:"formatCode,attr"`
	}
	var styles struct {
		Formats []format `xml:"numFmts>numFmt"`
		Cells   []format `xml:"cellXfs>xf"`
	}
	err := w.decode(part, &styles)
	codes := map[int]string{9: "0%", 10: "0%"}
	for _, builtIn := range []struct {
		from, to int
		code     string
	}{{14, 17, "d"}, {18, 21, "h"}, {22, 22, "d"}, {27, 36, "d"}, {32, 33, "h"}, {45, 47, "h"}, {50, 58, "d"}} {
		for id := builtIn.from; id <= builtIn.to; id++ {
			codes[id] = builtIn.code
		}
	}
	literals := regexp.MustCompile(`"[^"]*"|[\\_*].|\[[^\]]*\]|general`)
	for _, f := range styles.Formats {
		codes[f.ID] = literals.ReplaceAllString(strings.ToLower(f.Code), "")
	}
	for _, cell := range styles.Cells {
		code := codes[cell.ID]
		style := numberStyle{clock: strings.ContainsAny(code, "hs") || strings.Contains(code, ":m"), percent: strings.Contains(code, "%")}
		style.date = strings.ContainsAny(code, "dy") || strings.Contains(code, "m") && !style.clock
		if strings.Trim(code, "0") == "" {
			style.width = len(code)
		}
		w.styles = append(w.styles, style)
	}
	return err
}

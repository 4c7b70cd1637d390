package main

import (
	"encoding/xml"
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/agenthost/agenthost/plugins/internal/tables"
)

const maxSheetColumns = 16384

var errTooMuchText = fmt.Errorf("its cells come to more than %d MiB", tables.MaxBytes>>20)

// grid is a sheet's cells as text, by row and column.
type grid struct {
	rows       [][]string
	width      int
	bytes      int
	uncomputed int
}

func (g *grid) set(row, column int, text string) error {
	if row < 0 || row >= maxSheetRows || column < 0 || column >= maxSheetColumns {
		return errors.New("it has a cell outside the sheet")
	}
	for len(g.rows) <= row {
		g.rows = append(g.rows, nil)
	}
	for len(g.rows[row]) <= column {
		g.rows[row] = append(g.rows[row], "")
	}
	g.rows[row][column], g.width, g.bytes = text, max(g.width, column+1), g.bytes+len(text)
	if g.bytes+g.width*len(g.rows) > tables.MaxBytes {
		return errTooMuchText
	}
	return nil
}

// merge repeats a merged cell in each row that it covers, so that each reads by itself.
// A number is not repeated: it would count twice.
func (g *grid) merge(area string) error {
	from, to, _ := strings.Cut(area, ":")
	top, column := position(from)
	bottom, _ := position(to)
	if top < 0 || top >= len(g.rows) || column < 0 || column >= len(g.rows[top]) {
		return nil
	}
	text := g.rows[top][column]
	if _, err := strconv.ParseFloat(text, 64); err == nil {
		return nil
	}
	for row := top + 1; row <= min(bottom, len(g.rows)-1); row++ {
		if len(g.rows[row]) == 0 {
			continue
		}
		if err := g.set(row, column, text); err != nil {
			return err
		}
	}
	return nil
}

func (g *grid) csv() string {
	var out strings.Builder
	out.Grow(g.bytes + (g.width+2)*len(g.rows))
	for _, row := range g.rows {
		for i, cell := range row {
			if i > 0 {
				out.WriteByte(',')
			}
			if strings.ContainsAny(cell, ",\"\r\n") {
				cell = quoted(cell)
			}
			out.WriteString(cell)
		}
		out.WriteString(strings.Repeat(",", max(g.width-max(len(row), 1), 0)) + "\n")
	}
	return out.String()
}

// position reads a reference such as B7, and counts from 0.
func position(reference string) (row, column int) {
	letters := strings.TrimRight(reference, "0123456789")
	for i := range min(len(letters), 4) {
		column = 26*column + int(letters[i]&31)
	}
	row, _ = strconv.Atoi(reference[len(letters):])
	return row - 1, column - 1
}

func attribute(element xml.StartElement, name string) string {
	for _, a := range element.Attr {
		if a.Name.Local == name {
			return a.Value
		}
	}
	return ""
}

func (w *workbook) readSheet(part string) (*grid, error) {
	g := &grid{}
	row, column := -1, -1
	var cell xml.StartElement
	var formula, computed bool
	var area string
	return g, w.walk(part, func(element xml.StartElement) {
		switch element.Name.Local {
		case "row":
			if row, column = row+1, -1; attribute(element, "r") != "" {
				row, _ = position(attribute(element, "r"))
			}
		case "c":
			if cell, formula, computed, column = element, false, false, column+1; attribute(element, "r") != "" {
				_, column = position(attribute(element, "r"))
			}
		case "f":
			formula = true
		case "v":
			computed = attribute(cell, "t") == "str" // no other result can be empty
		case "mergeCell":
			area = attribute(element, "ref")
		}
	}, func(name, text string) (err error) {
		switch {
		case name == "mergeCell":
			return g.merge(area)
		case name == "c" && text != "":
			if text, err = w.cellText(cell, text); err != nil {
				return err
			}
			return g.set(row, column, text)
		case name == "c" && formula && !computed:
			g.uncomputed++
		}
		return nil
	})
}

func (w *workbook) cellText(cell xml.StartElement, value string) (string, error) {
	switch attribute(cell, "t") {
	case "s":
		if i, err := strconv.Atoi(value); err == nil && i >= 0 && i < len(w.strings) {
			return w.strings[i], nil
		}
		return "", errors.New("it is damaged: a cell's text is missing")
	case "b":
		return map[bool]string{true: "TRUE", false: "FALSE"}[value == "1"], nil
	case "", "n":
	default:
		return value, nil
	}
	number, err := strconv.ParseFloat(value, 64)
	if err != nil {
		return "", fmt.Errorf("it is damaged: %.20q is no number", value)
	}
	var style numberStyle
	if i, _ := strconv.Atoi(attribute(cell, "s")); i >= 0 && i < len(w.styles) {
		style = w.styles[i]
	}
	const lastDay, day = 2958465, 24 * 60 * 60
	seconds := int64(math.Round(number * day))
	switch valid := number >= 0 && number <= lastDay; {
	case valid && style.date:
		epoch := time.Date(1899, 12, 30, 0, 0, 0, 0, time.UTC)
		if w.from1904 {
			epoch = time.Date(1904, 1, 1, 0, 0, 0, 0, time.UTC)
		} else if number < 60 { // spreadsheets count a 29 February 1900
			seconds += day
		}
		return strings.TrimSuffix(time.Unix(epoch.Unix()+seconds, 0).UTC().Format(time.DateTime), " 00:00:00"), nil
	case valid && style.clock:
		return fmt.Sprintf("%02d:%02d:%02d", seconds/3600, seconds/60%60, seconds%60), nil
	case style.percent:
		return exact(tables.Value{Kind: tables.Real, Bits: math.Float64bits(number * 100)}) + "%", nil
	case style.width > 1 && number >= 0 && number == math.Trunc(number):
		return fmt.Sprintf("%0*.0f", style.width, number), nil
	case len(value) > 15 && strings.Contains(value, "."): // as in 0.30000000000000004
		return exact(tables.Value{Kind: tables.Real, Bits: math.Float64bits(number)}), nil
	}
	return value, nil
}

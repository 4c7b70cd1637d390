package main

import (
	"bytes"
	"slices"
	"strconv"
	"strings"

	"github.com/JohannesKaufmann/dom"
	"github.com/JohannesKaufmann/html-to-markdown/v2/converter"
	"golang.org/x/net/html"
)

// These keep a few spans from making a page many times its size.
const (
	maxColumns       = 1000
	maxRepeatedBytes = 200
)

// spanning is a cell that reaches into the rows below.
type spanning struct {
	text string
	rows int
}

// renderTable stands in for the converter's own, which gives up on a cell with a
// list in it, and counts spans from a cell's place in the source, not in the grid.
func renderTable(ctx converter.Context, w converter.Writer, table *html.Node) converter.RenderStatus {
	if find(table, "table") != nil { // it lays out the page, and holds no data
		return converter.RenderTryNext
	}
	render := func(node *html.Node) string {
		var text bytes.Buffer
		ctx.RenderChildNodes(ctx, &text, node)
		return strings.ReplaceAll(oneLine(text.String()), "|", `\|`)
	}
	var lines []string
	for group := range table.ChildNodes() {
		if is(group, "caption") {
			lines = append(lines, render(group))
		}
		var above []spanning // a span ends with its group of rows
		for row := range group.ChildNodes() {
			if !is(row, "tr") {
				continue
			}
			var cells []string
			if cells, above = layOutRow(row, above, render); strings.Join(cells, "") != "" {
				lines = append(lines, "| "+strings.Join(cells, " | ")+" |")
			}
		}
	}
	_, _ = w.WriteString("\n\n" + strings.Join(lines, "\n") + "\n\n")
	return converter.RenderSuccess
}

// layOutRow repeats a cell in each row that it spans, so that every row reads by
// itself. Across columns only a heading is repeated: a value would count twice.
func layOutRow(row *html.Node, grid []spanning, render func(*html.Node) string) (cells []string, below []spanning) {
	column := 0
	for cell := range row.ChildNodes() {
		if !is(cell, "td") && !is(cell, "th") {
			continue
		}
		text, rows := render(cell), span(cell, "rowspan")
		if dom.GetAttributeOr(cell, "rowspan", "") == "0" {
			rows = 1 << 30
		}
		for column < len(grid) && grid[column].rows > 0 {
			column++
		}
		for i := range max(min(span(cell, "colspan"), maxColumns-column), 1) {
			if column == len(grid) {
				grid = append(grid, spanning{})
			}
			if i > 0 && (is(cell, "td") || cell.PrevSibling == nil && cell.NextSibling == nil || len(text) > maxRepeatedBytes) {
				text = ""
			}
			grid[column] = spanning{text, rows}
			column++
		}
	}
	for len(grid) > 0 && grid[len(grid)-1].rows == 0 {
		grid = grid[:len(grid)-1]
	}
	cells = slices.Grow(cells, len(grid))
	for i := range grid {
		cells = append(cells, grid[i].text)
		if grid[i].rows = max(grid[i].rows-1, 0); grid[i].rows == 0 {
			grid[i].text = ""
		} else if len(grid[i].text) > maxRepeatedBytes {
			grid[i].text = "(as above)"
		}
	}
	return cells, grid
}

func span(cell *html.Node, name string) int {
	n, _ := strconv.Atoi(strings.TrimSpace(dom.GetAttributeOr(cell, name, "")))
	return max(n, 1)
}

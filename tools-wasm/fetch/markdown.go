package main

import (
	"bytes"
	"cmp"
	"strconv"
	"strings"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"
)

// markdown gives a page's title and what a reader sees of it, keeping only the
// markup that carries meaning: headings, lists, tables, code and links.
func markdown(page []byte) string {
	// Without scripting, what a page says in <noscript> is parsed as content.
	root, err := html.ParseWithOptions(bytes.NewReader(page), html.ParseOptionEnableScripting(false))
	if err != nil { // nested too deeply to parse
		return string(page)
	}
	var w writer
	w.children(cmp.Or(find(root, atom.Main), root))
	text := w.out.String()
	if node := find(root, atom.Title); node != nil {
		if title := oneLine(node); title != "" && !strings.HasPrefix(text, "# "+title) {
			text = strings.TrimSpace(title + "\n\n" + text)
		}
	}
	return text
}

func find(root *html.Node, tag atom.Atom) *html.Node {
	for node := range root.Descendants() {
		if node.DataAtom == tag && node.Namespace == "" && node.FirstChild != nil && !hidden(node) {
			return node
		}
	}
	return nil
}

func attribute(node *html.Node, name string) (value string, found bool) {
	for _, a := range node.Attr {
		if a.Key == name {
			return a.Val, true
		}
	}
	return "", false
}

func hidden(node *html.Node) bool {
	_, isHidden := attribute(node, "hidden")
	style, _ := attribute(node, "style")
	return isHidden || strings.Contains(strings.ReplaceAll(style, " ", ""), "display:none")
}

// writer holds back space and markers until there is text to follow them, so
// that empty elements leave nothing.
type writer struct {
	out      strings.Builder
	newlines int
	space    bool
	opening  string
	indent   string
}

func (w *writer) word(text string) {
	switch {
	case w.out.Len() == 0:
	case w.newlines > 0:
		w.out.WriteString("\n\n"[:w.newlines])
		if w.opening == "" || strings.ContainsAny(w.opening[:1], "[`#>") {
			w.out.WriteString(w.indent)
		}
	case w.space:
		w.out.WriteByte(' ')
	}
	w.out.WriteString(w.opening)
	w.out.WriteString(text)
	w.newlines, w.space, w.opening = 0, false, ""
}

func (w *writer) text(text string) {
	for text != "" {
		end := 0
		for end < len(text) && text[end] > ' ' {
			end++
		}
		if end == 0 {
			w.space, end = true, 1
		} else {
			w.word(text[:end])
		}
		text = text[end:]
	}
}

func (w *writer) gap(newlines int) {
	if w.indent != "" {
		newlines = 1
	}
	w.newlines = max(w.newlines, newlines)
}

func (w *writer) children(node *html.Node) {
	for child := node.FirstChild; child != nil; child = child.NextSibling {
		if child.Type == html.TextNode {
			w.text(child.Data)
		} else if child.Type == html.ElementNode && !hidden(child) {
			w.element(child)
		}
	}
}

// wrap puts markers around a node's text, if it has any.
func (w *writer) wrap(node *html.Node, opening, closing string) {
	outer, length := w.opening, w.out.Len()
	w.opening += opening
	w.children(node)
	if w.out.Len() == length {
		w.opening = outer
	} else {
		w.out.WriteString(closing)
	}
}

func (w *writer) block(node *html.Node, newlines int, marker string) {
	w.gap(newlines)
	w.wrap(node, marker, "")
	w.gap(newlines)
}

func (w *writer) element(node *html.Node) {
	switch node.DataAtom {
	case atom.Head, atom.Title, atom.Script, atom.Style, atom.Template, atom.Svg, atom.Iframe, atom.Select:
	case atom.H1, atom.H2, atom.H3, atom.H4, atom.H5, atom.H6:
		w.block(node, 2, strings.Repeat("#", int(node.Data[1]-'0'))+" ")
	case atom.Blockquote:
		w.block(node, 2, "> ")
	case atom.P, atom.Dl, atom.Table, atom.Hr:
		w.block(node, 2, "")
	case atom.Div, atom.Br, atom.Dt, atom.Dd, atom.Li, atom.Section, atom.Article, atom.Header, atom.Footer, atom.Nav, atom.Aside,
		atom.Form, atom.Figure, atom.Figcaption, atom.Caption, atom.Details, atom.Summary, atom.Address, atom.Center, atom.Td, atom.Th:
		w.block(node, 1, "")
	case atom.Ul, atom.Ol:
		w.list(node)
	case atom.Tr:
		w.row(node)
	case atom.Pre:
		w.gap(2)
		w.word("```\n" + strings.TrimRight(verbatim(node), "\n") + "\n```")
		w.gap(2)
	case atom.Code:
		w.wrap(node, "`", "`")
	case atom.Sup:
		w.wrap(node, "^", "")
	case atom.Del, atom.S:
		w.wrap(node, "~~", "~~")
	case atom.A:
		w.link(node)
	case atom.Img:
		if alt, _ := attribute(node, "alt"); strings.TrimSpace(alt) != "" {
			w.text(" (image: " + alt + ") ")
		}
	case atom.Button, atom.Label:
		w.space = true
		w.children(node)
		w.space = true
	default:
		w.children(node)
	}
}

// link leaves a relative address as it is: a guest is not told where redirects ended.
func (w *writer) link(node *html.Node) {
	href, _ := attribute(node, "href")
	if href = strings.TrimSpace(href); href == "" || href[0] == '#' || strings.HasPrefix(href, "javascript:") || strings.HasPrefix(href, "data:") {
		w.children(node)
	} else {
		w.wrap(node, "[", "]("+href+")")
	}
}

func (w *writer) list(node *html.Node) {
	start, _ := attribute(node, "start")
	number, err := strconv.Atoi(start)
	if err != nil {
		number = 1
	}
	w.gap(2)
	outer := w.indent
	w.indent += "  "
	for item := range node.ChildNodes() {
		switch {
		case item.Type == html.TextNode:
			w.text(item.Data)
		case item.Type != html.ElementNode || hidden(item):
		case item.DataAtom != atom.Li:
			w.element(item)
		case node.DataAtom == atom.Ol:
			w.block(item, 1, outer+strconv.Itoa(number)+". ")
			number++
		default:
			w.block(item, 1, outer+"- ")
		}
	}
	w.indent = outer
	w.gap(2)
}

func (w *writer) row(node *html.Node) {
	if find(node, atom.Table) != nil { // it lays out the page, and holds no data
		w.block(node, 1, "")
		return
	}
	var cells []string
	for cell := range node.ChildNodes() {
		if cell.Type == html.ElementNode && !hidden(cell) {
			span, _ := attribute(cell, "colspan")
			columns, _ := strconv.Atoi(span)
			cells = append(cells, strings.ReplaceAll(oneLine(cell), "|", `\|`))
			cells = append(cells, make([]string, min(max(columns-1, 0), 20))...)
		}
	}
	if strings.Join(cells, "") != "" {
		w.gap(1)
		w.word("| " + strings.Join(cells, " | ") + " |")
		w.gap(1)
	}
}

func oneLine(node *html.Node) string {
	var w writer
	w.children(node)
	return strings.Join(strings.Fields(w.out.String()), " ")
}

func verbatim(node *html.Node) string {
	var text strings.Builder
	for part := range node.Descendants() {
		if part.Type == html.TextNode {
			text.WriteString(part.Data)
		} else if part.DataAtom == atom.Br {
			text.WriteByte('\n')
		}
	}
	return text.String()
}

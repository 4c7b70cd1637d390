// Package markdown turns CommonMark, with GitHub's tables, task lists and
// strikethrough, into a tree of elements for the web page. It makes no HTML, and
// HTML in the text stays text.
package markdown

import (
	"bytes"
	"cmp"
	"strconv"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/yuin/goldmark/v2/ast"
	"github.com/yuin/goldmark/v2/extension"
	gfm "github.com/yuin/goldmark/v2/extension/ast"
	"github.com/yuin/goldmark/v2/parser"
	"github.com/yuin/goldmark/v2/util"
)

// Past these, a text is shown plainly, so that none can tie up the server or the page.
const (
	maxCharacters = 200_000
	maxDepth      = 40
	// maxLinkBytes is for each byte of the text, as references repeat their addresses.
	maxLinkBytes = 10
)

// Element is one of a tree. Each of its Children is a string or an Element.
type Element struct {
	Tag      string `json:"tag"`
	Href     string `json:"href,omitempty"`
	Title    string `json:"title,omitempty"`
	Align    string `json:"align,omitempty"`
	Start    string `json:"start,omitempty"`
	Children []any  `json:"children,omitempty"`
}

// commonMark has the default parsers, less the two for HTML.
var commonMark = sync.OnceValue(func() parser.Parser {
	return parser.New(
		parser.WithDefaultParsers(false),
		parser.WithBlockParsers(inOrder(
			parser.NewSetextHeadingParser(), parser.NewThematicBreakParser(), parser.NewListParser(), parser.NewListItemParser(), parser.NewCodeBlockParser(),
			parser.NewATXHeadingParser(), parser.NewFencedCodeBlockParser(), parser.NewBlockquoteParser(), parser.NewParagraphParser())...),
		parser.WithInlineParsers(inOrder(parser.NewCodeSpanParser(), parser.NewLinkParser(), parser.NewAutoLinkParser(), parser.NewEmphasisParser())...),
		parser.WithParagraphTransformers(inOrder(parser.LinkReferenceParagraphTransformer)...),
		parser.WithExtensions(extension.NewTableParser(), extension.NewStrikethroughParser(), extension.NewTaskListItemParser(),
			extension.NewLinkifyParser(extension.WithURLRegexp(addressAtStart()))),
	)
})

func inOrder[T any](parsers ...T) (ranked []util.PrioritizedValue[T]) {
	for i, each := range parsers {
		ranked = append(ranked, util.Prioritized(each, 100*(i+1)))
	}
	return ranked
}

// Parse returns a text's blocks, or nil if it is past a limit.
func Parse(text string) []any {
	if utf8.RuneCountInString(text) > maxCharacters || isTooIntricate(text) {
		return nil
	}
	b := builder{source: []byte(text)}
	blocks := b.children(commonMark().Parse(b.source), 0)
	if b.overLimit {
		return nil
	}
	return append([]any{}, blocks...)
}

// isTooIntricate finds, ahead of the parser, what would cost it far more than the text's
// length: deep nesting, and short rows that are filled up to a wide table's.
func isTooIntricate(text string) bool {
	columns, cells := 0, 0
	for line := range strings.Lines(text) {
		markers := line[:len(line)-len(strings.TrimLeft(line, " \t>-+*.)0123456789"))]
		depth := strings.Count(markers, ">") + len(strings.Fields(markers))
		if strings.TrimSpace(line) == "" {
			columns = 0
		} else if strings.Trim(line, "|-:> \t\r\n") == "" {
			columns = max(columns, strings.Count(line, "|"))
		}
		if cells += columns; cells > len(text) || depth > 5*maxDepth {
			return true
		}
	}
	return false
}

type builder struct {
	source    []byte
	linkBytes int
	inLink    bool
	overLimit bool
}

func (b *builder) children(parent ast.Node, depth int) (children []any) {
	b.overLimit = b.overLimit || depth > maxDepth
	var text []byte
	if status, isTask := extension.TaskStatusOf(parent.Parent()); isTask && parent.PreviousSibling() == nil {
		text = []byte(map[extension.TaskStatus]string{extension.TaskStatusActive: "☐ ", extension.TaskStatusCompleted: "☑ "}[status])
	}
	for node := parent.FirstChild(); node != nil && !b.overLimit; node = node.NextSibling() {
		if piece, isText := node.(*ast.Text); isText {
			if text = append(text, piece.Value.Value(b.source)...); piece.SoftLineBreak() || piece.HardLineBreak() {
				text = append(bytes.TrimRight(text, " "), '\n')
			}
			continue
		}
		children = append(append(children, b.linkify(string(text))...), b.convert(node, depth+1)...)
		text = text[:0]
	}
	return append(children, b.linkify(string(text))...)
}

func (b *builder) convert(node ast.Node, depth int) []any {
	e := Element{Tag: plainTags[node.Kind()]}
	switch node := node.(type) {
	case *ast.Link:
		return b.link(node.Destination.Value(b.source), node.Title.Value(b.source), b.label(node, depth))
	case *ast.Image: // a link, so that nothing is ever fetched
		address, label := node.Destination.Value(b.source), b.label(node, depth)
		if len(label) == 0 {
			label = []any{address}
		}
		return b.link(address, node.Title.Value(b.source), append([]any{"Image: "}, label...))
	case *ast.AutoLink:
		return b.link(node.Destination.Value(b.source), "", []any{node.Label.Value(b.source)})
	case *ast.CodeSpan:
		return []any{Element{Tag: "code", Children: []any{node.Value.Value(b.source)}}}
	case *ast.CodeBlock:
		code := Element{Tag: "code", Children: []any{strings.TrimSuffix(node.Value.Str(b.source), "\n")}}
		return []any{Element{Tag: "pre", Children: []any{code}}}
	case *ast.Heading:
		e.Tag = "h" + strconv.Itoa(min(node.Level+2, 6)) // the page's own come first
	case *ast.List:
		if e.Tag = "ul"; node.IsOrdered() {
			e.Tag, e.Start = "ol", strconv.Itoa(node.Start)
		}
	case *gfm.TableHeader:
		return []any{Element{Tag: "thead", Children: []any{Element{Tag: "tr", Children: b.children(node, depth)}}}}
	case *gfm.TableCell:
		if e.Tag = "td"; node.Parent().Kind() == gfm.KindTableHeader {
			e.Tag = "th"
		}
		if node.Alignment == gfm.AlignRight || node.Alignment == gfm.AlignCenter {
			e.Align = node.Alignment.String()
		}
	case *ast.LinkReferenceDefinition:
		return nil
	}
	e.Tag, e.Children = cmp.Or(e.Tag, "span"), b.children(node, depth)
	return []any{e}
}

var plainTags = map[ast.NodeKind]string{
	ast.KindParagraph: "p", ast.KindBlockquote: "blockquote", ast.KindListItem: "li", ast.KindThematicBreak: "hr",
	ast.KindEmphasis: "em", ast.KindStrong: "strong", gfm.KindStrikethrough: "del",
	gfm.KindTable: "table", gfm.KindTableBody: "tbody", gfm.KindTableRow: "tr",
}

package main

import (
	"bytes"
	"strings"

	"github.com/JohannesKaufmann/dom"
	"github.com/JohannesKaufmann/html-to-markdown/v2/converter"
	"github.com/JohannesKaufmann/html-to-markdown/v2/plugin/base"
	"github.com/JohannesKaufmann/html-to-markdown/v2/plugin/commonmark"
	"github.com/JohannesKaufmann/html-to-markdown/v2/plugin/strikethrough"
	"golang.org/x/net/html"
)

const needsScripts = "[The page has no text until its scripts run; raw=true gives its source.]"

// markdown gives a page's title and what a reader sees of it. Addresses stay
// relative: a guest is not told where redirects ended.
func markdown(page []byte) string {
	// Without scripting, what a page says in <noscript> is parsed as content.
	root, err := html.ParseWithOptions(bytes.NewReader(page), html.ParseOptionEnableScripting(false))
	if err != nil { // nested too deeply to parse
		return string(page)
	}
	title := ""
	if node := find(root, "title"); node != nil {
		title = oneLine(dom.CollectText(node))
	}
	scripted := find(root, "script") != nil
	asShown(root)
	converted, err := newConverter().ConvertNode(root)
	if err != nil {
		return string(page)
	}
	text := tighten(string(converted))
	if text == "" && scripted {
		text = needsScripts
	}
	if title != "" && !strings.HasPrefix(text, "# "+title) {
		text = strings.TrimSpace(title + "\n\n" + text)
	}
	return text
}

// tighten drops the indented empty lines inside lists.
func tighten(text string) string {
	var out strings.Builder
	inCode := false
	for line := range strings.Lines(text) {
		bare := strings.TrimLeft(line, " ")
		if inCode = inCode != strings.HasPrefix(bare, "```"); inCode || bare != "\n" || bare == line {
			out.WriteString(line)
		}
	}
	return out.String()
}

// newConverter writes for a model, which needs no escapes, and pays for each mark.
func newConverter() *converter.Converter {
	c := converter.NewConverter(converter.WithEscapeMode(converter.EscapeModeDisabled), converter.WithPlugins(
		base.NewBasePlugin(),
		commonmark.NewCommonmarkPlugin(
			commonmark.WithListEndComment(false), commonmark.WithHorizontalRule("---"),
			commonmark.WithLinkEmptyHrefBehavior(commonmark.LinkBehaviorSkip), commonmark.WithLinkEmptyContentBehavior(commonmark.LinkBehaviorSkip)),
		strikethrough.NewStrikethroughPlugin()))
	replacing := func(pairs ...string) converter.HandleTextTransformFunc {
		replacer := strings.NewReplacer(pairs...)
		return func(_ converter.Context, text string) string { return replacer.Replace(text) }
	}
	c.Register.TextTransformer(replacing("&", "&amp;"), converter.PriorityEarly)
	c.Register.TextTransformer(replacing("&amp;", "&", "&lt;", "<", "&gt;", ">"), converter.PriorityLate)
	c.Register.RendererFor("table", converter.TagTypeBlock, renderTable, converter.PriorityEarly)
	c.Register.RendererFor("br", converter.TagTypeInline, func(_ converter.Context, w converter.Writer, _ *html.Node) converter.RenderStatus {
		_, _ = w.WriteString("\n")
		return converter.RenderSuccess
	}, converter.PriorityEarly)
	for _, tag := range []string{"tr", "td", "th", "caption", "summary"} {
		c.Register.TagType(tag, converter.TagTypeBlock, converter.PriorityEarly)
	}
	return c
}

func find(root *html.Node, tag string) *html.Node {
	for node := range root.Descendants() {
		if is(node, tag) && node.Namespace == "" {
			return node
		}
	}
	return nil
}

func is(node *html.Node, tag string) bool { return node.Type == html.ElementNode && node.Data == tag }

func oneLine(text string) string { return strings.Join(strings.Fields(text), " ") }

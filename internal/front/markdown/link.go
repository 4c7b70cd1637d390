package markdown

import (
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/yuin/goldmark/v2/ast"
)

// A bare address may have letters of any script, and pairs of parentheses. It ends before punctuation.
const (
	inAddress = `[\pL\pM\pN!#-'*-/:;=?@_~]`
	address   = `https?://(?:` + inAddress + `|\(` + inAddress + `*\))*(?:[\pL\pM\pN/=#&-]|\(` + inAddress + `*\))`
)

var (
	addressAtStart  = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile("^" + address) })
	addressAnywhere = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(address) })
)

func (b *builder) label(link ast.Node, depth int) []any {
	defer func(was bool) { b.inLink = was }(b.inLink)
	b.inLink = true
	return b.children(link, depth)
}

// link shows an address that is not for the web or for mail, and does not lead there.
func (b *builder) link(href, title string, label []any) []any {
	b.linkBytes += len(href) + len(title)
	b.overLimit = b.overLimit || b.linkBytes > maxLinkBytes*len(b.source)
	scheme, _, _ := strings.Cut(strings.ToLower(href), ":")
	isShown := len(label) > 0 && label[len(label)-1] == href
	switch leads := strings.Contains(href, ":") && slices.Contains([]string{"http", "https", "mailto"}, scheme); {
	case leads && len(label) == 0:
		label = []any{href}
	case b.inLink, !leads && (href == "" || isShown):
		return label
	case !leads:
		return append(label, " ("+href+")")
	}
	return []any{Element{Tag: "a", Href: href, Title: title, Children: label}}
}

// linkify finds the addresses that follow no space, as in Japanese. The parser has found the others.
func (b *builder) linkify(text string) (parts []any) {
	done := 0
	if !b.inLink && strings.Contains(text, "://") {
		for _, at := range addressAnywhere().FindAllStringIndex(text, -1) {
			href := text[at[0]:at[1]]
			parts, done = append(append(parts, text[done:at[0]]), b.link(href, "", []any{href})...), at[1]
		}
	}
	if done < len(text) {
		parts = append(parts, text[done:])
	}
	return parts
}

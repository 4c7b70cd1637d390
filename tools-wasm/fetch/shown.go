package main

import (
	"slices"
	"strings"

	"github.com/JohannesKaufmann/dom"
	"golang.org/x/net/html"
)

// asShown makes of a parsed page what a browser shows of it, as far as that can
// be told without style sheets and scripts.
func asShown(root *html.Node) {
	placeStreamedParts(root)
	for _, node := range slices.Collect(root.Descendants()) {
		if is(node, "template") && (has(node, "shadowrootmode") || has(node, "shadowroot")) {
			attachShadow(node)
		}
	}
	simplify(root, find(root, "main") != nil)
}

func has(node *html.Node, attribute string) bool {
	_, found := dom.GetAttribute(node, attribute)
	return found
}

// placeStreamedParts does what React's inline script does. A page that is sent as
// it is rendered has each late part at its end, hidden, with the id S:n. It goes
// to the template P:n, or replaces the spinner that follows the template B:n.
func placeStreamedParts(root *html.Node) {
	places := map[string]*html.Node{}
	var parts []*html.Node
	for node := range root.Descendants() {
		switch id := dom.GetAttributeOr(node, "id", ""); {
		case is(node, "template"):
			places[id] = node
		case strings.Contains(id, "S:"):
			parts = append(parts, node)
		}
	}
	for _, part := range parts {
		id := dom.GetAttributeOr(part, "id", "")
		place := places[strings.Replace(id, "S:", "P:", 1)]
		boundary := places[strings.Replace(id, "S:", "B:", 1)]
		if place == nil {
			place = boundary
		}
		if place == nil || place.Parent == nil || slices.Contains(slices.Collect(place.Ancestors()), part) {
			continue
		}
		if place == boundary {
			removeFallback(boundary)
		}
		moveChildren(part, place)
	}
}

// removeFallback removes up to the comment that closes a boundary.
func removeFallback(boundary *html.Node) {
	var fallback []*html.Node
	for node, depth := boundary.NextSibling, 0; node != nil; node = node.NextSibling {
		if node.Type == html.CommentNode && strings.HasPrefix(node.Data, "$") {
			depth++
		} else if node.Type == html.CommentNode && node.Data == "/$" {
			if depth--; depth < 0 {
				for _, node := range fallback {
					dom.RemoveNode(node)
				}
				return
			}
		}
		fallback = append(fallback, node)
	}
}

func moveChildren(from, before *html.Node) {
	for _, child := range slices.Collect(from.ChildNodes()) {
		from.RemoveChild(child)
		before.Parent.InsertBefore(child, before)
	}
}

// attachShadow shows a web component's own tree, with its children in their slots.
func attachShadow(shadow *html.Node) {
	slots := map[string]*html.Node{}
	for node := range shadow.Descendants() {
		if name := dom.GetAttributeOr(node, "name", ""); is(node, "slot") && slots[name] == nil {
			slots[name] = node
		}
	}
	filled := map[*html.Node]bool{}
	for _, child := range slices.Collect(shadow.Parent.ChildNodes()) {
		if slot := slots[dom.GetAttributeOr(child, "slot", "")]; slot != nil && child != shadow {
			dom.RemoveNode(child)
			slot.Parent.InsertBefore(child, slot)
			filled[slot] = filled[slot] || child.Type == html.ElementNode || child.Type == html.TextNode && oneLine(child.Data) != ""
		}
	}
	for _, slot := range slots {
		if makePlain(slot); filled[slot] {
			dom.RemoveNode(slot)
		}
	}
	makePlain(shadow)
}

func hidden(node *html.Node) bool {
	style := ";" + strings.ToLower(strings.Join(strings.Fields(dom.GetAttributeOr(node, "style", "")), ""))
	isHidden := has(node, "hidden") && dom.GetAttributeOr(node, "hidden", "") != "until-found"
	// A page that hides all of itself does so only until its scripts have loaded.
	return (isHidden || strings.Contains(style, ";display:none")) && !is(node, "body") && !is(node, "html")
}

func makePlain(node *html.Node) { node.Data, node.DataAtom, node.Namespace = "span", 0, "" }

func text(content string) *html.Node { return &html.Node{Type: html.TextNode, Data: content} }

// simplify drops what is not seen or says nothing, and makes text of the rest that
// the converter would drop. A page that marks its main part loses the menus outside it.
func simplify(parent *html.Node, dropMenus bool) {
	for _, node := range slices.Collect(parent.ChildNodes()) {
		if node.Type != html.ElementNode {
			continue
		}
		if hidden(node) || is(node, "nav") && dropMenus || slices.Contains([]string{"template", "title", "desc", "datalist", "annotation"}, node.Data) {
			dom.RemoveNode(node)
			continue
		}
		switch node.Data {
		case "b", "strong", "i", "em", "noscript":
			makePlain(node)
		case "sup":
			node.InsertBefore(text("^"), node.FirstChild)
		case "a":
			if href := strings.TrimSpace(dom.GetAttributeOr(node, "href", "")); strings.HasPrefix(href, "#") || strings.HasPrefix(href, "javascript:") || strings.HasPrefix(href, "data:") {
				makePlain(node)
			}
		case "img":
			if alt := oneLine(dom.GetAttributeOr(node, "alt", "")); alt != "" {
				parent.InsertBefore(text(" (image: "+alt+") "), node)
			}
			dom.RemoveNode(node)
		case "input":
			if !slices.Contains([]string{"hidden", "password", "checkbox", "radio"}, dom.GetAttributeOr(node, "type", "")) {
				parent.InsertBefore(text(" "+dom.GetAttributeOr(node, "value", "")+" "), node)
			}
		case "select":
			parent.InsertBefore(text(" "+chosen(node)+" "), node)
			dom.RemoveNode(node)
		case "button", "label", "textarea", "text":
			makePlain(node)
			node.InsertBefore(text(" "), node.FirstChild)
			node.AppendChild(text(" "))
		}
		simplify(node, dropMenus && !is(node, "main"))
	}
}

// chosen is the option that a closed list shows.
func chosen(list *html.Node) (shown string) {
	for node := range list.Descendants() {
		if is(node, "option") && (shown == "" || has(node, "selected")) {
			shown = dom.CollectText(node)
		}
	}
	return shown
}

package config

import (
	"strings"

	"github.com/BurntSushi/toml"
)

// A node is a TOML value with its place in the text. The TOML library keeps one
// position for a key of all the entries of an array, so places are found here.
type node struct {
	data       any // as the library decoded it
	at         int // the offset of its key, or of its header
	start, end int // the span of the value; empty for a table with a header

	keys   []string // of a table, in file order
	fields map[string]*node
	items  []*node
}

func (n *node) isTable() bool {
	_, ok := n.data.(map[string]any)
	return ok
}

func (n *node) isArray() bool {
	switch n.data.(type) {
	case []any, []map[string]any:
		return true
	}
	return false
}

// field returns the child under key, which it adds if it is new.
func (n *node) field(key string, at int) *node {
	if n.fields[key] == nil {
		if n.fields == nil {
			n.fields = map[string]*node{}
		}
		n.fields[key] = &node{at: at}
		n.keys = append(n.keys, key)
	}
	return n.fields[key]
}

func (n *node) item(i, at int) *node {
	if i == len(n.items) {
		n.items = append(n.items, &node{at: at})
	}
	return n.items[i]
}

func (n *node) bind(data any) {
	n.data = data
	switch data := data.(type) {
	case map[string]any:
		for key, child := range data {
			n.field(key, n.at).bind(child)
		}
	case []any:
		for i, child := range data {
			n.item(i, n.at).bind(child)
		}
	case []map[string]any:
		for i, child := range data {
			n.item(i, n.at).bind(child)
		}
	}
}

// A document is the text of a TOML file and the tree of its values.
type document struct {
	name string // of the file, as the user gave it
	text string
	root *node
}

func parseDocument(name, text string) (*document, error) {
	doc := &document{name: name, text: text, root: &node{}}
	data := map[string]any{}
	if _, err := toml.Decode(text, &data); err != nil {
		return nil, doc.syntaxError(err)
	}
	s := scanner{text: text}
	s.document(doc.root)
	if s.redefined != nil {
		return nil, &Error{name, doc.line(*s.redefined), "this key already has a value; " + keepOne}
	}
	doc.root.bind(data)
	return doc, nil
}

func (d *document) line(offset int) int {
	return strings.Count(d.text[:offset], "\n") + 1
}

// A scanner finds the keys and values of text that is known to be TOML.
type scanner struct {
	text string
	pos  int
	// redefined is the offset of a key that is set twice. The library lets
	// some pass, and drops the first value.
	redefined *int
}

func (s *scanner) document(root *node) {
	table := root
	for s.skipBlank(); s.pos < len(s.text); s.skipBlank() {
		switch at := s.pos; {
		case s.take("[["):
			array := s.key(root)
			table = array.item(len(array.items), at)
			s.take("]]")
		case s.take("["):
			table = s.key(root)
			table.at = at
			s.take("]")
		default:
			s.pair(table)
		}
	}
}

func (s *scanner) pair(table *node) {
	n := s.key(table)
	s.take("=")
	s.skipBlank()
	s.value(n)
}

// key reads a dotted key, and returns the node that it names.
func (s *scanner) key(n *node) *node {
	for {
		s.skipBlank()
		at := s.pos
		var part struct{ Name string }
		if s.quoted() {
			_, _ = toml.Decode("Name = "+s.text[at:s.pos], &part) // it has parsed once
		} else {
			s.until(" \t\n.=]")
			part.Name = s.text[at:s.pos]
		}
		n = n.field(part.Name, at)
		if n.end > 0 && s.redefined == nil {
			s.redefined = &at
		}
		if s.skipBlank(); !s.take(".") {
			return n
		}
		if len(n.items) > 0 {
			n = n.items[len(n.items)-1]
		}
	}
}

func (s *scanner) value(n *node) {
	if at := s.pos; len(n.keys)+len(n.items) > 0 && s.redefined == nil {
		s.redefined = &at
	}
	n.start = s.pos
	switch {
	case s.quoted():
	case s.take("["):
		s.list("]", func() { s.value(n.item(len(n.items), s.pos)) })
	case s.take("{"):
		s.list("}", func() { s.pair(n) })
	default:
		s.until(",]}#\n")
	}
	n.end = n.start + len(strings.TrimRight(s.text[n.start:s.pos], " \t"))
}

func (s *scanner) list(closer string, element func()) {
	for s.skipBlank(); s.pos < len(s.text) && !s.take(closer); s.skipBlank() {
		if !s.take(",") {
			element()
		}
	}
}

// quoted passes over a string, if one starts here.
func (s *scanner) quoted() bool {
	for _, quote := range []string{`"""`, `'''`, `"`, `'`} {
		if !s.take(quote) {
			continue
		}
		for s.pos < len(s.text) && !s.take(quote) {
			if quote[0] == '"' {
				s.take(`\`)
			}
			s.pos = min(s.pos+1, len(s.text))
		}
		// A multi-line string may end with quotes of its own.
		for more := len(quote) == 3; more; {
			more = s.take(quote[:1])
		}
		return true
	}
	return false
}

func (s *scanner) skipBlank() {
	for {
		s.pos = len(s.text) - len(strings.TrimLeft(s.text[s.pos:], " \t\n"))
		if !strings.HasPrefix(s.text[s.pos:], "#") {
			return
		}
		s.until("\n")
	}
}

// until passes over at least one byte, and stops before any of stops.
func (s *scanner) until(stops string) {
	s.pos = min(s.pos+1, len(s.text))
	if i := strings.IndexAny(s.text[s.pos:], stops); i >= 0 {
		s.pos += i
	} else {
		s.pos = len(s.text)
	}
}

func (s *scanner) take(prefix string) bool {
	found := strings.HasPrefix(s.text[s.pos:], prefix)
	if found {
		s.pos += len(prefix)
	}
	return found
}

// Package mcpcontent turns tool results in MCP's JSON into content blocks. It
// is laxer than the SDK's types, as Wasm servlets are.
package mcpcontent

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"mime"
	"net/http"
	"path"
	"reflect"
	"strings"
	"unicode/utf8"

	"github.com/agenthost/agenthost/internal/base/excerpt"
	"github.com/agenthost/agenthost/internal/base/gunzip"
	"github.com/agenthost/agenthost/internal/base/schema"
	"github.com/agenthost/agenthost/internal/base/textenc"
	api "github.com/agenthost/agenthost/pluginapi"
)

// Result is what tools/call answers.
type Result struct {
	Content           []Item
	StructuredContent json.RawMessage
	IsError           bool
}

// Item is one piece of content, or the resource inside one.
type Item struct {
	Type, Text, MimeType   string
	Data, Blob             string // base64
	URI, Name, Description string
	Resource               *Item
}

// Blocks returns the content, and what the structured content adds to it.
func (r Result) Blocks() []api.Block {
	var blocks []api.Block
	var content Reader
	for _, item := range r.Content {
		blocks = append(blocks, content.Block(item))
	}
	if value, _ := schema.Decode(r.StructuredContent); value != nil && !repeats(value, blocks) {
		blocks = append(blocks, api.Block{Type: api.JSONBlock, JSON: r.StructuredContent})
	}
	return blocks
}

// A Reader makes blocks of the items of one message, which share one limit on unpacking.
type Reader struct{ unpacked int }

// Block goes by the fields that are set, rather than by the type.
func (r *Reader) Block(i Item) api.Block {
	encoded := cmp.Or(i.Data, i.Blob)
	switch {
	case i.Resource != nil:
		return r.Block(*i.Resource)
	case i.Type == "resource_link":
		return api.Text(strings.TrimSpace(fmt.Sprintf("[%s](%s) %s", i.Name, i.URI, i.Description)))
	case i.Text != "" || i.Type == "text" || i.URI != "" && encoded == "":
		text := api.Text(i.Text)
		if path.Ext(i.URI) != "" { // a file, after which a table is named
			text.Name = fileName(i.URI)
		}
		return text
	case encoded == "":
		return api.Text("(Left out content that is empty or of an unknown kind.)")
	}
	data, err := base64.RawStdEncoding.DecodeString(strings.TrimRight(encoded, "=\r\n"))
	switch {
	case err != nil:
		return api.Text(encoded)
	case i.Type == "audio":
		return leftOut(data, i.MimeType)
	}
	return r.fromBytes(data, i.MimeType, fileName(i.URI))
}

func fileName(uri string) string {
	if uri == "" {
		return ""
	}
	return path.Base(uri)
}

// FromBytes makes text, an image, a PDF or a workbook. The media type and the name
// may be empty. Text in a legacy encoding is read when the reply is resolved.
func FromBytes(data []byte, mediaType, name string) api.Block {
	return new(Reader).fromBytes(data, mediaType, name)
}

func (r *Reader) unpack(packed []byte) ([]byte, error) {
	const maxUnpacked, mostPacked = 32 << 20, 1032 // to one, by DEFLATE
	room := maxUnpacked - r.unpacked
	data, err := gunzip.IfPacked(packed, room)
	if err != nil { // the work has been done all the same
		r.unpacked += min(room, mostPacked*len(packed))
	} else if len(data) > len(packed) {
		r.unpacked += len(data)
	}
	return data, err
}

func (r *Reader) fromBytes(data []byte, mediaType, name string) api.Block {
	data, err := r.unpack(data)
	if err != nil {
		return api.Text("(Left out gzipped data: " + err.Error() + ".)")
	}
	if image, isImage := excerpt.Image(data); isImage {
		return image
	}
	if workbook, isWorkbook := excerpt.Workbook(data, cmp.Or(name, "output")); isWorkbook {
		return workbook
	}
	sniffed := http.DetectContentType(data)
	if len(data) > 0 && cmp.Or(mediaType, sniffed) == "application/pdf" {
		return api.Block{Type: api.DocumentBlock, Format: "pdf", Name: cmp.Or(name, "document"), Data: data}
	}
	_, parameters, _ := mime.ParseMediaType(mediaType)
	if _, err := textenc.Named(parameters["charset"]); err != nil {
		delete(parameters, "charset")
	}
	text, encoding, err := textenc.Read(data, parameters["charset"])
	switch {
	case err != nil, !encoding.Wide() && !utf8.Valid(data) && !strings.HasPrefix(mediaType, "text/") && !strings.HasPrefix(sniffed, "text/"):
		return leftOut(data, mediaType)
	case encoding.Note() != "":
		return api.Block{Type: api.TextBlock, Text: string(data), Format: encoding.Name, Name: name}
	}
	return api.Block{Type: api.TextBlock, Text: string(text), Name: name}
}

func leftOut(data []byte, mediaType string) api.Block {
	return api.Text(fmt.Sprintf("(Left out %d bytes of %.100s, which models cannot read.)", len(data), cmp.Or(mediaType, "binary data")))
}

// repeats reports whether a structured result says only what the text does. Most
// servers send both, and the model should not pay for it twice. Some wrap the
// value in an object of one key, and give each item of a list a text of its own.
func repeats(value any, blocks []api.Block) bool {
	var texts []string
	for _, block := range blocks {
		if block.Type == api.TextBlock {
			texts = append(texts, block.Text)
		}
	}
	for _, text := range texts {
		if spells(text, value) {
			return true
		}
	}
	if wrapper, _ := value.(map[string]any); len(wrapper) == 1 {
		for _, inner := range wrapper {
			return repeats(inner, blocks)
		}
	}
	items, _ := value.([]any)
	if len(items) == 0 || len(items) != len(texts) {
		return false
	}
	for i, item := range items {
		if !spells(texts[i], item) {
			return false
		}
	}
	return true
}

func spells(text string, value any) bool {
	decoded, _ := schema.Decode([]byte(text))
	return value == any(text) || json.Valid([]byte(text)) && reflect.DeepEqual(decoded, value)
}

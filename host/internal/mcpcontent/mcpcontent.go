// Package mcpcontent turns tool results in MCP's JSON into content blocks.
package mcpcontent

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"encoding/json"
	"net/http"
	"strings"
	"unicode/utf8"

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
	Type, Text, MimeType string
	Data, Blob           string // base64
	URI, Name            string
	Resource             *Item
}

// Blocks returns at least one block. Structured content counts only where
// there is no other, because it repeats that.
func (r Result) Blocks() []api.Block {
	var blocks []api.Block
	for _, item := range r.Content {
		blocks = append(blocks, item.Block())
	}
	switch {
	case blocks != nil:
		return blocks
	case r.StructuredContent != nil && string(r.StructuredContent) != "null":
		return []api.Block{api.Text(string(r.StructuredContent))}
	}
	return []api.Block{api.Text("(no output)")}
}

// Block goes by the fields that are set, as servlets are loose about types.
func (i Item) Block() api.Block {
	encoded := cmp.Or(i.Data, i.Blob)
	switch {
	case i.Resource != nil:
		return i.Resource.Block()
	case i.Text != "":
		return api.Text(i.Text)
	case encoded == "":
		return api.Text(strings.TrimSpace(i.Name + " " + i.URI))
	}
	data, err := base64.RawStdEncoding.DecodeString(strings.TrimRight(encoded, "=\r\n"))
	if err != nil {
		return api.Text(encoded)
	}
	return FromBytes(data, i.MimeType, cmp.Or(i.Name, i.URI, i.Type))
}

// FromBytes makes text, an image or a named document. The bytes count for more
// than mediaType, which may be empty.
func FromBytes(data []byte, mediaType, name string) api.Block {
	sniffed := http.DetectContentType(data)
	switch sniffed {
	case "image/png", "image/jpeg", "image/gif", "image/webp":
		return api.Block{Type: api.ImageBlock, Format: strings.TrimPrefix(sniffed, "image/"), Data: data}
	case "application/pdf":
		return api.Block{Type: api.DocumentBlock, Format: "pdf", Name: name, Data: data}
	}
	if utf8.Valid(data) || strings.HasPrefix(sniffed, "text/") && bytes.IndexByte(data, 0) < 0 {
		return api.Text(string(data))
	}
	mediaType, _, _ = strings.Cut(cmp.Or(mediaType, sniffed), ";")
	_, format, _ := strings.Cut(mediaType, "/")
	return api.Block{Type: api.DocumentBlock, Format: cmp.Or(format, "octet-stream"), Name: name, Data: data}
}

package placeholder

import (
	"bytes"
	"slices"
	"strings"
	"unicode/utf8"
	"unsafe"

	"github.com/agenthost/agenthost/pluginapi"
	"github.com/agenthost/agenthost/plugins/internal/clip"
)

const (
	// MaxText is the largest body that is searched, or queried with jq.
	MaxText = 64 << 20
	// maxRead is the largest that gets an outline.
	maxRead    = 128 << 20
	chunkBytes = 1 << 20
)

// The content types of text and JSON blocks.
const (
	TextType = "text/plain"
	JSONType = "application/json"
)

// ContentType is the type under which Strands stores such a block.
func ContentType(b pluginapi.Block) string {
	switch b.Type {
	case pluginapi.JSONBlock:
		return JSONType
	case pluginapi.ImageBlock:
		return "image/" + b.Format
	case pluginapi.DocumentBlock:
		return "application/" + b.Format
	}
	return TextType
}

// Binary reports whether content of this type is known not to be text.
func Binary(contentType string) bool {
	kind, format, _ := strings.Cut(contentType, "/")
	return kind != "text" && kind != "application" || slices.Contains([]string{"pdf", "doc", "docx", "xls", "xlsx"}, format)
}

// ReadText returns a body that is UTF-8, or false if it is not or is over maxRead.
func ReadText(c *pluginapi.Call, body pluginapi.Artifact) (text string, ok bool, err error) {
	if Binary(body.ContentType) || body.Size > maxRead {
		return "", false, nil
	}
	data, err := ReadAll(c, body)
	plain := body.ContentType == TextType || body.ContentType == JSONType
	if err != nil || !plain && (!utf8.Valid(data) || bytes.IndexByte(data[:min(len(data), chunkBytes)], 0) >= 0) {
		return "", false, err
	}
	// Nothing else has these bytes, and a copy would double the memory.
	return unsafe.String(unsafe.SliceData(data), len(data)), true, nil
}

// ReadAll reads a large body in pieces: on its way in, each is held three times.
func ReadAll(c *pluginapi.Call, body pluginapi.Artifact) ([]byte, error) {
	if body.Size <= chunkBytes {
		return c.Read(body.Handle, 0, 0)
	}
	data := make([]byte, 0, body.Size)
	for offset := 0; offset < body.Size; offset += chunkBytes {
		chunk, err := c.Read(body.Handle, offset, chunkBytes)
		if err != nil {
			return nil, err
		}
		data = append(data, chunk...)
	}
	return data, nil
}

// Excerpt returns a text block, or its head and tail, reading no more than those.
func Excerpt(c *pluginapi.Call, b pluginapi.Block, budget int) (string, error) {
	span := (budget + 2) * clip.BytesPerToken
	if b.Size <= 2*span {
		data, err := c.Read(b.Handle, 0, 0)
		return clip.Middle(string(data), budget), err
	}
	start, err := c.Read(b.Handle, 0, span)
	if err != nil {
		return "", err
	}
	end, err := c.Read(b.Handle, b.Size-span, 0)
	return clip.Ends(string(start), string(end), b.Size, budget), err
}

// Labelled returns a block's label in brackets, and below it the head and tail of
// its text. If it has none, the label ends with ifBinary.
func Labelled(c *pluginapi.Call, b pluginapi.Block, budget int, ifBinary string) (string, error) {
	text, ok, err := ReadText(c, pluginapi.Artifact{Handle: b.Handle, Size: b.Size, ContentType: ContentType(b)})
	if !ok {
		return "[" + Label(b) + ifBinary + "]", err
	}
	return "[" + Label(b) + "]\n" + clip.Middle(text, budget), nil
}

// IsText reports whether a block is text or JSON.
func IsText(b pluginapi.Block) bool {
	return b.Type == pluginapi.TextBlock || b.Type == pluginapi.JSONBlock
}

// Label says what a block is, without its content.
func Label(b pluginapi.Block) string {
	kind := string(b.Type)
	if b.Format != "" {
		kind = ContentType(b)
	}
	if name := shortName(b); name != "" {
		kind = name + ", " + kind
	}
	return kind + ", " + clip.Number(b.Size) + " bytes"
}

func shortName(b pluginapi.Block) string {
	return clip.Short(strings.Join(strings.Fields(b.Name), " "), 20)
}

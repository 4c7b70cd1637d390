package placeholder

import (
	"bytes"
	"slices"
	"strings"
	"unsafe"

	"github.com/agenthost/agenthost/internal/textfile"
	"github.com/agenthost/agenthost/pluginapi"
	"github.com/agenthost/agenthost/plugins/internal/clip"
)

// MaxText is the largest body that is read into a guest whole.
const MaxText = 64 << 20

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

// ReadText returns a body as UTF-8, or false if it is not text or is over MaxText.
func ReadText(c *pluginapi.Call, body pluginapi.Artifact) (text string, ok bool, err error) {
	if Binary(body.ContentType) || body.Size > MaxText {
		return "", false, nil
	}
	data, err := c.Read(body.Handle, 0, 0)
	if err != nil {
		return "", false, err
	}
	if body.ContentType == TextType || body.ContentType == JSONType {
		// Nothing else has these bytes, and a copy would double the memory.
		return unsafe.String(unsafe.SliceData(data), len(data)), true, nil
	}
	text, ok = decodeDocument(data)
	return text, ok, nil
}

func decodeDocument(data []byte) (string, bool) {
	if text, err := textfile.Decode(data); err == nil {
		return text, true
	}
	// A legacy code page: nothing says which, so only its ASCII can be trusted.
	return strings.ToValidUTF8(string(data), "\uFFFD"), bytes.IndexByte(data, 0) < 0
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
	if name := strings.Join(strings.Fields(b.Name), " "); name != "" {
		kind = clip.Short(name, 20) + ", " + kind
	}
	return kind + ", " + clip.Number(b.Size) + " bytes"
}

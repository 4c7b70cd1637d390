package mcpclient

import (
	"cmp"
	"encoding/json"
	"fmt"
	"path"
	"reflect"
	"strings"
	"unicode/utf8"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/agenthost/agenthost/internal/excerpt"
	"github.com/agenthost/agenthost/internal/jsonline"
	api "github.com/agenthost/agenthost/pluginapi"
)

func blocksOf(result *mcp.CallToolResult) []api.Block {
	var blocks []api.Block
	for _, content := range result.Content {
		blocks = append(blocks, blockOf(content))
	}
	if value := result.StructuredContent; value != nil && !repeats(value, blocks) {
		data, _ := jsonline.Marshal(value) // it was decoded from JSON
		blocks = append(blocks, api.Block{Type: api.JSONBlock, JSON: data})
	}
	return blocks
}

func blockOf(content mcp.Content) api.Block {
	switch c := content.(type) {
	case *mcp.TextContent:
		return api.Text(c.Text)
	case *mcp.ImageContent:
		return blockOfBytes(c.Data, c.MIMEType, "image")
	case *mcp.AudioContent:
		return leftOut(c.Data, c.MIMEType)
	case *mcp.ResourceLink:
		return api.Text(strings.TrimSpace(fmt.Sprintf("[%s](%s) %s", c.Name, c.URI, c.Description)))
	case *mcp.EmbeddedResource:
		if r := c.Resource; r != nil && len(r.Blob) > 0 {
			return blockOfBytes(r.Blob, r.MIMEType, path.Base(r.URI))
		} else if r != nil {
			return api.Text(r.Text)
		}
	}
	return api.Text("(Left out content of an unknown kind.)")
}

func blockOfBytes(data []byte, mediaType, name string) api.Block {
	switch image, isImage := excerpt.Image(data); {
	case isImage:
		return image
	case len(data) > 0 && mediaType == "application/pdf":
		return api.Block{Type: api.DocumentBlock, Format: "pdf", Name: name, Data: data}
	case utf8.Valid(data) && !strings.Contains(string(data), "\x00"):
		return api.Text(string(data))
	}
	return leftOut(data, mediaType)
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
	var decoded any
	return value == any(text) || json.Unmarshal([]byte(text), &decoded) == nil && reflect.DeepEqual(decoded, value)
}

package mcpserver

import (
	"bytes"
	"cmp"
	"mime"
	"net/url"
	"unicode/utf8"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/agenthost/agenthost/pluginapi"
)

func resultOf(block pluginapi.Block) *mcp.CallToolResult {
	result := &mcp.CallToolResult{IsError: block.IsError}
	for _, part := range block.Content {
		result.Content = append(result.Content, contentOf(part))
	}
	// Older clients take nothing but an object here.
	if parts := block.Content; len(parts) == 1 && bytes.HasPrefix(parts[0].JSON, []byte("{")) {
		result.StructuredContent = parts[0].JSON
	}
	return result
}

func contentOf(block pluginapi.Block) mcp.Content {
	switch block.Type {
	case pluginapi.TextBlock:
		return &mcp.TextContent{Text: block.Text}
	case pluginapi.ImageBlock:
		return &mcp.ImageContent{MIMEType: "image/" + block.Format, Data: block.Data}
	case pluginapi.DocumentBlock:
		resource := &mcp.ResourceContents{URI: "agenthost:///" + url.PathEscape(cmp.Or(block.Name, "document")), MIMEType: mime.TypeByExtension("." + block.Format)}
		if block.Format != "pdf" && utf8.Valid(block.Data) {
			resource.Text = string(block.Data)
		} else {
			resource.Blob = block.Data
		}
		return &mcp.EmbeddedResource{Resource: resource}
	}
	return &mcp.TextContent{Text: string(block.JSON)}
}

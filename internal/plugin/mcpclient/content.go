package mcpclient

import (
	"encoding/json"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/agenthost/agenthost/internal/base/jsonline"
	"github.com/agenthost/agenthost/internal/base/schema"
	"github.com/agenthost/agenthost/internal/plugin/mcpcontent"
	api "github.com/agenthost/agenthost/pluginapi"
)

func blocksOf(result *mcp.CallToolResult) []api.Block {
	// No step can fail: the result was decoded from JSON of this shape.
	var plain mcpcontent.Result
	content, _ := jsonline.Marshal(result.Content)
	_ = json.Unmarshal(content, &plain.Content)
	structured, _ := result.StructuredContent.(string) // see withExactNumbers
	value, _ := schema.Decode([]byte(structured))
	plain.StructuredContent, _ = jsonline.Marshal(value) // without the escapes that cost tokens
	return plain.Blocks()
}

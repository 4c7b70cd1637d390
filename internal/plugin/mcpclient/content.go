package mcpclient

import (
	"encoding/json"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/agenthost/agenthost/internal/base/jsonline"
	"github.com/agenthost/agenthost/internal/plugin/mcpcontent"
	api "github.com/agenthost/agenthost/pluginapi"
)

func blocksOf(result *mcp.CallToolResult) []api.Block {
	// No step can fail: the result was decoded from JSON of this shape.
	var plain mcpcontent.Result
	content, _ := jsonline.Marshal(result.Content)
	_ = json.Unmarshal(content, &plain.Content)
	plain.StructuredContent, _ = jsonline.Marshal(result.StructuredContent)
	return plain.Blocks()
}

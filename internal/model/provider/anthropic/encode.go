package anthropic

import (
	"encoding/json"

	"github.com/agenthost/agenthost/internal/base/jsonline"
	"github.com/agenthost/agenthost/internal/model/legal"
	"github.com/agenthost/agenthost/internal/model/provider/wire"
	"github.com/agenthost/agenthost/pluginapi"
)

type message struct {
	Role    pluginapi.Role `json:"role"`
	Content []block        `json:"content"`
}

type block struct {
	Type      string          `json:"type"`
	Text      string          `json:"text,omitempty"`
	Thinking  *string         `json:"thinking,omitempty"` // required even when empty
	Signature string          `json:"signature,omitempty"`
	Data      string          `json:"data,omitempty"`
	ID        string          `json:"id,omitempty"`
	Name      string          `json:"name,omitempty"`
	Input     json.RawMessage `json:"input,omitempty"`
	ToolUseID string          `json:"tool_use_id,omitempty"`
	IsError   bool            `json:"is_error,omitempty"`
	Content   []block         `json:"content,omitempty"`
	Title     string          `json:"title,omitempty"`
	Source    *source         `json:"source,omitempty"`
	Cache     *cacheControl   `json:"cache_control,omitempty"`
}

type source struct {
	Type      string `json:"type"`
	MediaType string `json:"media_type"`
	Data      []byte `json:"data"`
}

type tool struct {
	Name        string          `json:"name"`
	Description string          `json:"description,omitempty"`
	Schema      json.RawMessage `json:"input_schema"`
	Cache       *cacheControl   `json:"cache_control,omitempty"`
}

type cacheControl struct {
	Type string `json:"type"`
}

func (m *Model) encodeMessage(msg *pluginapi.Message, last bool) ([]byte, error) {
	content := encodeBlocks(msg.Content)
	if last {
		content[len(content)-1].Cache = m.point
	}
	return jsonline.Marshal(message{Role: msg.Role, Content: content})
}

// encode returns all of a request but its messages.
func (m *Model) encode(req *legal.Result) map[string]any {
	point, plan := m.point, m.ClaudePlan(req)
	body := map[string]any{"model": m.ID, "max_tokens": plan.MaxTokens, "stream": m.Streams()}
	if req.System != "" {
		body["system"] = []block{{Type: "text", Text: req.System, Cache: point}}
		point = nil
	}
	if len(req.Tools) > 0 {
		tools := make([]tool, len(req.Tools))
		for i, t := range req.Tools {
			tools[i] = tool{Name: t.Name, Description: t.Description, Schema: t.Schema}
		}
		tools[len(tools)-1].Cache = point
		body["tools"] = tools
	}
	if plan.Thinking != nil {
		body["thinking"] = plan.Thinking
	}
	if plan.Effort != "" {
		body["output_config"] = map[string]string{"effort": plan.Effort}
	}
	if plan.Temperature != nil {
		body["temperature"] = plan.Temperature
	}
	body = m.endpoint.Fields(body)
	if !req.MayThink && wire.HasBudget(m.endpoint.Extra) {
		delete(body, "thinking")
	}
	return body
}

func encodeBlocks(blocks []pluginapi.Block) []block {
	out := make([]block, len(blocks))
	for i := range blocks {
		switch b := &blocks[i]; {
		case b.Type == pluginapi.ImageBlock:
			out[i] = block{Type: "image", Source: &source{"base64", "image/" + b.Format, b.Data}}
		case b.Type == pluginapi.DocumentBlock:
			out[i] = block{Type: "document", Title: b.Name, Source: &source{"base64", "application/pdf", b.Data}}
		case b.Type == pluginapi.ToolUseBlock:
			out[i] = block{Type: "tool_use", ID: b.ID, Name: b.Name, Input: b.JSON}
		case b.Type == pluginapi.ToolResultBlock:
			out[i] = block{Type: "tool_result", ToolUseID: b.ID, IsError: b.IsError, Content: encodeBlocks(b.Content)}
		case b.Type == pluginapi.ReasoningBlock && len(b.Data) > 0:
			out[i] = block{Type: "redacted_thinking", Data: string(b.Data)}
		case b.Type == pluginapi.ReasoningBlock:
			out[i] = block{Type: "thinking", Thinking: &b.Text, Signature: b.Origin.Signature}
		default:
			out[i] = block{Type: "text", Text: b.Text}
		}
	}
	return out
}

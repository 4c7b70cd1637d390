package openai

import (
	"context"
	"encoding/json"

	"github.com/agenthost/agenthost/internal/model/catalog"
	"github.com/agenthost/agenthost/internal/model/legal"
	"github.com/agenthost/agenthost/internal/model/provider/wire"
	"github.com/agenthost/agenthost/pluginapi"
)

// responses is the Responses API, with nothing stored at the server.
type responses struct {
	wire.Setup
	endpoint *wire.Endpoint
}

func openResponses(setup wire.Setup, service wire.Service) (wire.Protocol, error) {
	endpoint, err := service.Open(setup.Model, setup.Getenv)
	if err != nil {
		return nil, err
	}
	endpoint.Bodies.Field, endpoint.Bodies.Encode = "input", encodeItems
	return &responses{setup, endpoint}, nil
}

func (m *responses) Target() legal.Target {
	return legal.Target{Traits: m.Traits &^ (catalog.MediaInResults | catalog.ToolsApart), Reasoning: legal.ReasoningItems, LargeImages: true, Documents: []string{"pdf"}}
}

func (m *responses) Stream(ctx context.Context, req *legal.Result, reply *wire.Reply) error {
	return m.endpoint.Stream(ctx, &req.Request, nil, m.encode(req), reply, &itemDecoder{reply: reply, endpoint: m.endpoint})
}

// encode returns all of a request but its input.
func (m *responses) encode(req *legal.Result) object {
	const leastOutput = 16
	plan := m.Plan(req)
	body := object{"model": m.ID, "stream": m.Streams(), "store": false, "max_output_tokens": max(plan.MaxTokens, leastOutput)}
	if req.System != "" {
		body["instructions"] = req.System
	}
	if !m.Has(catalog.NoEffort | catalog.NoPastReasoning) {
		body["include"] = []string{"reasoning.encrypted_content"}
	}
	if plan.Temperature != nil {
		body["temperature"] = plan.Temperature
	}
	if plan.Effort == "none" || plan.Effort != "" && m.Has(catalog.NoSummary) {
		body["reasoning"] = object{"effort": plan.Effort}
	} else if plan.Effort != "" {
		body["reasoning"] = object{"effort": plan.Effort, "summary": "auto"}
	}
	if len(req.Tools) > 0 {
		type tool struct {
			Type string `json:"type"`
			function
			// Strict would make every argument required.
			Strict bool `json:"strict"`
		}
		tools := make([]tool, len(req.Tools))
		for i, t := range req.Tools {
			tools[i] = tool{Type: "function", function: function{Name: t.Name, Description: t.Description, Parameters: t.Schema}}
		}
		body["tools"] = tools
	}
	return m.endpoint.Fields(body)
}

// phase is the Origin.Extra of a text.
type phase struct {
	Phase string `json:"phase"`
}

// encodeItems makes an item of each block, but one of all that a user said.
func encodeItems(msg *pluginapi.Message, _ bool) ([]byte, error) {
	var items []any
	var parts []object
	for _, b := range msg.Content {
		switch {
		case b.Type == pluginapi.ReasoningBlock:
			items = append(items, b.Origin.Extra)
		case b.Type == pluginapi.ToolUseBlock:
			items = append(items, object{"type": "function_call", "call_id": b.ID, "name": b.Name, "arguments": string(b.JSON)})
		case b.Type == pluginapi.ToolResultBlock:
			items = append(items, object{"type": "function_call_output", "call_id": b.ID, "output": joinText(b.Content)})
		case b.Type == pluginapi.ImageBlock:
			parts = append(parts, object{"type": "input_image", "detail": "auto", "image_url": dataURL("image/"+b.Format, b.Data)})
		case b.Type == pluginapi.DocumentBlock:
			parts = append(parts, object{"type": "input_file", "filename": b.Name + ".pdf", "file_data": dataURL("application/pdf", b.Data)})
		case msg.Role == pluginapi.User:
			parts = append(parts, object{"type": "input_text", "text": b.Text})
		default:
			item := object{"type": "message", "role": msg.Role, "content": b.Text}
			if kept := (phase{}); b.Origin != nil && json.Unmarshal(b.Origin.Extra, &kept) == nil && kept.Phase != "" {
				item["phase"] = kept.Phase
			}
			items = append(items, item)
		}
	}
	if parts != nil {
		items = append(items, object{"type": "message", "role": msg.Role, "content": parts})
	}
	return elements(items)
}

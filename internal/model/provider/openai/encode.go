package openai

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"slices"
	"strings"

	"github.com/agenthost/agenthost/internal/base/jsonline"
	"github.com/agenthost/agenthost/internal/model"
	"github.com/agenthost/agenthost/pluginapi"
)

type message struct {
	Role       string     `json:"role"`
	Content    any        `json:"content"` // a string, parts, or null
	ToolCallID string     `json:"tool_call_id,omitempty"`
	ToolCalls  []toolCall `json:"tool_calls,omitempty"`
	reasoningFields
}

// reasoningFields are the names that servers have for reasoning.
type reasoningFields struct {
	ReasoningContent string `json:"reasoning_content,omitempty"`
	Reasoning        string `json:"reasoning,omitempty"`
	ReasoningText    string `json:"reasoning_text,omitempty"`
}

type namedField struct {
	name string // as JSON, the form it has in Origin.Extra
	text *string
}

func (f *reasoningFields) all() [3]namedField {
	return [3]namedField{{`"reasoning_content"`, &f.ReasoningContent}, {`"reasoning"`, &f.Reasoning}, {`"reasoning_text"`, &f.ReasoningText}}
}

type toolCall struct {
	ID           string          `json:"id,omitempty"`
	Type         string          `json:"type"`
	Function     function        `json:"function"`
	ExtraContent json.RawMessage `json:"extra_content,omitempty"`
}

// function is a tool on offer, or a call to one.
type function struct {
	Name        string          `json:"name"`
	Description string          `json:"description,omitempty"`
	Parameters  json.RawMessage `json:"parameters,omitempty"`
	Arguments   string          `json:"arguments,omitempty"`
}

type object = map[string]any

// encodeMessage makes a message of each tool result.
func encodeMessage(msg *pluginapi.Message, _ bool) ([]byte, error) {
	if msg.Role == pluginapi.Assistant {
		return jsonline.Marshal(encodeAssistant(msg.Content))
	}
	var messages []message
	rest := msg.Content
	for ; len(rest) > 0 && rest[0].Type == pluginapi.ToolResultBlock; rest = rest[1:] {
		messages = append(messages, message{Role: "tool", ToolCallID: rest[0].ID, Content: joinText(rest[0].Content)})
	}
	if len(rest) > 0 {
		messages = append(messages, message{Role: "user", Content: encodeParts(rest)})
	}
	array, err := jsonline.Marshal(messages)
	if err != nil {
		return nil, err
	}
	return array[1 : len(array)-1], nil
}

func encodeSystem(text string) []byte {
	if text == "" {
		return nil
	}
	encoded, _ := jsonline.Marshal(message{Role: "system", Content: text}) // strings always encode
	return encoded
}

// encode returns all of a request but its messages.
func (m *Model) encode(req *model.Request) object {
	body := object{
		"model":              m.cfg.ID,
		"stream":             true,
		"stream_options":     json.RawMessage(`{"include_usage":true}`),
		m.cfg.MaxTokensField: req.MaxTokens,
	}
	if m.cfg.Temperature != nil {
		body["temperature"] = *m.cfg.Temperature
	}
	if m.cfg.ReasoningTokens > 0 {
		body["reasoning_effort"] = effort(m.cfg.ReasoningTokens)
		// Reasoning counts against the limit.
		if req.MaxTokens <= m.cfg.ReasoningTokens {
			body[m.cfg.MaxTokensField] = req.MaxTokens + m.cfg.ReasoningTokens
		}
	}
	if len(req.Tools) > 0 {
		tools := make([]toolCall, len(req.Tools))
		for i, t := range req.Tools {
			tools[i] = toolCall{Type: "function", Function: function{Name: t.Name, Description: t.Description, Parameters: t.Schema}}
		}
		body["tools"] = tools
	}
	return m.endpoint.Fields(body)
}

// effort is the nearest that the protocol has to a budget.
func effort(budget int) string {
	switch {
	case budget <= 2048:
		return "low"
	case budget <= 8192:
		return "medium"
	}
	return "high"
}

func encodeAssistant(content []pluginapi.Block) message {
	out := message{Role: "assistant", Content: joinText(content)}
	for i := range content {
		switch b := &content[i]; b.Type {
		case pluginapi.ToolUseBlock:
			call := toolCall{ID: b.ID, Type: "function", Function: function{Name: b.Name, Arguments: string(b.JSON)}}
			if b.Origin != nil {
				call.ExtraContent = b.Origin.Extra
			}
			out.ToolCalls = append(out.ToolCalls, call)
		case pluginapi.ReasoningBlock:
			for _, field := range out.all() {
				if field.name == cmp.Or(string(b.Origin.Extra), `"reasoning_content"`) {
					*field.text += b.Text
				}
			}
		}
	}
	if len(out.ToolCalls) == 0 {
		out.reasoningFields = reasoningFields{} // servers want it back only beside calls
	}
	return out
}

// joinText returns a string, or nil if there is no text.
func joinText(blocks []pluginapi.Block) any {
	texts := make([]string, 0, 4)
	for i := range blocks {
		if blocks[i].Type == pluginapi.TextBlock {
			texts = append(texts, blocks[i].Text)
		}
	}
	if len(texts) == 0 {
		return nil
	}
	return strings.Join(texts, "\n")
}

// encodeParts prefers a plain string, which every server reads.
func encodeParts(blocks []pluginapi.Block) any {
	if !slices.ContainsFunc(blocks, func(b pluginapi.Block) bool { return b.Type != pluginapi.TextBlock }) {
		return joinText(blocks)
	}
	parts := make([]object, len(blocks))
	for i, b := range blocks {
		switch b.Type {
		case pluginapi.ImageBlock:
			parts[i] = object{"type": "image_url", "image_url": object{"url": dataURL("image/"+b.Format, b.Data)}}
		case pluginapi.DocumentBlock:
			parts[i] = object{"type": "file", "file": object{"filename": b.Name + ".pdf", "file_data": dataURL("application/pdf", b.Data)}}
		default:
			parts[i] = object{"type": "text", "text": b.Text}
		}
	}
	return parts
}

func dataURL(mediaType string, data []byte) string {
	return "data:" + mediaType + ";base64," + base64.StdEncoding.EncodeToString(data)
}

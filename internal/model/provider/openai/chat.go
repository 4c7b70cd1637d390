package openai

import (
	"bytes"
	"cmp"
	"context"
	"encoding/base64"
	"encoding/json"
	"slices"
	"strings"

	"github.com/agenthost/agenthost/internal/base/jsonline"
	"github.com/agenthost/agenthost/internal/model/catalog"
	"github.com/agenthost/agenthost/internal/model/legal"
	"github.com/agenthost/agenthost/internal/model/provider/wire"
	"github.com/agenthost/agenthost/pluginapi"
)

// chat is Chat Completions.
type chat struct {
	wire.Setup
	endpoint *wire.Endpoint
	ollama   bool
}

func openChat(setup wire.Setup, service wire.Service, ollama bool) (wire.Protocol, error) {
	endpoint, err := service.Open(setup.Model, setup.Getenv)
	if err != nil {
		return nil, err
	}
	// OpenAI's reasoning models refuse the old field, which is all that some
	// other servers read.
	if setup.MaxTokensField == "" && !ollama && (endpoint.Vendor || setup.Has(catalog.CompletionTokens)) {
		setup.MaxTokensField = "max_completion_tokens"
	}
	m := &chat{setup, endpoint, ollama}
	endpoint.Bodies.Encode = m.encodeMessage
	return m, nil
}

func (m *chat) Target() legal.Target {
	target := legal.Target{Traits: m.Traits &^ (catalog.MediaInResults | catalog.ToolsApart), Reasoning: legal.PlainReasoning, LargeImages: true}
	if m.ollama {
		target.ToolsOptional = true // and a model that cannot call any refuses a stand-in
	} else {
		target.Documents = []string{"pdf"} // a gateway may read one for a text-only model
	}
	return target
}

func (m *chat) Stream(ctx context.Context, req *legal.Result, reply *wire.Reply) error {
	return m.endpoint.Stream(ctx, &req.Request, encodeSystem(req.System), m.encode(req), reply, &decoder{reply: reply, endpoint: m.endpoint})
}

type message struct {
	Role       string     `json:"role"`
	Content    any        `json:"content"` // a string, parts, or null
	ToolCallID string     `json:"tool_call_id,omitempty"`
	ToolCalls  []toolCall `json:"tool_calls,omitempty"`
	reasoningFields
	ReasoningDetails json.RawMessage `json:"reasoning_details,omitempty"`
}

// reasoningFields are the names that servers have for reasoning.
type reasoningFields struct {
	ReasoningContent *string `json:"reasoning_content,omitempty"`
	Reasoning        *string `json:"reasoning,omitempty"`
	ReasoningText    *string `json:"reasoning_text,omitempty"`
}

type namedField struct {
	name string // as JSON, the form it has in Origin.Extra
	text **string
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
func (m *chat) encodeMessage(msg *pluginapi.Message, _ bool) ([]byte, error) {
	if msg.Role == pluginapi.Assistant {
		return jsonline.Marshal(m.encodeAssistant(msg.Content))
	}
	var messages []message
	rest := msg.Content
	for ; len(rest) > 0 && rest[0].Type == pluginapi.ToolResultBlock; rest = rest[1:] {
		messages = append(messages, message{Role: "tool", ToolCallID: rest[0].ID, Content: joinText(rest[0].Content)})
	}
	if len(rest) > 0 {
		messages = append(messages, message{Role: "user", Content: encodeParts(rest)})
	}
	return elements(messages)
}

// elements returns a list as JSON, without its brackets.
func elements[T any](list []T) ([]byte, error) {
	array, err := jsonline.Marshal(list)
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
func (m *chat) encode(req *legal.Result) object {
	plan := m.Plan(req)
	body := object{"model": m.ID, "stream": m.Streams(), cmp.Or(m.MaxTokensField, "max_tokens"): plan.MaxTokens}
	if !m.Has(catalog.NoStreaming | catalog.NoStreamOptions) {
		body["stream_options"] = json.RawMessage(`{"include_usage":true}`)
	}
	if plan.Temperature != nil {
		body["temperature"] = plan.Temperature
	}
	if m.Has(catalog.ToolsNoEffort) && len(req.Tools) > 0 {
		plan.Effort = "none"
	}
	if plan.Effort != "" {
		body["reasoning_effort"] = plan.Effort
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

// unsigned stands for the signature of a call that another model made.
const unsigned = `{"google":{"thought_signature":"skip_thought_signature_validator"}}`

func (m *chat) encodeAssistant(content []pluginapi.Block) message {
	out := message{Role: "assistant", Content: joinText(content)}
	for i := range content {
		switch b := &content[i]; {
		case b.Type == pluginapi.ToolUseBlock:
			call := toolCall{ID: b.ID, Type: "function", Function: function{Name: b.Name, Arguments: string(b.JSON)}}
			if b.Origin != nil {
				call.ExtraContent = b.Origin.Extra
			} else if m.Has(catalog.SignsCalls) && out.ToolCalls == nil {
				call.ExtraContent = json.RawMessage(unsigned)
			}
			out.ToolCalls = append(out.ToolCalls, call)
		case b.Type == pluginapi.ReasoningBlock && bytes.HasPrefix(b.Origin.Extra, []byte("[")):
			out.ReasoningDetails = b.Origin.Extra
		case b.Type == pluginapi.ReasoningBlock:
			for _, field := range out.all() {
				if field.name == cmp.Or(string(b.Origin.Extra), `"reasoning_content"`) {
					*field.text = new(*cmp.Or(*field.text, new("")) + b.Text)
				}
			}
		}
	}
	switch always := m.Has(catalog.ReturnsReasoning) && !m.Has(catalog.NoPastReasoning); {
	case !always && out.ToolCalls == nil:
		out.reasoningFields = reasoningFields{} // other servers want it back only beside calls
	case always && out.reasoningFields == reasoningFields{} && out.ReasoningDetails == nil:
		out.ReasoningContent = new("")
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

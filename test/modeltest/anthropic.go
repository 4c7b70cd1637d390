package modeltest

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/agenthost/agenthost/pluginapi"
)

// anthropic is the Messages API.
type anthropic struct{ sse }

type anthropicRequest struct {
	Model       string
	Stream      bool
	MaxTokens   int `json:"max_tokens"`
	Temperature *float64
	Thinking    thinking
	Output      struct{ Effort string } `json:"output_config"`
	System      parts[anthropicBlock]
	Messages    []struct {
		Role    pluginapi.Role
		Content parts[anthropicBlock]
	}
	Tools []struct {
		Name, Description string
		Schema            json.RawMessage `json:"input_schema"`
		Cache             *struct{}       `json:"cache_control"`
	}
}

type anthropicBlock struct {
	Type, Text, Signature, Data, ID, Name, Title string

	Thinking  *string
	Input     json.RawMessage
	Content   parts[anthropicBlock]
	ToolUseID string    `json:"tool_use_id"`
	IsError   bool      `json:"is_error"`
	Cache     *struct{} `json:"cache_control"`
	Source    struct {
		MediaType string `json:"media_type"`
		Data      []byte
	}
}

func (anthropic) decode(r *http.Request, req *Request) error {
	var body anthropicRequest
	switch err := json.Unmarshal(req.Raw, &body); {
	case r.URL.Path != "/v1/messages":
		return fmt.Errorf("modeltest serves only /v1/messages, not %s", r.URL.Path)
	case r.Header.Get("Anthropic-Version") != "2023-06-01" || r.Header.Get("X-Api-Key")+r.Header.Get("Authorization") == "":
		return errors.New("the anthropic-version and x-api-key headers are required")
	case err != nil:
		return err
	case body.MaxTokens < 1:
		return errors.New("max_tokens: field required")
	}
	req.Model, req.MaxTokens, req.Temperature = body.Model, body.MaxTokens, body.Temperature
	req.Stream, req.Effort = body.Stream, body.Output.Effort
	body.Thinking.addTo(req)
	req.System = Text(decodeAnthropicBlocks(body.System, req))
	for _, m := range body.Messages {
		req.merge(m.Role, decodeAnthropicBlocks(m.Content, req))
	}
	for _, t := range body.Tools {
		req.Tools = append(req.Tools, Tool{t.Name, t.Description, t.Schema})
		if t.Cache != nil {
			req.CachePoints++
		}
	}
	if req.CachePoints > 4 {
		return errors.New("a maximum of 4 blocks with cache_control may be provided")
	}
	return nil
}

// decodeAnthropicBlocks turns what is malformed into a block that Check refuses.
func decodeAnthropicBlocks(blocks []anthropicBlock, req *Request) []pluginapi.Block {
	var content []pluginapi.Block
	for _, b := range blocks {
		if b.Cache != nil {
			req.CachePoints++
		}
		_, format, _ := strings.Cut(b.Source.MediaType, "/")
		block := pluginapi.Block{Type: pluginapi.OtherBlock}
		switch {
		case b.Type == "text":
			block = pluginapi.Text(b.Text)
		case b.Type == "image" || b.Type == "document":
			block = pluginapi.Block{Type: pluginapi.BlockType(b.Type), Format: format, Name: b.Title, Data: b.Source.Data}
		case b.Type == "tool_use":
			block = pluginapi.Block{Type: pluginapi.ToolUseBlock, ID: b.ID, Name: b.Name, JSON: b.Input}
		case b.Type == "tool_result":
			block = pluginapi.Block{Type: pluginapi.ToolResultBlock, ID: b.ToolUseID, IsError: b.IsError, Content: decodeAnthropicBlocks(b.Content, req)}
		case b.Type == "thinking" && b.Thinking != nil && b.Cache == nil:
			block = pluginapi.Block{Type: pluginapi.ReasoningBlock, Text: *b.Thinking, Origin: &pluginapi.Origin{Signature: b.Signature}}
		case b.Type == "redacted_thinking" && b.Cache == nil:
			block = pluginapi.Block{Type: pluginapi.ReasoningBlock, Data: []byte(b.Data)}
		}
		content = append(content, block)
	}
	return content
}

func (anthropic) events(req *Request, reply *Reply) ([]Event, int) {
	var events []Event
	add := func(name string, fields object) {
		fields["type"] = name
		events = append(events, Event{name, encode(fields)})
	}
	index := 0
	block := func(start object, kind, field, text string, last ...object) {
		add("content_block_start", object{"index": index, "content_block": start})
		for _, piece := range pieces(text) {
			add("content_block_delta", object{"index": index, "delta": object{"type": kind, field: piece}})
		}
		for _, delta := range last {
			add("content_block_delta", object{"index": index, "delta": delta})
		}
		add("content_block_stop", object{"index": index})
		index++
	}
	add("message_start", object{"message": object{
		"id": "msg_test", "type": "message", "role": "assistant", "model": req.Model, "content": []object{},
		"usage": object{
			"input_tokens": reply.uncachedTokens(), "output_tokens": 1,
			"cache_read_input_tokens": reply.Usage.CacheReadTokens, "cache_creation_input_tokens": reply.Usage.CacheWriteTokens,
		},
	}})
	add("ping", object{})
	if reply.Reasoning != "" {
		block(object{"type": "thinking", "thinking": "", "signature": ""}, "thinking_delta", "thinking", reply.Reasoning,
			object{"type": "signature_delta", "signature": req.Sign(len(req.Messages), reply.Reasoning)})
	}
	if reply.Text != "" {
		block(object{"type": "text", "text": ""}, "text_delta", "text", reply.Text)
	}
	head := len(events)
	for _, call := range reply.Calls {
		block(object{"type": "tool_use", "id": call.ID, "name": call.Name, "input": object{}}, "input_json_delta", "partial_json", call.Input)
	}
	stop := reply.Stop
	if stop == pluginapi.StopContentFiltered {
		stop = "refusal"
	}
	add("message_delta", object{"delta": object{"stop_reason": stop}, "usage": object{"output_tokens": reply.Usage.OutputTokens}})
	add("message_stop", object{})
	return events, head
}

func (anthropic) whole(req *Request, reply *Reply) object {
	content := []object{}
	if reply.Reasoning != "" {
		content = append(content, object{"type": "thinking", "thinking": reply.Reasoning, "signature": req.Sign(len(req.Messages), reply.Reasoning)})
	}
	if reply.Text != "" {
		content = append(content, object{"type": "text", "text": reply.Text})
	}
	for _, call := range reply.Calls {
		content = append(content, object{"type": "tool_use", "id": call.ID, "name": call.Name, "input": json.RawMessage(call.Input)})
	}
	return object{
		"id": "msg_test", "type": "message", "role": "assistant", "model": req.Model, "content": content, "stop_reason": reply.Stop,
		"usage": object{"input_tokens": reply.Usage.InputTokens, "output_tokens": reply.Usage.OutputTokens},
	}
}

func anthropicError(fault Fault, message string) object {
	name, _ := errorType(fault)
	return object{"type": "error", "error": object{"type": name, "message": message}}
}

func (anthropic) refuse(w http.ResponseWriter, fault Fault, message string) {
	_, status := errorType(fault)
	if fault == Unavailable {
		status = 529
	}
	writeJSON(w, status, anthropicError(fault, message))
}

func (anthropic) exception(fault Fault, message string) Event {
	return Event{"error", encode(anthropicError(fault, message))}
}

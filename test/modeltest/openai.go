package modeltest

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/agenthost/agenthost/pluginapi"
)

// openAI is Chat Completions.
type openAI struct{ sse }

type openAIRequest struct {
	Model               string
	Stream              bool
	MaxTokens           int `json:"max_tokens"`
	MaxCompletionTokens int `json:"max_completion_tokens"`
	Temperature         *float64
	Effort              string `json:"reasoning_effort"`
	Messages            []openAIMessage
	Tools               []struct{ Function openAIFunction }
	StreamOptions       struct {
		IncludeUsage bool `json:"include_usage"`
	} `json:"stream_options"`
}

type openAIMessage struct {
	Role       string
	Content    parts[openAIPart]
	Reasoning  *string `json:"reasoning_content"`
	ToolCallID string  `json:"tool_call_id"`
	ToolCalls  []struct {
		ID       string
		Function openAIFunction
	} `json:"tool_calls"`
}

type openAIFunction struct {
	Name, Description, Arguments string
	Parameters                   json.RawMessage
}

type openAIPart struct {
	Type, Text string
	Image      struct{ URL string } `json:"image_url"`
	File       struct {
		Filename string
		Data     string `json:"file_data"`
	}
}

func (openAI) decode(r *http.Request, req *Request) error {
	var body openAIRequest
	switch err := json.Unmarshal(req.Raw, &body); {
	case r.URL.Path != "/v1/chat/completions":
		return fmt.Errorf("modeltest serves only /v1/chat/completions, not %s", r.URL.Path)
	case err != nil:
		return err
	case !body.Stream && body.StreamOptions.IncludeUsage:
		return errors.New("the 'stream_options' parameter is only allowed when 'stream' is enabled")
	case body.MaxTokens > 0 && (strings.HasPrefix(body.Model, "o3") || strings.HasPrefix(body.Model, "gpt-5") || strings.HasPrefix(body.Model, "gpt-6")):
		return errors.New("'max_tokens' is not supported with this model, use 'max_completion_tokens' instead")
	case body.Tools != nil && len(body.Tools) == 0:
		return errors.New("'tools' is an empty array")
	}
	req.Model, req.Temperature, req.wantsUsage = body.Model, body.Temperature, body.StreamOptions.IncludeUsage
	req.MaxTokens = cmp.Or(body.MaxCompletionTokens, body.MaxTokens)
	for _, t := range body.Tools {
		req.Tools = append(req.Tools, Tool{t.Function.Name, t.Function.Description, t.Function.Parameters})
	}
	req.Stream, req.Effort = body.Stream, body.Effort
	for i, m := range body.Messages {
		if m.Role == "user" && i > 0 && body.Messages[i-1].Role == "tool" && req.modelIs("mistral") {
			return errors.New("unexpected role 'user' after role 'tool'")
		}
		if m.Role == "assistant" && m.Reasoning == nil && req.modelIs("deepseek-v4") {
			return errors.New("the `reasoning_content` in the thinking mode must be passed back to the API")
		}
		if err := m.addTo(req); err != nil {
			return err
		}
	}
	return nil
}

func (m *openAIMessage) addTo(req *Request) error {
	var content []pluginapi.Block
	if m.Reasoning != nil && *m.Reasoning != "" {
		content = append(content, pluginapi.Block{Type: pluginapi.ReasoningBlock, Text: *m.Reasoning})
	}
	for _, part := range m.Content {
		block, err := part.block()
		if err != nil {
			return err
		}
		if part.Type != "text" || part.Text != "" || len(m.ToolCalls) == 0 {
			content = append(content, block)
		}
	}
	for _, call := range m.ToolCalls {
		content = append(content, pluginapi.Block{Type: pluginapi.ToolUseBlock, ID: call.ID, Name: call.Function.Name, JSON: json.RawMessage(call.Function.Arguments)})
	}
	switch m.Role {
	case "system", "developer":
		req.System += Text(content)
	case "tool":
		req.merge(pluginapi.User, []pluginapi.Block{{Type: pluginapi.ToolResultBlock, ID: m.ToolCallID, Content: content}})
	default:
		req.merge(pluginapi.Role(m.Role), content)
	}
	return nil
}

func (p *openAIPart) block() (pluginapi.Block, error) {
	if p.Type == "text" {
		return pluginapi.Text(p.Text), nil
	}
	mediaType, encoded, ok := strings.Cut(p.Image.URL+p.File.Data, ";base64,")
	data, err := base64.StdEncoding.DecodeString(encoded)
	if !ok || err != nil {
		return pluginapi.Block{}, fmt.Errorf("a part of type %q has no base64 data URL", p.Type)
	}
	_, format, _ := strings.Cut(mediaType, "/")
	if p.Type == "file" {
		return pluginapi.Block{Type: pluginapi.DocumentBlock, Format: format, Name: p.File.Filename, Data: data}, nil
	}
	return pluginapi.Block{Type: pluginapi.ImageBlock, Format: format, Data: data}, nil
}

func (openAI) events(req *Request, reply *Reply) ([]Event, int) {
	var events []Event
	add := func(usage any, choices ...object) {
		chunk := object{"id": "chatcmpl-test", "object": "chat.completion.chunk", "created": 1, "model": req.Model, "usage": usage, "choices": append([]object{}, choices...)}
		events = append(events, Event{Data: encode(chunk)})
	}
	delta := func(delta object) { add(nil, object{"index": 0, "delta": delta, "finish_reason": nil}) }
	delta(object{"role": "assistant", "content": ""})
	for _, piece := range pieces(reply.Reasoning) {
		delta(object{"reasoning_content": piece})
	}
	for _, piece := range pieces(reply.Text) {
		delta(object{"content": piece})
	}
	head := len(events)
	for i, call := range reply.Calls {
		delta(object{"tool_calls": []object{{"index": i, "id": call.ID, "type": "function", "function": object{"name": call.Name, "arguments": ""}}}})
		for _, piece := range pieces(call.Input) {
			delta(object{"tool_calls": []object{{"index": i, "function": object{"arguments": piece}}}})
		}
	}
	add(nil, object{"index": 0, "delta": object{}, "finish_reason": finishReason(reply.Stop)})
	if u := reply.Usage; req.wantsUsage {
		add(object{
			"prompt_tokens": u.InputTokens, "completion_tokens": u.OutputTokens, "total_tokens": u.InputTokens + u.OutputTokens,
			"prompt_tokens_details": object{"cached_tokens": u.CacheReadTokens},
		})
	}
	return append(events, Event{Data: "[DONE]"}), head
}

func finishReason(stop pluginapi.StopReason) string {
	return cmp.Or(map[pluginapi.StopReason]string{
		pluginapi.StopEndTurn: "stop", pluginapi.StopSequence: "stop", pluginapi.StopToolUse: "tool_calls",
		pluginapi.StopMaxTokens: "length", pluginapi.StopContentFiltered: "content_filter",
	}[stop], string(stop))
}

func (openAI) whole(req *Request, reply *Reply) object {
	var calls []object
	for _, call := range reply.Calls {
		calls = append(calls, object{"id": call.ID, "type": "function", "function": object{"name": call.Name, "arguments": call.Input}})
	}
	message, u := object{"role": "assistant", "content": reply.Text, "reasoning_content": reply.Reasoning, "tool_calls": calls}, reply.Usage
	return object{
		"id": "chatcmpl-test", "object": "chat.completion", "created": 1, "model": req.Model,
		"choices": []object{{"index": 0, "message": message, "finish_reason": finishReason(reply.Stop)}},
		"usage":   object{"prompt_tokens": u.InputTokens, "completion_tokens": u.OutputTokens, "total_tokens": u.InputTokens + u.OutputTokens},
	}
}

func openAIError(fault Fault, message string) object {
	name, _ := errorType(fault)
	details := object{"message": message, "type": name, "code": nil}
	// Words of the script's own stand for a gateway, which has no such code.
	if strings.HasPrefix(message, Overflow.message(OpenAI)) {
		details["code"] = "context_length_exceeded"
	}
	return object{"error": details}
}

func (openAI) refuse(w http.ResponseWriter, fault Fault, message string) {
	_, status := errorType(fault)
	writeJSON(w, status, openAIError(fault, message))
}

func (openAI) exception(fault Fault, message string) Event {
	return Event{Data: encode(openAIError(fault, message))}
}

package modeltest

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws/protocol/eventstream"

	"github.com/agenthost/agenthost/pluginapi"
)

// bedrock is ConverseStream and Converse.
type bedrock struct{}

type bedrockRequest struct {
	System   []bedrockBlock
	Messages []struct {
		Role    pluginapi.Role
		Content []bedrockBlock
	}
	InferenceConfig struct {
		MaxTokens   int
		Temperature *float64
	}
	ToolConfig *struct {
		Tools []struct {
			CachePoint *struct{}
			ToolSpec   struct {
				Name        string
				Description *string
				InputSchema struct{ JSON json.RawMessage }
			}
		}
	}
	OutputConfig                 struct{ Effort string }
	AdditionalModelRequestFields struct{ Thinking thinking }
}

type bedrockBlock struct {
	Text            *string
	JSON            json.RawMessage
	CachePoint      *struct{}
	Image, Document *struct {
		Format, Name string
		Source       struct{ Bytes []byte }
	}
	ToolUse *struct {
		ToolUseID, Name string
		Input           json.RawMessage
	}
	ToolResult *struct {
		ToolUseID, Status string
		Content           []bedrockBlock
	}
	ReasoningContent *struct {
		ReasoningText   struct{ Text, Signature string }
		RedactedContent []byte
	}
}

func (bedrock) decode(r *http.Request, req *Request) error {
	path, isModel := strings.CutPrefix(r.URL.Path, "/model/")
	path, req.Stream = strings.CutSuffix(path, "-stream")
	id, isConverse := strings.CutSuffix(path, "/converse")
	if !isModel || !isConverse {
		return fmt.Errorf("modeltest serves only Converse, not %s", r.URL.Path)
	}
	if r.Header.Get("Authorization") == "" {
		return errors.New("missing authentication token")
	}
	var body bedrockRequest
	if err := json.Unmarshal(req.Raw, &body); err != nil {
		return err
	}
	req.Model, req.MaxTokens, req.Temperature = id, body.InferenceConfig.MaxTokens, body.InferenceConfig.Temperature
	req.Effort = body.OutputConfig.Effort
	body.AdditionalModelRequestFields.Thinking.addTo(req)
	system, err := decodeBedrockBlocks(body.System, req)
	if err != nil {
		return err
	}
	if req.System = Text(system); len(system) > 0 && req.System == "" {
		return errors.New("the text field in the system prompt is blank")
	}
	for i, m := range body.Messages {
		content, err := decodeBedrockBlocks(m.Content, req)
		if err != nil {
			return err
		}
		req.Messages = append(req.Messages, pluginapi.Message{ID: i, Role: m.Role, Content: content})
	}
	if err := body.decodeTools(req); err != nil {
		return err
	}
	if req.CachePoints > 4 || req.CachePoints > 0 && (!req.modelIs("claude", "nova", "application-inference-profile") || req.modelIs("claude-3-haiku")) {
		return errors.New("too many cache points, or this model does not support prompt caching")
	}
	return nil
}

func (body *bedrockRequest) decodeTools(req *Request) error {
	if body.ToolConfig == nil {
		return nil
	}
	for _, t := range body.ToolConfig.Tools {
		switch spec := t.ToolSpec; {
		case t.CachePoint != nil && req.modelIs("nova"):
			return errors.New("extraneous key [cachePoint] is not permitted in tools")
		case t.CachePoint != nil:
			req.CachePoints++
		case spec.Description != nil && *spec.Description == "":
			return errors.New("toolSpec.description must have length greater than or equal to 1")
		default:
			req.Tools = append(req.Tools, Tool{spec.Name, *cmp.Or(spec.Description, new(string)), spec.InputSchema.JSON})
		}
	}
	if len(req.Tools) == 0 {
		return errors.New("toolConfig.tools must have length greater than or equal to 1")
	}
	return nil
}

func decodeBedrockBlocks(blocks []bedrockBlock, req *Request) ([]pluginapi.Block, error) {
	var content []pluginapi.Block
	for i, b := range blocks {
		block := pluginapi.Block{Type: pluginapi.OtherBlock}
		switch {
		case b.CachePoint != nil:
			if i == 0 || blocks[i-1].ReasoningContent != nil {
				return nil, errors.New("a cache point cannot come first, or after a reasoning block")
			}
			if document := blocks[i-1].Document; document != nil && document.Format != "pdf" {
				return nil, errors.New("type: field required (a cache point cannot follow a document other than a PDF)")
			}
			if req.modelIs("nova") && blocks[i-1].Text == nil {
				return nil, errors.New("extraneous key [cachePoint] is not permitted")
			}
			req.CachePoints++
			continue
		case b.Text != nil:
			block = pluginapi.Text(*b.Text)
		case b.JSON != nil:
			block = pluginapi.Block{Type: pluginapi.JSONBlock, JSON: b.JSON}
		case b.Image != nil:
			block = pluginapi.Block{Type: pluginapi.ImageBlock, Format: b.Image.Format, Data: b.Image.Source.Bytes}
		case b.Document != nil:
			block = pluginapi.Block{Type: pluginapi.DocumentBlock, Format: b.Document.Format, Name: b.Document.Name, Data: b.Document.Source.Bytes}
		case b.ToolUse != nil:
			block = pluginapi.Block{Type: pluginapi.ToolUseBlock, ID: b.ToolUse.ToolUseID, Name: b.ToolUse.Name, JSON: b.ToolUse.Input}
		case b.ReasoningContent != nil:
			text := b.ReasoningContent.ReasoningText
			block = pluginapi.Block{Type: pluginapi.ReasoningBlock, Text: text.Text, Data: b.ReasoningContent.RedactedContent, Origin: &pluginapi.Origin{Signature: text.Signature}}
		case b.ToolResult != nil:
			points := req.CachePoints
			inner, err := decodeBedrockBlocks(b.ToolResult.Content, req)
			if err != nil || req.CachePoints > points {
				return nil, errors.New("a cache point cannot be inside a tool result")
			}
			if b.ToolResult.Status != "" && !req.modelIs("claude", "nova") {
				return nil, errors.New("this model doesn't support the status field")
			}
			block = pluginapi.Block{Type: pluginapi.ToolResultBlock, ID: b.ToolResult.ToolUseID, IsError: b.ToolResult.Status == "error", Content: inner}
		}
		content = append(content, block)
	}
	return content, nil
}

func (bedrock) events(req *Request, reply *Reply) ([]Event, int) {
	events := []Event{{"messageStart", `{"role":"assistant"}`}}
	index := 0
	add := func(name string, fields object) {
		fields["contentBlockIndex"] = index
		events = append(events, Event{name, encode(fields)})
	}
	delta := func(delta object) { add("contentBlockDelta", object{"delta": delta}) }
	stop := func() {
		add("contentBlockStop", object{})
		index++
	}
	if reply.Reasoning != "" {
		for _, piece := range pieces(reply.Reasoning) {
			delta(object{"reasoningContent": object{"text": piece}})
		}
		delta(object{"reasoningContent": object{"signature": req.Sign(len(req.Messages), reply.Reasoning)}})
		stop()
	}
	if reply.Text != "" {
		for _, piece := range pieces(reply.Text) {
			delta(object{"text": piece})
		}
		stop()
	}
	head := len(events)
	for _, call := range reply.Calls {
		add("contentBlockStart", object{"start": object{"toolUse": object{"toolUseId": call.ID, "name": call.Name}}})
		for _, piece := range pieces(call.Input) {
			delta(object{"toolUse": object{"input": piece}})
		}
		stop()
	}
	usage := object{"inputTokens": reply.uncachedTokens(), "outputTokens": reply.Usage.OutputTokens, "totalTokens": reply.Usage.InputTokens + reply.Usage.OutputTokens}
	if reply.uncachedTokens() < reply.Usage.InputTokens {
		usage["cacheReadInputTokens"], usage["cacheWriteInputTokens"] = reply.Usage.CacheReadTokens, reply.Usage.CacheWriteTokens
	}
	return append(events,
		Event{"messageStop", encode(object{"stopReason": reply.Stop})},
		Event{"metadata", encode(object{"usage": usage, "metrics": object{"latencyMs": 1}})},
	), head
}

func (bedrock) whole(_ *Request, reply *Reply) object {
	content, u := []object{}, reply.Usage
	if reply.Reasoning != "" {
		content = append(content, object{"reasoningContent": object{"reasoningText": object{"text": reply.Reasoning}}})
	}
	if reply.Text != "" {
		content = append(content, object{"text": reply.Text})
	}
	for _, call := range reply.Calls {
		content = append(content, object{"toolUse": object{"toolUseId": call.ID, "name": call.Name, "input": json.RawMessage(cmp.Or(call.Input, "{}"))}})
	}
	return object{
		"output": object{"message": object{"role": "assistant", "content": content}}, "stopReason": reply.Stop, "metrics": object{"latencyMs": 1},
		"usage": object{"inputTokens": u.InputTokens, "outputTokens": u.OutputTokens, "totalTokens": u.InputTokens + u.OutputTokens},
	}
}

func bedrockException(fault Fault) (name string, status int) {
	switch fault {
	case Throttled:
		return "ThrottlingException", http.StatusTooManyRequests
	case Unavailable:
		return "ServiceUnavailableException", http.StatusServiceUnavailable
	case Denied:
		return "AccessDeniedException", http.StatusForbidden
	}
	return "ValidationException", http.StatusBadRequest
}

func (bedrock) refuse(w http.ResponseWriter, fault Fault, message string) {
	name, status := bedrockException(fault)
	w.Header().Set("X-Amzn-Errortype", name)
	writeJSON(w, status, object{"message": message})
}

func (bedrock) exception(fault Fault, message string) Event {
	name, _ := bedrockException(fault)
	return Event{strings.ToLower(name[:1]) + name[1:], encode(object{"message": message})}
}

func (bedrock) contentType() string { return "application/vnd.amazon.eventstream" }

func (bedrock) frame(event Event) []byte {
	kind := "event"
	if strings.HasSuffix(event.Name, "Exception") {
		kind = "exception"
	}
	message := eventstream.Message{Payload: []byte(event.Data)}
	message.Headers.Set(":message-type", eventstream.StringValue(kind))
	message.Headers.Set(":"+kind+"-type", eventstream.StringValue(event.Name))
	message.Headers.Set(":content-type", eventstream.StringValue("application/json"))
	var frame bytes.Buffer
	if err := eventstream.NewEncoder().Encode(&frame, message); err != nil {
		panic(err)
	}
	return frame.Bytes()
}

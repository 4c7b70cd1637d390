package modeltest

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/agenthost/agenthost/pluginapi"
)

// responses is OpenAI's Responses API, for a client that may store nothing.
type responses struct{ openAI }

type responsesRequest struct {
	Model, Instructions string
	Stream              bool
	Store               *bool
	Include             []string
	MaxTokens           int `json:"max_output_tokens"`
	Temperature         *float64
	Reasoning           struct{ Effort string }
	Input               []responsesItem
	Tools               []struct {
		openAIFunction
		Type   string
		Strict *bool
	}
}

type responsesItem struct {
	Type, ID, Role, Name, Arguments, Output string

	CallID    string `json:"call_id"`
	Encrypted string `json:"encrypted_content"`
	Summary   []struct{ Text string }
	Content   parts[struct {
		Type, Text, Filename string
		Image                string `json:"image_url"`
		File                 string `json:"file_data"`
	}]
}

func (responses) decode(_ *http.Request, req *Request) error {
	var body responsesRequest
	switch err := json.Unmarshal(req.Raw, &body); {
	case err != nil:
		return err
	case body.Store == nil || *body.Store:
		return errors.New("store must be false for this organization")
	case body.MaxTokens < 16:
		return errors.New("invalid 'max_output_tokens': integer below minimum value")
	}
	req.Model, req.System, req.Stream, req.MaxTokens = body.Model, body.Instructions, body.Stream, body.MaxTokens
	req.Temperature, req.Effort, req.wantsReasoning = body.Temperature, body.Reasoning.Effort, slices.Contains(body.Include, "reasoning.encrypted_content")
	if req.wantsReasoning && req.modelIs("gpt-4o") {
		return errors.New("encrypted content is not supported with this model")
	}
	for i, t := range body.Tools {
		if t.Type != "function" || t.Name == "" || t.Strict == nil || *t.Strict {
			return fmt.Errorf("tools[%d] needs a type, a name at its top, and strict false", i)
		}
		req.Tools = append(req.Tools, Tool{t.Name, t.Description, t.Parameters})
	}
	for _, item := range body.Input {
		if err := item.addTo(req); err != nil {
			return err
		}
	}
	return nil
}

func (item *responsesItem) addTo(req *Request) error {
	switch item.Type {
	case "reasoning":
		text, sound := strings.CutPrefix(item.Encrypted, req.Model+" thought: ")
		if item.ID == "" || item.Summary == nil || !sound {
			return fmt.Errorf("the encrypted content for item %s could not be verified", item.ID)
		}
		req.merge(pluginapi.Assistant, []pluginapi.Block{{Type: pluginapi.ReasoningBlock, Text: text}})
	case "function_call":
		req.merge(pluginapi.Assistant, []pluginapi.Block{{Type: pluginapi.ToolUseBlock, ID: item.CallID, Name: item.Name, JSON: json.RawMessage(item.Arguments)}})
	case "function_call_output":
		req.merge(pluginapi.User, []pluginapi.Block{{Type: pluginapi.ToolResultBlock, ID: item.CallID, Content: []pluginapi.Block{pluginapi.Text(item.Output)}}})
	}
	for _, part := range item.Content {
		same := openAIPart{Type: strings.TrimPrefix(part.Type, "input_"), Text: part.Text}
		same.Image.URL, same.File.Filename, same.File.Data = part.Image, part.Filename, part.File
		block, err := same.block()
		if err != nil || item.Role == "assistant" && same.Type != part.Type {
			return fmt.Errorf("invalid value %q in a message of the %s", part.Type, item.Role)
		}
		req.merge(pluginapi.Role(item.Role), []pluginapi.Block{block})
	}
	return nil
}

func (responses) whole(req *Request, reply *Reply) object {
	output := []object{}
	if reply.Reasoning != "" {
		item := object{"type": "reasoning", "id": "rs_test", "summary": []object{{"type": "summary_text", "text": reply.Reasoning}}}
		if output = append(output, item); req.wantsReasoning {
			item["encrypted_content"] = req.Model + " thought: " + reply.Reasoning
		}
	}
	var phase any
	if req.modelIs("gpt-6") {
		phase = map[bool]string{true: "commentary", false: "final_answer"}[len(reply.Calls) > 0]
	}
	if reply.Text != "" {
		output = append(output, object{
			"type": "message", "id": "msg_test", "role": "assistant", "status": "completed", "phase": phase,
			"content": []object{{"type": "output_text", "text": reply.Text, "annotations": []object{}}},
		})
	}
	for _, call := range reply.Calls {
		output = append(output, object{"type": "function_call", "id": "fc_" + call.ID, "call_id": call.ID, "name": call.Name, "arguments": call.Input})
	}
	u := reply.Usage
	response := object{
		"id": "resp_test", "object": "response", "created_at": 1, "model": req.Model, "status": "completed", "output": output,
		"parallel_tool_calls": true, "tool_choice": "auto", "tools": []object{},
		"usage": object{
			"input_tokens": u.InputTokens, "output_tokens": u.OutputTokens, "total_tokens": u.InputTokens + u.OutputTokens,
			"input_tokens_details": object{"cached_tokens": u.CacheReadTokens, "cache_write_tokens": u.CacheWriteTokens}, "output_tokens_details": object{"reasoning_tokens": 0},
		},
	}
	if reason := finishReason(reply.Stop); reason != "stop" && reason != "tool_calls" {
		response["status"], response["incomplete_details"] = "incomplete", object{"reason": cmp.Or(map[string]string{"length": "max_output_tokens"}[reason], reason)}
	}
	return response
}

func (r responses) events(req *Request, reply *Reply) (events []Event, head int) {
	add := func(name string, fields object) {
		fields["type"], fields["sequence_number"] = "response."+name, len(events)
		events = append(events, Event{"response." + name, encode(fields)})
	}
	response := r.whole(req, reply)
	for i, item := range response["output"].([]object) {
		start, kind, text := maps.Clone(item), "function_call_arguments", item["arguments"]
		switch item["type"] {
		case "reasoning":
			start["summary"], start["encrypted_content"], kind, text = []object{}, "not yet whole", "reasoning_summary_text", reply.Reasoning
		case "message":
			start["content"], kind, text = []object{}, "output_text", reply.Text
		default:
			start["arguments"] = ""
		}
		add("output_item.added", object{"output_index": i, "item": start})
		for _, piece := range pieces(text.(string)) {
			add(kind+".delta", object{"output_index": i, "item_id": item["id"], "content_index": 0, "summary_index": 0, "logprobs": []object{}, "delta": piece})
		}
		if item["type"] != "function_call" {
			head = len(events)
		}
		add("output_item.done", object{"output_index": i, "item": item})
	}
	add(response["status"].(string), object{"response": response})
	return events, head
}

func (responses) exception(fault Fault, message string) Event {
	details := openAIError(fault, message)["error"].(object)
	return Event{"error", encode(object{"type": "error", "code": cmp.Or(details["code"], details["type"]), "message": message})}
}

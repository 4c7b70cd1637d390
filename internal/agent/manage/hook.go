package manage

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/agenthost/agenthost/internal/agent/dispatch"
	"github.com/agenthost/agenthost/internal/agent/turn"
	"github.com/agenthost/agenthost/internal/base/jsonline"
	api "github.com/agenthost/agenthost/pluginapi"
)

// hookInput is the part of a call that a user can give. Its blocks have bodies.
type hookInput struct {
	Message    *api.Message   `json:"message"`
	Tool       *api.ToolCall  `json:"tool"`
	Result     *api.Block     `json:"result"`
	Event      *api.Event     `json:"event"`
	StopReason api.StopReason `json:"stop_reason"`
	Usage      api.Usage      `json:"usage"`
	Error      string         `json:"error"`
	Retries    int            `json:"retries"`
	// History is the conversation so far.
	History []api.Message `json:"history"`
}

// sampleFor returns an input that has all the fields which a hook's call must have.
func sampleFor(hook api.Hook) string {
	const (
		content = `"content":[{"type":"text","text":"Hello"}]`
		prompt  = `{"role":"user",` + content + `}`
		tool    = `"tool":{"name":"example","input":{}}`
	)
	switch hook {
	case api.BeforeInvocation, api.MessageAdded:
		return `{"message":` + prompt + `}`
	case api.AfterModel, api.AfterInvocation:
		return `{"message":{"role":"assistant",` + content + `},"stop_reason":"end_turn"}`
	case api.BeforeTool, api.AuthorizeTool:
		return `{` + tool + `}`
	case api.AfterTool:
		return `{` + tool + `,"result":{` + content + `}}`
	case api.StreamEvent:
		return `{"event":{"type":"text","text":"Hello"}}`
	}
	return `{"history":[` + prompt + `]}`
}

// decodeHookInput takes the fields that the user has left out from the sample.
func decodeHookInput(hook api.Hook, call Call) (input hookInput, err error) {
	fields := map[string]json.RawMessage{}
	_ = json.Unmarshal([]byte(sampleFor(hook)), &fields) // it is an object
	if call.SessionID != "" {
		delete(fields, "history")
	}
	var given map[string]json.RawMessage
	_ = json.Unmarshal(call.Input, &given) // an object too, or empty
	for key, value := range given {
		if string(value) != "null" {
			fields[key] = value
		}
	}
	whole, _ := json.Marshal(fields)
	decoder := json.NewDecoder(bytes.NewReader(whole))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&input); err != nil {
		return input, fmt.Errorf("the input: %w; one for %s looks like this:\n  %s", err, hook, sampleFor(hook))
	}
	if input.Tool != nil {
		input.Tool.ID = cmp.Or(input.Tool.ID, "call_1")
		if input.Tool.Input == nil {
			input.Tool.Input = json.RawMessage("{}")
		}
		if input.Result != nil {
			input.Result.Type, input.Result.ID = api.ToolResultBlock, input.Tool.ID
		}
	}
	if call.SessionID != "" && input.History != nil {
		return input, errors.New(`the session has a history of its own: leave out "history", or --session`)
	}
	return input, nil
}

func callHook(ctx context.Context, t *turn.Turn, chosen target, call Call) (*api.Reply, error) {
	input, err := decodeHookInput(chosen.hook, call)
	if err != nil {
		return nil, err
	}
	for _, message := range input.History {
		if message.Role != api.User && message.Role != api.Assistant {
			return nil, fmt.Errorf(`the input: a message of "history" has the role %q; use "user" or "assistant"`, message.Role)
		}
		if _, err := t.Session.Append(ctx, message.Role, message.Content, nil); err != nil {
			return nil, err
		}
	}
	hooks := dispatch.New(t)
	t.Request.TaskID = lastPrompt(t.Session.View().Messages())
	t.Request.Begin(1, t.Config.Agent.Instruction)
	reply, called, err := hooks.Try(ctx, chosen.plugin, &api.Call{
		Hook: chosen.hook, Message: input.Message, Tool: input.Tool, Result: input.Result, Event: input.Event,
		StopReason: input.StopReason, Usage: input.Usage, Error: input.Error, Retries: input.Retries,
	})
	switch {
	case err != nil:
		return nil, Failure{Err: fmt.Errorf("plugin %s failed at %s: %w", chosen.plugin.Name(), chosen.hook, err)}
	case !called:
		return nil, notWanted(chosen)
	}
	return &reply, nil
}

func lastPrompt(messages []api.Message) int {
	for _, m := range slices.Backward(messages) {
		if m.Role == api.User && !slices.ContainsFunc(m.Content, func(b api.Block) bool { return b.Type == api.ToolResultBlock }) {
			return m.ID
		}
	}
	return 0
}

func notWanted(chosen target) error {
	var filters []api.Filter
	for _, s := range chosen.plugin.Manifest.Hooks {
		if s.Hook == chosen.hook {
			filters = append(filters, s.Filter)
		}
	}
	text, _ := jsonline.Marshal(filters) // plain data
	return fmt.Errorf("%s was not called, as the input matches none of its filters for %s: %s\nAn input looks like this: %s",
		chosen.plugin.Name(), chosen.hook, text, sampleFor(chosen.hook))
}

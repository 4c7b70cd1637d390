package plugin

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"

	"github.com/agenthost/agenthost/internal/plugin/mcpcontent"
	"github.com/agenthost/agenthost/internal/plugin/sandbox"
	api "github.com/agenthost/agenthost/pluginapi"
)

const toolsChangedImport = "notify_tool_list_changed"

// servletHost serves hyper-mcp's host functions for one call.
type servletHost struct {
	policy       *sandbox.Policy
	caller       Caller // nil while the module is being described
	toolsChanged bool
	logged       int
}

func (h *servletHost) serve(ctx context.Context, name string, input []byte) ([]byte, error) {
	switch name {
	case toolsChangedImport:
		h.toolsChanged = true
	case "notify_logging_message", "notify_progress":
		h.log(input)
	case "notify_prompt_list_changed", "notify_resource_list_changed", "notify_resource_updated", "notify_url_elicitation_completed":
	case "list_roots":
		return h.roots()
	case "create_message":
		return h.sample(ctx, input)
	case "create_elicitation":
		return []byte(`{"action":"decline"}`), nil
	case "get_keyring_secret": // nothing is how hyper-mcp refuses
	case "get_access_token":
		return []byte("null"), nil
	case "config_get":
		return []byte(h.policy.Config[string(input)]), nil
	default:
		return nil, fmt.Errorf("it called the host function %.80q, which this host does not have", name)
	}
	return nil, nil
}

func (h *servletHost) log(notification []byte) {
	const maxMessages = 100
	if h.logged++; h.caller != nil && h.logged <= maxMessages {
		h.caller.Log("info", fmt.Sprintf("%.8000s", notification))
	}
}

// roots lists the granted folders, by the paths that the guest uses.
func (h *servletHost) roots() ([]byte, error) {
	roots := []map[string]string{}
	for _, mount := range h.policy.Mounts {
		roots = append(roots, map[string]string{"uri": (&url.URL{Scheme: "file", Path: mount.Guest}).String()})
	}
	return json.Marshal(map[string]any{"roots": roots})
}

// sample puts MCP's sampling request to the model service.
func (h *servletHost) sample(ctx context.Context, input []byte) ([]byte, error) {
	if h.caller == nil {
		return nil, errors.New("it asked the model, which it can do only in a tool call")
	}
	var asked struct {
		SystemPrompt string
		MaxTokens    int
		Messages     []struct {
			Role    api.Role
			Content mcpcontent.Item
		}
	}
	if err := decodeSaid(input, &asked); err != nil {
		return nil, fmt.Errorf("its request for the model is malformed: %w", err)
	}
	request := api.ServiceRequest{Method: api.ModelCall, Instruction: asked.SystemPrompt, MaxTokens: asked.MaxTokens}
	var content mcpcontent.Reader
	for _, m := range asked.Messages {
		request.Messages = append(request.Messages, api.Message{Role: m.Role, Content: []api.Block{content.Block(m.Content)}})
	}
	response, _, err := h.caller.Service(ctx, request, nil)
	if err != nil {
		return nil, err
	}
	if response.Error != "" {
		return nil, errors.New("its request for the model failed: " + response.Error)
	}
	return json.Marshal(map[string]any{"role": api.Assistant, "model": "agenthost", "content": map[string]string{"type": "text", "text": response.Text}})
}

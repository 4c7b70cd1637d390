package dispatch

import (
	"bytes"
	"context"
	"errors"
	"fmt"

	"github.com/agenthost/agenthost/internal/agent/turn"
	"github.com/agenthost/agenthost/internal/base/budget"
	"github.com/agenthost/agenthost/internal/base/contract"
	"github.com/agenthost/agenthost/internal/base/jsonline"
	"github.com/agenthost/agenthost/internal/base/termsafe"
	"github.com/agenthost/agenthost/internal/model"
	"github.com/agenthost/agenthost/internal/plugin"
	"github.com/agenthost/agenthost/internal/plugin/sandbox"
	"github.com/agenthost/agenthost/internal/storage/history"
	"github.com/agenthost/agenthost/internal/storage/memory"
	api "github.com/agenthost/agenthost/pluginapi"
)

// Limits on one call. The model and memory services pause the deadline, so only
// a count bounds them.
const (
	maxModelCalls = 16
	maxSearches   = 16
	maxSaved      = 1000
	maxNoteBytes  = 16 << 10
	maxHeldBytes  = 256 << 20
)

// caller serves one run of one plugin.
type caller struct {
	d      *Dispatcher
	plugin *plugin.Plugin
	bodies contract.Bodies
	place  *Place
	reason string

	putBytes, heldBytes  int64
	modelCalls, searches int
	saved                []string
	// acted says that the run has sent a request or changed a file.
	acted bool
}

// TurnOf returns the turn that makes a call.
func TurnOf(c plugin.Caller) *turn.Turn { return c.(*caller).d.Turn }

// ReasonOf returns what the user added to the call's last answer.
func ReasonOf(c plugin.Caller) string { return c.(*caller).reason }

func (c *caller) Acted() { c.acted = true }

func (c *caller) Conversation() string { return c.d.Conversation() }

func (c *caller) Log(level, message string) {
	event := api.Event{Type: api.LogEvent, Plugin: c.plugin.Name(), Text: termsafe.Strip(message)}
	if level == "warn" || level == "error" {
		event.Type, event.Text = api.WarningEvent, "plugin "+event.Plugin+": "+event.Text
	}
	c.d.Emit(event)
}

// discard undoes the only write that cannot wait for the reply.
func (c *caller) discard(ctx context.Context) {
	for _, reference := range c.saved {
		if err := c.d.Storage.Artifacts.Delete(context.WithoutCancel(ctx), c.d.Owner, reference); err != nil {
			c.Log("warn", "an artifact of a failed call stays behind: "+err.Error())
		}
	}
	c.saved = nil
}

func (c *caller) overMaxOutput() error {
	return fmt.Errorf("its output is over the limit of %d bytes (max_output)", c.plugin.Entry.MaxOutput)
}

func (c *caller) Service(ctx context.Context, request api.ServiceRequest, body []byte) (api.ServiceResponse, []byte, error) {
	if service, needed := contract.ServiceOf(request.Method); needed && !c.plugin.Granted(service) {
		return api.ServiceResponse{}, nil, c.plugin.NotGranted(service)
	}
	if c.putBytes += int64(len(body)); c.putBytes > c.plugin.Entry.MaxOutput {
		return api.ServiceResponse{}, nil, c.overMaxOutput()
	}
	if c.bodies.Full() {
		return api.ServiceResponse{}, nil, errors.New("it took too many handles in one call")
	}
	response, data, err := c.serve(ctx, request, body)
	if err != nil {
		return api.ServiceResponse{Error: err.Error(), Overflow: model.IsOverflow(err)}, nil, ctx.Err()
	}
	return response, data, nil
}

func (c *caller) serve(ctx context.Context, request api.ServiceRequest, body []byte) (response api.ServiceResponse, data []byte, err error) {
	switch request.Method {
	case api.BodyRead:
		data, err = c.bodies.Read(request.Handle, request.Offset, request.Length)
	case api.BodyPut:
		// Twice, as it is copied again if it becomes text.
		if err = budget.Spend(ctx, 2*int64(len(body))); err == nil {
			response.Handle = c.bodies.Hold(bytes.Clone(body))
		}
	case api.StateGet, api.StateAll, api.HistoryList, api.ToolsList:
		response, err = c.readSession(request)
	case api.ArtifactsPut:
		response.Reference, err = c.saveArtifact(ctx, request)
	case api.ArtifactsOpen:
		response, err = c.openArtifact(ctx, request.Reference)
	case api.ArtifactsList:
		response.Artifacts, err = c.listArtifacts(ctx)
	case api.MemorySearch:
		response.Memories, err = c.searchMemory(ctx, request)
	case api.ModelCall:
		response, err = c.callModel(ctx, request)
	default:
		err = fmt.Errorf("there is no method %.40q", request.Method)
	}
	return response, data, err
}

func (c *caller) readSession(request api.ServiceRequest) (response api.ServiceResponse, err error) {
	c.d.mu.Lock()
	defer c.d.mu.Unlock()
	switch request.Method {
	case api.StateGet:
		response.Value, _ = c.d.Session.State().Get(request.Key)
	case api.StateAll:
		response.Value, err = jsonline.Marshal(c.d.Session.State().All())
	case api.ToolsList:
		for _, tool := range c.d.Request.Tools.Tools {
			response.Tools = append(response.Tools, api.ToolInfo{Name: tool.Name, Description: tool.Spec.Description, Plugin: tool.Plugin.Name()})
		}
	default:
		response.Messages = c.bodies.DescribeMessages(contract.Slice(c.d.Request.Messages(), request.Offset, request.Length))
	}
	return response, err
}

// searchMemory takes the user from the session: a plugin has no way to name one.
func (c *caller) searchMemory(ctx context.Context, request api.ServiceRequest) ([]api.Memory, error) {
	if c.searches++; c.searches > maxSearches {
		return nil, fmt.Errorf("one call can search memory %d times", maxSearches)
	}
	// A user's first search reads all of their sessions.
	defer sandbox.PauseDeadline(ctx)()
	return c.d.Storage.Memory.Search(ctx, memory.Query{
		App: c.d.Session.App(), User: c.d.UserID, Session: c.d.SessionID, Text: request.Query, Limit: request.Length,
		Warn: func(text string) { c.Log("warn", text) },
	})
}

func (c *caller) callModel(ctx context.Context, request api.ServiceRequest) (api.ServiceResponse, error) {
	if c.d.Model == nil {
		return api.ServiceResponse{}, errors.New("the agent runs without a model")
	}
	if c.modelCalls++; c.modelCalls > maxModelCalls {
		return api.ServiceResponse{}, fmt.Errorf("one call can ask the model %d times", maxModelCalls)
	}
	messages, err := c.bodies.ResolveMessages(request.Messages, c.plugin.Entry.MaxOutput)
	if err != nil {
		return api.ServiceResponse{}, fmt.Errorf("the messages: %w", err)
	}
	defer sandbox.PauseDeadline(ctx)()
	reply, err := c.d.Model.Stream(ctx, &model.Request{
		System: request.Instruction, Messages: messages, MaxTokens: max(request.MaxTokens, 0), Conversation: c.Conversation(),
	}, func(delta model.Delta) {
		if delta.Kind == model.DeltaRetry {
			c.d.Emit(api.Event{Type: api.ProgressEvent, Plugin: c.plugin.Name(), Text: delta.Text + "; trying again"})
		}
	})
	if reply != nil {
		c.Spend(reply.Usage)
	}
	if err != nil {
		return api.ServiceResponse{}, err
	}
	return api.ServiceResponse{Text: history.Text(reply.Content), StopReason: reply.StopReason}, nil
}

// Spend counts tokens that the plugin has used towards the turn's.
func (c *caller) Spend(usage api.Usage) {
	c.d.mu.Lock()
	defer c.d.mu.Unlock()
	c.d.usage[c.plugin.Name()] = c.d.usage[c.plugin.Name()].Add(usage)
}

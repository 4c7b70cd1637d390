package host

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"maps"
	"sync"

	"github.com/agenthost/agenthost/internal/agent/dispatch"
	"github.com/agenthost/agenthost/internal/agent/loop"
	"github.com/agenthost/agenthost/internal/agent/telemetry"
	"github.com/agenthost/agenthost/internal/base/jsonline"
	"github.com/agenthost/agenthost/pluginapi"
)

// unlimitedContext stands in for the context size where there is no model.
const unlimitedContext = 1 << 30

// Tool is a tool as the model is offered it.
type Tool struct {
	pluginapi.ToolSpec
	// Plugin names the entry that provides it.
	Plugin string `json:"plugin"`
}

// directCalls is the one conversation of all the CallTool calls that name no session.
type directCalls struct {
	mu      sync.Mutex
	runID   string
	private map[string]map[string]json.RawMessage
}

// Tools lists the tools that a new conversation is offered, with the changes
// that plugins have made in calls of CallTool that had no session.
func (a *Agent) Tools() []Tool {
	g, err := a.acquire()
	if err != nil {
		return nil
	}
	defer a.release(g)
	a.direct.mu.Lock()
	box := dispatch.RestoreTools(g.plugins, a.direct.private[dispatch.ToolsPrivate])
	a.direct.mu.Unlock()
	tools := make([]Tool, len(box.Tools))
	for i, tool := range box.ForModel {
		spec := box.Tools[i].Spec
		spec.Name, spec.Schema = tool.Name, tool.Schema
		tools[i] = Tool{spec, box.Tools[i].Plugin.Name()}
	}
	return tools
}

// CallTool runs one tool with no model, through the tool hooks and the schema
// check, and returns its tool_result block. A tool's failure is in that block,
// not in the error. Of the turn, only SessionID, UserID, Wait, OnEvent and Ask
// count. Calls without a session share one conversation.
func (a *Agent) CallTool(ctx context.Context, turn Turn, name string, arguments json.RawMessage) (pluginapi.Block, error) {
	var fields map[string]json.RawMessage
	if len(arguments) > 0 && json.Unmarshal(arguments, &fields) != nil {
		return pluginapi.Block{}, invalid(errors.New("the arguments must be a JSON object"))
	}
	if fields == nil {
		arguments = json.RawMessage("{}")
	}
	arguments, _ = jsonline.Marshal(arguments) // valid by now

	ctx, span := telemetry.DirectCall(ctx)
	defer span.End()
	direct := &a.direct
	direct.mu.Lock()
	if direct.runID == "" {
		direct.runID, direct.private = rand.Text(), map[string]map[string]json.RawMessage{}
	}
	before := maps.Clone(direct.private)
	direct.mu.Unlock()
	in, leave, err := a.enter(ctx, turn, direct.runID)
	if err != nil {
		return pluginapi.Block{}, err
	}
	defer leave()
	if turn.SessionID == "" {
		for owner, values := range before {
			in.Session.SetPrivate(owner, values)
		}
		defer direct.keepChanges(in, before)
	}
	return loop.CallTool(withParent(ctx, in), in, pluginapi.Block{Type: pluginapi.ToolUseBlock, ID: "call_" + rand.Text()[:12], Name: name, JSON: arguments})
}

// keepChanges leaves alone what this call did not change, as another may have.
func (d *directCalls) keepChanges(in loop.Input, before map[string]map[string]json.RawMessage) {
	owners := []string{dispatch.ToolsPrivate}
	for _, p := range in.Plugins.Plugins {
		owners = append(owners, p.Name())
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, owner := range owners {
		now := in.Session.Private(owner)
		if !maps.EqualFunc(now, before[owner], func(a, b json.RawMessage) bool { return string(a) == string(b) }) {
			d.private[owner] = now
		}
	}
}

package agent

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
	"github.com/agenthost/agenthost/internal/agent/turn"
	"github.com/agenthost/agenthost/internal/base/jsonline"
	"github.com/agenthost/agenthost/internal/plugin"
	"github.com/agenthost/agenthost/pluginapi"
)

// directCalls is the one conversation of all the CallTool calls that name no session.
type directCalls struct {
	mu      sync.Mutex
	runID   string
	private map[string]map[string]json.RawMessage
}

// Toolbox is what a new conversation is offered, with the changes that plugins
// have made in calls that had no session.
func (a *Agent) Toolbox() *plugin.Toolbox {
	g, err := a.acquire()
	if err != nil {
		return &plugin.Toolbox{}
	}
	defer a.release(g)
	a.direct.mu.Lock()
	defer a.direct.mu.Unlock()
	return dispatch.RestoreTools(g.Plugins, a.direct.private[dispatch.ToolsPrivate])
}

// CallTool runs one tool with no model.
func (a *Agent) CallTool(ctx context.Context, options turn.Options, name string, arguments json.RawMessage) (pluginapi.Block, error) {
	var fields map[string]json.RawMessage
	if len(arguments) > 0 && json.Unmarshal(arguments, &fields) != nil {
		return pluginapi.Block{}, Invalid(errors.New("the arguments must be a JSON object"))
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
	options.RunID, options.Keep = direct.runID, true
	direct.mu.Unlock()
	t, ctx, err := a.Begin(ctx, options)
	if err != nil {
		return pluginapi.Block{}, err
	}
	defer t.Close()
	if t.SessionID == "" {
		for owner, values := range before {
			t.Session.SetPrivate(owner, values)
		}
		defer direct.keepChanges(t, before)
	}
	return loop.CallTool(ctx, t, pluginapi.Block{Type: pluginapi.ToolUseBlock, ID: "call_" + rand.Text()[:12], Name: name, JSON: arguments})
}

// keepChanges leaves alone what this call did not change, as another may have.
func (d *directCalls) keepChanges(t *turn.Turn, before map[string]map[string]json.RawMessage) {
	owners := []string{dispatch.ToolsPrivate}
	for _, p := range t.Plugins.Plugins {
		owners = append(owners, p.Name())
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, owner := range owners {
		now := t.Session.Private(owner)
		if !maps.EqualFunc(now, before[owner], func(a, b json.RawMessage) bool { return string(a) == string(b) }) {
			d.private[owner] = now
		}
	}
}

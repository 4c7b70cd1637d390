package dispatch

import (
	"context"
	"encoding/json"
	"errors"
	"math"
	"slices"
	"time"

	"github.com/agenthost/agenthost/internal/agent/telemetry"
	"github.com/agenthost/agenthost/internal/base/jsonline"
	"github.com/agenthost/agenthost/internal/plugin"
	api "github.com/agenthost/agenthost/pluginapi"
)

// ToolsPrivate is the private store of the host itself: no plugin has this name.
const ToolsPrivate = "(tools)"

// changedTools is a tool list that a plugin set while it ran. It holds for the
// session, as long as the module stays the same.
type changedTools struct {
	Digest string         `json:"digest"`
	Offers []plugin.Offer `json:"offers"`
}

// RestoreTools returns the tools on offer in a conversation, given its private
// store of the name ToolsPrivate.
func RestoreTools(plugins *plugin.Set, stored map[string]json.RawMessage) *plugin.Toolbox {
	toolbox := plugins.Toolbox()
	for _, p := range plugins.Plugins {
		var changed changedTools
		if raw := stored[p.Name()]; raw == nil || json.Unmarshal(raw, &changed) != nil || changed.Digest != p.Digest {
			continue
		}
		specs := make([]api.ToolSpec, len(changed.Offers))
		for i, offer := range changed.Offers {
			specs[i] = offer.Spec
		}
		toolbox, _ = toolbox.With(p, specs, changed.Offers) // it warned when the list was set
	}
	return toolbox
}

// FollowServers takes up the tool lists that MCP servers have now. No tool may be running.
func (d *Dispatcher) FollowServers() {
	if base := d.Plugins.Toolbox(); base != d.baseTools {
		d.baseTools, d.Request.Tools = base, RestoreTools(d.Plugins, d.Session.Private(ToolsPrivate))
	}
	for _, warning := range d.Plugins.TakeWarnings() {
		d.Warn(warning)
	}
}

func (d *Dispatcher) changeTools(p *plugin.Plugin, specs []api.ToolSpec) {
	var warnings []string
	d.Request.Tools, warnings = d.Request.Tools.With(p, specs, d.Request.Tools.Offers(p.Name()))
	for _, warning := range warnings {
		d.Emit(api.Event{Type: api.WarningEvent, Plugin: p.Name(), Text: warning})
	}
	stored := d.Session.Private(ToolsPrivate)
	// It cannot fail: the specs were decoded from JSON.
	stored[p.Name()], _ = jsonline.Marshal(changedTools{Digest: p.Digest, Offers: d.Request.Tools.Offers(p.Name())})
	d.Session.SetPrivate(ToolsPrivate, stored)
}

// ToolRun is a tool that has been started.
type ToolRun struct {
	d          *Dispatcher
	done       chan struct{}
	invocation *invocation
	held       int64 // of the memory budget
}

// StartTool runs a tool in the background, and calls onDone when it has ended.
func (d *Dispatcher) StartTool(ctx context.Context, tool *plugin.Tool, use api.ToolCall, place *Place, onDone func()) *ToolRun {
	call := api.Call{Hook: api.RunTool, Tool: &use}
	if d.storesLargeResults(use) {
		call.WholeUpTo = int(min(tool.Plugin.Entry.MaxOutput, math.MaxInt32))
	}
	use.Name = tool.Spec.Name // filters know the model's name for it, and the plugin its own
	d.measure(&call)
	run := &ToolRun{d: d, done: make(chan struct{})}
	// Calls that share an instance's memory keep their order.
	before := d.lastRun[tool.Plugin]
	if tool.Plugin.KeepsState() {
		d.lastRun[tool.Plugin] = run
	}
	d.Go(func() {
		defer onDone()
		defer close(run.done)
		if before != nil {
			<-before.done
		}
		ctx, end := telemetry.Tool(ctx, tool.Plugin.Name(), tool.Name, use.ID)
		run.invocation = d.invoke(ctx, tool.Plugin, call, true, place)
		run.Keep(run.invocation.reply.Content)
		end(run.invocation.reply, run.invocation.err)
	})
	return run
}

// storesLargeResults reports whether an offloader stands ready for this tool's results.
func (d *Dispatcher) storesLargeResults(use api.ToolCall) bool {
	return slices.ContainsFunc(d.Plugins.Subscribers(api.AfterTool), func(p *plugin.Plugin) bool { return p.Offloads(use) })
}

// Keep says what the tool's result now is, for the memory budget.
func (r *ToolRun) Keep(content []api.Block) { r.held = r.d.HoldResult(content, r.held) }

// Done reports whether Finish would return without waiting for the tool.
func (r *ToolRun) Done() bool {
	select {
	case <-r.done:
		return true
	default:
		return false
	}
}

// Finish waits for the tool and commits its reply. Finishing the tools of one
// reply in call order makes their writes land in that order.
func (r *ToolRun) Finish(ctx context.Context) (api.Reply, time.Duration, error) {
	<-r.done
	reply, err := r.d.settle(ctx, r.invocation)
	// A tool's error goes to the model, but only the user can give a grant.
	if _, ungranted := errors.AsType[*plugin.GrantError](err); ungranted {
		r.invocation.caller.Log("warn", err.Error())
	}
	took := r.invocation.took
	r.invocation = nil // it holds another copy of a large result
	return reply, took, err
}

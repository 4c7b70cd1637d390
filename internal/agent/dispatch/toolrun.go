package dispatch

import (
	"context"
	"errors"
	"math"
	"slices"
	"time"

	"github.com/agenthost/agenthost/internal/agent/telemetry"
	"github.com/agenthost/agenthost/internal/plugin"
	api "github.com/agenthost/agenthost/pluginapi"
)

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

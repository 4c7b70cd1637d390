// Package dispatch calls the plugins of one turn: it picks a hook's
// subscribers, serves them under their grants, and commits each reply whole or
// not at all.
package dispatch

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"sync"

	"github.com/agenthost/agenthost/internal/agent/telemetry"
	"github.com/agenthost/agenthost/internal/agent/turn"
	"github.com/agenthost/agenthost/internal/base/contract"
	"github.com/agenthost/agenthost/internal/base/termsafe"
	"github.com/agenthost/agenthost/internal/base/tokens"
	"github.com/agenthost/agenthost/internal/plugin"
	api "github.com/agenthost/agenthost/pluginapi"
)

// MaxRetries is how often hooks may have one step repeated.
const MaxRetries = 5

// Dispatcher serves one turn. One goroutine calls its methods; only the tools
// that it starts run beside that one.
type Dispatcher struct {
	*turn.Turn
	// muted holds the stream observers that failed: they would fail, and be
	// reported, again for every few characters.
	muted   map[*plugin.Plugin]bool
	lastRun map[*plugin.Plugin]*ToolRun
	// baseTools is the toolbox before the conversation's own changes.
	baseTools *plugin.Toolbox

	// mu is held to change what running tools read: the session, the request and all below.
	mu          sync.Mutex
	turnPrivate map[string]map[string]json.RawMessage
	usage       map[string]api.Usage
	strippers   map[string]termsafe.Stripper
}

// New returns the dispatcher of a turn.
func New(t *turn.Turn) *Dispatcher {
	d := &Dispatcher{
		Turn:        t,
		muted:       map[*plugin.Plugin]bool{},
		lastRun:     map[*plugin.Plugin]*ToolRun{},
		turnPrivate: map[string]map[string]json.RawMessage{},
		usage:       map[string]api.Usage{},
		strippers:   map[string]termsafe.Stripper{},
	}
	d.FollowServers()
	return d
}

// Verdict is how a hook ended: with Continue, or with the first other decision.
type Verdict struct {
	api.Reply
	Plugin string
	// Replaced says that a hook which ended with Continue changed the content.
	Replaced bool
}

// Explain says who decided, and why if they said.
func (v Verdict) Explain(verb string) string {
	if v.Reason == "" {
		return verb + " by " + v.Plugin
	}
	return verb + " by " + v.Plugin + ": " + v.Reason
}

// Fire calls a hook's subscribers in order, and patches the call with each
// reply, so that later ones and the caller see the patches before them. An
// error is a failure that may not be skipped, or that of ctx.
func (d *Dispatcher) Fire(ctx context.Context, call *api.Call) (Verdict, error) {
	return d.FireAt(ctx, call, nil)
}

// FireAt is Fire where the turn can pause: its error is then ErrPaused. Given the
// same place, and the call as it was left, it goes on from there.
func (d *Dispatcher) FireAt(ctx context.Context, call *api.Call, place *Place) (Verdict, error) {
	subscribers, verdict := d.remaining(call.Hook, place)
	for _, p := range subscribers {
		d.measure(call)
		wanted, modify := contract.Wants(p.Manifest.Hooks, call)
		if !wanted || call.Hook == api.StreamEvent && d.muted[p] {
			continue
		}
		traced, end := telemetry.Hook(ctx, p.Name(), call)
		reply, err := d.settle(traced, d.invoke(traced, p, *call, modify, place))
		end(reply, err)
		if err != nil {
			if err := d.failed(ctx, p, call.Hook, modify, err); err != nil {
				return Verdict{}, err
			}
			continue
		}
		if reply.Decision == api.Ask {
			place.ReplacedBy = verdict.Plugin
			return Verdict{}, ErrPaused
		}
		if reply.Decision != api.Continue && reply.Decision != api.Allow {
			return Verdict{Reply: reply, Plugin: p.Name()}, nil
		}
		patch(call, reply)
		if reply.Content != nil {
			verdict.Plugin, verdict.Replaced = p.Name(), true
		}
	}
	return verdict, nil
}

// Try calls one plugin's hook, and returns its whole reply. If no filter of the
// plugin matches, it is not called.
func (d *Dispatcher) Try(ctx context.Context, p *plugin.Plugin, call *api.Call) (reply api.Reply, called bool, err error) {
	d.measure(call)
	wanted, modify := contract.Wants(p.Manifest.Hooks, call)
	if wanted {
		reply, err = d.settle(ctx, d.invoke(ctx, p, *call, modify, nil))
	}
	return reply, wanted, err
}

// measure brings the sizes that filters look at up to date.
func (d *Dispatcher) measure(call *api.Call) {
	if call.Message != nil && call.Message.Tokens == 0 {
		call.Message.Tokens = tokens.Message(*call.Message)
	}
	if call.Result != nil && call.Result.Tokens == 0 {
		call.Result.Tokens = tokens.Block(*call.Result)
	}
	switch call.Hook {
	case api.BeforeModel, api.RunTool:
		call.Request = d.Request.Summary()
	case api.BeforeInvocation, api.AfterModel, api.AfterTool, api.ContextOverflow:
		call.Request = d.Request.Summary()
		call.Request.Tools = d.Request.Tools.Names()
	}
}

func patch(call *api.Call, reply api.Reply) {
	switch {
	case reply.Input != nil:
		call.Tool.Input = reply.Input
	case call.Result != nil:
		if reply.Content != nil {
			call.Result.Content, call.Result.Tokens = reply.Content, 0
		}
		if reply.IsError != nil {
			call.Result.IsError = *reply.IsError
		}
	case reply.Content != nil && call.Message != nil:
		call.Message.Content, call.Message.Tokens = reply.Content, 0
	}
}

// failed returns the failure if it has to stop the step, and otherwise warns.
func (d *Dispatcher) failed(ctx context.Context, p *plugin.Plugin, hook api.Hook, modify bool, err error) error {
	if ctx.Err() != nil {
		return ctx.Err()
	}
	err = fmt.Errorf("plugin %s failed at %s: %w", p.Name(), hook, err)
	if hook == api.AuthorizeTool || modify && p.Entry.OnError == "fail" {
		return err
	}
	if hook == api.StreamEvent {
		d.muted[p] = true
	}
	d.Emit(api.Event{Type: api.WarningEvent, Plugin: p.Name(), Hook: hook, Text: err.Error()})
	return nil
}

// Observe sends an event to the plugins that observe the stream.
func (d *Dispatcher) Observe(ctx context.Context, event api.Event) {
	event.Agent = d.Name
	// Observers cannot fail a step, and the loop notices ctx's end by itself.
	_, _ = d.Fire(ctx, &api.Call{Hook: api.StreamEvent, Event: &event})
}

// PluginUsage is the tokens that each plugin has spent on model calls.
func (d *Dispatcher) PluginUsage() map[string]api.Usage {
	d.mu.Lock()
	defer d.mu.Unlock()
	return maps.Clone(d.usage)
}

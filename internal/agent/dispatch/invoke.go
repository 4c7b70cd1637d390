package dispatch

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"time"

	"github.com/agenthost/agenthost/internal/base/contract"
	"github.com/agenthost/agenthost/internal/base/textenc"
	"github.com/agenthost/agenthost/internal/plugin"
	"github.com/agenthost/agenthost/internal/storage/state"
	api "github.com/agenthost/agenthost/pluginapi"
)

const (
	maxQuestions = 8
	maxConflicts = 16
)

// invocation is a call that has run, and whose reply is yet to be committed.
type invocation struct {
	plugin *plugin.Plugin
	call   api.Call // with bodies, and with the answers so far
	modify bool
	took   time.Duration
	acted  bool   // see caller
	place  *Place // nil where the turn cannot pause
	reason string // the user's, for the last answer

	caller *caller
	reply  api.Reply
	err    error
}

// invoke runs a call to its final reply, putting any questions to the user. It
// changes nothing in the turn, so tools can do it side by side. The reply is
// still Ask if the turn is to pause.
func (d *Dispatcher) invoke(ctx context.Context, p *plugin.Plugin, call api.Call, modify bool, place *Place) *invocation {
	v := &invocation{plugin: p, call: call, modify: modify, place: place}
	if d.Pause && place != nil {
		d.recall(v)
	}
	for {
		d.run(ctx, v)
		if v.err != nil || v.reply.Decision != api.Ask {
			v.addReason()
			return v
		}
		v.caller.discard(ctx)
		if len(v.call.Answers) == maxQuestions {
			v.err = fmt.Errorf("it asked more than %d questions in one call", maxQuestions)
			return v
		}
		if !d.ask(ctx, v) {
			return v
		}
	}
}

func (d *Dispatcher) run(ctx context.Context, v *invocation) {
	p := v.plugin
	v.caller = &caller{d: d, plugin: p, place: v.place, reason: v.reason, bodies: contract.Bodies{Decode: textenc.AppendBlock}}
	if v.err = ctx.Err(); v.err == nil && v.call.Hook == api.RunTool {
		ctx, v.err = d.AdmitTool(ctx)
	}
	if v.err != nil {
		return
	}
	described := v.caller.bodies.DescribeCall(v.call)
	described.Config, described.Folders = p.Entry.Config, plugin.FoldersOf(p.Entry)
	described.SessionID, described.UserID, described.Agent = d.Root().SessionID, d.UserID, d.Name
	d.mu.Lock()
	described.Private = api.Private{Turn: d.turnPrivate[p.Name()], Session: d.Session.Private(p.Name())}
	d.mu.Unlock()

	start := time.Now()
	v.reply, v.err = p.Run(ctx, &described, v.caller)
	v.took, v.acted = v.took+time.Since(start), v.acted || v.caller.acted
	if v.err == nil {
		v.err = v.check()
	}
}

// check gives the reply its bodies, and refuses what the plugin may not answer.
func (v *invocation) check() error {
	p := v.plugin
	for _, service := range contract.ServicesUsed(&v.reply) {
		if !p.Granted(service) {
			return p.NotGranted(service)
		}
	}
	if err := v.caller.bodies.ResolveReply(&v.reply, p.Entry.MaxOutput); errors.Is(err, contract.ErrTooLarge) {
		return v.caller.overMaxOutput()
	} else if err != nil {
		return err
	}
	if v.reply.Decision == api.Retry && v.call.Retries >= MaxRetries {
		return fmt.Errorf("it asked for more than %d retries of one step", MaxRetries)
	}
	return contract.CheckReply(v.call.Hook, v.modify, &v.reply)
}

// settle commits an invocation's reply. If a compare-and-set fails, it runs the
// call again, unless the call has acted on the world.
func (d *Dispatcher) settle(ctx context.Context, v *invocation) (api.Reply, error) {
	for conflicts := 1; ; conflicts++ {
		if v.err == nil && v.reply.Decision != api.Ask {
			v.err = d.commit(ctx, v)
		}
		if errors.Is(v.err, state.ErrConflict) && v.acted && v.call.Hook == api.RunTool {
			// As an error, it would have the model call the tool again.
			note := fmt.Sprintf("%s ran, but its change of state was not made: %v", v.call.Tool.Name, v.err)
			v.caller.Log("warn", note)
			v.reply.State, v.reply.Content = nil, append(v.reply.Content, api.Text("["+note+"]"))
			v.err = d.commit(ctx, v)
		}
		if v.err != nil {
			v.caller.discard(ctx)
		}
		if !errors.Is(v.err, state.ErrConflict) || v.acted || conflicts > maxConflicts {
			break
		}
		// Writers that collided must not all come back at the same moment.
		time.Sleep(rand.N(time.Duration(conflicts*conflicts) * time.Millisecond))
		v = d.invoke(ctx, v.plugin, v.call, v.modify, v.place)
	}

	trace := api.Event{Type: api.HookEvent, Plugin: v.plugin.Name(), Hook: v.call.Hook, Tool: v.call.Tool, Duration: v.took}
	if v.err != nil {
		v.reply = api.Reply{}
		trace.IsError, trace.Text = true, v.err.Error()
	} else {
		trace.Decision, trace.Text = v.reply.Decision, summarize(v.reply)
	}
	d.Emit(trace)
	return v.reply, v.err
}

// summarize tells a trace what a reply changed.
func summarize(reply api.Reply) string {
	var parts []string
	note := func(changed bool, text string) {
		if changed {
			parts = append(parts, text)
		}
	}
	note(reply.Reason != "", reply.Reason)
	note(reply.Content != nil, "content")
	note(reply.Input != nil, "input")
	note(reply.Instruction != "", "instruction")
	note(len(reply.Edits) > 0, "history")
	note(len(reply.State) > 0, "state")
	note(reply.Tools != nil || reply.Offer != nil, "tools")
	return strings.Join(parts, ", ")
}

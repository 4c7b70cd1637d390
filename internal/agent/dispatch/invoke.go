package dispatch

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"github.com/agenthost/agenthost/internal/base/contract"
	"github.com/agenthost/agenthost/internal/base/termsafe"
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
	acted  bool // see caller

	caller *caller
	reply  api.Reply
	err    error
}

// invoke runs a call to its final reply, putting any questions to the user. It
// changes nothing in the turn, so tools can do it side by side.
func (d *Dispatcher) invoke(ctx context.Context, p *plugin.Plugin, call api.Call, modify bool) *invocation {
	v := &invocation{plugin: p, call: call, modify: modify}
	for {
		d.run(ctx, v)
		if v.err != nil || v.reply.Decision != api.Ask {
			return v
		}
		v.caller.discard(ctx)
		if len(v.call.Answers) == maxQuestions {
			v.err = fmt.Errorf("it asked more than %d questions in one call", maxQuestions)
			return v
		}
		v.call.Answers = append(slices.Clip(v.call.Answers), d.ask(ctx, p, *v.reply.Question))
	}
}

func (d *Dispatcher) run(ctx context.Context, v *invocation) {
	p := v.plugin
	v.caller = &caller{d: d, plugin: p, bodies: contract.Bodies{Decode: textenc.AppendBlock}}
	if v.err = ctx.Err(); v.err != nil {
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

func (d *Dispatcher) ask(ctx context.Context, p *plugin.Plugin, question api.Question) api.Answer {
	question.Text = termsafe.Strip(question.Text)
	choices := question.Choices
	question.Choices = nil
	for _, choice := range choices {
		question.Choices = append(question.Choices, termsafe.Strip(choice))
	}
	text, err := d.Ask(ctx, p.Name(), question)
	if err != nil {
		return api.Answer{}
	}
	if len(choices) == 0 {
		return api.Answer{Answered: true, Text: text}
	}
	if i := slices.IndexFunc(question.Choices, func(choice string) bool { return strings.EqualFold(choice, text) }); i >= 0 {
		return api.Answer{Answered: true, Text: choices[i]}
	}
	d.Emit(api.Event{Type: api.WarningEvent, Plugin: p.Name(), Text: fmt.Sprintf("%.40q is not one of the choices %q, so the question stays unanswered", text, question.Choices)})
	return api.Answer{}
}

// settle commits an invocation's reply. If a compare-and-set fails, it runs the
// call again, unless the call has acted on the world.
func (d *Dispatcher) settle(ctx context.Context, v *invocation) (api.Reply, error) {
	for conflicts := 1; ; conflicts++ {
		if v.err == nil {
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
		v = d.invoke(ctx, v.plugin, v.call, v.modify)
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
	note(reply.Tools != nil, "tools")
	return strings.Join(parts, ", ")
}

// Package loop runs one turn: it calls the model and the tools that the model
// asks for until there is an answer, and fires the hooks between. It prints
// nothing, and however a turn ends, it leaves a history that can be continued.
package loop

import (
	"cmp"
	"context"
	"errors"
	"strings"

	"github.com/agenthost/agenthost/internal/agent/dispatch"
	"github.com/agenthost/agenthost/internal/agent/turn"
	"github.com/agenthost/agenthost/internal/base/textenc"
	"github.com/agenthost/agenthost/internal/plugin"
	"github.com/agenthost/agenthost/internal/storage/history"
	"github.com/agenthost/agenthost/internal/storage/session"
	api "github.com/agenthost/agenthost/pluginapi"
)

// Input is what a turn starts from.
type Input struct {
	Prompt []api.Block
	State  []api.StateChange
	// Format is nil unless the answer must fit a schema.
	Format *Format
}

type loop struct {
	*turn.Turn
	Input
	Outcome
	hooks *dispatch.Dispatcher
	// closing outlives the turn's context for a moment, so that hooks still see
	// what has happened.
	closing   context.Context
	preloaded map[*plugin.Plugin]bool

	// unapproved are the ids of the newest reply's calls that no authorizer has let run.
	unapproved []string

	task     *api.Message // the prompt, once it is in the log
	reply    *api.Message // the newest reply
	repairs  map[string]bool
	misfits  int // answers that did not fit the Format
	rejected int // replies in a row that after_model had repeated
	// counted is the provider's count of the newest request. The cycle's usage
	// also has the larger ones that overflowed before it.
	counted int
	// timedOut is the cause that the turn's own timeout gives its context.
	timedOut *limit
}

// Run runs a turn, and stores it.
func Run(ctx context.Context, owner *turn.Turn, in Input) Outcome {
	t, ctx, finish := start(ctx, owner, in)
	defer finish()
	t.preload(ctx, t.Plugins.Subscribers(api.StreamEvent)...)
	t.stream(ctx, api.Event{Type: api.TurnStartEvent})

	answered, err := t.begin(ctx)
	for retries := 0; ; retries++ {
		if err == nil && !answered {
			err = t.converse(ctx)
		}
		t.conclude(ctx, err)
		more := t.review(retries)
		if more == nil || ctx.Err() != nil {
			break
		}
		_, err = t.add(api.User, more, nil)
		answered = false
	}
	return t.end()
}

// converse is the agent loop.
func (t *loop) converse(ctx context.Context) error {
	for {
		if err := t.checkLimits(ctx); err != nil {
			return err
		}
		reply, err := t.askModel(ctx)
		if errors.Is(err, errRepeat) {
			continue
		}
		if err != nil {
			return err
		}
		stored, err := t.addReply(reply.Content, &reply.Usage)
		stop, answered := cmp.Or(err, stopFor(reply.StopReason)), false
		if calls := t.callsIn(reply.Content); stored && len(calls) > 0 {
			stop = t.runTools(ctx, calls, stop)
		} else if stop == nil {
			if t.Text == "" && t.Format == nil {
				t.warnOnce("the model ended its turn with no text")
			}
			answered, stop = t.acceptAnswer()
		}
		if answered || stop != nil {
			return stop
		}
	}
}

// readPrompt makes the prompt's text Unicode, and tells the user of any guess.
func (t *loop) readPrompt() (blocks []api.Block) {
	for _, block := range t.Prompt {
		before := len(blocks)
		if blocks = textenc.AppendBlock(blocks, block); len(blocks) > before+1 {
			t.Warn(cmp.Or(block.Name, "the prompt") + " is not Unicode, and was read as " + textenc.Noted(blocks[before+1].Text))
		}
	}
	return blocks
}

// begin puts the prompt into the log. A plugin may answer it in the model's place.
func (t *loop) begin(ctx context.Context) (answered bool, err error) {
	if err := t.hooks.SetUserState(ctx, t.State); err != nil {
		return false, StateError{err}
	}
	call := api.Call{Hook: api.BeforeInvocation, Message: &api.Message{Role: api.User, Content: t.readPrompt()}}
	verdict, err := t.hooks.Fire(ctx, &call)
	if err != nil {
		return false, err
	}
	if verdict.Decision == api.Cancel {
		return false, cancelled(verdict)
	}
	if t.task, err = t.add(api.User, call.Message.Content, nil); err != nil {
		return false, err
	}
	t.Request.TaskID = t.task.ID
	if verdict.Decision != api.Respond {
		return false, nil
	}
	t.streamWhole(ctx, verdict.Content)
	if _, err := t.addReply(verdict.Content, nil); err != nil {
		return false, err
	}
	return t.acceptAnswer()
}

// review fires after_invocation, and returns what a plugin wants said next.
func (t *loop) review(retries int) []api.Block {
	call := api.Call{Hook: api.AfterInvocation, StopReason: t.StopReason, Usage: t.total(), Error: t.errorText(), Retries: retries}
	if t.reply != nil {
		final := *t.reply
		call.Message = &final
	}
	verdict, err := t.hooks.Fire(t.closing, &call)
	if err != nil && t.Err == nil {
		t.StopReason, t.Err = api.StopError, err
	}
	if verdict.Decision != api.Retry || t.task == nil {
		return nil
	}
	return verdict.Content
}

// add stores a message, even after Ctrl-C: what has happened must be in the log.
func (t *loop) add(role api.Role, content []api.Block, usage *api.Usage) (*api.Message, error) {
	message, err := t.Session.Append(context.WithoutCancel(t.closing), role, content, usage)
	if err != nil {
		return nil, err
	}
	t.Emit(api.Event{Type: api.MessageEvent, Cycle: len(t.Cycles), Message: &message})
	added := message
	_, err = t.hooks.Fire(t.closing, &api.Call{Hook: api.MessageAdded, Message: &added})
	return &message, err
}

func (t *loop) addReply(content []api.Block, usage *api.Usage) (stored bool, err error) {
	t.Text, t.Output = history.Text(content), nil
	if strings.TrimSpace(t.Text) != "" {
		t.Said = append(t.Said, t.Text)
	}
	if len(content) == 0 {
		return false, nil // no provider takes an empty message back
	}
	message, err := t.add(api.Assistant, content, usage)
	if message != nil {
		t.reply = message
	}
	return message != nil, err
}

func (t *loop) cycle() *session.Cycle { return &t.Cycles[len(t.Cycles)-1] }

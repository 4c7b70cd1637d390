// Package loop runs one turn: it calls the model and the tools that the model
// asks for until there is an answer, and fires the hooks between. It prints
// nothing, and however a turn ends, it leaves a history that can be continued.
package loop

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"strings"

	"github.com/agenthost/agenthost/internal/agent/dispatch"
	"github.com/agenthost/agenthost/internal/agent/turn"
	"github.com/agenthost/agenthost/internal/base/textenc"
	"github.com/agenthost/agenthost/internal/config"
	"github.com/agenthost/agenthost/internal/model"
	"github.com/agenthost/agenthost/internal/plugin"
	"github.com/agenthost/agenthost/internal/storage/history"
	"github.com/agenthost/agenthost/internal/storage/session"
	api "github.com/agenthost/agenthost/pluginapi"
)

// Input is what a turn starts from.
type Input struct {
	Prompt []api.Block
	State  []api.StateChange
	// History goes before the prompt of a conversation's first turn.
	History []api.Message
	// Guidance follows the instruction.
	Guidance string
	// Format is nil unless the answer must fit a schema.
	Format *Format
	// Resume goes on with the session's unfinished turn, in the place of Prompt.
	Resume bool
	// Workflow, if set, finds the answer in the model's place.
	Workflow func(context.Context, Work) (answer json.RawMessage, _ session.Tally, _ error)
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

	// progress is the session's, for another process to go on from.
	progress *session.Progress
	// place holds a question at any hook that is not a call's.
	place dispatch.Place
	batch batch
	// limits are those of the agent that the turn began with, and holder the handoffs since.
	limits config.Agent
	holder []string
	// bySteps is what the plugins of a workflow's steps have spent.
	bySteps map[string]api.Usage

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
	if p := t.Session.Progress(); in.Resume && p.Done != nil {
		return t.recall(ctx, p)
	}
	answered, err := t.begin(ctx)
	retries := 0
	if t.place.Hook == api.AfterInvocation {
		retries = t.place.Retries
	}
	for ; ; retries++ {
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
	if t.Workflow != nil {
		return t.work(ctx)
	}
	for {
		reply, err := t.nextReply(ctx)
		if errors.Is(err, errRepeat) {
			continue
		}
		if err != nil {
			return err
		}
		cut := stopFor(reply.StopReason)
		stored, err := t.addFromModel(reply.Content, &reply.Usage, cut == nil)
		stop, answered := cmp.Or(err, cut), false
		if calls := t.callsIn(reply.Content); stored && len(calls) > 0 {
			stop = t.runTools(ctx, calls, stop)
		} else if stop == nil {
			if t.Text == "" && t.Format == nil {
				t.warnOnce("the model ended its turn with no text")
			}
			if reply.CallMissing {
				t.warnOnce("the model's server said that it called a tool, and sent no call, so this may not be the answer")
			}
			answered, stop = t.acceptAnswer()
		}
		if answered || stop != nil {
			return stop
		}
	}
}

// nextReply asks the model, unless a reply has waited at after_model.
func (t *loop) nextReply(ctx context.Context) (reply *model.Response, err error) {
	if held := t.place; held.Hook == api.AfterModel {
		t.streamWhole(ctx, held.Content)
		reply, err = t.afterModel(&model.Response{Content: held.Content, StopReason: held.StopReason, Usage: held.Usage}, nil)
	} else if err = t.follow(ctx, t.Session.Holder()); err == nil {
		if err = t.checkLimits(ctx); err == nil {
			reply, err = t.askModel(ctx)
		}
	}
	t.leavePlace(err)
	return reply, err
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

// begin brings the turn to where the model is next, or to its answer.
func (t *loop) begin(ctx context.Context) (answered bool, err error) {
	if t.Resume {
		return t.resume(ctx)
	}
	err = t.follow(ctx, t.Session.Holder())
	if t.announce(ctx); err == nil {
		err = t.hooks.SetUserState(ctx, t.State)
	}
	if err != nil {
		return false, StateError{err}
	}
	if err := t.Session.Abandon(t.closing); err != nil {
		return false, StateError{err}
	}
	if err := t.takeHistory(); err != nil {
		return false, StateError{err}
	}
	t.setOut()
	return t.takePrompt(ctx, t.readPrompt())
}

func (t *loop) takeHistory() error {
	if t.Session.Next() > 0 {
		return nil
	}
	for _, message := range t.History {
		var content []api.Block
		for _, block := range message.Content {
			content = textenc.AppendBlock(content, block)
		}
		if len(content) == 0 {
			continue
		}
		if _, err := t.Session.Append(t.closing, message.Role, content, nil); err != nil {
			return err
		}
	}
	return nil
}

func (t *loop) announce(ctx context.Context) {
	t.preload(ctx, t.Plugins.Subscribers(api.StreamEvent)...)
	t.stream(ctx, api.Event{Type: api.TurnStartEvent})
}

// takePrompt puts the prompt into the log. A plugin may answer it in the model's place.
func (t *loop) takePrompt(ctx context.Context, prompt []api.Block) (answered bool, err error) {
	call := api.Call{Hook: api.BeforeInvocation, Message: &api.Message{Role: api.User, Content: prompt}}
	verdict, err := t.hooks.FireAt(ctx, &call, &t.place)
	if t.leavePlace(err); paused(err) {
		t.place.Content = session.Storable(api.User, call.Message.Content...)
	}
	if err != nil {
		return false, err
	}
	if verdict.Decision == api.Cancel {
		return false, cancelled(verdict)
	}
	if err := t.anticipate(); err != nil {
		return false, err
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
	if t.StopReason == api.StopPaused || errors.As(t.Err, new(StateError)) && t.Session.Progress() != nil {
		return nil // the turn that the session has is not over
	}
	call := api.Call{Hook: api.AfterInvocation, StopReason: t.StopReason, Usage: t.total(), Error: t.errorText(), Retries: retries}
	if t.reply != nil {
		final := *t.reply
		call.Message = &final
	}
	place := &t.place
	if !t.Answered() {
		place = nil // there is nothing to come back to
	}
	verdict, err := t.hooks.FireAt(t.closing, &call, place)
	if t.leavePlace(err); paused(err) {
		t.StopReason = api.StopPaused
	} else if err != nil && t.Err == nil {
		t.StopReason, t.Err = api.StopError, err
	}
	if verdict.Decision == api.Retry && t.Workflow != nil {
		t.Warn(verdict.Plugin + " asked for a retry, but a workflow repeats only by its steps' repeat")
		return nil
	}
	if verdict.Decision != api.Retry || t.task == nil {
		return nil
	}
	return verdict.Content
}

// add stores a message, even after Ctrl-C: what has happened must be in the log.
func (t *loop) add(role api.Role, content []api.Block, usage *api.Usage) (*api.Message, error) {
	t.note()
	t.progress.Counted++ // a commit may come first, with this reply's cycle in it
	message, err := t.Session.Append(context.WithoutCancel(t.closing), role, content, usage)
	if err != nil {
		return nil, err
	}
	t.moveOn(message)
	t.Emit(api.Event{Type: api.MessageEvent, Cycle: len(t.Cycles), Message: &message})
	added := message
	_, err = t.hooks.Fire(t.closing, &api.Call{Hook: api.MessageAdded, Message: &added})
	return &message, err
}

// addFromModel first marks a reply that is not whole, so that a resume cannot take it for the answer.
func (t *loop) addFromModel(content []api.Block, usage *api.Usage, whole bool) (stored bool, err error) {
	if !whole && len(content) > 0 {
		t.progress.Void = t.Session.Next()
		t.note()
		t.progress.Counted++
		if err := t.hooks.Save(context.WithoutCancel(t.closing), true); err != nil {
			return false, err
		}
	}
	return t.addReply(content, usage)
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

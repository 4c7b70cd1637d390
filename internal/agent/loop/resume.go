package loop

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/agenthost/agenthost/internal/agent/dispatch"
	"github.com/agenthost/agenthost/internal/storage/history"
	"github.com/agenthost/agenthost/internal/storage/session"
	api "github.com/agenthost/agenthost/pluginapi"
)

// adopt takes over an unfinished turn's progress, and returns the agent that it was left with.
func (t *loop) adopt(p *session.Progress) (holder []string) {
	t.progress, p.ID = p, cmp.Or(p.ID, t.Key, rand.Text())
	t.Bookmarks.Merge(p.Scripts)
	if p.Calls != nil || p.Held != nil {
		return p.Holder
	}
	return t.Session.Holder()
}

// restore reads back what the turn has done, and returns its newest message.
func (t *loop) restore(ctx context.Context) (last *api.Message, err error) {
	p := t.progress
	log, err := t.Session.LogFrom(ctx, p.Task)
	if err != nil {
		return nil, err
	}
	if next := t.Session.Next(); p.Task < next && (len(log) == 0 || log[0].ID != p.Task || log[len(log)-1].ID != next-1) {
		return nil, errors.New("the turn cannot be resumed, as its first or last message is damaged")
	}
	t.hooks.Restore(p.PluginUsage, p.Private)
	t.Cycles, t.Request.TaskID = slices.Clone(p.Cycles), p.Task
	for i := range log {
		last = &log[i].Message
		if t.reportCalls(*last); i == 0 {
			t.task = last
		}
		if last.Role != api.Assistant {
			continue
		}
		if t.reply, t.Text = last, history.Text(last.Content); strings.TrimSpace(t.Text) != "" {
			t.Said = append(t.Said, t.Text)
		}
		if usage := log[i].Usage; usage != nil && last.ID >= p.Counted {
			t.Cycles = append(t.Cycles, session.Cycle{Usage: *usage})
			t.callsIn(last.Content)
		}
	}
	if p.Flow != nil {
		t.count(p.Flow.Tally)
	}
	t.Request.Begin(len(t.Cycles), "")
	return last, nil
}

// reopen takes up the turn, stores what has come with the resume, and returns the newest message.
func (t *loop) reopen(ctx context.Context) (*api.Message, error) {
	p := t.Session.Progress()
	if err := t.follow(ctx, t.adopt(p)); err != nil {
		return nil, err
	}
	last, err := t.restore(ctx)
	if err == nil {
		err = t.hooks.SetUserState(ctx, t.State)
	}
	if err != nil {
		return nil, err
	}
	if p.Void >= t.Session.Next() {
		p.Void = 0 // that reply was never stored
	}
	if t.Parent == nil {
		// From here on, the answers count: a crash does not bring their questions back.
		p.Answers, p.Pause, p.Waiting = t.Answers, t.Pause, false
		p.Pending = slices.DeleteFunc(slices.Clone(p.Pending), func(q session.Pending) bool {
			_, answered := t.Answers[q.ID]
			return answered
		})
	}
	t.note()
	return last, t.hooks.Save(t.closing, true)
}

// resume goes on where the turn was left, up to where the model is next.
func (t *loop) resume(ctx context.Context) (answered bool, err error) {
	last, err := t.reopen(ctx)
	if err != nil {
		return false, StateError{err}
	}
	t.announce(ctx) // only now, as a client takes it to mean that its answer counts
	p := t.progress
	if p.Held != nil {
		t.retake(*p.Held)
	}

	switch {
	case last == nil:
		return t.takePrompt(ctx, t.place.Content)
	case last.Role != api.Assistant || t.place.Hook != "" && t.place.Hook != api.AfterInvocation:
		return false, nil
	case slices.ContainsFunc(last.Content, history.IsCall):
		return false, t.resumeTools(ctx, last)
	case last.ID == p.Void:
		t.hide(last.ID)
		return false, nil
	}
	t.streamWhole(ctx, last.Content)
	return t.acceptAnswer()
}

// retake returns to the turn's own question.
func (t *loop) retake(held session.Held) {
	if held.Digest != t.hooks.Digest(held.Hook, nil) {
		t.Warn(fmt.Sprintf("the plugins at %s have changed since %s asked, so the answer is not used", held.Hook, held.Plugin))
		held.Plugin, held.Answers, held.Pending = "", nil, nil
	}
	if t.place = (dispatch.Place{Held: held}); held.Hook == api.BeforeModel || held.Hook == api.AfterModel {
		t.rejected = held.Retries
	}
}

// recall returns the outcome of an inner conversation that had ended.
func (t *loop) recall(ctx context.Context, p *session.Progress) Outcome {
	t.adopt(p)
	if _, err := t.restore(ctx); err != nil {
		return Outcome{Err: err}
	}
	t.Text, t.StopReason, t.Usage, t.PluginUsage = p.Done.Text, p.Done.StopReason, t.total(), t.pluginUsage()
	if p.Done.IsJSON {
		t.Output = json.RawMessage(t.Text)
	}
	if p.Done.Error != "" {
		t.Err = errors.New(p.Done.Error)
	}
	return t.Outcome
}

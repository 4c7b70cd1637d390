package loop

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/agenthost/agenthost/internal/agent/dispatch"
	"github.com/agenthost/agenthost/internal/plugin"
	"github.com/agenthost/agenthost/internal/storage/session"
	api "github.com/agenthost/agenthost/pluginapi"
)

// batch is the calls of one reply. What makes each run once at most is here: a
// call that is stored as not started is stored as started before it starts.
type batch struct {
	calls []*toolCall
	// tracked says that each start is stored. Otherwise a crash leaves all outcomes unknown.
	tracked bool
	// waits says that a call has a question, so no later one starts.
	waits bool
}

// openBatch stores all that led to the calls, as a tool can change the world.
func (t *loop) openBatch(calls []*toolCall) error {
	guarded := len(t.Plugins.Subscribers(api.AuthorizeTool)) > 0
	ordered := len(calls) > 1 && slices.ContainsFunc(calls, func(call *toolCall) bool {
		tool := t.Request.Tools.Find(call.asked.Name)
		return tool != nil && tool.Changes(call.asked.JSON)
	})
	t.batch = batch{calls: calls, tracked: t.Pause || guarded || ordered || t.progress.Calls != nil}
	return t.saveBatch(guarded)
}

func (t *loop) saveBatch(force bool) error {
	t.noteBatch()
	return t.hooks.Save(t.closing, force)
}

func (t *loop) noteBatch() {
	if t.note(); !t.batch.tracked {
		return
	}
	t.progress.Calls = make([]session.Call, len(t.batch.calls))
	for i, call := range t.batch.calls {
		if t.progress.Calls[i] = call.stored; call.stored.Result != nil {
			t.progress.Calls[i].Result = &session.Storable(api.User, call.result)[0]
		}
	}
}

// isDue readies a call, and reports whether it is to be admitted now.
func (t *loop) isDue(ctx context.Context, call *toolCall, stop error) bool {
	if call.run = nil; call.stored.Result != nil {
		return false
	}
	held := &call.place.Held
	call.use = api.ToolCall{ID: call.asked.ID, Name: call.asked.Name, Input: call.asked.JSON}
	call.result = api.Block{Type: api.ToolResultBlock, ID: call.asked.ID}
	if held.Hook != "" {
		call.use.Input = json.RawMessage(held.Input)
	}
	tool := t.Request.Tools.Find(call.use.Name)
	switch {
	case stop != nil:
		call.waits = held.Hook == api.RunTool || held.Hook == api.AfterTool // "not run" would be untrue
		return !call.waits
	case t.batch.waits && !call.retrying:
		if call.waits = true; held.Hook == "" && tool != nil && call.use.Input != nil {
			t.foresee(ctx, call, tool)
		}
	case held.Hook == api.AfterTool:
		if call.result.Content, call.result.IsError = held.Content, held.IsError; tool != nil {
			call.use.Plugin = tool.Plugin.Name()
		}
	case held.Hook == api.RunTool && !held.Inside && t.OnAsk == nil && !t.hasAnswer(call):
		call.waits, t.batch.waits = true, true // it would only ask again
	default:
		return true
	}
	return false
}

func (t *loop) hasAnswer(call *toolCall) bool {
	return slices.ContainsFunc(call.place.Pending, func(q session.Pending) bool {
		_, given := t.Answers[q.ID]
		return given
	})
}

func (t *loop) foresee(ctx context.Context, call *toolCall, tool *plugin.Tool) {
	input, err := checkArguments(tool, call.use.Input)
	if err != nil {
		return
	}
	call.use.Input = input
	t.hooks.Foresee(ctx, api.ToolCall{ID: call.use.ID, Name: call.use.Name, Plugin: tool.Plugin.Name(), Input: tool.WithDefaults(input)}, &call.place)
	if call.place.Ahead {
		t.hold(call)
	}
}

func (t *loop) markStarted(call *toolCall, tool *plugin.Tool) error {
	place := &call.place
	if place.Hook != api.RunTool {
		place.Pending = nil
	}
	place.Key = fmt.Sprint(t.progress.ID, " ", t.Session.Next(), " ", place.Number, " ", call.retries)
	place.Inside, place.Ahead, call.stored = t.Pause && dispatch.CanResume(tool), false, session.Call{Started: true}
	if place.Inside {
		call.stored.Held = &session.Held{Hook: api.RunTool, Inside: true, Attempt: call.retries, Input: string(call.use.Input), Spent: place.Spent, Pending: place.Pending}
	}
	if !t.batch.tracked {
		return nil
	}
	return t.saveBatch(true)
}

// hold leaves a call at its question, with what that was about.
func (t *loop) hold(call *toolCall) {
	held := &call.place.Held
	held.Attempt, held.Input, held.Digest = call.retries, string(call.use.Input), t.hooks.Digest(held.Hook, t.Request.Tools.Find(call.use.Name))
	if held.Hook == api.AfterTool {
		held.Content, held.IsError = session.Storable(api.User, call.result)[0].Content, call.result.IsError
	}
	call.stored, call.waits, t.batch.waits = session.Call{Held: new(*held)}, true, true
}

// dropQuestion starts a call anew, because its question was about something else.
func (t *loop) dropQuestion(call *toolCall) {
	held := &call.place.Held
	t.Warn(fmt.Sprintf("%s, or a plugin that decides on it, has changed since %s asked, so that question no longer counts", call.asked.Name, held.Plugin))
	if held.Hook == api.AfterTool {
		held.Plugin, held.Answers, held.Pending = "", nil, nil
	} else {
		answered := t.hasAnswer(call) || len(held.Answers) > 0
		*held = session.Held{Attempt: held.Attempt, Stale: answered && held.Hook != api.RunTool}
	}
	call.stored = session.Call{Held: new(*held)}
}

// closeBatch adds the results to the log, or pauses the turn.
func (t *loop) closeBatch(stop error) error {
	if t.batch.waits && stop == nil {
		t.noteBatch()
		for _, call := range t.batch.calls {
			if call.waits {
				t.Pending = append(t.Pending, call.place.Pending...)
			} else {
				t.reportResult(call.result)
			}
		}
		return dispatch.ErrPaused
	}
	results := make([]api.Block, len(t.batch.calls))
	for i, call := range t.batch.calls {
		if results[i] = call.result; call.waits {
			results[i], _ = call.stored.Close(call.asked, whyStopped(stop))
		}
	}
	var err error
	if !slices.Equal(t.holder, t.Session.Holder()) { // no result may claim a handoff that a crash lost
		err = t.saveBatch(true)
	}
	_, addErr := t.add(api.User, results, nil)
	t.batch = batch{}
	return cmp.Or(addErr, err, stop)
}

// resumeTools goes on with the calls of the log's last message.
func (t *loop) resumeTools(ctx context.Context, reply *api.Message) error {
	calls := t.callsIn(reply.Content)
	if reply.ID == t.progress.Void {
		cut := stopFor(api.StopMaxTokens)
		if err := t.runTools(ctx, calls, cut); !errors.Is(err, cut) {
			return err
		}
		return nil
	}
	for i, call := range calls {
		if call.stored = (session.Call{Started: true}); len(t.progress.Calls) == len(calls) {
			call.stored = t.progress.Calls[i]
		}
		tool := t.Request.Tools.Find(call.asked.Name)
		switch held := call.stored.Held; {
		case held != nil && (!held.Inside || dispatch.CanResume(tool)):
			call.place.Held, call.retries = *held, held.Attempt
			if held.Hook != "" && !held.Inside && held.Digest != t.hooks.Digest(held.Hook, tool) {
				t.dropQuestion(call)
			}
		case call.stored != session.Call{}:
			var warning string
			if call.result, warning = call.stored.Close(call.asked, ""); warning != "" {
				t.Warn(warning)
			}
			call.stored = session.Call{Result: &call.result}
		}
	}
	return t.runTools(ctx, calls, nil)
}

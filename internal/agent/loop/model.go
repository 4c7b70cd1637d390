package loop

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/agenthost/agenthost/internal/model"
	"github.com/agenthost/agenthost/internal/storage/session"
	api "github.com/agenthost/agenthost/pluginapi"
)

// errRepeat says that a plugin discarded the model's reply, and wants another.
var errRepeat = errors.New("the model call is to be repeated")

// askModel runs one cycle's model call, with its hooks.
func (t *loop) askModel(ctx context.Context) (*model.Response, error) {
	instruction, err := t.instruction(ctx)
	if err != nil {
		return nil, err
	}
	t.Cycles = append(t.Cycles, session.Cycle{})
	t.hooks.FollowServers()
	t.Request.Begin(len(t.Cycles), instruction)
	for _, guidance := range t.Plugins.Instructions() {
		t.Request.AddInstruction(guidance)
	}
	if t.Guidance != "" {
		t.Request.AddInstruction(t.Guidance)
	}
	t.counted = 0
	defer func() { t.Request.End(t.counted) }()

	verdict, err := t.hooks.FireAt(ctx, &api.Call{Hook: api.BeforeModel, Retries: t.rejected}, &t.place)
	switch {
	case paused(err):
		t.Cycles = t.Cycles[:len(t.Cycles)-1]
		return nil, err
	case err != nil:
		return nil, err
	case verdict.Decision == api.Cancel:
		return nil, cancelled(verdict)
	case verdict.Decision == api.Respond:
		t.streamWhole(ctx, verdict.Content)
		return &model.Response{Content: verdict.Content, StopReason: api.StopEndTurn}, nil
	}

	t.preloadForReply(ctx)
	undoEdits := t.Session.MarkEdits()
	reply, err := t.callWithinContext(ctx)
	if paused(err) {
		return nil, err
	}
	if model.IsOverflow(err) {
		// The cause may be a setting, and mending that must find the conversation whole.
		undoEdits()
	}
	if refusal, ok := errors.AsType[*model.Error](err); ok && refusal.Invalid {
		reply, err = t.callWithoutCulprit(ctx, refusal, reply)
	}
	if reply.InputBlocked {
		t.withdraw(t.unanswered(), anyBlock, "a guardrail blocked it")
	}
	if err != nil && ctx.Err() != nil {
		// What the user has seen of the reply stays in the conversation.
		seen := slices.DeleteFunc(reply.Content, func(b api.Block) bool { return b.Type != api.TextBlock })
		_, err = t.addFromModel(seen, &reply.Usage, false)
		return nil, cmp.Or(err, ctx.Err())
	}
	return t.afterModel(reply, err)
}

func (t *loop) afterModel(reply *model.Response, failure error) (*model.Response, error) {
	call := api.Call{
		Hook: api.AfterModel, Message: &api.Message{Role: api.Assistant, Content: reply.Content},
		StopReason: reply.StopReason, Usage: reply.Usage, Retries: t.rejected,
	}
	place := &t.place
	if failure != nil {
		call.StopReason, call.Error, place = api.StopError, failure.Error(), nil
	}
	verdict, err := t.hooks.FireAt(t.closing, &call, place)
	switch {
	case paused(err):
		place.Content, place.StopReason, place.Usage = session.Storable(api.Assistant, call.Message.Content...), reply.StopReason, reply.Usage
		return nil, err
	case err != nil:
		return nil, err
	case verdict.Decision == api.Cancel:
		return nil, cancelled(verdict)
	case verdict.Decision == api.Retry:
		t.rejected++
		t.stream(t.closing, api.Event{Type: api.RetryEvent, Plugin: verdict.Plugin, Text: verdict.Explain("reply discarded")})
		return nil, errRepeat
	case verdict.Replaced:
		t.stream(t.closing, api.Event{Type: api.RetryEvent, Plugin: verdict.Plugin, Text: verdict.Explain("reply replaced")})
		t.streamWhole(t.closing, call.Message.Content)
		reply.Content = call.Message.Content
	case failure != nil:
		return nil, failure
	}
	t.rejected, t.StopReason = 0, reply.StopReason
	return reply, nil
}

// call makes one request. Its response is never nil.
func (t *loop) call(ctx context.Context) (*model.Response, error) {
	request := t.Request.ForModel()
	request.Conversation, request.OnRepair = t.Conversation(), t.warnOnce
	event := api.Event{Type: api.RequestEvent, Cycle: len(t.Cycles), Text: request.System, Messages: request.Messages, Tokens: t.Request.Summary().Tokens}
	if t.Trace != nil {
		event.Request = t.Request.Outline()
	}
	t.Emit(event)
	started := time.Now()
	reply, err := t.Model.Stream(ctx, request, func(delta model.Delta) { t.streamDelta(ctx, delta) })
	if reply == nil {
		reply = &model.Response{}
	}
	t.cycle().Usage, t.counted = t.cycle().Usage.Add(reply.Usage), reply.Usage.InputTokens
	if reply.Usage.InputTokens > 0 {
		t.cycle().Saved += t.Request.Saved()
	}
	end := api.Event{Type: api.ModelEndEvent, StopReason: reply.StopReason, Usage: reply.Usage, Duration: time.Since(started)}
	if err != nil {
		end.StopReason, end.IsError, end.Text = api.StopError, true, err.Error()
	}
	t.stream(t.closing, end)
	return reply, err
}

func (t *loop) warnOnce(note string) {
	if !t.repairs[note] {
		t.repairs[note] = true
		t.Warn(note)
	}
}

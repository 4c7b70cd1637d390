package loop

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/agenthost/agenthost/internal/agent/dispatch"
	"github.com/agenthost/agenthost/internal/agent/template"
	"github.com/agenthost/agenthost/internal/agent/turn"
	"github.com/agenthost/agenthost/internal/base/textenc"
	"github.com/agenthost/agenthost/internal/base/textfile"
	"github.com/agenthost/agenthost/internal/model"
	"github.com/agenthost/agenthost/internal/storage/artifact"
	"github.com/agenthost/agenthost/internal/storage/session"
	"github.com/agenthost/agenthost/internal/storage/state"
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

// callWithinContext calls the model, and has plugins shrink a request that is
// too large. Its response is never nil.
func (t *loop) callWithinContext(ctx context.Context) (*model.Response, error) {
	retries := 0
	// An estimate can be wrong, so a request that nobody shrinks is still sent.
	for ; retries < dispatch.MaxRetries && t.Request.Summary().Fill > 1; retries++ {
		shrunk, _, err := t.shrink(ctx, "the request is larger than the model's context", retries)
		if err != nil {
			return &model.Response{}, err
		}
		if !shrunk {
			break
		}
	}
	for retries = 0; ; retries++ {
		reply, err := t.call(ctx)
		if !model.IsOverflow(err) {
			return reply, err
		}
		if retries == dispatch.MaxRetries {
			return reply, t.doesNotFit(err, fmt.Sprintf("it was shrunk %d times", retries))
		}
		shrunk, why, hookErr := t.shrink(ctx, err.Error(), retries)
		if hookErr != nil {
			return reply, hookErr
		}
		if !shrunk {
			return reply, t.doesNotFit(err, why)
		}
		t.stream(ctx, api.Event{Type: api.RetryEvent, Text: "the request did not fit the model's context, and has been shrunk"})
	}
}

func (t *loop) shrink(ctx context.Context, cause string, retries int) (shrunk bool, whyNot string, err error) {
	before, edits := t.Request.Summary().Tokens, t.Request.Edited
	verdict, err := t.hooks.FireAt(ctx, &api.Call{Hook: api.ContextOverflow, Error: cause, Retries: retries}, &t.place)
	switch {
	case err != nil:
		return false, "", err
	case verdict.Decision == api.Cancel:
		return false, verdict.Explain("given up"), nil
	case t.Request.Edited > edits && t.Request.Summary().Tokens < before:
		return true, "", nil
	case len(t.Plugins.Subscribers(api.ContextOverflow)) == 0:
		return false, `no plugin shrinks requests: add a [[plugin]] with source = "builtin:window"`, nil
	}
	return false, "no plugin could shrink it", nil
}

func (t *loop) doesNotFit(refusal error, why string) error {
	summary := t.Request.Summary()
	var largest api.Message
	inMessages := 0
	for _, message := range t.Request.Messages() {
		if inMessages += message.Tokens; message.Tokens > largest.Tokens {
			largest = message
		}
	}
	return fmt.Errorf("the request does not fit the model's context, and %s. Of its ~%d tokens, the instruction and tools take ~%d, and message %d, the largest of %d, takes ~%d. %w",
		why, summary.Tokens, summary.Tokens-inMessages, largest.ID, summary.Messages, largest.Tokens, refusal)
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

func (t *loop) instruction(ctx context.Context) (string, error) {
	current, temporary := t.Session.State(), false
	text, err := t.render(ctx, func(key string) (json.RawMessage, bool) {
		temporary = temporary || state.IsTemporary(key)
		return current.Get(key)
	})
	if err != nil || !temporary || t.Trace == nil {
		return text, err
	}
	// A trace is stored, and temp: state never is.
	storable, err := t.render(ctx, func(key string) (json.RawMessage, bool) {
		value, found := current.Get(key)
		if found && state.IsTemporary(key) {
			value, _ = json.Marshal("{" + key + "}") // a string always encodes
		}
		return value, found
	})
	t.Trace.Conceal(text, storable)
	return text, err
}

func (t *loop) render(ctx context.Context, lookup func(key string) (json.RawMessage, bool)) (text string, err error) {
	text = t.Config.Agent.Instruction
	if t.Config.Agent.Templating {
		text, err = template.Render(text, lookup, Artifacts(ctx, t.Turn))
	}
	return t.Format.addTo(text), err
}

// Artifacts reads a turn's artifacts for a template.
func Artifacts(ctx context.Context, t *turn.Turn) func(name string) (string, bool, error) {
	return func(name string) (string, bool, error) {
		data, _, err := t.Storage.Artifacts.Named(ctx, t.Owner, name)
		if errors.Is(err, artifact.ErrNotFound) {
			return "", false, nil
		}
		if err != nil {
			return "", false, err
		}
		content, _, err := textenc.Read(data, "")
		return textfile.ToLF(string(content)), true, err
	}
}

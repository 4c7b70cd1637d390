package loop

import (
	"context"
	"fmt"

	"github.com/agenthost/agenthost/internal/agent/dispatch"
	"github.com/agenthost/agenthost/internal/model"
	api "github.com/agenthost/agenthost/pluginapi"
)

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

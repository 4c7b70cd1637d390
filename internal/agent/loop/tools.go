package loop

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/agenthost/agenthost/internal/agent/dispatch"
	"github.com/agenthost/agenthost/internal/agent/turn"
	"github.com/agenthost/agenthost/internal/base/tokens"
	"github.com/agenthost/agenthost/internal/plugin"
	"github.com/agenthost/agenthost/internal/storage/history"
	"github.com/agenthost/agenthost/internal/storage/session"
	api "github.com/agenthost/agenthost/pluginapi"
)

// toolCall is one call on its way from the model's block to a result.
type toolCall struct {
	asked   api.Block
	use     api.ToolCall // as before_tool has left it
	retries int
	run     *dispatch.ToolRun // nil unless the tool was started
	result  api.Block
	place   dispatch.Place
	// stored is how far it has come, for another process.
	stored session.Call
	// waits says that it gets no result for now, as it or an earlier call has a question.
	waits bool
	// retrying says that after_tool has sent it round again, in this process.
	retrying bool
}

func (c *toolCall) fail(format string, args ...any) {
	c.result.IsError, c.result.Content = true, []api.Block{api.Text(fmt.Sprintf(format, args...))}
}

func (t *loop) callsIn(content []api.Block) []*toolCall {
	var calls []*toolCall
	var names []string
	for _, block := range content {
		if history.IsCall(block) {
			if block.Text != "" {
				block.JSON = nil // the log has {} in the place of arguments that were not JSON
			}
			calls, names = append(calls, &toolCall{asked: block, place: dispatch.Place{Number: len(calls) + 1}}), append(names, block.Name)
		}
	}
	if len(t.Cycles) > 0 {
		t.cycle().Tools = names
	}
	return calls
}

// runTools gives every call a result, and adds them to the log in call order.
// Once there is a reason to stop, no further tool starts. Only reading tools
// run side by side: hooks fire one after another, in call order.
func (t *loop) runTools(ctx context.Context, calls []*toolCall, stop error) error {
	stop = cmp.Or(stop, t.openBatch(calls))
	slots := make(chan struct{}, t.Config.Agent.MaxParallelTools)
	finished, afterChange := 0, false
	for i, call := range calls {
		tool := t.Request.Tools.Find(call.asked.Name)
		changes := tool != nil && tool.Changes(call.asked.JSON)
		slots <- struct{}{}
		for ; finished < i && (changes || afterChange || calls[finished].run == nil || calls[finished].run.Done()); finished++ {
			stop = t.finishTool(ctx, calls[finished], stop)
		}
		afterChange = changes
		stop = t.startTool(ctx, call, stop, func() { <-slots })
	}
	for _, call := range calls[finished:] {
		stop = t.finishTool(ctx, call, stop)
	}
	return t.closeBatch(stop)
}

// startTool starts the tool, or gives the call its result. It calls onDone in
// either case, and returns the reason to stop, if there is one by now.
func (t *loop) startTool(ctx context.Context, call *toolCall, stop error, onDone func()) error {
	var tool *plugin.Tool
	if stop = cmp.Or(stop, ctx.Err()); t.isDue(ctx, call, stop) {
		if stop == nil {
			tool, stop = t.admit(ctx, call)
		}
		if tool != nil {
			stop = t.markStarted(call, tool)
		}
		if paused(stop) {
			t.hold(call)
			stop = nil
		} else if stop != nil {
			call.fail("The tool was not run: %s.", whyStopped(stop))
		}
	}
	if tool == nil || stop != nil {
		onDone()
		return stop
	}
	use := call.use
	t.stream(ctx, api.Event{Type: api.ToolCallEvent, Tool: &use})
	call.run = t.hooks.StartTool(ctx, tool, use, &call.place, onDone)
	return nil
}

// admit returns the tool if it is to run, and otherwise gives the call a result.
func (t *loop) admit(ctx context.Context, call *toolCall) (*plugin.Tool, error) {
	tool := t.Request.Tools.Find(call.use.Name)
	if tool == nil {
		call.fail("There is no tool %.80q. The tools are: %s", call.use.Name, cmp.Or(strings.Join(t.Request.Offered().Names(), ", "), "none"))
		return nil, nil
	}
	call.use.Plugin = tool.Plugin.Name()
	if call.use.Input == nil {
		call.fail("The arguments are not a JSON object: %.200s", call.asked.Text)
		return nil, nil
	}

	// After a pause, the hooks that the call has passed do not fire again.
	reached := call.place.Hook
	if call.place.Ahead {
		reached = ""
	}
	if reached == api.RunTool {
		return tool, nil
	}
	if reached != api.AuthorizeTool {
		if goesOn, err := t.prepare(ctx, call, tool); !goesOn {
			return nil, err
		}
	}

	meant := call.use
	meant.Input = tool.WithDefaults(meant.Input)
	if call.place.Ahead && call.place.Input != string(call.use.Input) {
		t.dropQuestion(call)
	}
	verdict, err := t.hooks.FireAt(ctx, &api.Call{Hook: api.AuthorizeTool, Tool: &meant, Retries: call.retries}, &call.place)
	switch {
	case ctx.Err() != nil:
		return nil, ctx.Err()
	case paused(err):
		return nil, err
	case err != nil:
		t.Emit(api.Event{Type: api.WarningEvent, Hook: api.AuthorizeTool, Text: err.Error()})
		call.fail("The tool was not run, because the call could not be authorized.")
	case verdict.Decision == api.Deny:
		call.fail("The call was %s", verdict.Explain("denied"))
	case call.place.Stale: // the answer that was dropped may have been no
		call.fail("The tool was not run: the user's answer was for plugins that have changed since, and nothing asks any more.")
	default:
		return tool, nil
	}
	return nil, nil
}

// prepare gives the call its final arguments, or a result.
func (t *loop) prepare(ctx context.Context, call *toolCall, tool *plugin.Tool) (goesOn bool, _ error) {
	verdict, err := t.hooks.FireAt(ctx, &api.Call{Hook: api.BeforeTool, Tool: &call.use, Retries: call.retries}, &call.place)
	switch {
	case err != nil:
		return false, err
	case verdict.Decision == api.Cancel:
		call.fail("The call was %s", verdict.Explain("cancelled"))
		return false, nil
	case verdict.Decision == api.Respond:
		call.result.Content, call.result.IsError = verdict.Content, verdict.IsError != nil && *verdict.IsError
		return false, nil
	}
	if call.use.Input, err = checkArguments(tool, call.use.Input); err != nil {
		call.fail("The arguments do not fit the tool's schema: %v", err)
	}
	return err == nil, nil
}

// finishTool waits for the call's result and has after_tool look at it. Like
// startTool, it returns the reason to stop.
func (t *loop) finishTool(ctx context.Context, call *toolCall, stop error) error {
	for !call.waits && call.stored.Result == nil {
		event := api.Event{Type: api.ToolResultEvent}
		if call.run != nil {
			reply, took, err := call.run.Finish(t.closing)
			if reply.Decision == api.Ask {
				t.hold(call)
				break
			}
			event.Duration, call.place.Held = took, session.Held{}
			call.result.Content, call.result.IsError = reply.Content, reply.IsError != nil && *reply.IsError
			if err != nil && ctx.Err() != nil {
				call.fail("The tool was stopped, and its outcome is unknown: %s.", whyStopped(ctx.Err()))
			} else if err != nil {
				call.fail("The tool failed: %v", err)
			}
		}
		place := &call.place
		if cmp.Or(stop, ctx.Err()) != nil {
			place = nil // the turn is ending
		}
		verdict, err := t.hooks.FireAt(t.closing, &api.Call{Hook: api.AfterTool, Tool: &call.use, Result: &call.result, Retries: call.retries}, place)
		if paused(err) {
			t.hold(call)
			break
		}
		if err != nil {
			// The hook may be there to keep something from the model.
			call.fail("The tool's result was withheld: %s.", whyStopped(err))
		}
		if call.run != nil {
			call.run.Keep(call.result.Content)
		}
		stop = cmp.Or(stop, ctx.Err(), err)
		use := call.use
		event.Tool, event.IsError, event.Tokens = &use, call.result.IsError, tokens.Block(call.result)
		t.stream(t.closing, event)
		if verdict.Decision != api.Retry || stop != nil {
			call.stored = session.Call{Result: &call.result}
			return stop
		}
		call.retrying = true
		call.retries, call.place.Held, call.stored = call.retries+1, session.Held{}, session.Call{Started: true}
		stop = t.startTool(ctx, call, nil, func() {})
	}
	return cmp.Or(stop, ctx.Err())
}

// whyStopped is for the model, so it leaves out a failure's own text, which
// could quote what a hook was meant to remove.
func whyStopped(stop error) string {
	var met *limit
	switch {
	case errors.Is(stop, context.Canceled):
		return "the turn was interrupted"
	case errors.Is(stop, context.DeadlineExceeded):
		return "the turn ran out of time"
	case errors.As(stop, &met):
		return "the reply was cut off (" + string(met.reason) + ")"
	}
	return "the turn failed"
}

// checkArguments also refuses keys that differ in case alone or not at all:
// decoders disagree on which one counts, so a tool could act on another value
// than the one that was authorized.
func checkArguments(tool *plugin.Tool, input json.RawMessage) (json.RawMessage, error) {
	decoder := json.NewDecoder(bytes.NewReader(input))
	seen := map[string]bool{}
	for _, err := decoder.Token(); err == nil && decoder.More(); err = decoder.Decode(new(json.RawMessage)) {
		token, _ := decoder.Token()
		key, _ := token.(string)
		folded := strings.ToUpper(strings.ToLower(key))
		if seen[folded] {
			return input, fmt.Errorf("%.80q is given twice", key)
		}
		seen[folded] = true
	}
	if tool.Validate(input) == nil {
		return input, nil
	}
	input = tool.Mend(input)
	return input, tool.Validate(input)
}

// CallTool runs one tool with its hooks and no model, and stores the turn.
func CallTool(ctx context.Context, owner *turn.Turn, use api.Block) (api.Block, error) {
	t, ctx, finish := start(ctx, owner, Input{})
	defer finish()
	call := &toolCall{asked: use}
	err := t.finishTool(ctx, call, t.startTool(ctx, call, nil, func() {}))
	return call.result, t.End(ctx, err)
}

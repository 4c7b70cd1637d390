package loop

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/agenthost/agenthost/internal/agent/dispatch"
	"github.com/agenthost/agenthost/internal/agent/turn"
	"github.com/agenthost/agenthost/internal/base/jsonline"
	"github.com/agenthost/agenthost/internal/plugin"
	"github.com/agenthost/agenthost/internal/storage/session"
	api "github.com/agenthost/agenthost/pluginapi"
)

// The authors of changes that no plugin made.
const (
	outputKeyAuthor = "output_key"
	hostAuthor      = "host"
)

// closingTime is how long hooks may still take once a turn has been stopped.
const closingTime = 5 * time.Second

// Outcome is how a turn went.
type Outcome struct {
	// Text is that of the last reply, and Said that of each which had any.
	Text string
	Said []string
	// Output is the answer, if it had to fit a Format and did.
	Output      json.RawMessage
	StopReason  api.StopReason
	Cycles      []session.Cycle
	PluginUsage map[string]api.Usage
	Usage       api.Usage
	// Err is nil for a turn that gave its answer, or that met a limit.
	Err error
	// Stored is every stored key that the session sees.
	Stored map[string]json.RawMessage
}

// limit ends a turn without failing it.
type limit struct {
	reason api.StopReason
	advice string
}

func (l *limit) Error() string { return l.advice }

// StateError is why the input's own state changes were not made.
type StateError struct{ error }

func (e StateError) Unwrap() error { return e.error }

type cancellation struct{ error }

func cancelled(verdict dispatch.Verdict) error {
	return cancellation{errors.New(verdict.Explain("cancelled"))}
}

type interruption struct{ cause error }

func (i interruption) Error() string { return "the turn was interrupted" }
func (i interruption) Unwrap() error { return i.cause }

// start returns a loop with its context, and the function that frees both.
func start(ctx context.Context, owner *turn.Turn, in Input) (*loop, context.Context, func()) {
	t := &loop{Turn: owner, Input: in, hooks: dispatch.New(owner), preloaded: map[*plugin.Plugin]bool{}, repairs: map[string]bool{}}
	stopClock := func() {}
	if timeout := t.Config.Agent.Timeout; timeout > 0 {
		t.timedOut = &limit{api.StopTimeout, fmt.Sprintf("the turn stopped at its timeout of %s; [agent] timeout sets it", timeout)}
		ctx, stopClock = context.WithTimeoutCause(ctx, timeout, t.timedOut)
	}
	closing, stopClosing := context.WithCancel(context.WithoutCancel(ctx))
	t.closing = closing
	stopWatching := context.AfterFunc(ctx, func() { time.AfterFunc(closingTime, stopClosing) })
	return t, ctx, func() {
		stopWatching()
		stopClosing()
		stopClock()
	}
}

func (t *loop) checkLimits(ctx context.Context) error {
	used := t.total()
	switch agent := t.Config.Agent; {
	case ctx.Err() != nil:
		return ctx.Err()
	case len(t.Cycles) >= agent.MaxCycles:
		return &limit{api.StopMaxCycles, fmt.Sprintf("the turn stopped at its limit of %d model calls; [agent] max_cycles sets it", agent.MaxCycles)}
	case agent.MaxTurnTokens > 0 && used.InputTokens+used.OutputTokens >= agent.MaxTurnTokens:
		return &limit{api.StopMaxTurnTokens, fmt.Sprintf("the turn stopped at its limit of %d tokens; [agent] max_turn_tokens sets it", agent.MaxTurnTokens)}
	}
	return nil
}

// stopFor returns the end of the turn that a reply which was cut off brings.
func stopFor(reason api.StopReason) error {
	switch reason {
	case api.StopMaxTokens:
		return &limit{reason, "the reply was cut off at its limit on tokens; [model] max_tokens sets it"}
	case api.StopContentFiltered:
		return &limit{reason, "the reply was cut off by the provider's content filter"}
	}
	return nil
}

func (t *loop) total() (usage api.Usage) {
	for _, cycle := range t.Cycles {
		usage = usage.Add(cycle.Usage)
	}
	for _, spent := range t.hooks.PluginUsage() {
		usage = usage.Add(spent)
	}
	return usage
}

// conclude turns the way that the conversation ended into a stop reason.
func (t *loop) conclude(ctx context.Context, err error) {
	if err != nil && ctx.Err() != nil && errors.Is(err, ctx.Err()) {
		// To a subagent, its parent's timeout is an interruption.
		if err = context.Cause(ctx); !errors.Is(err, t.timedOut) {
			err = interruption{ctx.Err()}
		}
	}
	if err == nil {
		err = t.saveOutput()
	}
	t.Err = err
	var met *limit
	switch {
	case err == nil:
		if t.StopReason != api.StopSequence {
			t.StopReason = api.StopEndTurn
		}
	case errors.As(err, &met):
		t.StopReason, t.Err = met.reason, nil
		t.Emit(api.Event{Type: api.WarningEvent, StopReason: met.reason, Text: met.advice})
	case errors.As(err, new(interruption)):
		t.StopReason = api.StopInterrupted
	case errors.As(err, new(cancellation)):
		t.StopReason = api.StopCancelled
	default:
		t.StopReason = api.StopError
	}
}

func (t *loop) saveOutput() (err error) {
	if t.Config.Agent.OutputKey == "" {
		return nil
	}
	value := t.Output
	if value == nil {
		if value, err = jsonline.Marshal(t.Text); err != nil {
			return err
		}
	}
	return t.hooks.ChangeState(t.closing, outputKeyAuthor, []api.StateChange{{Op: api.OpSet, Key: t.Config.Agent.OutputKey, Value: value}})
}

func (t *loop) errorText() string {
	if t.Err == nil {
		return ""
	}
	return t.Err.Error()
}

// end stores the turn. The program hears of its end only after that.
func (t *loop) end() Outcome {
	t.hideUnansweredTask()
	t.Usage, t.PluginUsage = t.total(), t.hooks.PluginUsage()
	ending := func() api.Event {
		return api.Event{Type: api.TurnEndEvent, StopReason: t.StopReason, Usage: t.Usage, Text: t.errorText()}
	}
	t.hooks.Observe(t.closing, ending())
	if t.Trace != nil {
		t.Session.SaveTrace(t.closing, t.Trace.Events())
	}
	if err := t.Session.End(t.closing, session.TurnRecord{StopReason: t.StopReason, Error: t.errorText(), Cycles: t.Cycles}); err != nil {
		if t.Err != nil {
			err = errors.Join(t.Err, err)
		}
		t.StopReason, t.Err = api.StopError, err
	}
	t.Emit(ending())
	t.Stored = t.Session.State().Stored()
	return t.Outcome
}

// hideUnansweredTask keeps a prompt that was refused from failing every later
// turn too. It stays in the log.
func (t *loop) hideUnansweredTask() {
	if t.task == nil || t.reply != nil || t.StopReason != api.StopError && t.StopReason != api.StopCancelled {
		return
	}
	edits := []api.Edit{{Op: api.EditHide, From: t.task.ID, To: t.task.ID, Lasting: true}}
	// The only failure is that a plugin has hidden it already.
	if t.Session.Edit(hostAuthor, edits) == nil {
		t.Emit(api.Event{Type: api.EditEvent, Plugin: hostAuthor, Edits: edits})
	}
}

package loop

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"strings"
	"time"

	"github.com/agenthost/agenthost/internal/agent/dispatch"
	"github.com/agenthost/agenthost/internal/agent/turn"
	"github.com/agenthost/agenthost/internal/base/jsonline"
	"github.com/agenthost/agenthost/internal/config"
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
	Stored    map[string]json.RawMessage
	ToolCalls []session.ToolCall
	// Pending are the questions that the session waits on.
	Pending []session.Pending
	// Holder is the subagent that has the conversation, if one has.
	Holder string
	// Unused counts the replies that the turn's script has left.
	Unused int
}

// Answered reports whether the turn ran to its end.
func (o Outcome) Answered() bool {
	return o.StopReason == api.StopEndTurn || o.StopReason == api.StopSequence
}

// Finding is the answer or, if that is empty, all that was said: a model may give
// its finding beside a tool call, and add nothing.
func (o Outcome) Finding() string {
	if strings.TrimSpace(o.Text) == "" {
		return strings.Join(o.Said, "\n\n")
	}
	return o.Text
}

// limit ends a turn without failing it.
type limit struct {
	reason api.StopReason
	advice string
}

func (l *limit) Error() string { return l.advice }

// StateError is why the turn did not begin: as a rule, its own state changes were not made.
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
	t.progress, t.limits = &session.Progress{}, t.Config.Agent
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
	if ctx.Err() != nil {
		return ctx.Err()
	}
	return t.within(len(t.Cycles), t.total())
}

// within returns the limit that forbids another model call, after so many and so much.
func (t *loop) within(cycles int, used api.Usage) error {
	for _, agent := range []config.Agent{t.limits, t.Config.Agent} {
		switch {
		case cycles >= agent.MaxCycles:
			return &limit{api.StopMaxCycles, fmt.Sprintf("the turn stopped at its limit of %d model calls; [agent] max_cycles sets it", agent.MaxCycles)}
		case agent.MaxTurnTokens > 0 && used.InputTokens+used.OutputTokens >= agent.MaxTurnTokens:
			return &limit{api.StopMaxTurnTokens, fmt.Sprintf("the turn stopped at its limit of %d tokens; [agent] max_turn_tokens sets it", agent.MaxTurnTokens)}
		}
	}
	if t.Meter != nil {
		if met, is := errors.AsType[*limit](t.Meter(cycles, used)); is {
			return &limit{reason: met.reason} // the workflow names it, once
		}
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

func (t *loop) total() api.Usage {
	return Total(session.Tally{Cycles: t.Cycles, PluginUsage: t.pluginUsage()})
}

// Total adds up a tally's tokens.
func Total(tally session.Tally) (usage api.Usage) {
	for _, cycle := range tally.Cycles {
		usage = usage.Add(cycle.Usage)
	}
	for _, spent := range tally.PluginUsage {
		usage = usage.Add(spent)
	}
	return usage
}

func (t *loop) pluginUsage() map[string]api.Usage {
	usage := t.hooks.PluginUsage()
	maps.Copy(usage, t.bySteps)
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
	case paused(err):
		t.StopReason, t.Err = api.StopPaused, nil
	case errors.As(err, &met):
		if t.StopReason, t.Err = met.reason, nil; met.advice != "" {
			t.Emit(api.Event{Type: api.WarningEvent, StopReason: met.reason, Text: met.advice})
		}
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
	cycles := t.leaveOff(t.hideUnansweredTask())
	t.Usage, t.PluginUsage = t.total(), t.pluginUsage()
	ending := func() api.Event {
		return api.Event{Type: api.TurnEndEvent, StopReason: t.StopReason, Usage: t.Usage, Text: t.errorText()}
	}
	t.hooks.Observe(t.closing, ending())
	if t.Trace != nil {
		t.Session.SaveTrace(t.closing, t.Trace.Events())
	}
	record := session.TurnRecord{StopReason: t.StopReason, Error: t.errorText(), Cycles: cycles, Resumed: t.Resume, PluginUsage: t.PluginUsage, Steps: t.StepRuns()}
	if err := t.Session.End(t.closing, record); err != nil {
		if t.Err != nil {
			err = errors.Join(t.Err, err)
		}
		t.StopReason, t.Err, t.Pending = api.StopError, err, nil
	}
	t.Emit(ending())
	t.Stored = t.Session.State().Stored()
	return t.Outcome
}

// hideUnansweredTask keeps a prompt that was refused from failing every later
// turn too. It stays in the log. A workflow or an inner conversation has no such turns.
func (t *loop) hideUnansweredTask() (hidden bool) {
	if t.Workflow != nil || t.Key != "" || errors.As(t.Err, new(StateError)) {
		return false
	}
	if t.task == nil || t.reply != nil || t.StopReason != api.StopError && t.StopReason != api.StopCancelled {
		return false
	}
	t.hide(t.task.ID)
	return true
}

func (t *loop) hide(id int) {
	edits := []api.Edit{{Op: api.EditHide, From: id, To: id, Lasting: true}}
	// The only failure is that a plugin has hidden it already.
	if t.Session.Edit(hostAuthor, edits) == nil {
		t.Emit(api.Event{Type: api.EditEvent, Plugin: hostAuthor, Edits: edits})
	}
}

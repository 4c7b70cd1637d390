package host

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/agenthost/agenthost/internal/agent/dispatch"
	"github.com/agenthost/agenthost/internal/agent/loop"
	"github.com/agenthost/agenthost/internal/agent/telemetry"
	"github.com/agenthost/agenthost/internal/agent/trace"
	"github.com/agenthost/agenthost/internal/storage/artifact"
	"github.com/agenthost/agenthost/internal/storage/session"
	"github.com/agenthost/agenthost/pluginapi"
)

const defaultWait = 2 * time.Minute

// Turn is a prompt, and the conversation that it continues.
type Turn struct {
	Prompt string
	// Attachments follow the prompt; see Attachment.
	Attachments []pluginapi.Block
	// SessionID names the stored conversation, which the first turn creates.
	// Without one, only artifacts and user: and app: state are stored.
	SessionID string
	// UserID is by default the session's user, or "default".
	UserID string
	// State is applied before any plugin runs. A compare-and-set that fails is
	// store.ErrConflict.
	State []pluginapi.StateChange
	// Schema, if set, is a JSON Schema that the answer must fit.
	Schema json.RawMessage
	// Wait is how long to wait for another turn of the session before ErrBusy:
	// two minutes if it is zero, and not at all if it is negative.
	Wait time.Duration
	// KeepTrace stores with the session what each request held and each plugin
	// decided; see Sessions.Trace.
	KeepTrace bool

	// OnEvent receives the turn's events, one at a time. The turn waits for it.
	// It must not change what an event points to.
	OnEvent func(pluginapi.Event)
	// Ask puts a plugin's question to the user, and returns when ctx ends. If it
	// is nil or fails, the question stays unanswered, and approval denies.
	Ask func(ctx context.Context, plugin string, question pluginapi.Question) (string, error)
}

// Result is how a turn went. As JSON, it is what `agenthost run --json` prints.
type Result struct {
	// Text is the final reply.
	Text       string               `json:"text"`
	StopReason pluginapi.StopReason `json:"stop_reason"`
	SessionID  string               `json:"session_id"`
	// State is every stored key that the session sees.
	State map[string]json.RawMessage `json:"state"`
	// Usage is the sum of Cycles and PluginUsage.
	Usage  pluginapi.Usage `json:"usage"`
	Cycles []Cycle         `json:"cycles"`
	// PluginUsage is what plugins and subagents spent on model calls of their own.
	PluginUsage map[string]pluginapi.Usage `json:"plugin_usage,omitempty"`
	// Output is the answer to a turn with a Schema.
	Output json.RawMessage `json:"output,omitempty"`
	// Error is the text of Run's error.
	Error string `json:"error,omitempty"`
}

// Answered reports whether the turn ran to its end: it neither failed nor met a limit.
func (r Result) Answered() bool {
	return r.StopReason == pluginapi.StopEndTurn || r.StopReason == pluginapi.StopSequence
}

// Cycle is one model call, with the names of the tools that it asked for.
type Cycle struct {
	Usage pluginapi.Usage `json:"usage"`
	Tools []string        `json:"tools"`
}

// Run runs a turn. One that meets a limit is no error: StopReason names the
// limit. Beside an error, the result holds what was done and spent. If ctx
// stops the turn, StopReason is "interrupted", and the error wraps ctx.Err().
func (a *Agent) Run(ctx context.Context, turn Turn) (Result, error) {
	result := Result{SessionID: turn.SessionID, StopReason: pluginapi.StopError, State: map[string]json.RawMessage{}, Cycles: []Cycle{}}
	ctx, end := telemetry.Turn(ctx, a.config(), turn.SessionID)
	err := a.run(ctx, turn, &result)
	if err != nil {
		result.Error = err.Error()
		if ctx.Err() != nil && (errors.Is(err, ctx.Err()) || errors.Is(err, context.Cause(ctx))) {
			result.StopReason, err = pluginapi.StopInterrupted, marked{err, ctx.Err()}
		}
	}
	end(result.StopReason, result.Usage)
	return result, err
}

func (a *Agent) run(ctx context.Context, turn Turn, result *Result) (err error) {
	prompt := slices.Clone(turn.Attachments)
	if strings.TrimSpace(turn.Prompt) != "" {
		prompt = slices.Insert(prompt, 0, pluginapi.Text(turn.Prompt))
	}
	if len(prompt) == 0 {
		return invalid(errors.New("the prompt is empty"))
	}
	if a.options.NoModel {
		return invalid(errors.New("the agent was opened without a model"))
	}
	var format *loop.Format
	if turn.Schema != nil {
		if format, err = loop.NewFormat(turn.Schema); err != nil {
			return invalid(err)
		}
	}

	runID := rand.Text()
	in, leave, err := a.enter(ctx, turn, runID)
	if err != nil {
		return err
	}
	defer leave()
	if turn.SessionID == "" {
		defer in.Plugins.Release(in.Conversation())
	}
	in.Prompt, in.State, in.Format = prompt, turn.State, format
	if turn.KeepTrace {
		recorder, emit := &trace.Recorder{}, in.Emit
		in.Trace, in.Emit = recorder, func(event pluginapi.Event) {
			recorder.Record(event)
			emit(event)
		}
	}
	outcome := loop.Run(withParent(ctx, in), in)
	if turn.SessionID != "" {
		remember(ctx, in)
	}

	result.Text, result.Output, result.StopReason = outcome.Text, outcome.Output, outcome.StopReason
	result.Usage, result.PluginUsage, result.State = outcome.Usage, outcome.PluginUsage, in.Session.State().Stored()
	result.Cycles = convert(outcome.Cycles, cycleOf)
	if errors.As(outcome.Err, new(loop.StateError)) {
		return exported(outcome.Err)
	}
	return outcome.Err
}

// remember tells memory that a session has had a turn. Without that, as after
// Ctrl-C, a search finds the new messages by itself, though perhaps later.
func remember(ctx context.Context, in loop.Input) {
	if err := in.Memory.Touch(ctx, in.Session.User(), in.Owner.Session); err != nil && ctx.Err() == nil {
		in.Emit(pluginapi.Event{Type: pluginapi.WarningEvent, Text: "the turn is stored, but memory may take a while to find it: " + err.Error()})
	}
}

// enter takes the current generation and the turn's session. The loop ends the
// session, and leave gives up the rest.
func (a *Agent) enter(ctx context.Context, turn Turn, runID string) (in loop.Input, leave func(), err error) {
	// An idle agent takes up a change first, so that an edit shows in the very
	// next turn. A busy one leaves that to the watcher, and keeps nobody waiting.
	if a.running.Add(1) == 1 && !a.options.NoWatch {
		a.reloadIfChanged(ctx)
	}
	g, err := a.acquire()
	if err != nil {
		a.running.Add(-1)
		return in, nil, err
	}
	leave = func() {
		a.release(g)
		a.running.Add(-1)
	}

	in = loop.Input{Agent: g.config.Agent, Scene: dispatch.Scene{
		Plugins: g.plugins, Artifacts: a.sessions.artifacts, Owner: artifact.Owner{Session: turn.SessionID},
		Memory: a.sessions.memory, Emit: oneAtATime(turn.OnEvent), Ask: turn.Ask, ContextTokens: unlimitedContext,
	}}
	if turn.SessionID == "" {
		in.Owner.Run = runID
	}
	if g.model != nil {
		in.Model = telemetry.Model{Model: g.model, Config: &g.config.Model, Session: turn.SessionID}
		in.ContextTokens = g.model.ContextTokens()
	}
	notify := func(kind pluginapi.EventType, text string) { in.Emit(pluginapi.Event{Type: kind, Text: text}) }
	in.Session, err = a.sessions.manager.Begin(ctx, session.Options{
		ID: turn.SessionID, Agent: g.config.Agent.Name, App: g.config.Agent.App, User: turn.UserID,
		InitialState: g.config.State, Wait: max(cmp.Or(turn.Wait, defaultWait), 0),
		OnWait: func() { notify(pluginapi.ProgressEvent, "waiting for another turn of this session to end") },
		Warn:   func(text string) { notify(pluginapi.WarningEvent, text) },
		Adopt: func(reference string) {
			if err := in.Artifacts.Adopt(ctx, in.Owner, reference); err != nil {
				notify(pluginapi.WarningEvent, fmt.Sprintf("the artifact %s, which Strands stored, cannot be retrieved: %v", reference, err))
			}
		},
	})
	if err != nil {
		leave()
		return in, nil, exported(err)
	}
	return in, leave, nil
}

// SetState changes a session's state between turns, and returns all of it. Like
// a turn, it creates the session. Of the turn, only SessionID, UserID, State,
// Wait and OnEvent count.
func (a *Agent) SetState(ctx context.Context, turn Turn) (map[string]json.RawMessage, error) {
	in, leave, err := a.enter(ctx, turn, "")
	if err != nil {
		return nil, err
	}
	defer leave()
	err = dispatch.New(in.Scene).ChangeState(ctx, loop.UserAuthor, turn.State)
	return in.Session.State().Stored(), errors.Join(exported(err), in.Session.End(ctx, session.TurnRecord{}))
}

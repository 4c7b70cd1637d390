package host

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/agenthost/agenthost/internal/agent"
	"github.com/agenthost/agenthost/internal/agent/turn"
	"github.com/agenthost/agenthost/internal/base/jsonline"
	"github.com/agenthost/agenthost/internal/storage/session"
	"github.com/agenthost/agenthost/pluginapi"
)

// Turn is a prompt, and the conversation that it continues.
type Turn struct {
	Prompt string
	// Attachments follow the prompt; see Attachment.
	Attachments []pluginapi.Block
	// History begins a conversation that has no message yet, and is otherwise not
	// used. No hook hears of these messages, but each request holds them.
	History []pluginapi.Message
	// Instruction follows the agent's, as written. A session does not keep it, and
	// steps and subagents do not get it.
	Instruction string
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
	// Secrets are the values of the headers that from_turn names. They go to their
	// hosts, and are never stored or shown.
	Secrets map[string]string

	// OnEvent receives the turn's events, one at a time. The turn waits for it.
	// It must not change what an event points to. A panic in it, or in Ask, stops
	// the turn, and reaches the caller once the session is free.
	OnEvent func(pluginapi.Event)
	// Ask puts one question at a time to the user, and returns when ctx ends. If it
	// is nil or fails, the question stays unanswered, and approval denies.
	Ask func(ctx context.Context, plugin string, question pluginapi.Question) (string, error)

	// Pause stores a question that stays unanswered, and stops the turn with
	// StopReason "paused"; see Agent.Resume. It needs a SessionID.
	Pause bool
	// CancelPending gives up the session's paused turn. Without it, that is ErrPaused.
	CancelPending bool
	// Record, if set, gets the model's replies when the turn ends, as a script for
	// the model "script:FILE". It gets nothing if there were none.
	Record io.Writer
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
	// ToolCalls are those of the agent and its steps, but not of subagents.
	ToolCalls []ToolCall `json:"tool_calls,omitempty"`
	// Pending are the questions that the session waits on.
	Pending []Pending `json:"pending,omitempty"`
	// Agent names the subagent that has the conversation after a handoff.
	Agent string `json:"agent,omitempty"`
	// UnusedReplies counts those that a scripted model has left, unless it repeats.
	UnusedReplies int `json:"-"`
}

// Answered reports whether the turn ran to its end: it neither failed nor met a limit.
func (r Result) Answered() bool {
	return r.StopReason == pluginapi.StopEndTurn || r.StopReason == pluginapi.StopSequence
}

// Cycle is one model call, with the names of the tools that it asked for.
type Cycle struct {
	Usage pluginapi.Usage `json:"usage"`
	Tools []string        `json:"tools"`
	// Step is the workflow's step that made it, such as "draft" or, for an item, "review[2]".
	Step string `json:"step,omitempty"`
	// SavedTokens estimates the input tokens that offloading kept out of its request.
	SavedTokens int `json:"saved_tokens,omitempty"`
}

// ToolCall is a call that the model asked for.
type ToolCall struct {
	ID   string `json:"id"`
	Name string `json:"name"`
	// Arguments are as the model gave them: a string if they were not JSON.
	Arguments json.RawMessage `json:"arguments"`
	// Outcome is "ok", "error" or, in a paused turn, "pending".
	Outcome string `json:"outcome"`
	// Result is the start of what the model got back.
	Result string `json:"result,omitempty"`
	Step   string `json:"step,omitempty"`
}

func toolCallOf(c session.ToolCall) ToolCall {
	arguments := json.RawMessage(c.Arguments)
	if !json.Valid(arguments) {
		arguments, _ = jsonline.Marshal(c.Arguments) // a string always encodes
	}
	return ToolCall{ID: c.ID, Name: c.Name, Arguments: arguments, Outcome: c.Outcome, Result: c.Result, Step: c.Step}
}

// Run runs a turn. One that meets a limit is no error: StopReason names the
// limit. Beside an error, the result holds what was done and spent. If ctx
// stops the turn, StopReason is "interrupted", and the error wraps ctx.Err().
func (a *Agent) Run(ctx context.Context, turn Turn) (Result, error) {
	return a.run(ctx, turn, agent.Prompt{})
}

func (a *Agent) run(ctx context.Context, turn Turn, prompt agent.Prompt) (Result, error) {
	prompt.Text, prompt.Attachments, prompt.State, prompt.Schema, prompt.CancelPending = turn.Prompt, turn.Attachments, turn.State, turn.Schema, turn.CancelPending
	prompt.History, prompt.Instruction = turn.History, turn.Instruction
	options := a.options(turn)
	var recorder agent.Recorder
	if options.Pause = turn.Pause; turn.Record != nil {
		options.Record = recorder.Add
	}
	outcome := a.inner.Run(ctx, options, prompt)
	if err := recorder.Write(turn.Record); err != nil {
		outcome.Err = errors.Join(outcome.Err, fmt.Errorf("the replies were not recorded: %w", err))
	}
	result := Result{
		Text: outcome.Text, StopReason: outcome.StopReason, SessionID: turn.SessionID, State: outcome.Stored,
		Usage: outcome.Usage, Cycles: convert(outcome.Cycles, cycleOf), PluginUsage: outcome.PluginUsage, Output: outcome.Output,
		Pending: pendingOf(outcome.Pending), Agent: outcome.Holder, UnusedReplies: outcome.Unused,
	}
	for _, call := range outcome.ToolCalls {
		result.ToolCalls = append(result.ToolCalls, toolCallOf(call))
	}
	if result.State == nil {
		result.State = map[string]json.RawMessage{}
	}
	if outcome.Err != nil {
		result.Error = outcome.Err.Error()
	}
	return result, outcome.Err
}

func (a *Agent) options(t Turn) turn.Options {
	return turn.Options{
		SessionID: t.SessionID, UserID: t.UserID, Wait: t.Wait, KeepTrace: t.KeepTrace, Secrets: t.Secrets, OnEvent: t.OnEvent, OnAsk: t.Ask,
		Lasting: turn.Lasting{Scratch: a.scratch},
	}
}

// SetState changes a session's state between turns, and returns all of it. Like
// a turn, it creates the session. Of the turn, only SessionID, UserID, State,
// CancelPending, Wait and OnEvent count.
func (a *Agent) SetState(ctx context.Context, turn Turn) (map[string]json.RawMessage, error) {
	return a.inner.SetState(ctx, a.options(turn), turn.State, turn.CancelPending)
}

// InitialState returns the state that a new session of a user would begin with:
// that of [state], under the user: and app: keys that are stored.
func (a *Agent) InitialState(ctx context.Context, userID string) (map[string]json.RawMessage, error) {
	g, _ := a.inner.Current()
	if g == nil {
		return nil, ErrClosed
	}
	state, err := a.sessions.storage.Sessions.InitialState(ctx, g.Config.Agent.App, userID, g.Config.State)
	return state, exported(err)
}

// Tool is a tool as the model is offered it.
type Tool struct {
	pluginapi.ToolSpec
	// Plugin names the entry that provides it.
	Plugin string `json:"plugin"`
}

// Tools lists the tools that a new conversation is offered, with the changes
// that plugins have made in calls of CallTool that had no session.
func (a *Agent) Tools() []Tool {
	box := a.inner.Toolbox()
	tools := make([]Tool, len(box.Tools))
	for i, tool := range box.ForModel {
		spec := box.Tools[i].Spec
		spec.Name, spec.Schema = tool.Name, tool.Schema
		tools[i] = Tool{spec, box.Tools[i].Plugin.Name()}
	}
	return tools
}

// CallTool runs one tool with no model, through the tool hooks and the schema
// check, and returns its tool_result block. A tool's failure is in that block,
// not in the error. Of the turn, only SessionID, UserID, Wait, Secrets, OnEvent
// and Ask count. Calls without a session share one conversation.
func (a *Agent) CallTool(ctx context.Context, turn Turn, name string, arguments json.RawMessage) (pluginapi.Block, error) {
	return a.inner.CallTool(ctx, a.options(turn), name, arguments)
}

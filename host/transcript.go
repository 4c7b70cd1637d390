package host

import (
	"encoding/json"
	"time"

	"github.com/agenthost/agenthost/internal/storage/session"
	"github.com/agenthost/agenthost/internal/storage/state"
	"github.com/agenthost/agenthost/pluginapi"
)

// SessionInfo describes a session. As JSON, it is an item of what
// `agenthost session list --json` prints.
type SessionInfo struct {
	ID string `json:"id"`
	// Agents names the agents that have a conversation in the session.
	Agents []string `json:"agents"`
	// User and App are empty in a session that only Strands has run.
	User    string    `json:"user,omitempty"`
	App     string    `json:"app,omitempty"`
	Created time.Time `json:"created"`
	Updated time.Time `json:"updated"`
	// MessageCount counts the messages of all agents, hidden ones too.
	MessageCount int `json:"message_count"`
	// Title is what Rename set, or else the start of the first prompt.
	Title string `json:"title"`
	// Status, which only Find sets, is "running", "waiting" for an answer,
	// "failed" if the last turn did or was cut off, or else empty.
	Status string `json:"status,omitempty"`
	// Problem, if set, says why a turn cannot open the session.
	Problem string `json:"problem,omitempty"`
	// Pending are the questions that it is paused on.
	Pending []Pending `json:"pending,omitempty"`
}

// Session is one agent's conversation in a session, or a page of it.
type Session struct {
	SessionInfo
	Agent string `json:"agent"`
	// Total counts this agent's messages on all pages.
	Total int `json:"total"`
	// Messages is the page of the log, oldest first.
	Messages []StoredMessage `json:"messages"`
	// Inserted holds what plugins added to the model's view, such as summaries.
	// It and Turns reach from the page's first message to the session's end.
	Inserted []StoredMessage `json:"inserted,omitempty"`
	Turns    []StoredTurn    `json:"turns,omitempty"`
	// State is every stored key that the session sees, user: and app: too.
	State map[string]json.RawMessage `json:"state"`
	// Warnings names the damaged files that were left out.
	Warnings []string `json:"warnings,omitempty"`
}

// StoredMessage is a message as it was stored, and what has become of it.
type StoredMessage struct {
	pluginapi.Message
	Time time.Time `json:"time,omitzero"`
	// Agent is who wrote it after a handoff. It is empty for the session's own agent.
	Agent string `json:"agent,omitempty"`
	// Usage is that of the model call which wrote the message.
	Usage pluginapi.Usage `json:"usage,omitzero"`
	// Redacted says that Content is what a Strands guardrail put in its place.
	Redacted bool `json:"redacted,omitempty"`
	// Hidden says that the model no longer gets the message, and HiddenBy who
	// hid it: a plugin, "strands" or "host".
	Hidden   bool   `json:"hidden,omitempty"`
	HiddenBy string `json:"hidden_by,omitempty"`
	// Replaced lists, oldest first, what the model gets instead of its blocks.
	Replaced []Replacement `json:"replaced,omitempty"`
	// State lists the writes that the message caused.
	State []StateWrite `json:"state,omitempty"`
	// InsertedBy is the author of an inserted message, and Before the id of
	// the message that it stands in front of.
	InsertedBy string `json:"inserted_by,omitempty"`
	Before     *int   `json:"before,omitempty"`
}

// Replacement is content that a plugin put in the place of block Index.
type Replacement struct {
	Author  string            `json:"author"`
	Index   int               `json:"index"`
	Content []pluginapi.Block `json:"content"`
}

// StateWrite is a change of state that took effect.
type StateWrite struct {
	Key string `json:"key"`
	// Value is what the key held afterwards, or nil if it was deleted.
	Value json.RawMessage `json:"value,omitempty"`
	// Author is a plugin's name, "user", "output_key", "step" or "initial".
	Author string `json:"author"`
}

// StoredTurn is the record of a turn. Strands keeps none for its own.
type StoredTurn struct {
	Started time.Time `json:"started"`
	// Ended is zero for a turn that is running, or that a crash cut off.
	Ended time.Time `json:"ended,omitzero"`
	// StopReason is empty until then, and for Agent.SetState.
	StopReason pluginapi.StopReason `json:"stop_reason,omitempty"`
	Error      string               `json:"error,omitempty"`
	Cycles     []Cycle              `json:"cycles,omitempty"`
	// Resumed says that it went on with an unfinished turn.
	Resumed bool `json:"resumed,omitempty"`
	// PluginUsage is as in Result, so after a resume it is that of the whole turn.
	PluginUsage map[string]pluginapi.Usage `json:"plugin_usage,omitempty"`
	// Steps are the runs of workflows' steps that ended in it, those of subagents too.
	Steps []StoredStep `json:"steps,omitempty"`
	// The turn added the messages from FirstMessage up to, not including, NextMessage.
	FirstMessage int `json:"first_message"`
	NextMessage  int `json:"next_message"`
	// State lists all of the turn's writes, in order.
	State []StateWrite `json:"state,omitempty"`
}

// StoredStep is how one run of a step ended.
type StoredStep struct {
	// Name is its path, such as "review[2]", after that of any subagent.
	Name string `json:"name"`
	// Text is the start of its answer, or its error.
	Text       string               `json:"text"`
	StopReason pluginapi.StopReason `json:"stop_reason"`
	// Before is the id of the message that came next.
	Before int `json:"before"`
}

// Artifact describes stored content, such as an offloaded tool result.
type Artifact struct {
	Reference   string    `json:"reference"`
	ContentType string    `json:"content_type"`
	Size        int64     `json:"size"` // bytes
	Created     time.Time `json:"created"`
}

// convert never returns nil, so that an empty list is [] in JSON.
func convert[From, To any](items []From, one func(From) To) []To {
	converted := make([]To, len(items))
	for i, item := range items {
		converted[i] = one(item)
	}
	return converted
}

func sessionInfoOf(i session.Info) SessionInfo {
	return SessionInfo{
		ID: i.ID, Agents: i.Agents, User: i.User, App: i.App, Created: i.Created, Updated: i.Updated,
		MessageCount: i.Messages, Title: i.Title, Problem: i.Problem, Pending: pendingOf(i.Pending),
	}
}

func sessionOf(d session.Detail) Session {
	return Session{
		SessionInfo: sessionInfoOf(d.Info), Agent: d.Agent, Total: d.Total,
		Messages: convert(d.Messages, storedMessageOf), Inserted: convert(d.Inserted, storedMessageOf),
		Turns: convert(d.Turns, storedTurnOf), State: d.State, Warnings: d.Warnings,
	}
}

func storedMessageOf(e session.Entry) StoredMessage {
	m := StoredMessage{
		Message: e.Message, Time: e.Time, Agent: e.Agent, Redacted: e.Redacted, Hidden: e.Hidden, HiddenBy: e.HiddenBy,
		Replaced: convert(e.Replaced, func(r session.Replacement) Replacement { return Replacement(r) }),
		State:    convert(e.State, stateWriteOf), InsertedBy: e.InsertedBy, Before: e.Before,
	}
	if e.Usage != nil {
		m.Usage = *e.Usage
	}
	return m
}

func storedTurnOf(t session.Turn) StoredTurn {
	return StoredTurn{
		Started: t.Started, Ended: t.Ended, StopReason: t.StopReason, Error: t.Error, Cycles: convert(t.Cycles, cycleOf),
		FirstMessage: t.FirstMessage, NextMessage: t.NextMessage, State: convert(t.State, stateWriteOf),
		Resumed: t.Resumed, PluginUsage: t.PluginUsage, Steps: convert(t.Steps, func(s session.StepRun) StoredStep { return StoredStep(s) }),
	}
}

func cycleOf(c session.Cycle) Cycle {
	return Cycle{Usage: c.Usage, Tools: append([]string{}, c.Tools...), Step: c.Step, SavedTokens: c.Saved}
}

func stateWriteOf(c state.Change) StateWrite { return StateWrite(c) }

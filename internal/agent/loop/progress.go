package loop

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"

	"github.com/agenthost/agenthost/internal/agent/dispatch"
	"github.com/agenthost/agenthost/internal/storage/history"
	"github.com/agenthost/agenthost/internal/storage/session"
	api "github.com/agenthost/agenthost/pluginapi"
)

// This file keeps the session's progress true to the turn. resume.go reads it.

// maxResultShown is how many characters of a tool's result an outcome repeats.
const maxResultShown = 1000

func paused(err error) bool { return errors.Is(err, dispatch.ErrPaused) }

// setOut gives a new turn its progress.
func (t *loop) setOut() {
	next := t.Session.Next()
	t.progress = &session.Progress{ID: cmp.Or(t.Key, rand.Text()), Task: next, At: next, Pause: t.Pause}
	if t.Format != nil {
		t.progress.Schema = t.Format.text
	}
	t.Session.SetProgress(t.progress)
}

// anticipate stores, ahead of the prompt, what a resume could not tell from the log.
func (t *loop) anticipate() error {
	if t.Key != "" || len(t.State) == 0 && t.Format == nil && !t.Pause && t.Workflow == nil {
		return nil // an inner conversation is given it all again
	}
	t.note()
	return t.Session.Anticipate(context.WithoutCancel(t.closing))
}

// note brings the progress up to date, for the next commit.
func (t *loop) note() {
	p := t.progress
	p.PluginUsage, p.Private = t.hooks.Snapshot()
	if p.Counted, p.Holder, p.Scripts = t.Session.Next(), t.holder, t.Bookmarks.Encode(); t.Workflow == nil {
		p.Cycles = t.Cycles
	}
}

// moveOn follows a message into the log.
func (t *loop) moveOn(message api.Message) {
	p := t.progress
	p.At, p.Calls, p.Held, p.Pending = t.Session.Next(), nil, nil, nil
	t.reportCalls(message)
}

func (t *loop) reportCalls(message api.Message) {
	for _, block := range message.Content {
		switch block.Type {
		case api.ToolUseBlock:
			t.ToolCalls = append(t.ToolCalls, session.ToolCall{ID: block.ID, Name: block.Name, Arguments: cmp.Or(block.Text, string(block.JSON)), Outcome: "pending"})
		case api.ToolResultBlock:
			t.reportResult(block)
		}
	}
}

func (t *loop) reportResult(result api.Block) {
	i := slices.IndexFunc(t.ToolCalls, func(call session.ToolCall) bool { return call.ID == result.ID && call.Outcome == "pending" })
	if i < 0 {
		return
	}
	call := &t.ToolCalls[i]
	if call.Outcome = "ok"; result.IsError {
		call.Outcome = "error"
	}
	for _, block := range result.Content {
		if call.Result != "" {
			call.Result += "\n"
		}
		body := block.Text
		if body == "" && block.Type != api.TextBlock {
			body = cmp.Or(string(block.JSON[:min(len(block.JSON), 5*maxResultShown)]), "["+string(block.Type)+"]")
		}
		call.Result += body[:min(len(body), 5*maxResultShown)]
		if start := fmt.Sprintf("%.*s", maxResultShown, call.Result); len(start) < len(call.Result) {
			call.Result = start + "… [cut]"
			return
		}
	}
}

// leavePlace forgets the turn's question and its answers, unless it waits.
func (t *loop) leavePlace(err error) {
	if !paused(err) {
		t.place, t.progress.Held = dispatch.Place{}, nil
	}
}

// leaveOff keeps the progress if there is a turn to go on with. It returns the
// cycles that the journal does not have yet.
func (t *loop) leaveOff(hidden bool) (unrecorded []session.Cycle) {
	p := t.progress
	if errors.As(t.Err, new(StateError)) {
		return nil // the session stays as it was
	}
	t.note()
	recorded := map[string]int{}
	for _, cycle := range t.Cycles {
		if recorded[cycle.Step]++; recorded[cycle.Step] > p.Recorded[cycle.Step] {
			unrecorded = append(unrecorded, cycle)
		}
	}
	if len(t.holder) > 0 {
		t.Holder = t.holder[len(t.holder)-1]
	}
	p.Recorded, p.Waiting = recorded, t.StopReason == api.StopPaused
	if p.Waiting && t.place.Hook != "" {
		t.place.Digest = t.hooks.Digest(t.place.Hook, nil)
		p.Held, t.Pending = &t.place.Held, t.place.Pending
	}
	t.Pending = slices.DeleteFunc(slices.Clone(t.Pending), func(q session.Pending) bool {
		_, answered := t.Answers[q.ID] // its call waits for an earlier one
		return answered || !p.Waiting
	})
	p.Pending = t.Pending

	last := t.Session.Next() - 1
	endsInReply := t.reply != nil && t.reply.ID == last && p.Void != last && !slices.ContainsFunc(t.reply.Content, history.IsCall)
	switch {
	case p.Waiting:
	case t.task == nil || hidden:
		t.Session.SetProgress(nil)
	case !t.Answered() && !endsInReply: // it can be tried again from here
	case t.Key != "":
		p.Done = &session.Done{Text: t.Text, IsJSON: t.Output != nil, StopReason: t.StopReason, Error: t.errorText()}
	default:
		t.Session.SetProgress(nil)
	}
	return unrecorded
}

package loop

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/agenthost/agenthost/internal/agent/dispatch"
	"github.com/agenthost/agenthost/internal/agent/template"
	"github.com/agenthost/agenthost/internal/agent/turn"
	"github.com/agenthost/agenthost/internal/storage/session"
	api "github.com/agenthost/agenthost/pluginapi"
)

// Work is a turn as a workflow sees it.
type Work struct {
	*turn.Turn
	// ID tells this turn's steps from another's.
	ID     string
	Prompt []api.Block
	// Schema is what the answer must fit, or nil.
	Schema json.RawMessage
	// Flow may be changed only inside Advance, which stores it.
	Flow    *session.Flow
	Advance func(change func()) error
	// Within returns the limit that forbids another model call.
	Within func(cycles int, used api.Usage) error
}

// Waiting is a workflow's error for the questions of its steps.
type Waiting []session.Pending

func (Waiting) Error() string { return dispatch.ErrPaused.Error() }
func (Waiting) Unwrap() error { return dispatch.ErrPaused }

// work has the workflow find the answer.
func (t *loop) work(ctx context.Context) error {
	p := t.progress
	if p.Flow == nil {
		p.Flow = &session.Flow{}
	}
	work := Work{Turn: t.Turn, ID: p.ID, Prompt: t.task.Content, Flow: p.Flow, Within: t.within, Advance: func(change func()) error {
		return t.Session.Advance(t.closing, func() {
			change()
			t.note()
		})
	}}
	if t.Format != nil {
		work.Schema = json.RawMessage(t.Format.text)
	}
	answer, tally, err := t.Workflow(ctx, work)
	t.count(tally)
	if t.Pending, _ = errors.AsType[Waiting](err); err != nil {
		return err
	}
	text := template.Display(answer)
	if t.Format != nil {
		if value, err := jsonIn(text); err == nil && t.Format.check(answer) != nil {
			answer = value // its step was not asked for JSON, and wrote some
		}
		if err := t.Format.check(answer); err != nil {
			return fmt.Errorf("the workflow's answer does not fit the schema: %w", err)
		}
		text = string(answer)
	}
	var content []api.Block
	if text != "" {
		content = append(content, api.Text(text))
	}
	t.streamWhole(ctx, content)
	if _, err := t.addReply(content, nil); err != nil {
		return err
	}
	_, err = t.acceptAnswer()
	return err
}

// count makes the steps' tally the turn's.
func (t *loop) count(tally session.Tally) {
	t.Cycles, t.bySteps, t.ToolCalls = tally.Cycles, tally.PluginUsage, tally.ToolCalls
}

package agent

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/agenthost/agenthost/internal/agent/dispatch"
	"github.com/agenthost/agenthost/internal/agent/loop"
	"github.com/agenthost/agenthost/internal/agent/telemetry"
	"github.com/agenthost/agenthost/internal/agent/turn"
	"github.com/agenthost/agenthost/internal/base/egress"
	"github.com/agenthost/agenthost/internal/config"
	"github.com/agenthost/agenthost/internal/model"
	"github.com/agenthost/agenthost/internal/storage/history"
	api "github.com/agenthost/agenthost/pluginapi"
)

// Prompt is what a turn is to answer. host.Turn explains the fields.
type Prompt struct {
	Text        string
	Attachments []api.Block
	History     []api.Message
	Instruction string
	State       []api.StateChange
	Schema      json.RawMessage
	// Resume, with any Answers, takes the place of all but State and Instruction.
	Resume        bool
	Answers       map[string]string
	CancelPending bool
}

// Run runs a turn.
func (a *Agent) Run(ctx context.Context, options turn.Options, prompt Prompt) (outcome loop.Outcome) {
	cfg := &config.Config{}
	if g, _ := a.Current(); g != nil {
		cfg = g.Config
	}
	ctx, end := telemetry.Turn(ctx, cfg, options.SessionID)
	defer func() { end(outcome.StopReason, outcome.Usage) }()
	outcome, err := a.run(ctx, options, prompt)
	if outcome.StopReason = cmp.Or(outcome.StopReason, api.StopError); err != nil {
		outcome.Err = Exported(err)
	}
	if err = outcome.Err; ctx.Err() != nil && (errors.Is(err, ctx.Err()) || errors.Is(err, context.Cause(ctx))) {
		outcome.StopReason, outcome.Err = api.StopInterrupted, marked{err, ctx.Err()}
	}
	return outcome
}

// run's error refuses the turn; that of a turn which began is in the outcome.
func (a *Agent) run(ctx context.Context, options turn.Options, prompt Prompt) (outcome loop.Outcome, err error) {
	in := loop.Input{Prompt: slices.Clone(prompt.Attachments), State: prompt.State, History: prompt.History, Guidance: prompt.Instruction}
	if strings.TrimSpace(prompt.Text) != "" {
		in.Prompt = slices.Insert(in.Prompt, 0, api.Text(prompt.Text))
	}
	if len(in.Prompt) == 0 && !prompt.Resume {
		return outcome, Invalid(errors.New("the prompt is empty"))
	}
	for i, message := range prompt.History {
		if _, err := history.Normalize(message.Role, message.Content); err != nil {
			return outcome, Invalid(fmt.Errorf("message %d of the history: %w", i, err))
		}
	}
	if err := a.checkLasting(ctx, options, prompt); err != nil {
		return outcome, err
	}
	if a.options.NoModel && !a.options.scripted && !a.options.step {
		return outcome, Invalid(errors.New("the agent was opened without a model"))
	}
	if prompt.Schema != nil {
		if in.Format, err = loop.NewFormat(prompt.Schema); err != nil {
			return outcome, Invalid(err)
		}
	}

	options.Keep = prompt.Resume
	t, ctx, err := a.Begin(ctx, options)
	if err != nil {
		return outcome, err
	}
	defer t.Close()
	if err := admit(ctx, t, prompt, &in); err != nil {
		return loop.Outcome{Pending: t.Session.Pending(), Stored: t.Session.State().Stored()}, err
	}
	if len(t.Config.Steps) > 0 {
		in.Workflow = runWorkflow
	} else if t.Model == nil {
		return outcome, errors.New(t.Config.File + " has no [model] table, and nor has its workflow")
	}
	outcome = loop.Run(ctx, t, in)
	outcome.Unused = t.Bookmarks.Unused(t.Conversation())
	if t.SessionID == "" {
		t.Plugins.Release(t.Conversation())
	} else if !t.Session.Discarded() {
		// Without this, as after Ctrl-C, a search finds the new messages by itself, though perhaps later.
		if err := t.Storage.Memory.Touch(ctx, t.UserID, t.SessionID); err != nil && ctx.Err() == nil {
			t.Warn("the turn is stored, but memory may take a while to find it: " + err.Error())
		}
	}
	if errors.As(outcome.Err, new(loop.StateError)) {
		return outcome, outcome.Err
	}
	return outcome, nil
}

// Begin begins a turn on the current generation. The caller must defer its Close.
func (a *Agent) Begin(ctx context.Context, options turn.Options) (*turn.Turn, context.Context, error) {
	if err := egress.CheckSecrets(options.Secrets); err != nil {
		return nil, nil, Invalid(err)
	}
	var above turn.Loan
	if options.Parent != nil {
		options.Lasting, above = options.Parent.Lasting, options.Parent.Lends
	} else {
		options.Bookmarks = &model.Bookmarks{}
	}
	options.RunID = cmp.Or(options.RunID, options.Key, rand.Text())
	on, stale, err := a.hold(ctx, options, above)
	if err != nil {
		return nil, nil, err
	}
	if options.Step {
		on.Storage = options.Parent.Storage
	}
	first := on
	on.Peer = func(ctx context.Context, path []string) (turn.Agent, error) { return peer(ctx, first, path, options) }
	t, ctx, err := turn.Begin(ctx, on, options)
	if stale && err == nil && ctx.Err() == nil {
		t.Warn("a reload is still under way, so this turn runs with the plugins as they were")
	}
	return t, ctx, Exported(err)
}

// hold takes the current generation for a turn, until its Release. stale says that a reload is under way.
func (a *Agent) hold(ctx context.Context, options turn.Options, above turn.Loan) (_ turn.Agent, stale bool, _ error) {
	// An idle agent takes up a change first, so that an edit shows in the very
	// next turn. A busy one leaves that to the watcher, and keeps nobody waiting.
	stale = a.running.Add(1) == 1 && !a.options.NoWatch && !a.catchUp(ctx)
	g, err := a.acquire()
	if err != nil {
		a.running.Add(-1)
		return turn.Agent{}, false, err
	}
	on := turn.Agent{Name: a.name, Config: g.Config, Plugins: g.Plugins, Storage: cmp.Or(options.Scratch, a.Storage), Memory: a.options.Loader.Engine.Budget, Release: func() {
		a.release(g)
		a.running.Add(-1)
	}}
	a.giveModel(&on, g, options, above)
	return on, stale, nil
}

// SetState changes a session's state between turns, and returns all of it.
func (a *Agent) SetState(ctx context.Context, options turn.Options, changes []api.StateChange, cancelPending bool) (map[string]json.RawMessage, error) {
	options.Keep = true
	t, ctx, err := a.Begin(ctx, options)
	if err != nil {
		return nil, err
	}
	defer t.Close()
	err = dispatch.New(t).SetUserState(ctx, changes)
	if err == nil && cancelPending && len(t.Session.Pending()) > 0 {
		err = t.Session.Abandon(ctx)
	}
	err = t.End(ctx, Exported(err))
	return t.Session.State().Stored(), err
}

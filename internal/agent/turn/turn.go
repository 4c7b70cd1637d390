// Package turn has the one value that owns a turn: its session and user, its
// events and its questions.
package turn

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/agenthost/agenthost/internal/agent/request"
	"github.com/agenthost/agenthost/internal/agent/trace"
	"github.com/agenthost/agenthost/internal/base/budget"
	"github.com/agenthost/agenthost/internal/base/egress"
	"github.com/agenthost/agenthost/internal/base/lock"
	"github.com/agenthost/agenthost/internal/config"
	"github.com/agenthost/agenthost/internal/model"
	"github.com/agenthost/agenthost/internal/plugin"
	"github.com/agenthost/agenthost/internal/plugin/sandbox"
	"github.com/agenthost/agenthost/internal/storage"
	"github.com/agenthost/agenthost/internal/storage/artifact"
	"github.com/agenthost/agenthost/internal/storage/session"
	api "github.com/agenthost/agenthost/pluginapi"
)

const defaultWait = 2 * time.Minute

// Options is whose turn it is, and who hears of it. host.Turn explains the fields.
type Options struct {
	SessionID, UserID string
	// RunID names the conversation if there is no session.
	RunID     string
	Wait      time.Duration
	KeepTrace bool
	Secrets   map[string]string
	OnEvent   func(api.Event)
	OnAsk     func(ctx context.Context, plugin string, question api.Question) (string, error)
	// Parent is the turn that runs this one as a subagent.
	Parent *Turn
	Lasting
	Inner
}

// Agent is what a turn runs on. Only a handoff changes it.
type Agent struct {
	Name          string
	Config        *config.Config
	Plugins       *plugin.Set
	Model         model.Model // nil for an agent with tools alone
	ContextTokens int
	Storage       *storage.Storage
	Memory        *budget.Budget
	// Lends is the model of the steps and subagents that use none of their own.
	Lends Loan
	// Peer returns the agent that handoffs lead to.
	Peer func(ctx context.Context, path []string) (Agent, error)
	// Release is called when the turn is closed.
	Release func()
}

// Turn is held from Begin to Close.
type Turn struct {
	Options
	Agent
	Session *session.Session
	Owner   artifact.Owner
	Request *request.Request
	// Trace is nil unless the turn's trace is to be stored.
	Trace *trace.Recorder

	first      Agent
	peers      []func()
	cancel     context.CancelFunc
	background sync.WaitGroup
	emitting   sync.Mutex
	stepRuns   []session.StepRun // guarded by emitting
	asking     lock.Mutex
	panicked   atomic.Pointer[any]
	results    *budget.Claim
	held       atomic.Int64 // its part of results
}

// Begin takes the turn's session, and returns the context for its work. Unless
// it fails, the caller must defer Close.
func Begin(ctx context.Context, agent Agent, options Options) (_ *Turn, _ context.Context, err error) {
	t := &Turn{Options: options, Agent: agent, first: agent, Owner: artifact.Owner{Session: options.SessionID}}
	if t.SessionID == "" {
		t.Owner.Run = t.RunID
	}
	var within *session.Session
	if t.Key != "" {
		if within = t.Parent.Session; t.Step {
			t.Owner = t.Parent.Owner
		}
	}
	if t.KeepTrace {
		t.Trace = &trace.Recorder{}
	}
	t.openResults()
	ctx, t.cancel = context.WithCancel(egress.WithSecrets(ctx, t.Root().Secrets))
	t.Session, err = t.Storage.Sessions.Begin(ctx, session.Options{
		ID: t.SessionID, Agent: t.Config.Agent.Name, App: t.Config.Agent.App, User: t.UserID,
		InitialState: t.Config.State, Wait: max(cmp.Or(t.Wait, defaultWait), 0), Warn: t.Warn,
		Keep: t.Keep, Within: within, Key: t.Key, SharesState: t.Step,
		OnWait: func() {
			t.Emit(api.Event{Type: api.ProgressEvent, Text: "waiting for another turn of this session to end"})
		},
		Adopt: func(reference string) {
			if err := t.Storage.Artifacts.Adopt(ctx, t.Owner, reference); err != nil {
				t.Warn(fmt.Sprintf("the artifact %s, which Strands stored, cannot be retrieved: %v", reference, err))
			}
		},
	})
	if err != nil {
		t.Close()
		return nil, nil, err
	}
	t.UserID, t.Request = t.Session.User(), &request.Request{Session: t.Session, ContextTokens: t.ContextTokens}
	t.noteInCatalog(time.Now())
	return t, sandbox.WithParty(ctx, sandbox.Party{User: t.UserID, Results: t.results}), nil
}

// noteInCatalog moves the session to its place in the list. A zero time means that of its last commit.
func (t *Turn) noteInCatalog(at time.Time) {
	switch title, updated := t.Session.Heading(); {
	case t.SessionID == "":
	case t.Session.Discarded():
		t.Storage.Catalog.Forget(t.SessionID)
	default:
		t.Storage.Catalog.Note(t.SessionID, t.UserID, title, cmp.Or(at, updated, time.Now()))
	}
}

// Conversation names the session, or the run that has none.
func (o *Options) Conversation() string {
	if o.SessionID != "" {
		return "session " + o.SessionID
	}
	return "run " + o.RunID
}

// Root is the turn that the user began.
func (t *Turn) Root() *Turn {
	if t.Parent != nil {
		return t.Parent.Root()
	}
	return t
}

// Go runs work that Close waits for.
func (t *Turn) Go(work func()) { t.background.Go(work) }

// End stores a turn that had no model call to record, and adds to err.
func (t *Turn) End(ctx context.Context, err error) error {
	return errors.Join(err, t.Session.End(ctx, session.TurnRecord{}))
}

// Close stops what still runs and frees the session, however the turn went. It
// then passes on a panic of OnEvent or OnAsk.
func (t *Turn) Close() {
	t.cancel()
	t.background.Wait()
	if t.Session != nil {
		_ = t.End(context.Background(), nil) // a turn that can report an error has ended by now
		t.noteInCatalog(time.Time{})
	}
	for _, release := range slices.Backward(t.peers) {
		release()
	}
	t.first.Release()
	t.closeResults()
	if value := t.panicked.Load(); value != nil {
		panic(*value)
	}
}

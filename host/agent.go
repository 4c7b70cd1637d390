// Package host runs agenthost agents from Go: Open loads an agent.toml, and
// Agent.Run runs a turn. It prints nothing: what happens arrives as events.
package host

import (
	"context"
	"errors"

	"github.com/agenthost/agenthost/host/store"
	"github.com/agenthost/agenthost/internal/agent"
	"github.com/agenthost/agenthost/internal/base/budget"
	"github.com/agenthost/agenthost/internal/config"
	"github.com/agenthost/agenthost/internal/plugin"
	"github.com/agenthost/agenthost/internal/storage"
	"github.com/agenthost/agenthost/internal/storage/session"
	"github.com/agenthost/agenthost/pluginapi"
)

// The errors that callers can tell apart, with errors.Is.
var (
	// ErrInvalid refuses an argument, such as an id, a prompt or a schema.
	ErrInvalid = agent.ErrInvalid
	// ErrNotFound says that there is no such session, artifact or trace.
	ErrNotFound = session.ErrNotFound
	// ErrBusy says that another turn holds the session.
	ErrBusy = session.ErrBusy
	// ErrOtherUser says that the session belongs to another user.
	ErrOtherUser = session.ErrOtherUser
	// ErrClosed says that the agent has been closed.
	ErrClosed = agent.ErrClosed
	// ErrPaused refuses a prompt to a session that waits for an answer.
	ErrPaused = agent.ErrPaused
	// ErrFinished says that the session has no turn for Resume to go on with.
	ErrFinished = agent.ErrFinished
)

var invalid, exported = agent.Invalid, agent.Exported

// Options says which agent to open. The zero value opens ./agent.toml.
type Options struct {
	// ConfigFile is the path of agent.toml.
	ConfigFile string
	// Model, as PROVIDER:ID, overrides the file's. With it, no file is needed.
	Model string
	// NoModel opens the agent for its tools alone: it needs no [model], and
	// cannot run a turn.
	NoModel bool
	// ModelOnly opens the file's model alone, with no instruction, plugin or step.
	// A workflow with no model gives its last step's.
	ModelOnly bool
	// Omit, if set, leaves out the entries for which it returns true. It is asked
	// before they are loaded, so it sees only Name and Source, and Kind if that
	// is "mcp", "command" or "subagent".
	Omit func(PluginInfo) bool
	// WholeResults leaves out the plugins that store large results in their place,
	// for a caller with a context of its own to manage.
	WholeResults bool
	// CacheDir holds compiled and downloaded modules. The default is
	// $AGENTHOST_CACHE_DIR, or agenthost in the user's cache folder.
	CacheDir string
	// MaxMemory is the budget, in bytes, of guests, compiles and tools' results: at
	// least 128 MiB, and by default two thirds of the container's or machine's memory.
	// The agents of a process that have the same value share one budget.
	MaxMemory int64
	// SessionStore and ArtifactStore, if set, take the place of those in [storage].
	// The caller closes them, after the agent.
	SessionStore, ArtifactStore store.Store
	// NoWatch keeps the agent from reloading by itself when its files change.
	NoWatch bool
	// OnEvent receives the events that belong to no turn, one at a time:
	// progress, warnings and swaps. It must not call Reload or Close.
	OnEvent func(pluginapi.Event)
}

// Agent is a loaded agent.toml. It is safe for concurrent use.
type Agent struct {
	inner    *agent.Agent
	sessions *Sessions
	scratch  *storage.Storage // nil unless Scratch made it
}

// Open loads and checks a config and its plugins. It calls no model, and leaves
// each module to be compiled when it is first needed.
func Open(ctx context.Context, options Options) (*Agent, error) {
	if options.MaxMemory != 0 && options.MaxMemory < budget.Least {
		return nil, invalid(errors.New("MaxMemory is in bytes, and must be at least 128 MiB"))
	}
	loader, err := agent.NewLoader(options.CacheDir, options.MaxMemory)
	if err != nil {
		return nil, err
	}
	inner := agent.Options{
		Options: config.Options{File: options.ConfigFile, Model: options.Model, NoModel: options.NoModel},
		Loader:  loader, SessionStore: options.SessionStore, ArtifactStore: options.ArtifactStore,
		NoWatch: options.NoWatch, WholeResults: options.WholeResults, OnEvent: options.OnEvent,
		ModelOnly: options.ModelOnly,
	}
	if options.Omit != nil {
		inner.Omit = func(name, source string, kind plugin.Kind) bool {
			return options.Omit(PluginInfo{Name: name, Source: source, Kind: string(kind)})
		}
	}
	opened, err := agent.Open(ctx, inner)
	if err != nil {
		return nil, err
	}
	first, _ := opened.Current()
	return &Agent{inner: opened, sessions: &Sessions{storage: opened.Storage, agent: first.Config.Agent.Name, ofAgent: true, onRemove: opened.Forget}}, nil
}

// Check does what Open leaves for later, short of calling the model: it loads
// every module, looks for the tools that rules name, tries a write in each
// store, and looks for the model's credentials.
func (a *Agent) Check(ctx context.Context) error { return a.inner.Check(ctx) }

// Ready reports whether every module is loaded and each store takes a write. Once
// the modules are, it is cheap enough for a readiness probe.
func (a *Agent) Ready(ctx context.Context) error { return a.inner.Ready(ctx) }

// Reload reads the agent's files now, without waiting for a change to be noticed.
// New turns get the new plugins, and running ones finish with the old. On an
// error, nothing changes.
func (a *Agent) Reload(ctx context.Context) error { return a.inner.Reload(ctx) }

// Sessions returns the agent's stored sessions. They are closed with the agent.
func (a *Agent) Sessions() *Sessions { return a.sessions }

// Scratch returns the same agent with empty stores in memory, for its subagents
// too, so that a trial leaves nothing behind. Its tools act as they always do. It
// needs no Close, and is good until a is closed.
func (a *Agent) Scratch() *Agent {
	scratch := storage.Scratch()
	return &Agent{inner: a.inner, sessions: &Sessions{storage: scratch, agent: a.sessions.agent, ofAgent: true}, scratch: scratch}
}

// Close waits for running turns to end, and frees everything.
func (a *Agent) Close() error {
	if a.scratch != nil {
		return nil
	}
	return a.inner.Close()
}

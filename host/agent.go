// Package host runs agenthost agents from Go: Open loads an agent.toml, and
// Agent.Run runs a turn. It prints nothing: what happens arrives as events.
package host

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"

	"github.com/agenthost/agenthost/host/store"
	"github.com/agenthost/agenthost/internal/base/names"
	"github.com/agenthost/agenthost/internal/config"
	"github.com/agenthost/agenthost/internal/plugin"
	"github.com/agenthost/agenthost/internal/plugin/sandbox"
	"github.com/agenthost/agenthost/internal/plugin/source"
	"github.com/agenthost/agenthost/internal/storage/session"
	"github.com/agenthost/agenthost/internal/storage/state"
	"github.com/agenthost/agenthost/pluginapi"
)

// The errors that callers can tell apart, with errors.Is.
var (
	// ErrInvalid refuses an argument, such as an id, a prompt or a schema.
	ErrInvalid = errors.New("invalid argument")
	// ErrNotFound says that there is no such session, artifact or trace.
	ErrNotFound = session.ErrNotFound
	// ErrBusy says that another turn holds the session.
	ErrBusy = session.ErrBusy
	// ErrOtherUser says that the session belongs to another user.
	ErrOtherUser = session.ErrOtherUser
	// ErrClosed says that the agent has been closed.
	ErrClosed = errors.New("the agent is closed")
)

// Options says which agent to open. The zero value opens ./agent.toml.
type Options struct {
	// ConfigFile is the path of agent.toml.
	ConfigFile string
	// Model, as PROVIDER:ID, overrides the file's. With it, no file is needed.
	Model string
	// NoModel opens the agent for its tools alone: it needs no [model], and
	// cannot run a turn.
	NoModel bool
	// Omit, if set, leaves out the entries for which it returns true. It is asked
	// before they are loaded, so it sees only Name and Source, and Kind if that
	// is "mcp" or "subagent".
	Omit func(PluginInfo) bool
	// CacheDir holds compiled and downloaded modules. The default is
	// $AGENTHOST_CACHE_DIR, or agenthost in the user's cache folder.
	CacheDir string
	// SessionStore and ArtifactStore, if set, take the place of those in [storage].
	// The caller closes them, after the agent.
	SessionStore, ArtifactStore store.Store
	// NoWatch keeps the agent from reloading by itself when its files change.
	NoWatch bool
	// OnEvent receives the events that belong to no turn, one at a time:
	// progress, warnings and swaps. It must not call Reload or Close.
	OnEvent func(pluginapi.Event)

	// config, if set, stands in for the file.
	config *config.Config
}

// Agent is a loaded agent.toml. It is safe for concurrent use.
type Agent struct {
	options  Options
	emit     func(pluginapi.Event)
	loader   *plugin.Loader
	sessions *Sessions
	lineage  lineage
	direct   directCalls
	watcher  watcher
	running  atomic.Int32 // turns

	mu        sync.Mutex
	current   *generation // nil once closed
	swapError error
	// alive counts the generations that have yet to be closed.
	alive sync.WaitGroup
}

// Open loads and checks a config and its plugins. It calls no model, and leaves
// each module to be compiled when it is first needed.
func Open(ctx context.Context, options Options) (*Agent, error) {
	return open(ctx, options, lineage{})
}

func open(ctx context.Context, options Options, from lineage) (*Agent, error) {
	a := &Agent{options: options, emit: oneAtATime(options.OnEvent), lineage: from, loader: from.loader}
	if a.loader == nil {
		var err error
		if a.loader, err = newLoader(options.CacheDir, a.emit); err != nil {
			return nil, err
		}
	}
	first, err := a.load(ctx, nil)
	if err != nil {
		return nil, err
	}
	if a.sessions, err = openSessions(ctx, first.config, options); err != nil {
		first.plugins.Close()
		return nil, err
	}
	a.sessions.ofAgent = true
	a.install(first)
	if !options.NoWatch {
		a.watch()
	}
	return a, nil
}

func newLoader(cacheDir string, emit func(pluginapi.Event)) (*plugin.Loader, error) {
	if cacheDir == "" {
		cacheDir = os.Getenv("AGENTHOST_CACHE_DIR")
	}
	if cacheDir == "" {
		// A shared folder such as /tmp will not do: the cache holds machine code.
		home, err := os.UserCacheDir()
		if err != nil {
			return nil, errors.New("there is no folder for the cache of compiled modules: set HOME or AGENTHOST_CACHE_DIR")
		}
		cacheDir = filepath.Join(home, "agenthost")
	}
	cacheDir, err := filepath.Abs(cacheDir)
	progress := func(text string) { emit(pluginapi.Event{Type: pluginapi.ProgressEvent, Text: text}) }
	warn := func(text string) { emit(pluginapi.Event{Type: pluginapi.WarningEvent, Text: text}) }
	return &plugin.Loader{Engine: sandbox.NewEngine(cacheDir), Resolver: source.Resolver{CacheDir: cacheDir, Progress: progress}, Warn: warn}, err
}

func (o Options) loadConfig() (*config.Config, error) {
	if o.config != nil {
		return o.config, nil
	}
	return config.Load(config.Options{File: o.ConfigFile, Model: o.Model, NoModel: o.NoModel})
}

func oneAtATime(onEvent func(pluginapi.Event)) func(pluginapi.Event) {
	if onEvent == nil {
		return func(pluginapi.Event) {}
	}
	var mu sync.Mutex
	return func(event pluginapi.Event) {
		mu.Lock()
		defer mu.Unlock()
		onEvent(event)
	}
}

// Check does what Open leaves for later, short of calling the model: it loads
// every module, reads from the stores, and looks for the model's credentials.
func (a *Agent) Check(ctx context.Context) error {
	g, err := a.acquire()
	if err != nil {
		return err
	}
	defer a.release(g)
	err = errors.Join(g.plugins.Prepare(ctx), a.sessions.check(ctx))
	if g.model != nil {
		err = errors.Join(err, g.model.Check(ctx))
	}
	return err
}

// Sessions returns the agent's stored sessions. They are closed with the agent.
func (a *Agent) Sessions() *Sessions { return a.sessions }

// Close waits for running turns to end, and frees everything.
func (a *Agent) Close() error {
	a.watcher.stop()
	a.watcher.reloading.Lock()
	open := a.install(nil)
	a.watcher.reloading.Unlock()
	a.alive.Wait()
	if !open {
		return nil
	}
	return a.sessions.closeStores()
}

// marked is an error that also counts as one of the exported ones.
type marked struct {
	error
	as error
}

func (m marked) Unwrap() []error { return []error{m.error, m.as} }

func invalid(err error) error { return marked{err, ErrInvalid} }

// exported makes an inner package's error answer to the exported ones.
func exported(err error) error {
	switch {
	case errors.Is(err, state.ErrConflict):
		return marked{err, store.ErrConflict}
	case errors.Is(err, names.ErrInvalidID), errors.Is(err, state.ErrInvalid):
		return invalid(err)
	case errors.Is(err, store.ErrNotFound):
		return marked{err, ErrNotFound}
	}
	return err
}

// Package agent runs a loaded agent.toml: its turns, its swaps and its
// subagents. Package host is its public face.
package agent

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"

	"github.com/agenthost/agenthost/host/store"
	"github.com/agenthost/agenthost/internal/agent/turn"
	"github.com/agenthost/agenthost/internal/agent/workflow"
	"github.com/agenthost/agenthost/internal/base/budget"
	"github.com/agenthost/agenthost/internal/config"
	"github.com/agenthost/agenthost/internal/plugin"
	"github.com/agenthost/agenthost/internal/plugin/sandbox"
	"github.com/agenthost/agenthost/internal/plugin/source"
	"github.com/agenthost/agenthost/internal/storage"
	"github.com/agenthost/agenthost/pluginapi"
)

// Options says which agent to open. host.Options explains most fields.
type Options struct {
	config.Options
	// Config, if set, stands in for the file, for a trial of one plugin.
	Config *config.Config
	Omit   func(name, source string, kind plugin.Kind) bool
	// Loader is that of NewLoader. Agents that share one share compiled modules.
	Loader                      *plugin.Loader
	SessionStore, ArtifactStore store.Store
	NoWatch, WholeResults       bool
	OnEvent                     func(pluginapi.Event)
	ModelOnly                   bool

	lineage
}

// Agent is safe for concurrent use.
type Agent struct {
	Storage *storage.Storage

	options  Options
	name     string
	emitting sync.Mutex
	direct   directCalls
	watcher  watcher
	running  atomic.Int32 // turns

	mu        sync.Mutex
	current   *Generation // nil once closed
	swapError error
	// alive counts the generations that have yet to be closed.
	alive sync.WaitGroup
}

// Open loads and checks a config and its plugins.
func Open(ctx context.Context, options Options) (*Agent, error) {
	a := &Agent{options: options}
	a.options.Loader = options.Loader.Reporting(func(event pluginapi.Event, slow bool) {
		if during := a.watcher.slow.Load(); slow && during != nil {
			a.watcher.slow.CompareAndSwap(during, &slow)
		}
		a.emit(event)
	})
	first, err := a.load(ctx, nil)
	if err != nil {
		return nil, err
	}
	if a.Storage, err = storage.Open(ctx, first.Config, options.SessionStore, options.ArtifactStore); err != nil {
		first.Plugins.Close()
		return nil, err
	}
	_ = a.install(first)
	a.watcher.ctx, a.watcher.stop = context.WithCancel(context.Background())
	if !options.NoWatch {
		go a.watch()
	}
	return a, nil
}

// NewLoader returns a loader with the given cache, or the user's, and the memory budget of that size.
func NewLoader(cacheDir string, maxMemory int64) (*plugin.Loader, error) {
	if cacheDir = cmp.Or(cacheDir, os.Getenv("AGENTHOST_CACHE_DIR")); cacheDir == "" {
		// A shared folder such as /tmp will not do: the cache holds machine code.
		home, err := os.UserCacheDir()
		if err != nil {
			return nil, errors.New("there is no folder for the cache of compiled modules: set HOME or AGENTHOST_CACHE_DIR")
		}
		cacheDir = filepath.Join(home, "agenthost")
	}
	cacheDir, err := filepath.Abs(cacheDir)
	engine := sandbox.NewEngine(cacheDir)
	engine.Budget = budget.Shared(maxMemory)
	return &plugin.Loader{Engine: engine, Resolver: source.Resolver{CacheDir: cacheDir}}, err
}

// emit passes on an event that belongs to no turn.
func (a *Agent) emit(event pluginapi.Event) {
	a.emitting.Lock()
	defer a.emitting.Unlock()
	if event.Agent = cmp.Or(event.Agent, a.name); a.options.OnEvent != nil {
		a.options.OnEvent(event)
	}
}

// Compiling names the entries, those of subagents too, whose modules are being compiled.
func (a *Agent) Compiling() []string { return a.options.Loader.Compiling() }

// Check does what Open leaves for later, short of calling the model.
func (a *Agent) Check(ctx context.Context) error {
	member, err := a.checkOwn(ctx)
	if err == nil {
		err = member.CheckKeys(func(text string) { a.emit(pluginapi.Event{Type: pluginapi.WarningEvent, Text: text}) })
	}
	if errors.Is(err, ErrClosed) {
		return err
	}
	return errors.Join(err, a.Storage.Check(ctx))
}

// Ready is the part of Check that is cheap enough to repeat, and that rests on no other server but the stores.
func (a *Agent) Ready(ctx context.Context) error {
	g, err := a.acquire()
	if err != nil {
		return err
	}
	defer a.release(g)
	return errors.Join(g.Plugins.PrepareModules(ctx), a.Storage.Check(ctx))
}

// Forget drops the instances that any plugin keeps for a session, also after a handoff.
func (a *Agent) Forget(sessionID string) {
	a.options.Loader.Engine.Release((&turn.Options{SessionID: sessionID}).Conversation())
}

// checkOwn leaves out what a step has from its workflow.
func (a *Agent) checkOwn(ctx context.Context) (member workflow.Member, _ error) {
	g, err := a.acquire()
	if err != nil {
		return member, err
	}
	defer a.release(g)
	if err = g.Plugins.Prepare(ctx); err == nil {
		member, err = checkSteps(ctx, g)
	}
	if a.options.Omit == nil {
		err = errors.Join(err, g.Plugins.CheckMentions())
	}
	if g.Model != nil {
		err = errors.Join(err, g.Model.Check(ctx))
	}
	return member, err
}

// Close waits for running turns to end, and frees everything.
func (a *Agent) Close() error {
	a.watcher.stop()
	err := a.watcher.reloading.Do(context.Background(), func() error { return a.install(nil) })
	if a.alive.Wait(); errors.Is(err, ErrClosed) {
		return nil
	}
	return a.Storage.Close()
}

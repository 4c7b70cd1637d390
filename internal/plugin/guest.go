package plugin

import (
	"context"
	"maps"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/agenthost/agenthost/internal/config"
	"github.com/agenthost/agenthost/internal/plugin/builtin"
	"github.com/agenthost/agenthost/internal/plugin/sandbox"
	"github.com/agenthost/agenthost/internal/plugin/source"
	api "github.com/agenthost/agenthost/pluginapi"
)

const (
	idleInstanceLife = time.Minute
	// For a foreign plugin, losing an instance may mean losing a session's state.
	keptInstanceLife = 12 * time.Hour
	maxKeptInstances = 64
)

// guest is a module with its entry's policy, loaded when it is first needed.
type guest struct {
	entry   config.Plugin
	engine  *sandbox.Engine
	policy  sandbox.Policy
	options sandbox.PoolOptions

	loading sync.Mutex
	source  sandbox.Source
	module  *sandbox.Module
	pool    atomic.Pointer[sandbox.Pool]
}

func (l *Loader) newRunner(entry config.Plugin, module source.Module, description Description, policy sandbox.Policy) Runner {
	name := strings.TrimPrefix(entry.Source, "builtin:")
	if joined, found := builtin.Joined(name); found && module.Builtin {
		module.Digest, module.Read = joined.Digest, joined.Read
		policy.Env = maps.Clone(policy.Env)
		policy.Env[builtin.PartVariable] = name
	}
	g := &guest{
		entry: entry, engine: l.Engine, policy: policy, source: l.sandboxSource(entry, module),
		options: sandbox.PoolOptions{MaxInstances: poolSize(entry), IdleTimeout: idleInstanceLife, KeepLarge: description.Manifest.Caches},
	}
	if description.Kind.keepsState() {
		g.options = sandbox.PoolOptions{MaxInstances: maxKeptInstances, IdleTimeout: keptInstanceLife, Sticky: true}
	}
	switch description.Kind {
	case Native:
		return &nativeRunner{g}
	case HyperMCP, Servlet:
		return &servletRunner{g, dialectOf(description.Kind), description.ChangesTools}
	}
	return &plainRunner{g, description}
}

func (l *Loader) sandboxSource(entry config.Plugin, module source.Module) sandbox.Source {
	return sandbox.Source{Digest: module.Digest, Read: module.Read, OnCompile: func() { l.Progress("compiling " + entry.Name) }}
}

// poolSize leaves more room for a plugin whose calls wait than for one that
// only computes.
func poolSize(entry config.Plugin) int {
	size := max(8, runtime.GOMAXPROCS(0))
	if len(entry.Allow.Hosts) > 0 || slices.Contains(entry.Allow.Services, string(api.ModelService)) {
		return 4 * size
	}
	return size
}

func (g *guest) Prepare(ctx context.Context) error {
	g.loading.Lock()
	defer g.loading.Unlock()
	if g.module != nil {
		return nil
	}
	module, err := g.engine.Load(ctx, g.source)
	if err != nil {
		return err
	}
	g.module, g.source = module, sandbox.Source{} // lets go of the module's bytes
	g.pool.Store(module.NewPool(g.policy, g.options))
	return nil
}

// call runs an export on an instance that the conversation may use.
func (g *guest) call(ctx context.Context, caller Caller, call sandbox.Call) ([]byte, error) {
	if err := g.Prepare(ctx); err != nil {
		return nil, err
	}
	if !g.entry.Shared {
		call.Owner = caller.Conversation()
	}
	call.Log = caller.Log
	output, err := g.pool.Load().Call(ctx, call)
	return output, withGrantLine(err, g.entry.Allow)
}

func (g *guest) Release(conversation string) {
	if pool := g.pool.Load(); pool != nil && !g.entry.Shared {
		pool.Release(conversation)
	}
}

func (g *guest) Close() {
	g.loading.Lock()
	defer g.loading.Unlock()
	if g.module != nil {
		g.pool.Load().Close()
		g.module.Close()
	}
}

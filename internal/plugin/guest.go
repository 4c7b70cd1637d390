package plugin

import (
	"cmp"
	"context"
	"fmt"
	"runtime"
	"slices"
	"sync/atomic"
	"time"

	"github.com/agenthost/agenthost/internal/base/lock"
	"github.com/agenthost/agenthost/internal/config"
	"github.com/agenthost/agenthost/internal/plugin/sandbox"
	"github.com/agenthost/agenthost/internal/plugin/source"
	api "github.com/agenthost/agenthost/pluginapi"
)

const (
	idleInstanceLife = time.Minute
	// For a foreign plugin, losing an instance may mean losing a session's state.
	keptInstanceLife = 12 * time.Hour
	maxKeptInstances = 64
	// patience is how long a call waits for its module without a word.
	patience = 700 * time.Millisecond
)

// A pool runs calls on the instances of a loaded module, under one policy.
type pool interface {
	Call(ctx context.Context, call sandbox.Call) ([]byte, error)
	Release(owner string)
	Close()
}

// guest is a module with its entry's policy, loaded when it is first needed.
type guest struct {
	loader *Loader
	entry  config.Plugin
	policy sandbox.Policy

	loading lock.Mutex
	open    func(context.Context) (pool, error)
	pool    atomic.Pointer[pool]
}

// policyFor gives the sandbox an entry's limits and grants, and the paths
// through which a guest could widen them.
func policyFor(entry config.Plugin, cfg *config.Config, guarded Guarded) sandbox.Policy {
	policy := sandbox.Policy{
		Timeout: entry.Timeout, Memory: entry.Memory, MaxOutput: entry.MaxOutput,
		Hosts: entry.Allow.Hosts, Env: map[string]string{}, Config: extismConfig(entry),
	}
	for guestPath, folder := range entry.Allow.Read {
		policy.Mounts = append(policy.Mounts, sandbox.Mount{Guest: guestPath, Host: folder})
	}
	for guestPath, folder := range entry.Allow.Write {
		policy.Mounts = append(policy.Mounts, sandbox.Mount{Guest: guestPath, Host: folder, Writable: true})
	}
	if len(policy.Mounts) > 0 {
		slices.SortFunc(policy.Mounts, func(a, b sandbox.Mount) int { return cmp.Compare(a.Guest, b.Guest) })
		policy.Hidden, policy.ReadOnly = guarded.Hidden, guarded.ReadOnly
	}
	for _, name := range entry.Allow.Env {
		if value, set := cfg.Getenv(name); set {
			policy.Env[name] = value
		}
	}
	for _, secret := range entry.Allow.Secrets {
		policy.Secrets = append(policy.Secrets, sandbox.Secret(secret))
	}
	return policy
}

func (l *Loader) newRunner(entry config.Plugin, module source.Module, description Description, policy sandbox.Policy) Runner {
	kind := description.Kind.row()
	options := sandbox.PoolOptions{MaxInstances: poolSize(entry), IdleTimeout: idleInstanceLife, KeepLarge: description.Manifest.Caches}
	if kind.keepsState {
		options = sandbox.PoolOptions{MaxInstances: maxKeptInstances, IdleTimeout: keptInstanceLife, Sticky: true}
	}
	if kind.build != nil {
		return kind.build(admitted{probe{loader: l, entry: entry, module: module, policy: policy}, description, options})
	}
	return kind.runner(&guest{loader: l, entry: entry, policy: policy, open: func(ctx context.Context) (pool, error) {
		loaded, err := l.Engine.Load(ctx, l.sandboxSource(entry, module))
		if err != nil {
			return nil, err
		}
		defer loaded.Close()
		return loaded.NewPool(policy, options), nil
	}}, description)
}

// admitted is an entry that has been described, and is to have a runner.
type admitted struct {
	probe
	description Description
	options     sandbox.PoolOptions
}

func (l *Loader) sandboxSource(entry config.Plugin, module source.Module) sandbox.Source {
	return sandbox.Source{
		Digest: module.Digest, Read: module.Read, OnCompile: func() func() { return l.beginCompile(entry.Name) },
		OnUncached: func(err error) {
			l.warn(fmt.Sprintf("compiled code cannot be kept, so every start compiles it again: %v; set AGENTHOST_CACHE_DIR to a folder that can be written", err))
		},
	}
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
	if g.pool.Load() != nil {
		return nil
	}
	return g.loading.Do(ctx, func() error {
		if g.open == nil {
			return nil
		}
		opened, err := g.open(ctx)
		if err == nil {
			g.pool.Store(&opened)
			g.open = nil // lets go of the module's bytes
		}
		return err
	})
}

// await is Prepare for a caller who is kept waiting, perhaps by a compile that began long before.
func (g *guest) await(ctx context.Context) error {
	if g.pool.Load() != nil {
		return nil
	}
	told := make(chan struct{})
	timer := time.AfterFunc(patience, func() {
		defer close(told)
		g.loader.report(api.Event{Type: api.ProgressEvent, Text: "getting " + g.entry.Name + " ready"}, false)
	})
	err := g.Prepare(ctx)
	if !timer.Stop() {
		<-told
	}
	return err
}

// call runs an export on an instance that the conversation may use.
func (g *guest) call(ctx context.Context, caller Caller, call sandbox.Call) ([]byte, error) {
	if err := g.await(ctx); err != nil {
		return nil, err
	}
	if !g.entry.Shared {
		call.Owner = caller.Conversation()
	}
	call.Log, call.OnEffect = caller.Log, caller.Acted
	output, err := (*g.pool.Load()).Call(ctx, call)
	return output, withGrantLine(err, g.entry.Allow)
}

func (g *guest) Release(conversation string) {
	if pool := g.pool.Load(); pool != nil && !g.entry.Shared {
		(*pool).Release(conversation)
	}
}

func (g *guest) Close() {
	if pool := g.pool.Load(); pool != nil {
		(*pool).Close()
	}
}

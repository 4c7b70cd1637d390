package plugin

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/agenthost/agenthost/internal/config"
	"github.com/agenthost/agenthost/internal/plugin/sandbox"
	"github.com/agenthost/agenthost/internal/plugin/source"
	api "github.com/agenthost/agenthost/pluginapi"
)

// Loader loads sets of plugins. Sets from one Loader share compiled modules.
type Loader struct {
	Engine *sandbox.Engine
	source.Resolver
	report   func(event api.Event, slow bool)
	compiles *compiles
}

// Reporting returns a loader like l that tells report of its progress and its
// warnings. Slow marks the start of a download, build, compile or connection.
func (l Loader) Reporting(report func(event api.Event, slow bool)) *Loader {
	l.report, l.compiles = report, cmp.Or(l.compiles, &compiles{})
	l.Progress = func(text string) { report(api.Event{Type: api.ProgressEvent, Text: text}, true) }
	return &l
}

func (l *Loader) warn(text string) { l.report(api.Event{Type: api.WarningEvent, Text: text}, false) }

// Set is the plugins of one agent.toml, in the order listed. Only the tool lists
// of its MCP servers can change.
type Set struct {
	Plugins  []*Plugin
	Warnings []string

	subscribers map[api.Hook][]*Plugin
	servers     []*server

	mu         sync.Mutex
	toolbox    *Toolbox
	unreported []string
}

// Context is what a set is loaded beside.
type Context struct {
	// Previous, if set, passes on its tools' names, and the runners of the entries
	// that have not changed.
	Previous *Set
	// Extra are further members, which are not modules.
	Extra []*Plugin
	// NoOffloading leaves out the plugins that store large results.
	NoOffloading bool
	// Guarded are the paths of the agents that this one calls or is called by.
	Guarded Guarded
	// Follow, if set, is told the files and folders that the modules came from,
	// also if the load fails: a change to one of them may mend it.
	Follow func(paths []string)
}

// Load describes and checks every entry; it leaves modules to be loaded when
// they are first called.
func (l *Loader) Load(ctx context.Context, cfg *config.Config, around Context) (*Set, error) {
	modules := make([]source.Module, len(cfg.Plugins))
	plugins := make([]*Plugin, len(cfg.Plugins))
	descriptions := make([]Description, len(cfg.Plugins))
	unresolved := make([]error, len(cfg.Plugins))
	_ = eachEntry(cfg.Plugins, func(i int, entry config.Plugin) error {
		modules[i], unresolved[i] = l.Resolve(ctx, entry.Source, entry.SHA256)
		return nil // reported below, in order with the rest
	})
	var paths []string
	for _, module := range modules {
		paths = append(paths, module.Paths...)
	}
	if around.Follow != nil {
		around.Follow(paths)
	}
	guarded := l.guarding(around.Guarded, cfg, paths)
	policies := make([]sandbox.Policy, len(plugins))
	err := eachEntry(cfg.Plugins, func(i int, entry config.Plugin) (err error) {
		policies[i] = policyFor(entry, cfg, guarded)
		maps.Copy(policies[i].Env, modules[i].Env)
		if err := cmp.Or(unresolved[i], policies[i].Check()); err != nil {
			return err
		}
		if descriptions[i], err = l.describe(ctx, entry, modules[i], policies[i]); err != nil {
			return err
		}
		plugins[i], err = admit(entry, modules[i], descriptions[i])
		return err
	})
	if err != nil {
		return nil, err
	}

	set := &Set{}
	for i, p := range plugins {
		if around.NoOffloading && p.Offloads(api.ToolCall{}) {
			continue
		}
		set.Plugins = append(set.Plugins, p)
		entry, policy := p.Entry, policies[i]
		entry.Where = ""
		around.Previous.carryOver(p, []any{p.Digest, entry, policy}, func() Runner {
			return l.newRunner(p.Entry, modules[i], descriptions[i], policy)
		})
	}
	if err := l.connectServers(ctx, cfg, set, around.Previous); err != nil {
		set.Close()
		return nil, err
	}
	for _, entry := range cfg.Commands {
		p := newProgram(entry)
		entry.Where = ""
		around.Previous.carryOver(p, entry, func() Runner { return &programRunner{Command: entry} })
		set.Plugins = append(set.Plugins, p)
	}
	for _, p := range around.Extra {
		around.Previous.carryOver(p, []any{p.Kind, p.Name(), p.Entry.Source}, func() Runner { return p.Runner })
	}
	set.Plugins = append(set.Plugins, around.Extra...)
	set.index(around.Previous)
	return set, nil
}

// eachEntry works on all entries at once, and reports every failure in order.
func eachEntry(entries []config.Plugin, work func(int, config.Plugin) error) error {
	failures := make([]error, len(entries))
	var group sync.WaitGroup
	for i, entry := range entries {
		group.Go(func() {
			if err := work(i, entry); err != nil {
				failures[i] = fmt.Errorf("%s: plugin %s: %w", entry.Where, entry.Name, err)
			}
		})
	}
	group.Wait()
	return errors.Join(failures...)
}

// admit checks that an entry's config, tools and grants suit its module.
func admit(entry config.Plugin, module source.Module, description Description) (*Plugin, error) {
	if description.Kind.NeedsTools() && len(entry.Tools) == 0 {
		return nil, description.missingTools()
	}
	if entry.Runtime != "" && module.Script == nil && description.Kind != Code {
		return nil, errors.New("runtime names the interpreter of a script, which this source is not")
	}
	if description.Manifest.Error != "" {
		return nil, fmt.Errorf("config: %s", description.Manifest.Error)
	}
	if module.Builtin {
		entry.Allow = WithHooksAndServices(entry.Allow, description.Manifest)
	}
	p := &Plugin{Entry: entry, Kind: description.Kind, Digest: module.Digest, Manifest: description.Manifest, ChangesTools: description.ChangesTools}
	return p, checkGrants(entry.Allow, p.Manifest)
}

func (s *Set) index(previous *Set) {
	s.subscribers = map[api.Hook][]*Plugin{}
	for _, p := range s.Plugins {
		for _, subscription := range p.Manifest.Hooks {
			if list := s.subscribers[subscription.Hook]; !slices.Contains(list, p) {
				s.subscribers[subscription.Hook] = append(list, p)
			}
		}
	}
	var before *Toolbox
	if previous != nil {
		before = previous.Toolbox()
	}
	var warnings []string
	s.toolbox, warnings = newToolbox(s.Plugins, before)
	s.Warnings = append(s.Warnings, warnings...)
}

// Only returns a view of the set that has one of its plugins. It needs no Close.
func (s *Set) Only(p *Plugin) *Set {
	only := &Set{Plugins: []*Plugin{p}}
	only.index(s)
	return only
}

// Subscribers lists the plugins that want a hook, in order.
func (s *Set) Subscribers(hook api.Hook) []*Plugin { return s.subscribers[hook] }

// Prepare loads every module now, and so finds those that cannot run.
func (s *Set) Prepare(ctx context.Context) error { return s.PrepareNew(ctx, &Set{}) }

// PrepareModules is Prepare without servers, programs and subagents.
func (s *Set) PrepareModules(ctx context.Context) error {
	modules := slices.DeleteFunc(slices.Clone(s.Plugins), func(p *Plugin) bool { return p.Kind.row().name == "" })
	return (&Set{Plugins: modules}).Prepare(ctx)
}

// PrepareNew is Prepare for the plugins that were not carried over from previous.
func (s *Set) PrepareNew(ctx context.Context, previous *Set) error {
	var fresh []*Plugin
	var entries []config.Plugin
	for _, p := range s.Plugins {
		if !slices.ContainsFunc(previous.Plugins, func(old *Plugin) bool { return old.Runner == p.Runner }) {
			fresh, entries = append(fresh, p), append(entries, p.Entry)
		}
	}
	return eachEntry(entries, func(i int, _ config.Plugin) error { return fresh[i].Prepare(ctx) })
}

// Release drops what the plugins keep for a conversation that is over.
func (s *Set) Release(conversation string) {
	for _, p := range s.Plugins {
		p.Release(conversation)
	}
}

// carried counts the sets that hold a runner, so that a swap leaves the instances,
// connections and subagent of an unchanged entry as they are.
type carried struct {
	madeFrom any
	holders  atomic.Int32
}

// carryOver gives p the runner of s that was made from equal inputs, or else a
// new one. The set may be nil, but not closed.
func (s *Set) carryOver(p *Plugin, madeFrom any, create func() Runner) {
	defer func() { p.carried.holders.Add(1) }()
	if s != nil {
		for _, old := range s.Plugins {
			if reflect.DeepEqual(old.carried.madeFrom, madeFrom) {
				p.Runner, p.carried = old.Runner, old.carried
				return
			}
		}
	}
	p.Runner, p.carried = create(), &carried{madeFrom: madeFrom}
}

// Close frees the runners that no other set holds. No call may be running.
func (s *Set) Close() {
	for _, p := range s.Plugins {
		if p.carried.holders.Add(-1) == 0 {
			p.Close()
		}
	}
}

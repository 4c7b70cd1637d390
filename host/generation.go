package host

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/agenthost/agenthost/internal/config"
	"github.com/agenthost/agenthost/internal/model/provider"
	"github.com/agenthost/agenthost/internal/plugin"
	"github.com/agenthost/agenthost/internal/plugin/mcpclient"
	"github.com/agenthost/agenthost/pluginapi"
)

// generation is the agent as one reading of its files made it. A turn holds one
// generation throughout; the last holder of a replaced one closes it.
type generation struct {
	config  *config.Config
	model   *provider.Client // nil with Options.NoModel
	plugins *plugin.Set
	loaded  time.Time
	// modelInputs and inputs tell whether another reading differs.
	modelInputs, inputs fingerprint

	holders int // guarded by Agent.mu
}

type fingerprint [sha256.Size]byte

func fingerprintOf(values ...any) fingerprint {
	data, _ := json.Marshal(values) // they are all plain data
	return sha256.Sum256(data)
}

// load builds a generation beside previous, which is nil for the first, and
// tells the watcher what it read.
func (a *Agent) load(ctx context.Context, previous *generation) (*generation, error) {
	g := &generation{loaded: time.Now()}
	var err error
	if g.config, err = a.options.loadConfig(); err != nil {
		return nil, err
	}
	cfg := g.config
	if previous == nil && cfg.File != "" {
		a.options.ConfigFile = cfg.File // the process may change its folder
	}
	family, err := readFamily(cfg, a.lineage.guarded)
	a.watcher.follow(g.loaded, slices.Concat(cfg.Files, localSources(cfg), family.files))
	if err != nil {
		return nil, err
	}

	a.options.omitFrom(cfg) // only now: the files of an omitted entry stay guarded
	around := plugin.Context{Guarded: family.guarded, Extra: a.subagents(cfg, family.guarded)}
	around.Follow = func(paths []string) { a.watcher.follow(g.loaded, paths) }
	if previous != nil {
		if cfg.Storage != previous.config.Storage || cfg.Agent.Name != previous.config.Agent.Name || cfg.Agent.App != previous.config.Agent.App {
			return nil, errors.New("[storage], and name and app under [agent], cannot change while the agent runs, as its conversations would be left behind: restart it")
		}
		around.Previous = previous.plugins
	}
	if err := a.openModel(g, previous); err != nil {
		return nil, err
	}
	if g.plugins, err = a.loader.Load(ctx, cfg, around); err != nil {
		return nil, err
	}

	var digests []string
	for _, p := range g.plugins.Plugins {
		digests = append(digests, p.Digest)
	}
	g.inputs = fingerprintOf(g.modelInputs, cfg.Agent, cfg.State, cfg.Plugins, cfg.MCP, cfg.Subagents, digests, family.guarded)
	return g, nil
}

func (o Options) omitFrom(cfg *config.Config) {
	if o.Omit == nil {
		return
	}
	cfg.Plugins = slices.DeleteFunc(cfg.Plugins, func(entry config.Plugin) bool {
		return o.Omit(PluginInfo{Name: entry.Name, Source: entry.Source})
	})
	cfg.MCP = slices.DeleteFunc(cfg.MCP, func(entry config.MCP) bool {
		return o.Omit(PluginInfo{Name: entry.Name, Source: mcpclient.Source(entry), Kind: string(plugin.MCP)})
	})
	cfg.Subagents = slices.DeleteFunc(cfg.Subagents, func(entry config.Subagent) bool {
		return o.Omit(PluginInfo{Name: entry.Name, Source: entry.File, Kind: string(subagentKind)})
	})
}

// localSources lists the files that a config names, which may be missing yet.
func localSources(cfg *config.Config) []string {
	var paths []string
	for _, entry := range cfg.Plugins {
		if filepath.IsAbs(entry.Source) {
			paths = append(paths, entry.Source)
		}
	}
	if cfg.Model.Provider == "script" {
		paths = append(paths, cfg.Model.ID)
	}
	return paths
}

// openModel keeps an unchanged model, with its connections or its place in a script.
func (a *Agent) openModel(g, previous *generation) (err error) {
	cfg := g.config
	// An unreadable file is reported by whoever needs it.
	env, _ := os.ReadFile(filepath.Join(cfg.Dir, ".env"))
	var script []byte
	if cfg.Model.Provider == "script" {
		script, _ = os.ReadFile(cfg.Model.ID)
	}
	g.modelInputs = fingerprintOf(cfg.Model, env, script)
	switch {
	case a.options.NoModel:
	case previous != nil && previous.modelInputs == g.modelInputs:
		g.model = previous.model
	default:
		g.model, err = provider.Open(cfg.Model, cfg.Getenv)
	}
	return err
}

// install makes next, which is nil for Close, the generation of new turns. It
// reports whether there was one before.
func (a *Agent) install(next *generation) bool {
	if next != nil {
		next.holders = 1
		a.alive.Add(1)
	}
	a.mu.Lock()
	old := a.current
	a.current, a.swapError = next, nil
	a.mu.Unlock()
	if next != nil {
		for _, warning := range next.plugins.Warnings {
			if old == nil || !slices.Contains(old.plugins.Warnings, warning) {
				a.emit(pluginapi.Event{Type: pluginapi.WarningEvent, Text: warning})
			}
		}
	}
	if old != nil {
		a.release(old)
	}
	return old != nil
}

// config is what a turn that began now would run by.
func (a *Agent) config() *config.Config {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.current == nil {
		return &config.Config{}
	}
	return a.current.config
}

func (a *Agent) acquire() (*generation, error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.current == nil {
		return nil, ErrClosed
	}
	a.current.holders++
	return a.current, nil
}

func (a *Agent) release(g *generation) {
	a.mu.Lock()
	g.holders--
	last := g.holders == 0
	a.mu.Unlock()
	if last {
		g.plugins.Close()
		a.alive.Done()
	}
}

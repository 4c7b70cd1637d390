package agent

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/agenthost/agenthost/internal/agent/workflow"
	"github.com/agenthost/agenthost/internal/config"
	"github.com/agenthost/agenthost/internal/model/provider"
	"github.com/agenthost/agenthost/internal/plugin"
	"github.com/agenthost/agenthost/internal/plugin/mcpclient"
	"github.com/agenthost/agenthost/pluginapi"
)

// Generation is the agent as one reading of its files made it. A turn holds one
// generation throughout; the last holder of a replaced one closes it.
type Generation struct {
	Config  *config.Config
	Model   *provider.Client // nil with Options.NoModel
	Plugins *plugin.Set
	Loaded  time.Time
	// Changes is by entry, since the agent was opened.
	Changes map[string]Change
	guarded plugin.Guarded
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
func (a *Agent) load(ctx context.Context, previous *Generation) (*Generation, error) {
	var err error
	cfg := a.options.Config
	g := &Generation{Loaded: time.Now()}
	if cfg == nil {
		if cfg, err = config.Load(a.options.Options); err != nil {
			return nil, err
		}
	}
	if a.options.ModelOnly {
		if cfg, err = modelOnly(cfg); err != nil {
			return nil, err
		}
	}
	if g.Config = cfg; previous == nil {
		a.options.File = cmp.Or(cfg.File, a.options.File) // the process may change its folder
		if a.name = cfg.Agent.Name; a.name == config.DefaultAgent {
			a.name = cmp.Or(a.options.entry, a.name)
		}
	}
	family, err := a.readFamily(cfg)
	a.watcher.follow(g.Loaded, slices.Concat(cfg.Files, localSources(cfg), family.files))
	if err != nil {
		return nil, err
	}

	a.options.omitFrom(cfg) // only now: the files of an omitted entry stay guarded
	g.guarded = family.guarded
	around := plugin.Context{Guarded: family.guarded, Extra: a.members(cfg, family.guarded), NoOffloading: a.options.WholeResults}
	around.Follow = func(paths []string) { a.watcher.follow(g.Loaded, paths) }
	if previous != nil {
		if cfg.Storage != previous.Config.Storage || cfg.Agent.Name != previous.Config.Agent.Name || cfg.Agent.App != previous.Config.Agent.App {
			return nil, errors.New("[storage], and name and app under [agent], cannot change while the agent runs, as its conversations would be left behind: restart it")
		}
		around.Previous = previous.Plugins
	}
	if err := a.openModel(g, previous); err != nil {
		return nil, err
	}
	if g.Plugins, err = a.options.Loader.Load(ctx, cfg, around); err != nil {
		return nil, err
	}
	if len(cfg.Steps) > 0 && a.options.Config == nil { // a trial's plugin is no part of the workflow
		if err := workflow.CheckPlugins(g.Plugins.Plugins); err != nil {
			g.Plugins.Close()
			return nil, err
		}
	}

	var digests []string
	for _, p := range g.Plugins.Plugins {
		digests = append(digests, p.Digest)
	}
	g.inputs = fingerprintOf(g.modelInputs, cfg.Agent, cfg.State, cfg.Plugins, cfg.MCP, cfg.Commands, cfg.Subagents, cfg.Steps, digests, family.guarded)
	return g, nil
}

func (o Options) omitFrom(cfg *config.Config) {
	if o.Omit == nil {
		return
	}
	cfg.Plugins = slices.DeleteFunc(cfg.Plugins, func(entry config.Plugin) bool {
		return o.Omit(entry.Name, entry.Source, "")
	})
	cfg.MCP = slices.DeleteFunc(cfg.MCP, func(entry config.MCP) bool {
		return o.Omit(entry.Name, mcpclient.Source(entry), plugin.MCP)
	})
	cfg.Commands = slices.DeleteFunc(cfg.Commands, func(entry config.Command) bool {
		return o.Omit(entry.Name, entry.Argv[0], plugin.Program)
	})
	cfg.Subagents = slices.DeleteFunc(cfg.Subagents, func(entry config.Subagent) bool {
		return o.Omit(entry.Name, entry.Source(), subagentKind)
	})
}

// modelOnly keeps a config's model or, for a workflow that has none, its last step's.
func modelOnly(cfg *config.Config) (_ *config.Config, err error) {
	for seen := map[string]bool{}; cfg.Model.Provider == "" && len(cfg.Steps) > 0 && !seen[cfg.File]; {
		seen[cfg.File] = true
		if cfg, err = config.Load(config.Options{File: cfg.Steps[len(cfg.Steps)-1].File}); err != nil {
			return nil, err
		}
	}
	cfg.Agent.Instruction, cfg.Agent.OutputKey = "", ""
	return &config.Config{File: cfg.File, Dir: cfg.Dir, Files: cfg.Files, Getenv: cfg.Getenv, Agent: cfg.Agent, Model: cfg.Model, Storage: cfg.Storage}, nil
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
func (a *Agent) openModel(g, previous *Generation) (err error) {
	cfg := g.Config
	// An unreadable file is reported by whoever needs it.
	env, _ := os.ReadFile(filepath.Join(cfg.Dir, ".env"))
	var script []byte
	if cfg.Model.Provider == "script" {
		script, _ = os.ReadFile(cfg.Model.ID)
	}
	g.modelInputs = fingerprintOf(cfg.Model, env, script)
	switch {
	case cfg.Model.Provider == "": // a workflow, or a step that uses its workflow's
	case a.options.scripted && cfg.Model.Provider != "script":
	case a.options.NoModel && !a.options.scripted && !a.options.step:
	case previous != nil && previous.modelInputs == g.modelInputs:
		g.Model = previous.Model
	default:
		g.Model, err = provider.Open(cfg.Model, cfg.Getenv)
	}
	return err
}

// install makes next, which is nil for Close, the generation of new turns. Its
// error says that there was none before.
func (a *Agent) install(next *Generation) error {
	if next != nil {
		next.holders = 1
		a.alive.Add(1)
	}
	a.mu.Lock()
	old := a.current
	a.current, a.swapError = next, nil
	a.mu.Unlock()
	if next != nil {
		for _, warning := range next.Plugins.Warnings {
			if old == nil || !slices.Contains(old.Plugins.Warnings, warning) {
				a.emit(pluginapi.Event{Type: pluginapi.WarningEvent, Text: warning})
			}
		}
	}
	if old == nil {
		return ErrClosed
	}
	a.release(old)
	return nil
}

// Current returns what a turn that began now would run by, or nil once closed,
// and why the files as they are could not be loaded.
func (a *Agent) Current() (_ *Generation, swapError error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.current, a.swapError
}

func (a *Agent) acquire() (*Generation, error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.current == nil {
		return nil, ErrClosed
	}
	a.current.holders++
	return a.current, nil
}

func (a *Agent) release(g *Generation) {
	a.mu.Lock()
	g.holders--
	last := g.holders == 0
	a.mu.Unlock()
	if last {
		g.Plugins.Close()
		a.alive.Done()
	}
}

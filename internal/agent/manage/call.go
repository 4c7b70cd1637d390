package manage

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/agenthost/agenthost/internal/agent"
	"github.com/agenthost/agenthost/internal/agent/dispatch"
	"github.com/agenthost/agenthost/internal/agent/loop"
	"github.com/agenthost/agenthost/internal/agent/turn"
	"github.com/agenthost/agenthost/internal/base/jsonline"
	"github.com/agenthost/agenthost/internal/config"
	"github.com/agenthost/agenthost/internal/plugin"
	"github.com/agenthost/agenthost/internal/storage/stores"
	api "github.com/agenthost/agenthost/pluginapi"
)

// Call says what to run.
type Call struct {
	// Plugin is an entry or a source, and Target one of its tools or hooks. Either
	// may be empty if the other leaves no doubt.
	Plugin, Target string
	// Input is a tool's arguments or a hook's call. It may be empty.
	Input json.RawMessage
	// Settings are for a source.
	Settings config.NewEntry
	// With no SessionID, the call starts from nothing and nothing is stored.
	turn.Options
	State []api.StateChange
}

// Outcome holds a tool's Result or a hook's Reply.
type Outcome struct {
	Result *api.Block
	Reply  *api.Reply
}

// Call runs one tool or hook of one plugin, with no model and no other plugin.
func (b *Bench) Call(ctx context.Context, call Call) (outcome Outcome, err error) {
	if len(call.Input) > 0 {
		if call.Input, err = compactObject(call.Input); err != nil {
			return outcome, err
		}
	}
	cfg, err := b.configFor(ctx, &call)
	if err != nil {
		return outcome, err
	}
	options := agent.Options{Options: config.Options{NoModel: true}, Config: cfg, Loader: b.Loader, NoWatch: true, OnEvent: b.onEvent}
	if call.SessionID == "" {
		options.SessionStore, options.ArtifactStore = stores.NewMemory(), stores.NewMemory()
	}
	staged, err := agent.Open(ctx, options)
	if err != nil {
		return outcome, err
	}
	defer staged.Close()
	t, ctx, err := staged.Begin(ctx, call.Options)
	if err != nil {
		return outcome, err
	}
	defer t.Close()
	hooks := dispatch.New(t)
	chosen, err := choose(t.Plugins, t.Request.Tools, call)
	if err == nil {
		err = hooks.SetUserState(ctx, call.State)
	}
	if err != nil {
		t.Session.Refuse()
		return outcome, err
	}
	t.Plugins = t.Plugins.Only(chosen.plugin)
	if chosen.hook != "" {
		outcome.Reply, err = callHook(ctx, t, chosen, call)
		return outcome, t.End(ctx, err)
	}
	if len(call.Input) == 0 {
		call.Input = []byte("{}")
	}
	result, err := loop.CallTool(ctx, t, api.Block{Type: api.ToolUseBlock, ID: "call_1", Name: chosen.name, JSON: call.Input})
	if err != nil {
		return outcome, Failure{Err: err}
	}
	return Outcome{Result: &result}, nil
}

// configFor returns the part of the config that a call needs, with an entry
// for its source if it names one. It then puts that entry's name in call.Plugin.
func (b *Bench) configFor(ctx context.Context, call *Call) (*config.Config, error) {
	cfg, err := b.loadConfig()
	if err != nil {
		return nil, err
	}
	entry, listed := entryNamed(cfg, call.Plugin)
	settings := call.Settings
	if !listed && isSource(call.Plugin) {
		if call.SessionID != "" {
			return nil, errors.New("--session is for a plugin of agent.toml, whose entry says what it may see; add this one first")
		}
		if entry, err = b.trialEntry(ctx, call.Plugin, settings); err != nil {
			return nil, err
		}
		// It comes first, so it keeps its name and its tools' names.
		call.Plugin, cfg.Plugins = entry.Name, slices.Insert(cfg.Plugins, 0, entry)
	} else if settings.Config != nil || !settings.Allow.Empty() {
		return nil, fmt.Errorf("%s has its config and grants from %s; --set and the flags that grant go with a source, such as ./tool.wasm", call.Plugin, b.file())
	} else if !listed {
		return cfg, nil
	}
	// A plugin that can write is loaded beside the others, to be kept from their sources.
	if len(entry.Allow.Write) == 0 {
		cfg.Plugins, cfg.MCP, cfg.Commands = []config.Plugin{entry}, nil, nil
	}
	return cfg, nil
}

// trialEntry grants a source its hooks and services, which reach only an empty
// session. Anything outside that takes a flag.
func (b *Bench) trialEntry(ctx context.Context, src string, settings config.NewEntry) (config.Plugin, error) {
	entry, err := entryFor(src, settings)
	if err != nil {
		return entry, err
	}
	found, err := b.examineLatest(ctx, entry)
	if err != nil {
		return entry, err
	}
	if found.ConfigError != "" {
		return entry, found.refusal()
	}
	if flags := flagsFor(found.lacks(entry.Allow)); flags != "" {
		return entry, fmt.Errorf("%s needs more than it is given; if you trust it with this, add %s", entry.Name, flags)
	}
	entry = found.entry
	entry.SHA256, entry.Allow = found.SHA256, plugin.WithHooksAndServices(entry.Allow, found.manifest)
	return entry, nil
}

// A target is a tool, under the name that the model knows, or a hook.
type target struct {
	plugin *plugin.Plugin
	name   string
	own    string // the plugin's own name for a tool
	hook   api.Hook
}

func choose(set *plugin.Set, tools *plugin.Toolbox, call Call) (target, error) {
	at := slices.IndexFunc(set.Plugins, func(p *plugin.Plugin) bool { return p.Name() == call.Plugin })
	if at < 0 {
		if tool := tools.Find(call.Plugin); tool != nil && call.Target == "" {
			return target{plugin: tool.Plugin, name: tool.Name}, nil
		}
		var plugins []string
		for _, p := range set.Plugins {
			plugins = append(plugins, p.Name())
		}
		return target{}, fmt.Errorf("%q is no plugin, tool or source\n  plugins: %s\n  tools: %s", call.Plugin, listed(plugins), listed(tools.Names()))
	}

	p := set.Plugins[at]
	targets := targetsOf(p, tools)
	var names []string
	for _, t := range targets {
		wanted := cmp.Or(call.Target, call.Plugin)
		if t.name == wanted || t.own == wanted || call.Target == "" && len(targets) == 1 {
			return t, nil
		}
		names = append(names, t.name)
	}
	if call.Target == "" {
		return target{}, fmt.Errorf("name a tool or hook after %s; it has: %s", p.Name(), listed(names))
	}
	return target{}, fmt.Errorf("%s has no tool or hook %q; it has: %s", p.Name(), call.Target, listed(names))
}

func targetsOf(p *plugin.Plugin, tools *plugin.Toolbox) (targets []target) {
	for _, offer := range tools.Offers(p.Name()) {
		targets = append(targets, target{plugin: p, name: offer.Name, own: offer.Spec.Name})
	}
	for _, s := range p.Manifest.Hooks {
		if t := (target{plugin: p, name: string(s.Hook), hook: s.Hook}); !slices.Contains(targets, t) {
			targets = append(targets, t)
		}
	}
	return targets
}

func listed(names []string) string { return cmp.Or(strings.Join(names, ", "), "none") }

func compactObject(input json.RawMessage) (json.RawMessage, error) {
	var fields map[string]json.RawMessage
	err := json.Unmarshal(input, &fields)
	if _, broken := errors.AsType[*json.SyntaxError](err); broken {
		return nil, fmt.Errorf(`the input is not JSON (%w); quote it for the shell, as in '{"key": "value"}', or give it on stdin with -`, err)
	} else if fields == nil {
		return nil, errors.New(`the input must be a JSON object, such as {"key": "value"}`)
	}
	return jsonline.Marshal(input)
}

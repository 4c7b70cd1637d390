package host

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"sync"

	"github.com/agenthost/agenthost/internal/agent/loop"
	"github.com/agenthost/agenthost/internal/config"
	"github.com/agenthost/agenthost/internal/plugin"
	"github.com/agenthost/agenthost/pluginapi"
)

const (
	maxSubagentDepth = 3
	subagentKind     = plugin.Kind("subagent")
	subagentOutput   = 32 << 20
	subagentSchema   = `{"type":"object","properties":{"prompt":{"type":"string","description":"The whole task: it sees nothing else."}},"required":["prompt"]}`
)

// lineage is what a subagent has from the agents above it.
type lineage struct {
	depth   int
	loader  *plugin.Loader
	guarded plugin.Guarded
}

// family is an agent's config with those of all its subagents, at any depth. A
// guest that could write to one of them could have another agent act for it.
type family struct {
	files   []string
	guarded plugin.Guarded
}

func readFamily(cfg *config.Config, above plugin.Guarded) (family, error) {
	f := family{guarded: above.With(cfg)}
	for pending := slices.Clone(cfg.Subagents); len(pending) > 0; pending = pending[1:] {
		entry := pending[0]
		if slices.Contains(f.files, entry.File) {
			continue
		}
		f.files = append(f.files, entry.File)
		child, err := config.Load(config.Options{File: entry.File})
		if err != nil {
			return f, fmt.Errorf("%s: subagent %s: %w", entry.Where, entry.Name, err)
		}
		f.guarded, pending = f.guarded.With(child), append(pending, child.Subagents...)
	}
	return f, nil
}

// subagents leaves out those that would be too deep, so the model is not offered them.
func (a *Agent) subagents(cfg *config.Config, guarded plugin.Guarded) []*plugin.Plugin {
	if a.lineage.depth == maxSubagentDepth {
		return nil
	}
	var plugins []*plugin.Plugin
	for _, entry := range cfg.Subagents {
		plugins = append(plugins, &plugin.Plugin{
			Entry: config.Plugin{Where: entry.Where, Name: entry.Name, Source: entry.File, MaxOutput: subagentOutput},
			Kind:  subagentKind,
			Manifest: pluginapi.Manifest{
				Description: entry.Description,
				Tools:       []pluginapi.ToolSpec{{Name: entry.Name, Description: entry.Description, Schema: json.RawMessage(subagentSchema)}},
			},
			Runner: &subagent{
				name:    entry.Name,
				options: Options{ConfigFile: entry.File, NoWatch: a.options.NoWatch, OnEvent: prefixed(entry.Name, a.emit)},
				lineage: lineage{depth: a.lineage.depth + 1, loader: a.loader, guarded: guarded},
			},
		})
	}
	return plugins
}

// prefixed passes on the events of a subagent that its parent's user should see.
func prefixed(name string, emit func(pluginapi.Event)) func(pluginapi.Event) {
	return func(event pluginapi.Event) {
		switch event.Type {
		case pluginapi.WarningEvent, pluginapi.ProgressEvent, pluginapi.SwapEvent:
			emit(pluginapi.Event{Type: event.Type, IsError: event.IsError, Plugin: name, Text: "subagent " + name + ": " + event.Text})
		}
	}
}

type parentKey struct{}

// withParent lets a subagent find the turn that calls it.
func withParent(ctx context.Context, in loop.Input) context.Context {
	return context.WithValue(ctx, parentKey{}, Turn{UserID: in.Session.User(), OnEvent: in.Emit, Ask: in.Ask})
}

// subagent is a plugin.Runner that runs another agent, opened when first needed.
type subagent struct {
	name    string
	options Options
	lineage lineage

	mu    sync.Mutex
	agent *Agent
}

func (s *subagent) open(ctx context.Context) (_ *Agent, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.agent == nil {
		s.agent, err = open(ctx, s.options, s.lineage)
	}
	return s.agent, err
}

func (s *subagent) Run(ctx context.Context, call *pluginapi.Call, caller plugin.Caller) (pluginapi.Reply, error) {
	var arguments struct{ Prompt string }
	if err := json.Unmarshal(call.Tool.Input, &arguments); err != nil {
		return pluginapi.Reply{}, err
	}
	agent, err := s.open(ctx)
	if err != nil {
		return pluginapi.Reply{}, err
	}
	parent, _ := ctx.Value(parentKey{}).(Turn)
	turn := Turn{Prompt: arguments.Prompt, UserID: parent.UserID, OnEvent: prefixed(s.name, parent.OnEvent)}
	if parent.Ask != nil {
		turn.Ask = func(ctx context.Context, plugin string, question pluginapi.Question) (string, error) {
			return parent.Ask(ctx, s.name+"/"+plugin, question)
		}
	}
	result, err := agent.Run(ctx, turn)
	caller.Spend(result.Usage)
	if err != nil {
		return pluginapi.Reply{}, err
	}
	text, unfinished := cmp.Or(result.Text, "(no answer)"), !result.Answered()
	if unfinished {
		text = fmt.Sprintf("The subagent stopped early (%s). Its last reply: %s", result.StopReason, text)
	}
	return pluginapi.Reply{Decision: pluginapi.Continue, Content: []pluginapi.Block{pluginapi.Text(text)}, IsError: &unfinished}, nil
}

func (s *subagent) Prepare(ctx context.Context) error {
	_, err := s.open(ctx)
	return err
}

func (s *subagent) Release(string) {}

func (s *subagent) Close() {
	if s.agent != nil {
		_ = s.agent.Close() // its turns have ended, so nothing can be lost
	}
}

package agent

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/agenthost/agenthost/internal/agent/dispatch"
	"github.com/agenthost/agenthost/internal/agent/turn"
	"github.com/agenthost/agenthost/internal/base/lock"
	"github.com/agenthost/agenthost/internal/config"
	"github.com/agenthost/agenthost/internal/model"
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
	entry   string // its name there
	depth   int
	guarded plugin.Guarded
	// scripted says that the user's script plays it, unless it has its own.
	scripted bool
}

func (a *Agent) playsScript() bool {
	return a.options.scripted || strings.HasPrefix(a.options.Model, "script:")
}

// scriptOf is a turn's scripted model, at that turn's place in the script.
type scriptOf struct{ root *turn.Turn }

func (s scriptOf) Stream(ctx context.Context, request *model.Request, onDelta func(model.Delta)) (*model.Response, error) {
	request.Conversation = s.root.Conversation()
	return s.root.Model.Stream(ctx, request, onDelta)
}

// family is an agent's config with those of all its subagents, at any depth. A
// guest that could write to one of them could have another agent act for it.
type family struct {
	files   []string
	guarded plugin.Guarded
}

func readFamily(cfg *config.Config, above plugin.Guarded, scripted bool) (family, error) {
	f := family{guarded: above.With(cfg)}
	for pending := slices.Clone(cfg.Subagents); len(pending) > 0; pending = pending[1:] {
		entry := pending[0]
		if slices.Contains(f.files, entry.File) {
			continue
		}
		f.files = append(f.files, entry.File)
		child, err := config.Load(config.Options{File: entry.File, NoModel: scripted})
		if err != nil {
			return f, fmt.Errorf("%s: subagent %s: %w", entry.Where, entry.Name, err)
		}
		f.guarded, pending = f.guarded.With(child), append(pending, child.Subagents...)
	}
	return f, nil
}

// subagents leaves out those that would be too deep, so the model is not offered them.
func (a *Agent) subagents(cfg *config.Config, guarded plugin.Guarded) []*plugin.Plugin {
	if a.options.depth == maxSubagentDepth {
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
			Runner: &subagent{name: entry.Name, options: Options{
				Options: config.Options{File: entry.File, NoModel: a.playsScript()},
				Loader:  a.options.Loader, NoWatch: a.options.NoWatch, OnEvent: prefixed(entry.Name, a.emit),
				lineage: lineage{entry: entry.Name, depth: a.options.depth + 1, guarded: guarded, scripted: a.playsScript()},
			}},
		})
	}
	return plugins
}

// updateSubagents keeps those that were carried over from the paths that g adds.
// With reread, they also take up changes to their own files.
func (g *Generation) updateSubagents(ctx context.Context, old *Generation, reread bool) error {
	for _, p := range g.Plugins.Plugins {
		if s, is := p.Runner.(*subagent); is && (reread || !reflect.DeepEqual(g.guarded, old.guarded)) {
			err := s.opening.Do(ctx, func() error {
				if s.options.guarded = s.options.guarded.And(g.guarded); s.agent == nil {
					return nil
				}
				return s.agent.reloadGuarding(ctx, g.guarded)
			})
			if err != nil {
				return fmt.Errorf("%s: subagent %s: %w", p.Entry.Where, s.name, err)
			}
		}
	}
	return nil
}

// prefixed passes on the events of a subagent that its parent's user should see.
func prefixed(name string, emit func(pluginapi.Event)) func(pluginapi.Event) {
	return func(event pluginapi.Event) {
		switch event.Type {
		case pluginapi.WarningEvent, pluginapi.ProgressEvent, pluginapi.SwapEvent:
			emit(pluginapi.Event{Type: event.Type, Agent: event.Agent, IsError: event.IsError, Plugin: name, Text: "subagent " + name + ": " + event.Text})
		}
	}
}

// subagent is a plugin.Runner that runs another agent, opened when first needed.
type subagent struct {
	name    string
	opening lock.Mutex
	options Options
	agent   *Agent
}

func (s *subagent) Run(ctx context.Context, call *pluginapi.Call, caller plugin.Caller) (pluginapi.Reply, error) {
	var arguments struct{ Prompt string }
	if err := errors.Join(json.Unmarshal(call.Tool.Input, &arguments), s.Prepare(ctx)); err != nil {
		return pluginapi.Reply{}, err
	}
	parent := dispatch.TurnOf(caller)
	outcome := s.agent.Run(ctx, turn.Options{
		Parent: parent, UserID: parent.UserID, OnEvent: prefixed(s.name, parent.Emit),
		OnAsk: func(ctx context.Context, plugin string, question pluginapi.Question) (string, error) {
			return parent.Ask(ctx, s.name+"/"+plugin, question)
		},
	}, Prompt{Text: arguments.Prompt})
	caller.Spend(outcome.Usage)
	if outcome.Err != nil {
		return pluginapi.Reply{}, outcome.Err
	}
	text, unfinished := outcome.Text, outcome.StopReason != pluginapi.StopEndTurn && outcome.StopReason != pluginapi.StopSequence
	if strings.TrimSpace(text) == "" { // a model may give its finding beside a tool call, and add nothing
		text = cmp.Or(strings.Join(outcome.Said, "\n\n"), "(no answer)")
	}
	if unfinished {
		text = fmt.Sprintf("The subagent stopped early (%s). Its last reply: %s", outcome.StopReason, text)
	}
	return pluginapi.Reply{Decision: pluginapi.Continue, Content: []pluginapi.Block{pluginapi.Text(text)}, IsError: &unfinished}, nil
}

func (s *subagent) Prepare(ctx context.Context) error {
	return s.opening.Do(ctx, func() (err error) {
		if s.agent == nil {
			s.agent, err = Open(ctx, s.options)
		}
		return err
	})
}

func (s *subagent) Release(string) {}

func (s *subagent) Close() {
	if s.agent != nil {
		_ = s.agent.Close() // its turns have ended, so nothing can be lost
	}
}

package agent

import (
	"cmp"
	"context"
	"crypto/sha256"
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
	// step says that it is one, so its file needs no model.
	step bool
	// path is the handoffs that lead to it, and through the files that make them.
	path, through []string
}

func (a *Agent) playsScript() bool {
	return a.options.scripted || strings.HasPrefix(a.options.Model, "script:")
}

// members are the other agents that a config names.
func (a *Agent) members(cfg *config.Config, guarded plugin.Guarded) []*plugin.Plugin {
	return slices.Concat(a.subagents(cfg, guarded), a.handoffs(cfg, guarded), a.steps(cfg, guarded))
}

func (a *Agent) member(name, file string, guarded plugin.Guarded) *subagent {
	return &subagent{name: name, options: Options{
		Options: config.Options{File: file, NoModel: a.playsScript()},
		Loader:  a.options.Loader, NoWatch: a.options.NoWatch, OnEvent: prefixed("subagent", name, a.emit),
		lineage: lineage{entry: name, depth: a.options.depth, guarded: guarded, scripted: a.playsScript()},
	}}
}

func memberOf(set *plugin.Set, kind plugin.Kind, name string) *subagent {
	for _, p := range set.Plugins {
		if s, is := p.Runner.(*subagent); is && p.Kind == kind && p.Name() == name {
			return s
		}
	}
	return nil
}

// subagents leaves out those that would be too deep, so the model is not offered them.
func (a *Agent) subagents(cfg *config.Config, guarded plugin.Guarded) []*plugin.Plugin {
	if a.options.depth == maxSubagentDepth {
		return nil
	}
	var plugins []*plugin.Plugin
	for _, entry := range cfg.Subagents {
		if entry.Handoff {
			continue
		}
		var runner plugin.Runner = remoteAgent(entry.Name)
		if entry.URL == "" {
			s := a.member(entry.Name, entry.File, guarded)
			s.options.depth++
			runner = s
		}
		plugins = append(plugins, &plugin.Plugin{
			Entry: config.Plugin{Where: entry.Where, Name: entry.Name, Source: entry.Source(), MaxOutput: subagentOutput},
			Kind:  subagentKind,
			Manifest: pluginapi.Manifest{
				Description: entry.Description,
				Tools:       []pluginapi.ToolSpec{{Name: entry.Name, Description: entry.Description, Schema: json.RawMessage(subagentSchema)}},
			},
			Runner: runner,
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
func prefixed(noun, name string, emit func(pluginapi.Event)) func(pluginapi.Event) {
	return func(event pluginapi.Event) {
		switch event.Type {
		case pluginapi.WarningEvent, pluginapi.ProgressEvent, pluginapi.SwapEvent:
			emit(pluginapi.Event{Type: event.Type, Agent: event.Agent, IsError: event.IsError, Plugin: name, Text: noun + " " + name + ": " + event.Text})
		case pluginapi.StepEvent, pluginapi.QuestionEvent, pluginapi.AnswerEvent:
			emit(event)
		}
	}
}

// subagent is a plugin.Runner that runs another agent, opened when first needed.
type subagent struct {
	name    string
	opening lock.Mutex
	options Options
	agent   *Agent
	// handoff, if set, is what a call does instead.
	handoff *handoff
}

func (s *subagent) Run(ctx context.Context, call *pluginapi.Call, caller plugin.Caller) (pluginapi.Reply, error) {
	if s.handoff != nil {
		if err := s.Prepare(ctx); err != nil {
			return pluginapi.Reply{}, err
		}
		return s.handoff.Run(ctx, call, caller)
	}
	var arguments struct{ Prompt string }
	if err := errors.Join(json.Unmarshal(call.Tool.Input, &arguments), s.Prepare(ctx)); err != nil {
		return pluginapi.Reply{}, err
	}
	parent, place := dispatch.TurnOf(caller), cmp.Or(dispatch.PlaceOf(caller), &dispatch.Place{})
	inner := turn.Inner{Speaker: parent.Below(s.name)}
	if place.Number > 1 {
		inner.Speaker += fmt.Sprintf("[%d]", place.Number)
	}
	if place.Inside {
		inner.Key = place.Key
	}
	outcome := s.agent.Run(ctx, s.within(parent, inner, prefixed("subagent", s.name, parent.Emit)), Prompt{Text: arguments.Prompt})
	if outcome.Usage != (pluginapi.Usage{}) {
		caller.Spend(less(outcome.Usage, place.Spent))
		place.Spent = outcome.Usage
	}
	if outcome.Err != nil {
		return pluginapi.Reply{}, outcome.Err
	}
	if place.Pending = outcome.Pending; outcome.StopReason == pluginapi.StopPaused {
		return pluginapi.Reply{Decision: pluginapi.Ask, Question: &pluginapi.Question{Text: s.name + " has a question"}}, nil
	}
	text, unfinished := cmp.Or(outcome.Finding(), "(no answer)"), !outcome.Answered()
	if unfinished {
		text = fmt.Sprintf("The subagent stopped early (%s). Its last reply: %s", outcome.StopReason, text)
	}
	return pluginapi.Reply{Decision: pluginapi.Continue, Content: []pluginapi.Block{pluginapi.Text(text)}, IsError: &unfinished}, nil
}

// within returns the options of a turn under another.
func (s *subagent) within(parent *turn.Turn, inner turn.Inner, onEvent func(pluginapi.Event)) turn.Options {
	if inner.Key != "" {
		inner.Key = fmt.Sprintf("%.12x", sha256.Sum256([]byte(inner.Key)))
	}
	options := turn.Options{Parent: parent, UserID: parent.UserID, Inner: inner, OnEvent: onEvent}
	if parent.OnAsk != nil {
		options.OnAsk = func(ctx context.Context, plugin string, question pluginapi.Question) (string, error) {
			return parent.Ask(ctx, s.name+"/"+plugin, question)
		}
	}
	return options
}

func less(all, part pluginapi.Usage) pluginapi.Usage {
	return all.Add(pluginapi.Usage{InputTokens: -part.InputTokens, OutputTokens: -part.OutputTokens, CacheReadTokens: -part.CacheReadTokens, CacheWriteTokens: -part.CacheWriteTokens})
}

// Resumable is for dispatch.CanResume.
func (s *subagent) Resumable() bool { return s.handoff == nil }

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

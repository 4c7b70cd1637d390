package agent

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/agenthost/agenthost/internal/agent/dispatch"
	"github.com/agenthost/agenthost/internal/agent/loop"
	"github.com/agenthost/agenthost/internal/agent/turn"
	"github.com/agenthost/agenthost/internal/config"
	"github.com/agenthost/agenthost/internal/plugin"
	"github.com/agenthost/agenthost/pluginapi"
)

const (
	handoffKind = plugin.Kind("handoff")
	handBack    = "hand_back"
)

// handoff is a plugin.Runner that moves the conversation between two paths of handoffs.
type handoff struct {
	from, to []string
	// whom is who gets it, for the model.
	whom string
}

func (h *handoff) Run(_ context.Context, _ *pluginapi.Call, caller plugin.Caller) (pluginapi.Reply, error) {
	if place := dispatch.PlaceOf(caller); place == nil || place.Number == 0 {
		return pluginapi.Reply{}, errors.New("a handoff needs a conversation, and this call is part of none")
	}
	if !dispatch.HandOver(caller, h.from, h.to) {
		return pluginapi.Reply{}, errors.New("an earlier call has handed the conversation over already")
	}
	text := "The conversation has been handed to " + h.whom + ", who answers the user from here on."
	return pluginapi.Reply{Decision: pluginapi.Continue, Content: []pluginapi.Block{pluginapi.Text(text)}}, nil
}

func (*handoff) Prepare(context.Context) error { return nil }
func (*handoff) Release(string)                {}
func (*handoff) Close()                        {}

func handoffPlugin(entry config.Subagent, runner plugin.Runner) *plugin.Plugin {
	spec := pluginapi.ToolSpec{Name: entry.Name, Description: entry.Description, Schema: json.RawMessage(`{"type":"object","properties":{}}`), Effect: pluginapi.Changes}
	return &plugin.Plugin{
		Entry: config.Plugin{Where: entry.Where, Name: entry.Name, Source: entry.File, MaxOutput: subagentOutput}, Kind: handoffKind,
		Manifest: pluginapi.Manifest{Description: entry.Description, Tools: []pluginapi.ToolSpec{spec}}, Runner: runner,
	}
}

// handoffs are an agent's ways to pass the conversation on. One to an agent that it
// came through leads back there, so agents can name each other without end.
func (a *Agent) handoffs(cfg *config.Config, guarded plugin.Guarded) (plugins []*plugin.Plugin) {
	path, files := a.options.path, append(slices.Clip(a.options.through), cfg.File)
	for _, entry := range cfg.Subagents {
		if !entry.Handoff {
			continue
		}
		entry.Description = strings.TrimSpace("Hand the conversation over to " + entry.Name + ", who then talks with the user. " + entry.Description)
		if back := slices.Index(files, entry.File); back >= 0 {
			plugins = append(plugins, handoffPlugin(entry, &handoff{path, path[:back], entry.Name}))
			continue
		}
		s := a.member(entry.Name, entry.File, guarded)
		s.handoff = &handoff{path, append(slices.Clip(path), entry.Name), entry.Name}
		s.options.path, s.options.through = s.handoff.to, files
		plugins = append(plugins, handoffPlugin(entry, s))
	}
	if len(path) > 0 {
		back := path[:len(path)-1]
		whom := "the first agent"
		if len(back) > 0 {
			whom = back[len(back)-1]
		}
		entry := config.Subagent{Where: cfg.File, Name: handBack, Description: "Hand the conversation back to the agent that gave it to you, when your part is done or the user needs something else."}
		plugins = append(plugins, handoffPlugin(entry, &handoff{path, back, whom}))
	}
	return plugins
}

// peer follows a path of handoffs. It holds each agent on the way, as that keeps the next one open.
func peer(ctx context.Context, first turn.Agent, path []string, options turn.Options) (turn.Agent, error) {
	on := first
	on.Release = func() {}
	for _, name := range path {
		above := on
		s := memberOf(above.Plugins, handoffKind, name)
		if s == nil {
			above.Release()
			return turn.Agent{}, fmt.Errorf("%w to %s any more", loop.ErrNoPeer, name)
		}
		err := s.Prepare(ctx)
		if err == nil {
			on, _, err = s.agent.hold(ctx, options, above.Lends)
		}
		if err != nil {
			above.Release()
			return turn.Agent{}, fmt.Errorf("the handoff to %s: %w", name, err)
		}
		own := on
		on.Storage, on.Release = first.Storage, func() {
			if options.SessionID == "" {
				own.Plugins.Release(options.Conversation())
			}
			own.Release()
			above.Release()
		}
	}
	return on, nil
}

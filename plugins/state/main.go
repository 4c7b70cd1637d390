// Command state is the state updater: at a hook, jq rules turn the state into
// the next one.
package main

import (
	"errors"
	"fmt"
	"slices"

	"github.com/agenthost/agenthost/pluginapi"
)

type config struct {
	Rules []ruleConfig `json:"rules" description:"Applied in order, each to what the one before left."`
}

type ruleConfig struct {
	Hook  pluginapi.Hook `json:"hook" description:"When the rule runs, such as before_invocation."`
	JQ    string         `json:"jq" description:"A jq expression from the state to the new state."`
	Tools []string       `json:"tools,omitempty" description:"At before_tool and after_tool: only for these tools."`
}

var plugin = pluginapi.Define(func(p *pluginapi.Plugin, cfg config) error {
	p.Description = "Updates state by jq rules."
	p.Needs.Services = []pluginapi.Service{pluginapi.StateService}
	if len(cfg.Rules) == 0 {
		return errors.New(`it has no rules; add one, as in rules = [{ hook = "before_invocation", jq = ".turns += 1" }]`)
	}
	byHook := map[pluginapi.Hook][]*rule{}
	for i, c := range cfg.Rules {
		r, err := compile(i+1, c)
		if err != nil {
			return fmt.Errorf("rule %d: %w", i+1, err)
		}
		byHook[c.Hook], p.Mentions = append(byHook[c.Hook], r), append(p.Mentions, pluginapi.Mention{Tools: c.Tools})
	}
	for _, hook := range pluginapi.Hooks() {
		rules := byHook[hook]
		var filters []pluginapi.Filter
		for _, r := range rules {
			filters = append(filters, pluginapi.Filter{Tools: r.Tools})
		}
		if slices.ContainsFunc(rules, func(r *rule) bool { return len(r.Tools) == 0 }) {
			filters = nil
		}
		if rules != nil {
			// A modifier, so that on_error decides what a failed rule does to the turn.
			p.Modify(hook, func(c *pluginapi.Call) (pluginapi.Reply, error) { return apply(c, rules) }, filters...)
		}
	}
	return nil
})

func apply(c *pluginapi.Call, rules []*rule) (pluginapi.Reply, error) {
	stored, err := c.AllState()
	if err != nil {
		return pluginapi.Reply{}, err
	}
	u, err := newUpdate(stored)
	if err != nil {
		return pluginapi.Reply{}, err
	}
	for _, r := range rules {
		if len(r.Tools) > 0 && !slices.Contains(r.Tools, c.Tool.Name) {
			continue
		}
		if err := u.follow(c, r); err != nil {
			return pluginapi.Reply{}, fmt.Errorf("rule %d: %w", r.number, err)
		}
	}
	return pluginapi.Reply{State: u.changes()}, nil
}

func main() {}

package dispatch

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"github.com/agenthost/agenthost/internal/plugin"
	"github.com/agenthost/agenthost/internal/storage/session"
	api "github.com/agenthost/agenthost/pluginapi"
)

// Place is where a question can wait: each tool call has one, and the turn one
// for its other hooks. The dispatcher fills in who asked what, and the loop
// what it was about.
type Place struct {
	session.Held
	// Key names the call within its session, and Number counts it within its reply, from 1.
	Key    string
	Number int
}

// PlaceOf returns the place of a tool's call.
func PlaceOf(c plugin.Caller) *Place { return c.(*caller).place }

// CanResume reports whether a tool's call is an inner conversation. That pauses by
// putting its questions into its place and answering Ask, and is run again to go on.
func CanResume(tool *plugin.Tool) bool {
	if tool == nil {
		return false
	}
	runner, knows := tool.Plugin.Runner.(interface{ Resumable() bool })
	return knows && runner.Resumable()
}

// remaining returns the subscribers that a hook has yet to call, and the verdict so far.
func (d *Dispatcher) remaining(hook api.Hook, place *Place) ([]*plugin.Plugin, Verdict) {
	subscribers, verdict := d.Plugins.Subscribers(hook), Verdict{Reply: api.Reply{Decision: api.Continue}}
	// What plugins did to a request is not stored, so they all shape it again.
	if place == nil || place.Hook != hook || place.Ahead || hook == api.BeforeModel || hook == api.ContextOverflow {
		return subscribers, verdict
	}
	verdict.Plugin, verdict.Replaced = place.ReplacedBy, place.ReplacedBy != ""
	asker := slices.IndexFunc(subscribers, func(p *plugin.Plugin) bool { return p.Name() == place.Plugin })
	return subscribers[max(asker, 0):], verdict
}

// Digest sums up what a question at a hook depends on: modules, settings and
// grants. tool is nil outside a call.
func (d *Dispatcher) Digest(hook api.Hook, tool *plugin.Tool) string {
	plugins, parts := d.Plugins.Subscribers(hook), []any{}
	if tool != nil && hook != api.AfterTool {
		plugins = slices.Concat(d.Plugins.Subscribers(api.BeforeTool), d.Plugins.Subscribers(api.AuthorizeTool), []*plugin.Plugin{tool.Plugin})
		parts = append(parts, tool.Spec)
	}
	for _, p := range plugins {
		entry := p.Entry
		if p.Digest != "" {
			entry.Source = "" // replicas may keep it in different folders
		}
		entry.Allow.Secrets = slices.Clone(entry.Allow.Secrets)
		for i := range entry.Allow.Secrets {
			entry.Allow.Secrets[i].Value = "" // a token that was renewed grants no more
		}
		parts = append(parts, p.Digest, entry)
		for _, server := range d.Config.MCP {
			if p.Kind == plugin.MCP && server.Name == p.Name() {
				parts = append(parts, server.Command, server.URL)
			}
		}
	}
	data, _ := json.Marshal(parts) // plain data
	return fmt.Sprintf("%.16x", sha256.Sum256(data))
}

// Snapshot returns what the plugins have spent, and keep for the turn.
func (d *Dispatcher) Snapshot() (usage map[string]api.Usage, private string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	kept := maps.Clone(d.turnPrivate)
	if maps.DeleteFunc(kept, func(_ string, values map[string]json.RawMessage) bool { return len(values) == 0 }); len(kept) > 0 {
		data, _ := json.Marshal(kept) // it came from JSON
		private = string(data)
	}
	return maps.Clone(d.usage), private
}

// Restore takes over a Snapshot. No tool may be running.
func (d *Dispatcher) Restore(usage map[string]api.Usage, private string) {
	maps.Copy(d.usage, usage)
	_ = json.Unmarshal([]byte(private), &d.turnPrivate) // it is empty if they keep nothing
}

// HandOver gives the conversation of a call from one agent to another, for the next model call.
func HandOver(c plugin.Caller, from, to []string) bool {
	d := c.(*caller).d
	d.mu.Lock()
	defer d.mu.Unlock()
	if !slices.Equal(d.Session.Holder(), from) {
		return false
	}
	d.Session.SetHolder(to)
	return true
}

package host

import (
	"encoding/json"
	"slices"
	"time"

	"github.com/agenthost/agenthost/internal/plugin/source"
	"github.com/agenthost/agenthost/pluginapi"
)

// Info describes the agent as it runs now.
type Info struct {
	Name string `json:"name"`
	// Description is what the agent says of itself to other agents.
	Description string `json:"description,omitempty"`
	// ConfigFile is empty for the default agent.
	ConfigFile string `json:"config_file"`
	// Model is PROVIDER:ID. Scripted says that its replies come from a file.
	Model    string       `json:"model"`
	Scripted bool         `json:"scripted"`
	Plugins  []PluginInfo `json:"plugins"`
	Loaded   time.Time    `json:"loaded"`
	// SwapError is why the files, as they are now, could not be loaded.
	SwapError string `json:"swap_error,omitempty"`
	// Steps are a workflow's. Each is among the plugins too.
	Steps []StepInfo `json:"steps,omitempty"`
	// Compiling names the entries whose modules are being compiled at this moment.
	Compiling []string `json:"compiling,omitempty"`
}

// StepInfo describes a step entry. Its fields are named after the entry's keys.
type StepInfo struct {
	Name        string              `json:"name"`
	After       []string            `json:"after,omitempty"`
	When        map[string][]string `json:"when,omitempty"`
	ForEach     string              `json:"for_each,omitempty"`
	RepeatFrom  string              `json:"repeat_from,omitempty"`
	RepeatUntil map[string][]string `json:"repeat_until,omitempty"`
	RepeatMax   int                 `json:"repeat_max,omitempty"`
}

// PluginInfo describes an entry of agent.toml. Kind is "mcp", "command", "subagent",
// "handoff", "step", "python", "javascript", "code", "openapi", or the contract of a module:
// "agenthost", "extism", "hyper-mcp", "servlet", "wasi", "component" or "ironclaw".
// Later versions may add kinds.
type PluginInfo struct {
	Name        string `json:"name"`
	Kind        string `json:"kind"`
	Source      string `json:"source"`
	SHA256      string `json:"sha256,omitempty"`
	Version     string `json:"version,omitempty"`
	Description string `json:"description,omitempty"`
	// Tools has the names by which the model knows them.
	Tools  []string         `json:"tools"`
	Hooks  []pluginapi.Hook `json:"hooks"`
	Grants Grants           `json:"grants"`
	// Config is the entry's, with ${VARIABLES} as written, and "(hidden)" for what looks like a secret.
	Config json.RawMessage `json:"config,omitempty"`
	// Changed is what the entry's last swap brought, at ChangedAt: "added", or
	// any of "config", "module" and, for its other keys, "settings".
	Changed   []string  `json:"changed,omitempty"`
	ChangedAt time.Time `json:"changed_at,omitzero"`
}

// Grants is what a plugin may do, a builtin's own hooks and services included.
type Grants struct {
	Hosts    []string          `json:"hosts,omitempty"`
	Read     map[string]string `json:"read,omitempty"`
	Write    map[string]string `json:"write,omitempty"`
	Env      []string          `json:"env,omitempty"`
	Observe  []string          `json:"observe,omitempty"`
	Modify   []string          `json:"modify,omitempty"`
	Services []string          `json:"services,omitempty"`
	// SecretHosts are the hosts whose requests get a secret added.
	SecretHosts []string `json:"secret_hosts,omitempty"`
}

// Info describes the agent. The caller must not change its maps and lists.
func (a *Agent) Info() Info {
	g, swapError := a.inner.Current()
	if g == nil {
		return Info{}
	}
	info := Info{Name: g.Config.Agent.Name, Description: g.Config.Agent.Description, ConfigFile: g.Config.File, Loaded: g.Loaded, Plugins: []PluginInfo{}}
	info.Compiling = a.inner.Compiling()
	if g.Model != nil {
		info.Model, info.Scripted = g.Model.Name(), g.Model.Scripted()
	}
	if swapError != nil {
		info.SwapError = swapError.Error()
	}
	for _, s := range g.Config.Steps {
		info.Steps = append(info.Steps, StepInfo{s.Name, s.After, s.When, s.ForEach, s.Repeat.From, s.Repeat.Until, s.Repeat.Max})
	}
	for _, p := range g.Plugins.Plugins {
		allow := p.Entry.Allow
		described := PluginInfo{
			Name: p.Name(), Kind: string(p.Kind), Source: source.Redacted(p.Entry.Source), SHA256: p.Digest,
			Version: p.Manifest.Version, Description: p.Manifest.Description, Tools: []string{}, Hooks: []pluginapi.Hook{},
			Grants: Grants{Hosts: allow.Hosts, Read: allow.Read, Write: allow.Write, Env: allow.Env, Observe: allow.Observe, Modify: allow.Modify, Services: allow.Services},
			Config: p.Entry.ShownConfig(), Changed: g.Changes[p.Name()].What, ChangedAt: g.Changes[p.Name()].At,
		}
		for _, secret := range allow.Secrets {
			described.Grants.SecretHosts = append(described.Grants.SecretHosts, secret.Host)
		}
		for _, offer := range g.Plugins.Toolbox().Offers(p.Name()) {
			described.Tools = append(described.Tools, offer.Name)
		}
		for _, subscription := range p.Manifest.Hooks {
			if !slices.Contains(described.Hooks, subscription.Hook) {
				described.Hooks = append(described.Hooks, subscription.Hook)
			}
		}
		info.Plugins = append(info.Plugins, described)
	}
	return info
}

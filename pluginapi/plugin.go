package pluginapi

import (
	"bytes"
	"encoding/json"
	"errors"
	"reflect"
	"slices"

	"github.com/agenthost/agenthost/pluginapi/internal/bridge"
)

// Plugin collects what a plugin offers. The function given to Define fills it in.
type Plugin struct {
	Description string
	Version     string
	Needs       Needs
	// Caches and Mentions are as in Manifest.
	Caches   bool
	Mentions []Mention
	// Folders is set beforehand, to those that the entry grants.
	Folders Folders

	specs         []ToolSpec
	subscriptions []Subscription
	tools         map[string]Handler
	hooks         map[Hook]Handler
}

// Handler answers a hook. An error fails the call, and discards its writes.
type Handler func(c *Call) (Reply, error)

// Observe calls fn at a hook, if any of the filters matches or there are none.
// It can write state and output, but cannot change the course of the turn.
func (p *Plugin) Observe(hook Hook, fn func(c *Call) error, filters ...Filter) {
	p.subscribe(hook, false, func(c *Call) (Reply, error) { return Reply{Decision: Continue}, fn(c) }, filters)
}

// Modify is like Observe, but the host follows the handler's reply.
func (p *Plugin) Modify(hook Hook, fn Handler, filters ...Filter) {
	p.subscribe(hook, true, fn, filters)
}

func (p *Plugin) subscribe(hook Hook, modify bool, fn Handler, filters []Filter) {
	if p.hooks[hook] != nil {
		panic("pluginapi: two handlers for " + string(hook))
	}
	p.hooks[hook] = fn
	if len(filters) == 0 {
		filters = []Filter{{}}
	}
	for _, filter := range filters {
		p.subscriptions = append(p.subscriptions, Subscription{Hook: hook, Modify: modify, Filter: filter})
	}
}

// Definition is a plugin that has yet to meet its config.
type Definition struct {
	configType reflect.Type
	build      func(config json.RawMessage, folders Folders) (*Plugin, error)

	lastConfig json.RawMessage
	lastPlugin *Plugin
}

func init() {
	bridge.Handle = func(d *Definition, h any, c Call) (Reply, error) { return d.handle(h.(host), c) }
	bridge.Describe = (*Definition).describe
}

// exported is the definition that this module's exports serve.
var exported *Definition

// Define declares the module's plugin; call it once, for a package variable.
// Config is a struct, tagged like a tool's arguments (see AddTool), into which
// the entry's config table is decoded. An error from setup refuses that config.
func Define[Config any](setup func(p *Plugin, config Config) error) *Definition {
	exported = &Definition{
		configType: reflect.TypeFor[Config](),
		build: func(raw json.RawMessage, folders Folders) (*Plugin, error) {
			config, err := decoderFor[Config]()(raw)
			if err != nil {
				return nil, err
			}
			p := &Plugin{Folders: folders, tools: map[string]Handler{}, hooks: map[Hook]Handler{}}
			return p, setup(p, config)
		},
	}
	return exported
}

func (d *Definition) configured(config json.RawMessage, folders Folders) (*Plugin, error) {
	if last := d.lastPlugin; last == nil || !bytes.Equal(config, d.lastConfig) ||
		!slices.Equal(folders.Read, last.Folders.Read) || !slices.Equal(folders.Write, last.Folders.Write) {
		p, err := d.build(config, folders)
		if err != nil {
			return nil, err
		}
		d.lastConfig, d.lastPlugin = config, p
	}
	return d.lastPlugin, nil
}

// Describe returns what the plugin tells the host of itself under a config. A
// test finds in its Error why a config is refused.
func (d *Definition) Describe(config json.RawMessage) Manifest { return d.describe(config, Folders{}) }

func (d *Definition) describe(config json.RawMessage, folders Folders) Manifest {
	manifest := Manifest{ABI: ABIVersion, ConfigSchema: schemaOf(d.configType, true)}
	p, err := d.configured(config, folders)
	if err != nil {
		manifest.Error = err.Error()
		return manifest
	}
	manifest.Description, manifest.Version, manifest.Needs = p.Description, p.Version, p.Needs
	manifest.Tools, manifest.Hooks, manifest.Caches, manifest.Mentions = p.specs, p.subscriptions, p.Caches, p.Mentions
	return manifest
}

// handle answers the call export. It serves one call at a time.
func (d *Definition) handle(h host, c Call) (Reply, error) {
	p, err := d.configured(c.Config, c.Folders)
	if err != nil {
		return Reply{}, err
	}
	handler, name := p.hooks[c.Hook], string(c.Hook)
	if c.Hook == RunTool && c.Tool != nil {
		handler, name = p.tools[c.Tool.Name], c.Tool.Name
	}
	if handler == nil {
		return Reply{}, errors.New("this plugin has no handler for " + name)
	}
	c.host = h
	reply, err := handler(&c)
	if err != nil {
		return Reply{}, err
	}
	if reply.Decision == "" && c.Hook != AuthorizeTool {
		reply.Decision = Continue
	}
	c.addWrites(&reply)
	return reply, c.sendLargeBodies(&reply)
}

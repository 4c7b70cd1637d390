package dispatch

import (
	"encoding/json"

	"github.com/agenthost/agenthost/internal/base/jsonline"
	"github.com/agenthost/agenthost/internal/plugin"
	api "github.com/agenthost/agenthost/pluginapi"
)

// ToolsPrivate is the private store of the host itself: no plugin has this name.
const ToolsPrivate = "(tools)"

// changedTools is a tool list that a plugin set while it ran. It holds for the
// session, as long as the module stays the same.
type changedTools struct {
	Digest string         `json:"digest"`
	Offers []plugin.Offer `json:"offers"`
}

// RestoreTools returns the tools on offer in a conversation, given its private
// store of the name ToolsPrivate.
func RestoreTools(plugins *plugin.Set, stored map[string]json.RawMessage) *plugin.Toolbox {
	toolbox := plugins.Toolbox()
	for _, p := range plugins.Plugins {
		var changed changedTools
		if raw := stored[p.Name()]; raw == nil || json.Unmarshal(raw, &changed) != nil || changed.Digest != p.Digest {
			continue
		}
		specs := make([]api.ToolSpec, len(changed.Offers))
		for i, offer := range changed.Offers {
			specs[i] = offer.Spec
		}
		toolbox, _ = toolbox.With(p, specs, changed.Offers) // it warned when the list was set
	}
	return toolbox
}

// FollowServers takes up the tool lists that MCP servers have now. No tool may be running.
func (d *Dispatcher) FollowServers() {
	if base := d.Plugins.Toolbox(); base != d.baseTools {
		d.baseTools, d.Request.Tools = base, RestoreTools(d.Plugins, d.Session.Private(ToolsPrivate))
	}
	for _, warning := range d.Plugins.TakeWarnings() {
		d.Warn(warning)
	}
}

func (d *Dispatcher) changeTools(p *plugin.Plugin, specs []api.ToolSpec) {
	var warnings []string
	d.Request.Tools, warnings = d.Request.Tools.With(p, specs, d.Request.Tools.Offers(p.Name()))
	for _, warning := range warnings {
		d.Emit(api.Event{Type: api.WarningEvent, Plugin: p.Name(), Text: warning})
	}
	stored := d.Session.Private(ToolsPrivate)
	// It cannot fail: the specs were decoded from JSON.
	stored[p.Name()], _ = jsonline.Marshal(changedTools{Digest: p.Digest, Offers: d.Request.Tools.Offers(p.Name())})
	d.Session.SetPrivate(ToolsPrivate, stored)
}

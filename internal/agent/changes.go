package agent

import (
	"bytes"
	"reflect"
	"slices"
	"time"

	"github.com/agenthost/agenthost/internal/plugin"
)

// Change is the last that a swap made to an entry. host.PluginInfo explains What.
type Change struct {
	At   time.Time
	What []string
}

func (g *Generation) pluginNamed(name string) *plugin.Plugin {
	if i := slices.IndexFunc(g.Plugins.Plugins, func(p *plugin.Plugin) bool { return p.Name() == name }); i >= 0 {
		return g.Plugins.Plugins[i]
	}
	return nil
}

func (g *Generation) noteChanges(old *Generation) {
	g.Changes = map[string]Change{}
	for _, p := range g.Plugins.Plugins {
		if what := differences(old.pluginNamed(p.Name()), p); what != nil {
			g.Changes[p.Name()] = Change{g.Loaded, what}
		} else {
			g.Changes[p.Name()] = old.Changes[p.Name()]
		}
	}
}

func differences(was, is *plugin.Plugin) (what []string) {
	if was == nil {
		return []string{"added"}
	}
	if !bytes.Equal(was.Entry.Config, is.Entry.Config) {
		what = append(what, "config")
	}
	if was.Digest != is.Digest {
		what = append(what, "module")
	}
	rest := was.Entry
	rest.Where, rest.Config, rest.WrittenConfig = is.Entry.Where, is.Entry.Config, is.Entry.WrittenConfig
	if reconnected := is.Kind == plugin.MCP && was.Runner != is.Runner; reconnected || !reflect.DeepEqual(rest, is.Entry) {
		what = append(what, "settings")
	}
	return what
}

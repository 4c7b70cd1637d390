package plugin

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/agenthost/agenthost/internal/base/tokens"
	"github.com/agenthost/agenthost/internal/config"
	"github.com/agenthost/agenthost/internal/model"
	api "github.com/agenthost/agenthost/pluginapi"
)

const maxToolName = 64

// Toolbox is the tools on offer, each under a name of its own. It never changes.
type Toolbox struct {
	Tools []*Tool
	// ForModel is the same list as it goes into a request, and Tokens its size.
	ForModel []model.Tool
	Tokens   int
}

// Find returns the tool of that name, or nil.
func (b *Toolbox) Find(name string) *Tool {
	if i := slices.IndexFunc(b.Tools, func(t *Tool) bool { return t.Name == name }); i >= 0 {
		return b.Tools[i]
	}
	return nil
}

// Names lists the tools' names.
func (b *Toolbox) Names() []string {
	names := make([]string, len(b.Tools))
	for i, tool := range b.Tools {
		names[i] = tool.Name
	}
	return names
}

// Matching returns the tools whose names match a pattern.
func (b *Toolbox) Matching(patterns []string) *Toolbox {
	box, _ := assemble(slices.DeleteFunc(slices.Clone(b.Tools), func(t *Tool) bool { return len(patterns) == 0 || !matchesAny(patterns, t.Name) }))
	return box
}

// Offers lists one plugin's tools.
func (b *Toolbox) Offers(plugin string) []Offer {
	var offers []Offer
	for _, tool := range b.Tools {
		if tool.Plugin.Name() == plugin {
			offers = append(offers, tool.Offer)
		}
	}
	return offers
}

func newToolbox(plugins []*Plugin, previous *Toolbox) (*Toolbox, []string) {
	var tools []*Tool
	var unmatched []string
	for _, p := range plugins {
		unmatched = append(unmatched, misspelt(p)...)
		var held []Offer
		if previous != nil {
			held = previous.Offers(p.Name())
		}
		tools = append(tools, toolsOf(p, p.Manifest.Tools, held)...)
	}
	box, warnings := assemble(tools)
	return box, append(unmatched, warnings...)
}

// With returns a toolbox in which a plugin offers specs instead of what it did,
// and warnings about them. A tool that is in held keeps its name from there,
// unless another plugin has that name now.
func (b *Toolbox) With(p *Plugin, specs []api.ToolSpec, held []Offer) (*Toolbox, []string) {
	fresh := toolsOf(p, specs, held)
	for _, tool := range fresh {
		if other := b.Find(tool.Name); other != nil && other.Plugin != p {
			tool.Name = ""
		}
	}
	// The list keeps its order where it can, as that is part of the prompt cache's key.
	isOwn := func(t *Tool) bool { return t.Plugin == p }
	at := slices.IndexFunc(b.Tools, isOwn)
	if at < 0 {
		at = len(b.Tools)
	}
	return assemble(slices.Insert(slices.DeleteFunc(slices.Clone(b.Tools), isOwn), at, fresh...))
}

// toolsOf leaves a tool's name empty unless it already holds one.
func toolsOf(p *Plugin, specs []api.ToolSpec, held []Offer) []*Tool {
	tools := make([]*Tool, 0, len(specs))
	seen := map[string]bool{}
	for _, spec := range specs {
		if seen[spec.Name] || !selects(p.Entry.Selection, spec.Name) {
			continue
		}
		seen[spec.Name] = true
		tool := &Tool{Offer: Offer{Spec: spec}, Plugin: p}
		if i := slices.IndexFunc(held, func(o Offer) bool { return o.Spec.Name == spec.Name }); i >= 0 {
			tool.Name = held[i].Name
		}
		tools = append(tools, tool)
	}
	return tools
}

// selects goes by the tool's own name, or the form of it that models see.
func selects(s config.Selection, name string) bool {
	among := func(patterns []string) bool {
		return len(patterns) > 0 && (matchesAny(patterns, name) || matchesAny(patterns, LegalName(name)))
	}
	return (s.Only == nil || among(s.Only)) && !among(s.Exclude)
}

// misspelt warns of a pattern that picks none of a plugin's tools.
func misspelt(p *Plugin) (warnings []string) {
	var names []string
	for _, spec := range p.Manifest.Tools {
		names = append(names, spec.Name, LegalName(spec.Name))
	}
	for _, pattern := range slices.Concat(p.Entry.Only, p.Entry.Exclude) {
		if err := unmatched("tool", []string{pattern}, names); err != nil {
			warnings = append(warnings, fmt.Sprintf("%s: %s selects %v", p.Entry.Where, p.Name(), err))
		}
	}
	return warnings
}

// assemble names the newcomers, in order, and compiles their schemas.
func assemble(tools []*Tool) (*Toolbox, []string) {
	box := &Toolbox{Tools: tools}
	taken := map[string]bool{}
	for _, tool := range tools {
		taken[tool.Name] = true
	}
	// Own names go first, so that a made-up name displaces none of them.
	for _, tool := range tools {
		if own := tool.Spec.Name; tool.Name == "" && own == LegalName(own) && !taken[own] {
			tool.Name, taken[own] = own, true
		}
	}
	var warnings []string
	for _, tool := range tools {
		about := fmt.Sprintf("plugin %s: tool %.80q", tool.Plugin.Name(), tool.Spec.Name)
		if tool.Name == "" {
			tool.Name = freeName(tool, taken)
			taken[tool.Name] = true
			warnings = append(warnings, about+" is offered as "+tool.Name+": its own name is taken, or not one that models accept")
		}
		if tool.modelSchema == nil {
			if err := tool.compileSchema(); err != nil {
				warnings = append(warnings, fmt.Sprintf("%s has a faulty schema, so its arguments are not checked: %v", about, err))
			}
		}
		box.ForModel = append(box.ForModel, model.Tool{Name: tool.Name, Description: tool.Spec.Description, Schema: tool.modelSchema})
		box.Tokens += tokens.Text(tool.Name+tool.Spec.Description) + tokens.Text([]byte(tool.modelSchema))
	}
	return box, warnings
}

func freeName(tool *Tool, taken map[string]bool) string {
	name := LegalName(tool.Spec.Name)
	if !taken[name] {
		return name
	}
	base := LegalName(tool.Plugin.Name() + "_" + name)
	name = base
	for n := 2; taken[name]; n++ {
		suffix := "_" + strconv.Itoa(n)
		name = base[:min(len(base), maxToolName-len(suffix))] + suffix
	}
	return name
}

// LegalName returns the nearest name that models accept for a tool.
func LegalName(name string) string {
	name = strings.Map(func(r rune) rune {
		if r == '-' || r >= '0' && r <= '9' || r >= 'a' && r <= 'z' || r >= 'A' && r <= 'Z' {
			return r
		}
		return '_'
	}, name)
	if name == "" {
		return "tool"
	}
	return name[:min(len(name), maxToolName)]
}

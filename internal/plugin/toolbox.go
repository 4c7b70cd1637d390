package plugin

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/agenthost/agenthost/internal/base/jsonline"
	"github.com/agenthost/agenthost/internal/base/schema"
	"github.com/agenthost/agenthost/internal/base/tokens"
	"github.com/agenthost/agenthost/internal/model"
	api "github.com/agenthost/agenthost/pluginapi"
)

const maxToolName = 64

// Tool is a plugin's tool, under the name by which the model knows it.
type Tool struct {
	Offer
	Plugin *Plugin

	modelSchema json.RawMessage
	schema      *schema.Schema // nil if the plugin's is faulty
}

// Offer is a tool as its plugin describes it, with the name that it was given.
type Offer struct {
	Name string       `json:"name"`
	Spec api.ToolSpec `json:"spec"`
}

// Validate checks arguments against the tool's schema.
func (t *Tool) Validate(input json.RawMessage) error {
	if t.schema == nil {
		return nil
	}
	return t.schema.Validate(input)
}

// WithoutBlanks drops the optional arguments that are empty in a way that the schema
// refuses. Some models fill in every parameter, with null or "" where they mean none.
func (t *Tool) WithoutBlanks(input json.RawMessage) json.RawMessage {
	var given arguments
	if json.Unmarshal(input, &given) != nil {
		return input
	}
	kept := maps.Clone(given)
	maps.DeleteFunc(kept, func(_ string, value json.RawMessage) bool {
		return slices.Contains([]string{"null", `""`, "{}", "[]"}, string(bytes.Join(bytes.Fields(value), nil)))
	})
	var schema struct{ Required []string }
	_ = json.Unmarshal(t.modelSchema, &schema) // it has been compiled
	for _, name := range schema.Required {
		if value, found := given[name]; found {
			kept[name] = value
		}
	}
	fits := func() bool {
		encoded, _ := jsonline.Marshal(kept) // they were decoded from JSON
		if t.Validate(encoded) != nil {
			return false
		}
		input = encoded
		return true
	}
	if len(kept) == len(given) || !fits() {
		return input
	}
	for _, name := range slices.Sorted(maps.Keys(given)) {
		if _, has := kept[name]; !has {
			if kept[name] = given[name]; !fits() {
				delete(kept, name)
			}
		}
	}
	return input
}

// Changes reports whether a call may change something, and so must keep its place.
func (t *Tool) Changes(input json.RawMessage) bool {
	if t.Spec.Effect != api.Reads {
		return t.Spec.Effect != "" || len(t.Plugin.Entry.Allow.Write) > 0
	}
	var given arguments
	if len(t.Spec.ChangesWith) > 0 {
		_ = json.Unmarshal(input, &given) // if it is no object, the tool does not run
	}
	return slices.ContainsFunc(t.Spec.ChangesWith, func(name string) bool { return given.text(name) != "" })
}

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
	for _, p := range plugins {
		var held []Offer
		if previous != nil {
			held = previous.Offers(p.Name())
		}
		tools = append(tools, toolsOf(p, p.Manifest.Tools, held)...)
	}
	return assemble(tools)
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
		if seen[spec.Name] {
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

// compileSchema always leaves the tool a schema that providers accept: they
// refuse a whole request over one bad tool.
func (t *Tool) compileSchema() error {
	t.modelSchema = json.RawMessage(`{"type":"object","properties":{}}`)
	var top map[string]json.RawMessage
	if len(t.Spec.Schema) == 0 {
		return nil
	}
	if err := json.Unmarshal(t.Spec.Schema, &top); err != nil || len(top) == 0 {
		return err
	}
	compiled, err := schema.Compile(t.Spec.Schema)
	kind, typed := top["type"]
	if err == nil && typed && string(kind) != `"object"` {
		err = fmt.Errorf(`its type is %.40s, not "object"`, kind)
	}
	if err != nil {
		t.modelSchema = soundProperties(top["properties"])
		return err
	}
	var compact bytes.Buffer
	if err := json.Compact(&compact, t.Spec.Schema); err != nil {
		return err
	}
	t.schema, t.modelSchema = compiled, compact.Bytes()
	if !typed {
		t.modelSchema = append([]byte(`{"type":"object",`), t.modelSchema[1:]...)
	}
	return nil
}

// soundProperties salvages from a faulty schema the properties that are valid
// by themselves.
func soundProperties(raw json.RawMessage) json.RawMessage {
	var all map[string]json.RawMessage
	_ = json.Unmarshal(raw, &all) // if it is no object, nothing is salvaged
	sound := map[string]json.RawMessage{}
	for name, property := range all {
		if _, err := schema.Compile(property); err == nil {
			sound[name] = property
		}
	}
	properties, _ := json.Marshal(sound)
	return json.RawMessage(`{"type":"object","properties":` + string(properties) + `}`)
}

package pluginapi

import (
	"reflect"
	"slices"

	"github.com/agenthost/agenthost/internal/base/jsonline"
)

// AddTool offers fn to the model, and returns the spec that it derived.
//
// Args is a struct, from which the tool's JSON Schema is made. A field is
// required unless it is a pointer, has omitempty or omitzero in its json tag,
// or has a default. These tags add to the schema:
//
//	description:"Shown to the model."
//	default:"100"
//	enum:"text,jsonl"
//	minimum:"0" maximum:"10"
//
// A Result that is a string, a Block, a []Block or a Reply is used as it is;
// any other is sent as JSON text. An error becomes an error result.
func AddTool[Args, Result any](p *Plugin, name, description string, fn func(c *Call, args Args) (Result, error)) ToolSpec {
	spec := ToolSpec{Name: name, Description: description, Schema: schemaOf(reflect.TypeFor[Args](), false)}
	p.specs = append(p.specs, spec)
	decode := decoderFor[Args]()
	p.tools[name] = func(c *Call) (Reply, error) {
		args, err := decode(c.Tool.Input)
		if err != nil {
			return Reply{}, err
		}
		result, err := fn(c, args)
		if err != nil {
			return Reply{}, err
		}
		return toolReply(result)
	}
	return spec
}

// SetEffect says whether a tool that was added reads or changes things, and
// returns its spec. See ToolSpec.
func (p *Plugin) SetEffect(tool string, effect Effect, changesWith ...string) ToolSpec {
	spec := p.spec(tool)
	spec.Effect, spec.ChangesWith = effect, changesWith
	return *spec
}

// SetDefaults says what a tool that was added assumes, and returns its spec.
func (p *Plugin) SetDefaults(tool string, defaults ...Default) ToolSpec {
	p.spec(tool).Defaults = defaults
	return *p.spec(tool)
}

func (p *Plugin) spec(tool string) *ToolSpec {
	i := slices.IndexFunc(p.specs, func(spec ToolSpec) bool { return spec.Name == tool })
	if i < 0 {
		panic("pluginapi: no tool on offer is named " + tool)
	}
	return &p.specs[i]
}

// Offer sets the tools that a new session starts with; without it, all are
// offered. A Reply's Tools changes the list later.
func (p *Plugin) Offer(tools ...ToolSpec) { p.specs = tools }

func toolReply(result any) (Reply, error) {
	switch r := result.(type) {
	case Reply:
		return r, nil
	case []Block:
		return Reply{Content: r}, nil
	case Block:
		return Reply{Content: []Block{r}}, nil
	case string:
		return Reply{Content: []Block{Text(r)}}, nil
	}
	text, err := jsonline.Marshal(result)
	return Reply{Content: []Block{Text(string(text))}}, err
}

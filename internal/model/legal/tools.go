package legal

import (
	"bytes"
	"encoding/json"
	"slices"
	"sync"

	"github.com/agenthost/agenthost/internal/base/jsonline"
	"github.com/agenthost/agenthost/internal/base/schema"
	"github.com/agenthost/agenthost/internal/model"
	"github.com/agenthost/agenthost/internal/model/catalog"
	"github.com/agenthost/agenthost/pluginapi"
)

// offer returns the tools that the target takes, in the form that it takes.
func (b *builder) offer(tools []model.Tool) (offered []model.Tool) {
	for _, tool := range tools {
		a := adaptOnce(tool.Schema, b.target.Has(catalog.PlainKeys))
		if blank(tool.Description) {
			tool.Description = ""
		}
		tool.Schema = a.schema
		switch {
		case a.flaw != nil:
			b.notef("left out the tool %s: %v", tool.Name, a.flaw)
			continue
		case slices.ContainsFunc(b.target.Refused, func(r model.Tool) bool { return r.Name == tool.Name && bytes.Equal(r.Schema, tool.Schema) }):
			continue
		case len(a.plain) > 0 && b.schemas == nil:
			b.schemas = map[string]*adapted{tool.Name: a}
		case len(a.plain) > 0:
			b.schemas[tool.Name] = a
		}
		offered = append(offered, tool)
	}
	return offered
}

// RestoreKeys gives a reply's calls the keys that their tools know.
func (r *Result) RestoreKeys(content []pluginapi.Block) {
	for i, block := range content {
		if a := r.schemas[block.Name]; a != nil && isCall(block) && block.JSON != nil {
			content[i].JSON = a.rename(block.JSON, true)
		}
	}
}

type adaptation struct {
	schema    string
	plainKeys bool
}

// adaptations saves decoding every schema for every call.
var adaptations struct {
	sync.Mutex
	done  map[adaptation]*adapted
	bytes int
}

func adaptOnce(raw json.RawMessage, plainKeys bool) *adapted {
	const keptBytes = 8 << 20
	adaptations.Lock()
	defer adaptations.Unlock()
	a := adaptations.done[adaptation{view(raw), plainKeys}]
	if a == nil {
		if adaptations.bytes += len(raw); adaptations.done == nil || adaptations.bytes > keptBytes {
			adaptations.done, adaptations.bytes = map[adaptation]*adapted{}, len(raw)
		}
		a = adapt(raw, plainKeys)
		adaptations.done[adaptation{string(raw), plainKeys}] = a
	}
	return a
}

// rename gives arguments the model's keys, or with back the tool's. It follows
// the schema, so that the keys of free-form data stay as they are.
func (a *adapted) rename(arguments json.RawMessage, back bool) json.RawMessage {
	var walk func(value any, shapes schema.Shapes) any
	walk = func(value any, shapes schema.Shapes) any {
		switch value := value.(type) {
		case []any:
			for i, item := range value {
				value[i] = walk(item, shapes.Item(i))
			}
		case map[string]any:
			renamed := make(map[string]any, len(value))
			for key, member := range value {
				own, other := key, a.plain[key]
				if back && a.own[key] != "" {
					own, other = a.own[key], a.own[key]
				}
				if _, twice := value[other]; other == "" || twice || !shapes.Declares(own) {
					own, other = key, key
				}
				renamed[other] = walk(member, shapes.Member(own))
			}
			return renamed
		}
		return value
	}
	value, _ := schema.Decode(arguments) // they are an object
	renamed, _ := jsonline.Marshal(walk(value, a.original))
	return renamed
}

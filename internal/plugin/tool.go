package plugin

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/agenthost/agenthost/internal/base/jsonline"
	"github.com/agenthost/agenthost/internal/base/schema"
	api "github.com/agenthost/agenthost/pluginapi"
)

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
	var given arguments
	if len(t.Spec.Nullable) > 0 && json.Unmarshal(input, &given) == nil {
		maps.DeleteFunc(given, func(name string, _ json.RawMessage) bool { return given.meansNull(name, t.Spec.Nullable) })
		input, _ = jsonline.Marshal(given) // they were decoded from JSON
	}
	return t.schema.Validate(input)
}

func (a arguments) meansNull(name string, nullable []string) bool {
	return string(a[name]) == "null" && slices.Contains(nullable, name)
}

// Mend returns arguments that the schema refuses as they were plainly meant.
func (t *Tool) Mend(input json.RawMessage) json.RawMessage {
	mended := schema.Coerce(t.modelSchema, input)
	if t.Validate(mended) != nil {
		mended = t.withoutBlanks(mended)
	}
	var given, kept arguments
	if len(t.Spec.Nullable) == 0 || json.Unmarshal(input, &given) != nil || json.Unmarshal(mended, &kept) != nil {
		return mended
	}
	for name, value := range given { // by the schema alone, these were blanks
		if given.meansNull(name, t.Spec.Nullable) {
			kept[name] = value
		}
	}
	mended, _ = jsonline.Marshal(kept) // they were decoded from JSON
	return mended
}

// withoutBlanks drops the optional arguments that are empty in a way that the schema
// refuses. Some models fill in every parameter, with null or "" where they mean none.
func (t *Tool) withoutBlanks(input json.RawMessage) json.RawMessage {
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
	if t.Spec.Effect == api.Changes { // a null in the wrong place was meant to clear something
		known := propertiesOf(t.modelSchema)
		for name, value := range given {
			if string(value) == "null" && known[name] == nil {
				kept[name] = value
			}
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

// WithDefaults adds the arguments that the tool would assume, for those who judge a call.
func (t *Tool) WithDefaults(input json.RawMessage) json.RawMessage {
	return withDefaults(input, t.modelSchema, t.Spec.Defaults, t.Spec.Nullable)
}

func withDefaults(input, schema json.RawMessage, assumed []api.Default, nullable []string) json.RawMessage {
	var given arguments
	if json.Unmarshal(input, &given) != nil || given == nil {
		return input
	}
	// Go's decoder, for one, ignores the case of a key.
	has := func(name string) bool {
		return slices.ContainsFunc(slices.Collect(maps.Keys(given)), func(key string) bool { return strings.EqualFold(key, name) && given.text(key) != "" })
	}
	changed := false
	for name, property := range propertiesOf(schema) {
		var keywords struct{ Default json.RawMessage }
		if _ = json.Unmarshal(property, &keywords); plainText(keywords.Default) != "" { // a schema may also be true or false
			assumed = append(slices.Clip(assumed), api.Default{Argument: name, Value: keywords.Default})
		}
		if inner := withDefaults(given[name], property, nil, nil); !bytes.Equal(inner, given[name]) {
			given[name], changed = inner, true
		}
	}
	for _, d := range assumed {
		if !has(d.Argument) && !given.meansNull(d.Argument, nullable) && (d.With == "" || has(d.With)) {
			given[d.Argument], changed = d.Value, true
		}
	}
	if !changed {
		return input
	}
	filled, _ := jsonline.Marshal(given) // they were decoded from JSON
	return filled
}

func propertiesOf(schema json.RawMessage) map[string]json.RawMessage {
	var object struct{ Properties map[string]json.RawMessage }
	_ = json.Unmarshal(schema, &object) // what is no object has none
	return object.Properties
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

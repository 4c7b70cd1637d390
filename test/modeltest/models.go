package modeltest

import (
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"strings"
)

// settings has the rules that hold for some models only.
func (c *checker) settings() error {
	newClaude := c.modelIs("opus-4-7", "opus-4-8", "opus-5", "sonnet-5", "haiku-5")
	reasons := c.Protocol == OpenAI && c.modelIs("gpt-5.6", "gpt-6") && c.Effort != "none"
	switch {
	case newClaude && c.Thinking > 0:
		return errors.New(`"thinking.type.enabled" is not supported for this model. Use "thinking.type.adaptive" and "output_config.effort"`)
	case c.modelIs("-4-5") && (c.Adaptive || c.Effort != ""):
		return errors.New("adaptive thinking is not supported on this model")
	case c.Temperature != nil && (newClaude || reasons || c.Adaptive):
		return errors.New("unsupported parameter: 'temperature' is not supported with this model")
	case c.Effort == "none" && c.modelIs("astra"):
		return errors.New("unsupported value: 'reasoning_effort' does not support 'none' with this model")
	case c.Effort != "" && c.modelIs("gpt-4o"):
		return errors.New("unrecognized request argument supplied: reasoning_effort")
	case reasons && len(c.Tools) > 0 && strings.HasSuffix(c.Path, "/chat/completions"):
		return fmt.Errorf("function tools with reasoning_effort are not supported for %s in /v1/chat/completions. Please use /v1/responses instead", c.Model)
	case c.Protocol == Bedrock && c.modelIs("llama") && c.Stream && len(c.Tools) > 0:
		return errors.New("this model doesn't support tool use in streaming mode")
	}
	for family, most := range map[string]int{"nova-pro": 10_000, "llama3-3": 4096, "gpt-4o": 16_384, "haiku-4-5": 64_000} {
		if c.modelIs(family) && c.MaxTokens > most {
			return fmt.Errorf("the maximum tokens you requested exceeds the model limit of %d", most)
		}
	}
	return nil
}

// schema refuses the shapes that fail a whole request.
func (c *checker) schema(index int, t Tool) error {
	var top object
	_ = json.Unmarshal(t.Schema, &top) // it is an object
	fault := schemaFault(top, c.claude())
	for _, keyword := range []string{"anyOf", "oneOf", "allOf", "enum", "const", "not"} {
		if _, has := top[keyword]; has {
			fault = "does not support oneOf, allOf, or anyOf at the top level"
		}
	}
	if top["properties"] == nil {
		fault = "object schema missing properties"
	}
	switch {
	case fault == "":
		return nil
	case c.Protocol == OpenAI:
		return fmt.Errorf("invalid schema for function '%s': %s", t.Name, fault)
	}
	return fmt.Errorf("tools.%d.custom.input_schema: %s", index, fault)
}

func schemaFault(value any, plainKeys bool) string {
	node, _ := value.(object)
	children, _ := value.([]any)
	properties, _ := node["properties"].(object)
	for key := range properties {
		if plainKeys && (len(key) > 64 || !namePattern().MatchString(strings.ReplaceAll(key, ".", "_"))) {
			return "Property keys should match pattern '^[a-zA-Z0-9_.-]{1,64}$'"
		}
	}
	if pattern, ok := node["pattern"].(string); ok && regexp.MustCompile(`\\p|\(\?[=!<]`).MatchString(pattern) {
		return fmt.Sprintf("%q is not a 'regex'", pattern)
	}
	if node["type"] == "array" && node["items"] == nil {
		return "array schema missing items"
	}
	for _, child := range node {
		children = append(children, child)
	}
	for _, child := range children {
		if fault := schemaFault(child, plainKeys); fault != "" {
			return fault
		}
	}
	return ""
}

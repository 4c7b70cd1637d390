package workflow

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/agenthost/agenthost/internal/agent/template"
	"github.com/agenthost/agenthost/internal/base/wildcard"
	"github.com/agenthost/agenthost/internal/config"
	"github.com/agenthost/agenthost/internal/storage/state"
)

const maxItems = 1000

// lookUp finds a key, or with dots a member of its value.
func lookUp(path string, get func(key string) (json.RawMessage, bool)) (json.RawMessage, bool) {
	if value, found := get(path); found {
		return value, true
	}
	dot := strings.LastIndex(path, ".")
	if dot < 0 {
		return nil, false
	}
	var members map[string]json.RawMessage
	outer, _ := lookUp(path[:dot], get)
	_ = json.Unmarshal([]byte(template.Display(outer)), &members) // anything but an object has none
	value, found := members[path[dot+1:]]
	return value, found
}

// matches takes a missing key for an empty text, and ignores the space around a value.
func matches(wanted config.Patterns, current *state.State) bool {
	for key, patterns := range wanted {
		value, _ := lookUp(key, current.Get)
		text := strings.TrimSpace(template.Display(value))
		if !slices.ContainsFunc(patterns, func(pattern string) bool { return wildcard.Match(pattern, text) }) {
			return false
		}
	}
	return true
}

// itemsOf also takes a text that is a list in JSON, as a step with no schema gives it.
func itemsOf(step *config.Step, current *state.State) (items []string, _ error) {
	if step.ForEach == "" {
		return nil, nil
	}
	var list []json.RawMessage
	switch value, found := lookUp(step.ForEach, current.Get); {
	case !found:
		return nil, fmt.Errorf("for_each: the state has no key %q", step.ForEach)
	case json.Unmarshal([]byte(template.Display(value)), &list) != nil || list == nil:
		return nil, fmt.Errorf("for_each: %s is %.80s, which is not a list; give the step that sets it a schema", step.ForEach, value)
	case len(list) > maxItems:
		return nil, fmt.Errorf("for_each: %s has %d items, and the limit is %d", step.ForEach, len(list), maxItems)
	}
	for _, item := range list {
		items = append(items, string(item))
	}
	return items, nil
}

package main

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/itchyny/gojq"

	"github.com/agenthost/agenthost/pluginapi"
)

// update follows the state through one hook's rules, and tells the host the difference.
type update struct {
	stored        map[string]json.RawMessage
	before, after map[string]any
	// amounts holds, by key, what the rules that only add have added.
	amounts map[string][]any
	// others is the source of the other rules, and the keys that they changed.
	others []string
}

func newUpdate(stored map[string]json.RawMessage) (*update, error) {
	state := map[string]any{}
	for key, raw := range stored {
		value, err := plain(raw)
		if err != nil {
			return nil, err
		}
		state[key] = value
	}
	return &update{stored: stored, before: state, after: state, amounts: map[string][]any{}}, nil
}

func (u *update) follow(c *pluginapi.Call, r *rule) (err error) {
	variables := make([]any, len(r.variables))
	for i, name := range r.variables {
		if variables[i], err = valueOf(c, name); err != nil {
			return err
		}
	}
	previous := u.after
	if u.after, err = r.run(previous, variables); err != nil {
		return err
	}
	if !r.onlyAdds {
		u.others = append(append(u.others, r.JQ), differing(previous, u.after)...)
		return nil
	}
	amounts, err := r.run(map[string]any{}, variables)
	for key, amount := range amounts {
		u.amounts[key] = append(u.amounts[key], amount)
	}
	return err
}

// differing returns the keys that were added, changed or removed, in order.
func differing(a, b map[string]any) []string {
	all := maps.Clone(a)
	maps.Copy(all, b)
	return slices.DeleteFunc(slices.Sorted(maps.Keys(all)), func(key string) bool {
		x, inA := a[key]
		y, inB := b[key]
		return inA == inB && gojq.Compare(x, y) == 0
	})
}

func (u *update) changes() []pluginapi.StateChange {
	var changes []pluginapi.StateChange
	for _, key := range differing(u.before, u.after) {
		value, kept := u.after[key]
		shared := strings.HasPrefix(key, "user:") || strings.HasPrefix(key, "app:")
		old, remove := u.stored[key], pluginapi.StateChange{Op: pluginapi.OpDelete, Key: key}
		switch additions := u.additions(key); {
		case !shared && !kept:
			changes = append(changes, remove)
		case !shared:
			changes = append(changes, pluginapi.StateChange{Op: pluginapi.OpSet, Key: key, Value: encode(value)})
		case additions != nil:
			changes = append(changes, additions...)
		case kept:
			changes = append(changes, pluginapi.StateChange{Op: pluginapi.OpCompareAndSet, Key: key, Value: encode(value), Expected: old})
		default: // a delete has no condition of its own
			changes = append(changes, pluginapi.StateChange{Op: pluginapi.OpCompareAndSet, Key: key, Value: old, Expected: old}, remove)
		}
	}
	return changes
}

// additions returns a key's change as adds and appends, or nil if it is more
// than that, or if another rule may rely on the key's exact value.
func (u *update) additions(key string) []pluginapi.StateChange {
	old, found := u.before[key]
	if found && old == nil || slices.ContainsFunc(u.others, func(other string) bool { return strings.Contains(other, key) }) {
		return nil
	}
	var changes []pluginapi.StateChange
	for _, amount := range u.amounts[key] {
		items, isList := amount.([]any)
		for _, item := range items {
			changes = append(changes, pluginapi.StateChange{Op: pluginapi.OpAppend, Key: key, Value: encode(item)})
		}
		if gojq.TypeOf(amount) == "number" {
			changes = append(changes, pluginapi.StateChange{Op: pluginapi.OpAdd, Key: key, Value: encode(amount)})
		} else if !isList {
			return nil
		}
	}
	return changes
}

func encode(value any) json.RawMessage {
	data, _ := gojq.Marshal(value) // it encodes whatever jq can produce
	return data
}

package main

import (
	"maps"
	"slices"

	"github.com/itchyny/gojq"
)

// group is group_by for the usual keys: one string, integer, boolean or null for
// each item. It sorts only the distinct keys, where gojq sorts all the items,
// which in a guest takes most of a large count's time. For other input it
// returns nil.
func group(input any, args []any) any {
	items, isArray := input.([]any)
	keys, _ := args[0].([]any)
	if !isArray || len(keys) != len(items) {
		return nil
	}
	groups := map[any][]any{}
	for i, item := range items {
		key, _ := keys[i].([]any)
		if len(key) != 1 {
			return nil
		}
		switch key[0].(type) {
		case string, int, bool, nil:
			groups[key[0]] = append(groups[key[0]], item)
		default:
			return nil
		}
	}
	sorted := slices.SortedFunc(maps.Keys(groups), gojq.Compare)
	result := make([]any, len(sorted))
	for i, key := range sorted {
		result[i] = slices.Clip(groups[key])
	}
	return result
}

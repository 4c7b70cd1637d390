package main

import (
	"errors"
	"fmt"
	"maps"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"

	"github.com/itchyny/gojq"

	"github.com/agenthost/agenthost/plugins/internal/clip"
	"github.com/agenthost/agenthost/plugins/internal/placeholder"
)

const (
	// Past this size, the garbage collector's pace decides time and memory.
	largeContent = 256 << 10
	// heapGoal keeps garbage from taking the guest past the default of 512 MiB.
	heapGoal = 400 << 20
)

// freeEarlierAnswers lets large content reuse the memory of the last call: a
// guest's memory never shrinks.
func freeEarlierAnswers(size int) {
	if size > largeContent {
		runtime.GC()
	}
}

// runQuery returns a line of compact JSON for each result. It stops, and
// reports so, once it has more than the wanted bytes and another result.
func runQuery(source, text string, wanted int) (answer string, partial bool, err error) {
	code, err := compileQuery(source)
	if err != nil {
		return "", false, err
	}
	defer debug.SetMemoryLimit(debug.SetMemoryLimit(heapGoal))
	input, err := decodeWithoutGC(text)
	if err != nil {
		return "", false, err
	}
	var out strings.Builder
	for results := code.Run(input); ; {
		value, ok := results.Next()
		failure, failed := value.(error)
		var halt *gojq.HaltError
		switch {
		case !ok, errors.As(failure, &halt) && halt.Value() == nil:
			if out.Len() == 0 {
				return "[The query has no results.]", false, nil
			}
			return out.String(), false, nil
		case failed:
			return "", false, fmt.Errorf("the query failed: %w. Its input is %s", failure, describeInput(input))
		case out.Len() > wanted:
			return out.String(), true, nil
		case out.Len() > placeholder.MaxText:
			return "", false, fmt.Errorf("the query's output is over %d MiB; narrow the query", placeholder.MaxText>>20)
		case out.Len() > 0:
			out.WriteByte('\n')
		}
		out.WriteString(compact(value))
	}
}

// Models know jq's keys_unsorted, which gojq lacks: its objects have no order.
const prelude = `def keys_unsorted: keys;
def _group_by_sorting(f): group_by(f);
def group_by(f): _group(map([f])) // _group_by_sorting(f);
.`

func compileQuery(source string) (*gojq.Code, error) {
	query, err := gojq.Parse(source)
	var syntax *gojq.ParseError
	if errors.As(err, &syntax) {
		return nil, fmt.Errorf("the query is not valid jq: %w, at the end of `%s`", err, clip.Tail(source[:min(syntax.Offset, len(source))], 15))
	}
	var code *gojq.Code
	if err == nil {
		ours, _ := gojq.Parse(prelude)
		query.FuncDefs = append(ours.FuncDefs, query.FuncDefs...)
		code, err = gojq.Compile(query, gojq.WithFunction("_group", 1, 1, group))
	}
	if err != nil {
		return nil, fmt.Errorf("the query is not valid jq: %w", err)
	}
	return code, nil
}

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

// decodeWithoutGC spares the collector from marking, again and again, a heap in
// which nearly everything is live.
func decodeWithoutGC(text string) (any, error) {
	defer debug.SetGCPercent(debug.SetGCPercent(-1))
	return decode(text)
}

// describeInput helps a model that has misjudged where its query starts.
func describeInput(input any) string {
	switch input := input.(type) {
	case map[string]any:
		return "an object with the keys " + clip.Short(strings.Join(slices.Sorted(maps.Keys(input)), ", "), 100)
	case []any:
		if len(input) > 0 {
			return "an array of " + clip.Count(len(input), "item") + "; the first is " + describeInput(input[0])
		}
	}
	return gojq.Preview(input)
}

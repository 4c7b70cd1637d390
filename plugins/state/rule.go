package main

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/itchyny/gojq"

	"github.com/agenthost/agenthost/pluginapi"
)

// prelude makes del and delpaths report their paths. Only they remove a key:
// otherwise a slip such as {count: 1} would wipe all state, the shared keys too.
const prelude = `
def _delpaths(paths): delpaths(paths);
def delpaths(paths): _delpaths(_deleting(paths));
def del(f): delpaths([path(f)]);
.`

type rule struct {
	ruleConfig
	number int
	code   *gojq.Code
	// variables are those that the expression names; no other is computed.
	variables []string
	// onlyAdds says that what the rule adds to its keys does not depend on the state.
	onlyAdds bool
	// state is what the current run began with, and deleted the keys that it has passed to del.
	state   map[string]any
	deleted []string
}

func compile(number int, c ruleConfig) (*rule, error) {
	offered, err := variablesAt(c.Hook)
	switch {
	case err != nil:
		return nil, err
	case len(c.Tools) > 0 && c.Hook != pluginapi.BeforeTool && c.Hook != pluginapi.AfterTool:
		return nil, fmt.Errorf("tools is for before_tool and after_tool, not for %s", c.Hook)
	case strings.TrimSpace(c.JQ) == "":
		return nil, errors.New(`its jq is empty; write an expression such as ".turns += 1"`)
	}
	query, err := gojq.Parse(c.JQ)
	if err != nil {
		return nil, locate(c.JQ, err)
	}
	r := &rule{ruleConfig: c, number: number, onlyAdds: onlyAdds(query)}
	r.variables = slices.DeleteFunc(slices.Clone(offered), func(name string) bool { return !strings.Contains(c.JQ, name) })
	definitions, err := gojq.Parse(prelude)
	if err != nil {
		return nil, err
	}
	query.FuncDefs = append(definitions.FuncDefs, query.FuncDefs...)
	r.code, err = gojq.Compile(query, gojq.WithVariables(r.variables), gojq.WithFunction("_deleting", 1, 1, r.noteDeleted))
	if err != nil && strings.HasPrefix(err.Error(), "variable not defined") {
		err = fmt.Errorf("%w; %s has %s", err, c.Hook, strings.Join(offered, ", "))
	}
	return r, err
}

// locate adds to a syntax error the text that leads up to it.
func locate(source string, err error) error {
	syntax, ok := errors.AsType[*gojq.ParseError](err)
	if !ok {
		return err
	}
	before := source[:min(syntax.Offset, len(source))]
	line := before[strings.LastIndex(strings.TrimRight(before, "\n"), "\n")+1:]
	err = fmt.Errorf("%w, at the end of `%s`", err, strings.TrimSpace(line))
	if syntax.Token == ":" || syntax.Token != "" && syntax.Token[0] > '~' {
		err = fmt.Errorf(`%w; a key with a prefix or non-ASCII letters needs quotes, as in ."user:name"`, err)
	}
	return err
}

// isState tells the state, changed or not, from another object that del is given.
func (r *rule) isState(input any) bool {
	object, _ := input.(map[string]any)
	for key := range r.state {
		if _, found := object[key]; !found && !slices.Contains(r.deleted, key) {
			return false
		}
	}
	return true
}

func (r *rule) noteDeleted(input any, args []any) any {
	if !r.isState(input) {
		return args[0]
	}
	paths, _ := args[0].([]any)
	for _, path := range paths {
		if steps, _ := path.([]any); len(steps) == 1 {
			if key, ok := steps[0].(string); ok {
				r.deleted = append(r.deleted, key)
			}
		}
	}
	return args[0]
}

// run returns the state that the rule leaves, in a new map.
func (r *rule) run(state map[string]any, variables []any) (map[string]any, error) {
	r.state, r.deleted = state, nil
	next := maps.Clone(state)
	results := r.code.Run(state, variables...)
	result, found := results.Next()
	if !found {
		return next, nil
	}
	second, more := results.Next()
	for _, value := range []any{result, second} {
		if err, failed := value.(error); failed {
			return nil, err
		}
	}
	if more {
		return nil, errors.New(`it gives more than one result; join updates with "|", not ","`)
	}
	object, ok := result.(map[string]any)
	if !ok {
		return nil, fmt.Errorf("it gives %s, not the new state; assign to a key, as in .key = …", gojq.Preview(result))
	}
	for _, key := range r.deleted {
		delete(next, key)
	}
	maps.Copy(next, object)
	return next, nil
}

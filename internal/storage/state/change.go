package state

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/agenthost/agenthost/internal/base/names"
	"github.com/agenthost/agenthost/internal/base/rawjson"
	"github.com/agenthost/agenthost/pluginapi"
)

// The limits on size, in bytes of compact JSON.
const (
	maxValueBytes = 1 << 20
	maxScopeBytes = 4 << 20
)

// ErrConflict says that a compare-and-set failed and that nothing was changed.
// The shared scopes have been read again, so a rerun sees fresh values.
var ErrConflict = errors.New("the key no longer holds the expected value")

// ErrInvalid marks the error of a change that is at fault itself.
var ErrInvalid = errors.New("invalid state change")

type invalid struct{ error }

func (i invalid) Unwrap() []error { return []error{i.error, ErrInvalid} }

// Change is a write that took effect.
type Change struct {
	Key string `json:"key"`
	// Value is what the key holds afterwards; nil if it was deleted.
	Value  json.RawMessage `json:"value,omitempty"`
	Author string          `json:"author"`
}

// values is the content of one scope.
type values = map[string]json.RawMessage

// normalize checks what can be checked without the current value.
func normalize(c pluginapi.StateChange) (_ pluginapi.StateChange, err error) {
	if err := names.CheckKey(c.Key); err != nil {
		return c, err
	}
	switch {
	case c.Op == pluginapi.OpDelete:
		return c, nil
	case !slices.Contains([]pluginapi.StateOp{pluginapi.OpSet, pluginapi.OpAdd, pluginapi.OpAppend, pluginapi.OpCompareAndSet}, c.Op):
		return c, fmt.Errorf("state key %q: unknown op %q; use set, delete, add, append or cas", c.Key, c.Op)
	case len(c.Value) == 0:
		return c, fmt.Errorf("state key %q: %q needs a value", c.Key, c.Op)
	}
	if c.Value, err = rawjson.Normalize(c.Value); err != nil {
		return c, fmt.Errorf("state key %q: the value is %w", c.Key, err)
	}
	if len(c.Expected) == 0 {
		c.Expected = nil
	} else if c.Expected, err = rawjson.Normalize(c.Expected); err != nil {
		return c, fmt.Errorf("state key %q: the expected value is %w", c.Key, err)
	}
	return c, nil
}

// batch is the changes of one Apply, with the outcome of each.
type batch struct {
	changes  []pluginapi.StateChange
	outcomes []Change
}

func (b *batch) touches(s scope) bool {
	return slices.ContainsFunc(b.changes, func(c pluginapi.StateChange) bool { return scopeOf(c.Key) == s })
}

// evaluate returns what one scope holds after the batch. It leaves current as
// it is, and can be run again on fresher values.
func (b *batch) evaluate(s scope, current values) (values, error) {
	next := values{}
	maps.Copy(next, current)
	for i, c := range b.changes {
		if scopeOf(c.Key) != s {
			continue
		}
		value, err := outcome(c, next[c.Key])
		if err == nil && len(value) > maxValueBytes {
			err = fmt.Errorf("the value has %d bytes, and the limit is %d; keep large data in an artifact", len(value), maxValueBytes)
		}
		if err != nil {
			return nil, invalid{fmt.Errorf("state key %q: %w", c.Key, err)}
		}
		put(next, c.Key, value)
		b.outcomes[i].Value = value
	}
	// A scope that another program overfilled can still shrink.
	if total := size(next); total > maxScopeBytes && total > size(current) {
		return nil, invalid{fmt.Errorf("%s state would have %d bytes, and the limit is %d; delete keys, or keep large data in an artifact", s, total, maxScopeBytes)}
	}
	return next, nil
}

func outcome(c pluginapi.StateChange, old json.RawMessage) (json.RawMessage, error) {
	switch c.Op {
	case pluginapi.OpDelete:
		return nil, nil
	case pluginapi.OpAdd:
		return add(old, c.Value)
	case pluginapi.OpAppend:
		if old == nil || bytes.Equal(old, []byte("[]")) {
			return slices.Concat([]byte("["), c.Value, []byte("]")), nil
		}
		if old[0] != '[' {
			return nil, fmt.Errorf("cannot append to %.40s, which is not a list", old)
		}
		return slices.Concat(old[:len(old)-1], []byte(","), c.Value, []byte("]")), nil
	case pluginapi.OpCompareAndSet:
		if !equal(old, c.Expected) {
			return nil, ErrConflict
		}
	}
	return c.Value, nil
}

func put(v values, key string, value json.RawMessage) {
	if value == nil {
		delete(v, key)
	} else {
		v[key] = value
	}
}

func size(v values) int {
	total := 0
	for key, value := range v {
		total += len(key) + len(value)
	}
	return total
}

// Package schema checks JSON against a JSON Schema that a stranger may have
// written. The library gives the verdict. This package keeps it from fetching,
// looping or running long, and words its refusals for whoever must correct the
// input.
package schema

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"
)

const (
	maxSchemaBytes = 1 << 20
	maxNesting     = 100 // of a schema's JSON, and of an input's
)

// Schema is a compiled schema, safe for concurrent use.
type Schema struct {
	root     *jsonschema.Schema
	resolve  func() (*jsonschema.Resolved, error) // once, and only for a tool that is called
	nodes    map[*jsonschema.Schema]*node
	patterns map[string]pattern
}

// A node is what is known of a subschema beyond the library's fields.
type node struct {
	pointer string
	raw     map[string]any     // as written, with exact integers
	target  *jsonschema.Schema // of $ref
	weight  int                // the size of the keywords that hold no subschema
}

type pattern struct {
	*regexp.Regexp
	size int // of its program
}

// Compile reads a schema of any draft from 4 to 2020-12. A $ref must point
// inside it.
func Compile(raw json.RawMessage) (*Schema, error) {
	if len(raw) > maxSchemaBytes {
		return nil, fmt.Errorf("the schema has %d bytes, and the limit is %d", len(raw), maxSchemaBytes)
	}
	tree, err := parse(raw)
	if err != nil {
		return nil, fmt.Errorf("the schema %w", err)
	}
	return compile(tree)
}

// Validate returns nil if the input fits, and otherwise says what to change.
func (s *Schema) Validate(input json.RawMessage) error {
	value, err := parse(input)
	if err != nil {
		return fmt.Errorf("the input %w", err)
	}
	if !s.affordable(value, len(input)) {
		return errors.New("the input takes too long to check against this schema; make it smaller or less deeply nested")
	}
	resolved, err := s.resolve()
	if err != nil {
		return fmt.Errorf("the schema is not valid: %s", clip(err.Error(), 300))
	}
	refusal := resolved.Validate(value)
	if refusal == nil {
		return nil
	}
	if faults := (&explainer{Schema: s}).explain(s.root, value, ""); len(faults) > 0 {
		return errors.New(summarize(faults))
	}
	return errors.New("the input does not fit the schema: " + clip(strings.TrimPrefix(refusal.Error(), "validating root: "), 400))
}

// parse decodes JSON. Integers of up to 64 bits stay exact.
func parse(data []byte) (any, error) {
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	var value any
	if err := decoder.Decode(&value); err != nil {
		return nil, fmt.Errorf("is not valid JSON: %w", err)
	}
	if len(bytes.TrimSpace(data[decoder.InputOffset():])) > 0 {
		return nil, errors.New("is not valid JSON: text follows the value")
	}
	return withNumbers(value, 0)
}

// withNumbers replaces each json.Number, which the library takes for a string.
func withNumbers(value any, depth int) (_ any, err error) {
	if depth > maxNesting {
		return nil, fmt.Errorf("is nested more than %d deep", maxNesting)
	}
	switch v := value.(type) {
	case json.Number:
		if n, err := v.Int64(); err == nil {
			return n, nil
		}
		if n, err := strconv.ParseUint(string(v), 10, 64); err == nil {
			return n, nil
		}
		f, _ := v.Float64() // out of range gives an infinity
		return max(-math.MaxFloat64, min(f, math.MaxFloat64)), nil
	case []any:
		for i := range v {
			if v[i], err = withNumbers(v[i], depth+1); err != nil {
				return nil, err
			}
		}
	case map[string]any:
		for key := range v {
			if v[key], err = withNumbers(v[key], depth+1); err != nil {
				return nil, err
			}
		}
	}
	return value, nil
}

package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"math"
	"math/big"
	"strings"
)

// argument is one member of a call's input.
type argument struct {
	name  string
	raw   json.RawMessage
	value any
}

// parseArguments keeps members that are given twice, which a map would not:
// tools differ in which of them they use.
func parseArguments(input json.RawMessage) ([]argument, error) {
	if len(input) == 0 {
		return nil, nil
	}
	decoder := json.NewDecoder(bytes.NewReader(input))
	if token, _ := decoder.Token(); token != json.Delim('{') {
		return nil, errors.New("the arguments are not a JSON object")
	}
	var arguments []argument
	for decoder.More() {
		name, err := decoder.Token()
		if err != nil {
			return nil, err
		}
		a := argument{name: name.(string)}
		if err := decoder.Decode(&a.raw); err != nil {
			return nil, err
		}
		if err := json.Unmarshal(a.raw, &a.value); err != nil {
			return nil, err
		}
		arguments = append(arguments, a)
	}
	return arguments, nil
}

// valuesAt returns all that a tool might take for the argument at a dotted
// path. Case is ignored, as Go's JSON decoder ignores it.
func valuesAt(arguments []argument, path string) (values []any) {
	first, rest, _ := strings.Cut(path, ".")
	for _, a := range arguments {
		switch {
		case strings.EqualFold(a.name, path):
			values = append(values, a.values("")...)
		case strings.EqualFold(a.name, first):
			values = append(values, a.values(rest)...)
		}
	}
	return values
}

func (a argument) values(path string) (values []any) {
	switch value := a.value.(type) {
	case []any:
		var items []json.RawMessage
		_ = json.Unmarshal(a.raw, &items) // it has been parsed before
		for i, item := range items {
			values = append(values, argument{raw: item, value: value[i]}.values(path)...)
		}
		return values
	case map[string]any:
		if path != "" {
			members, _ := parseArguments(a.raw)
			return valuesAt(members, path)
		}
	}
	if path != "" {
		return nil
	}
	return []any{a.exact()}
}

// exact is the value, but a whole number that a float would round is its digits.
func (a argument) exact() any {
	if n, is := a.value.(float64); is && math.Abs(n) >= 1<<53 && len(a.raw) < 1000 {
		if number, ok := new(big.Rat).SetString(string(a.raw)); ok && number.IsInt() {
			return number.RatString()
		}
	}
	return a.value
}

// Package rawjson handles JSON as text, so that key order and the spelling of
// numbers survive a trip through a file.
package rawjson

import (
	"bytes"
	"encoding/json"
	"fmt"
	"unicode/utf8"
)

// MaxDepth bounds nesting. Deeper values make indented files grow
// quadratically, and Python cannot read much deeper ones.
const MaxDepth = 200

// Normalize returns a value in the form that it has once it is stored and read
// again: valid UTF-8, with no space between tokens.
func Normalize(value []byte) (json.RawMessage, error) {
	if !utf8.Valid(value) {
		value = bytes.ToValidUTF8(value, []byte("\uFFFD"))
	}
	compact := bytes.NewBuffer(make([]byte, 0, len(value)))
	if err := json.Compact(compact, value); err != nil {
		return nil, fmt.Errorf("not valid JSON: %w", err)
	}
	if depth(compact.Bytes()) > MaxDepth {
		return nil, fmt.Errorf("nested more than %d levels deep", MaxDepth)
	}
	return compact.Bytes(), nil
}

// Compact removes the space between tokens from each value of a decoded object.
func Compact(values map[string]json.RawMessage) {
	for key, value := range values {
		var compact bytes.Buffer
		if json.Compact(&compact, value) == nil {
			values[key] = compact.Bytes()
		}
	}
}

func depth(value []byte) int {
	level, deepest := 0, 0
	for i := 0; i < len(value); i++ {
		switch value[i] {
		case '"':
			i = endOfString(value, i)
		case '{', '[':
			level++
			deepest = max(deepest, level)
		case '}', ']':
			level--
		}
	}
	return deepest
}

// endOfString finds the quote that closes the one at start, or the end of text.
func endOfString(text []byte, start int) int {
	for i := start + 1; i < len(text); i++ {
		switch text[i] {
		case '\\':
			i++
		case '"':
			return i
		}
	}
	return len(text) - 1
}

// Marshal encodes a file: indented by two, with text unescaped and no final
// newline.
func Marshal(value any) ([]byte, error) {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	if err := encoder.Encode(value); err != nil {
		return nil, err
	}
	return bytes.TrimSuffix(out.Bytes(), []byte("\n")), nil
}

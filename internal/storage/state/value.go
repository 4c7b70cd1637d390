package state

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"math/big"
	"slices"
	"strconv"
	"strings"
)

// maxDigits bounds a number's length and its exponent, since 1e999999999 is
// short to write and slow to add to.
const maxDigits = 1000

func parseNumber(text string) (*big.Rat, bool) {
	if len(text) > maxDigits {
		return nil, false
	}
	if i := strings.IndexAny(text, "eE"); i >= 0 {
		if exponent, err := strconv.Atoi(text[i+1:]); err != nil || exponent > maxDigits || exponent < -maxDigits {
			return nil, false
		}
	}
	return new(big.Rat).SetString(text)
}

// add sums in decimal, without rounding.
func add(old, amount json.RawMessage) (json.RawMessage, error) {
	sum := new(big.Rat)
	for _, term := range []json.RawMessage{old, amount} {
		if term == nil {
			continue
		}
		number, ok := parseNumber(string(term))
		if !ok {
			return nil, fmt.Errorf("cannot add: %.40s is not a number of at most %d digits", term, maxDigits)
		}
		sum.Add(sum, number)
	}
	decimals, _ := sum.FloatPrec()
	return json.RawMessage(sum.FloatString(decimals)), nil
}

// equal compares by meaning, since a plugin's JSON library may reorder keys
// and respell numbers. nil stands for a missing key.
func equal(a, b json.RawMessage) bool {
	if a == nil || b == nil {
		return a == nil && b == nil
	}
	return bytes.Equal(a, b) || equalDecoded(decode(a), decode(b))
}

func decode(valid json.RawMessage) (value any) {
	decoder := json.NewDecoder(bytes.NewReader(valid))
	decoder.UseNumber()
	_ = decoder.Decode(&value)
	return value
}

func equalDecoded(a, b any) bool {
	switch a := a.(type) {
	case map[string]any:
		b, ok := b.(map[string]any)
		return ok && maps.EqualFunc(a, b, equalDecoded)
	case []any:
		b, ok := b.([]any)
		return ok && slices.EqualFunc(a, b, equalDecoded)
	case json.Number:
		b, _ := b.(json.Number)
		x, okA := parseNumber(string(a))
		y, okB := parseNumber(string(b))
		return a == b || okA && okB && x.Cmp(y) == 0
	}
	return a == b
}

func negate(number json.RawMessage) json.RawMessage {
	if magnitude, ok := bytes.CutPrefix(number, []byte("-")); ok {
		return magnitude
	}
	return slices.Concat([]byte("-"), number)
}

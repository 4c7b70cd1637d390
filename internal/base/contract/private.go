package contract

import (
	"encoding/json"
	"fmt"
	"maps"
)

// The private store travels with every call, so it has to stay small.
const maxPrivateBytes = 16 << 10

// WritePrivate returns one scope of a private store after a reply's writes.
func WritePrivate(old, writes map[string]json.RawMessage) (map[string]json.RawMessage, error) {
	if len(writes) == 0 {
		return old, nil
	}
	values := make(map[string]json.RawMessage, len(old)+len(writes))
	maps.Copy(values, old)
	maps.Copy(values, writes)
	total := 0
	for key, value := range values {
		if string(value) == "null" {
			delete(values, key)
		} else {
			total += len(key) + len(value)
		}
	}
	if total > maxPrivateBytes {
		return nil, fmt.Errorf("its private store would hold %d bytes; the limit is %d", total, maxPrivateBytes)
	}
	return values, nil
}

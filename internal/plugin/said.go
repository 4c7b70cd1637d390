package plugin

import (
	"encoding/json"
	"fmt"
)

// maxItems bounds what a guest's JSON costs once decoded: "{}," becomes a whole block.
const maxItems = 250_000

// decodeSaid is json.Unmarshal for a guest's reply or request.
func decodeSaid(data []byte, into any) error {
	if len(data) > maxItems && itemsIn(data) > maxItems {
		return fmt.Errorf("its lists have more than %d items", maxItems)
	}
	return json.Unmarshal(data, into)
}

// itemsIn counts the items of the lists in valid JSON, and what is empty. It leaves
// out bodies, which may be of any shape as they are kept as bytes.
func itemsIn(data []byte) (items int) {
	var last []byte // the latest string
	depth := 0      // within a body
	for i, isBody := 0, false; i < len(data); i++ {
		switch c := data[i]; {
		case c == '"':
			start := i + 1
			for i++; i < len(data) && data[i] != '"'; i++ {
				if data[i] == '\\' {
					i++
				}
			}
			last = data[start:min(i, len(data))]
		case (c == '[' || c == '{') && (isBody || depth > 0):
			depth, isBody = depth+1, false
		case (c == ']' || c == '}') && depth > 0:
			depth--
		case depth > 0:
		case c == ':': // what has been counted is a member
			items, isBody = items-1, namesBody(string(last))
		case c == '[' || c == '{' || c == ',':
			items, isBody = items+1, false
		}
	}
	return items
}

func namesBody(key string) bool {
	switch key {
	case "json", "data", "input", "value", "expected", "structuredContent":
		return true
	}
	return false
}

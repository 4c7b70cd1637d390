package server

import (
	"encoding/json"
	"fmt"
)

// maxValues bounds what a body costs once decoded: "{}," can take fifty times its size.
const maxValues = 250_000

// loosely decodes another party's protocol, whose clients send fields that we have no use for.
type loosely struct{ into any }

func (l *loosely) UnmarshalJSON(data []byte) error {
	values, inString := 0, false
	for i := 0; i < len(data); i++ {
		switch c := data[i]; {
		case c == '\\':
			i++
		case c == '"':
			inString = !inString
		case !inString && (c == ',' || c == '[' || c == '{'):
			values++
		}
	}
	if values > maxValues {
		return fmt.Errorf("it has about %d JSON values, and the limit is %d", values, maxValues)
	}
	return json.Unmarshal(data, l.into)
}

package model

import (
	"bytes"
	"encoding/json"
	"unicode/utf8"
)

// IsObject reports whether data is one JSON object, as a tool's arguments must be.
func IsObject(data []byte) bool {
	return bytes.HasPrefix(bytes.TrimSpace(data), []byte("{")) && utf8.Valid(data) && json.Valid(data)
}

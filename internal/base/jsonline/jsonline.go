// Package jsonline encodes JSON without encoding/json's escapes for HTML, which
// cost tokens and change raw JSON that passes through.
package jsonline

import (
	"bytes"
	"encoding/json"
)

// Marshal returns compact JSON, which has no newline.
func Marshal(value any) ([]byte, error) {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(value)
	return bytes.TrimSuffix(out.Bytes(), []byte("\n")), err
}

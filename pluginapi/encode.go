package pluginapi

import (
	"encoding/json"
	"reflect"
	"strconv"
	"strings"

	"github.com/agenthost/agenthost/internal/base/jsonline"
)

// encode writes the commonest fields itself, for the reason given in decode.go.
func (r Reply) encode() ([]byte, error) {
	out := make([]byte, 0, 256)
	if r.Stdout != "" {
		out = append(appendText(append(out, `"stdout":`...), r.Stdout), ',')
	}
	if len(r.Private.Turn)+len(r.Private.Session) > 0 {
		out = appendValues(append(out, `"private":{"turn":`...), r.Private.Turn)
		out = append(appendValues(append(out, `,"session":`...), r.Private.Session), "},"...)
	}
	r.Stdout, r.Private = "", Private{}
	if len(r.Content) == 1 && isJustText(r.Content[0]) {
		out = append(appendText(append(out, `"content":[{"type":"text","text":`...), r.Content[0].Text), "}],"...)
		r.Content = nil
	}

	rest := r
	if rest.Decision = ""; reflect.ValueOf(&rest).Elem().IsZero() {
		out = append(appendText(append(out, `"decision":`...), string(r.Decision)), '}')
		return append([]byte{'{'}, out...), nil
	}
	object, err := jsonline.Marshal(r)
	if err != nil {
		return nil, err
	}
	return append(append([]byte{'{'}, out...), object[1:]...), nil
}

func isJustText(block Block) bool {
	isText := block.Type == TextBlock
	block.Type, block.Text = "", ""
	return isText && reflect.ValueOf(&block).Elem().IsZero()
}

func appendValues(out []byte, values map[string]json.RawMessage) []byte {
	if len(values) == 0 {
		return append(out, "null"...)
	}
	separator := byte('{')
	for key, value := range values {
		if value == nil {
			value = json.RawMessage("null")
		}
		out = append(append(appendText(append(out, separator), key), ':'), value...)
		separator = ','
	}
	return append(out, '}')
}

// appendText leaves bytes that are not UTF-8 for the host to replace.
func appendText(out []byte, text string) []byte {
	const digits = "0123456789abcdef"
	out = append(out, '"')
	copied := 0
	for i := range len(text) {
		switch b := text[i]; {
		case b == '"' || b == '\\':
			out = append(append(out, text[copied:i]...), '\\', b)
		case b < ' ':
			out = append(append(out, text[copied:i]...), '\\', 'u', '0', '0', digits[b>>4], digits[b&15])
		default:
			continue
		}
		copied = i + 1
	}
	return append(append(out, text[copied:]...), '"')
}

func mustMarshal(value any) json.RawMessage {
	switch v := value.(type) {
	case string:
		return appendText(nil, strings.ToValidUTF8(v, "\uFFFD"))
	case int:
		return strconv.AppendInt(nil, int64(v), 10)
	}
	data, err := jsonline.Marshal(value)
	if err != nil {
		panic(err)
	}
	return data
}

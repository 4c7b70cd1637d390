package rawjson

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"unicode/utf8"

	"github.com/agenthost/agenthost/internal/base/textfile"
)

// ErrNewerFormat refuses a file that a later agenthost wrote.
var ErrNewerFormat = errors.New("written by a newer agenthost; upgrade to open it")

// Unmarshal decodes a file. It also takes what an editor or Python makes of
// JSON: a byte order mark, UTF-16, and NaN or Infinity, which read as null.
func Unmarshal(data []byte, value any) error {
	if utf8.Valid(data) {
		err := json.Unmarshal(data, value)
		if syntax := (*json.SyntaxError)(nil); !errors.As(err, &syntax) {
			return err
		}
	}
	text, err := textfile.Decode(data)
	if err != nil {
		return err
	}
	data = withoutNonFinite([]byte(text))
	err = json.Unmarshal(data, value)
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		return fmt.Errorf("line %d: %w", 1+bytes.Count(data[:min(int(syntax.Offset), len(data))], []byte("\n")), err)
	}
	return err
}

// UnmarshalVersioned decodes a file of agenthost's own, whose "version" may be
// at most newest.
func UnmarshalVersioned(data []byte, newest int, value any) error {
	var header struct {
		Version float64 `json:"version"`
	}
	switch err := Unmarshal(data, &header); {
	case err != nil:
		return err
	case header.Version > float64(newest):
		return fmt.Errorf("format version %v, where %d is the newest known: %w", header.Version, newest, ErrNewerFormat)
	case header.Version < 1:
		return errors.New(`no "version"`)
	}
	return Unmarshal(data, value)
}

func withoutNonFinite(text []byte) []byte {
	out := make([]byte, 0, len(text))
next:
	for i := 0; i < len(text); {
		for _, word := range []string{"NaN", "Infinity", "-Infinity"} {
			if bytes.HasPrefix(text[i:], []byte(word)) {
				out = append(out, "null"...)
				i += len(word)
				continue next
			}
		}
		end := i
		if text[i] == '"' {
			end = endOfString(text, i)
		}
		out = append(out, text[i:end+1]...)
		i = end + 1
	}
	return out
}

package pluginapi

import (
	"bytes"
	"encoding/json"
	"errors"
	"math"
	"strconv"
)

// decodeLeniently takes 3.0 and 1e3 for integers, as JSON Schema does and
// encoding/json does not.
func decodeLeniently(raw []byte, target any) error {
	err := json.Unmarshal(raw, target)
	if _, misfit := errors.AsType[*json.UnmarshalTypeError](err); !misfit {
		return err
	}
	var plain []byte
	for at := 0; at < len(raw); {
		end := at + 1
		if c := raw[at]; c == '"' || c == '-' || '0' <= c && c <= '9' {
			end = valueEnd(raw, at)
		}
		plain, at = appendPlain(plain, raw[at:end]), end
	}
	return json.Unmarshal(plain, target)
}

func appendPlain(out, token []byte) []byte {
	const exactBelow = 1 << 53
	n, err := strconv.ParseFloat(string(bytes.TrimSpace(token)), 64)
	if err != nil || n != math.Trunc(n) || math.Abs(n) >= exactBelow {
		return append(out, token...)
	}
	return strconv.AppendInt(out, int64(n), 10)
}

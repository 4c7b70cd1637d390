package stores

import (
	"fmt"
	"net/url"
	"strings"

	"github.com/agenthost/agenthost/internal/storage/stores/keys"
)

const (
	emptySegment = "%"
	// maxEscaped leaves room in a file name for a caller's prefix and suffix.
	maxEscaped = 200
)

// EscapeSegment turns any id into one key segment of at most 200 bytes.
// Different ids give different segments, even where file names ignore case:
// all but a-z, 0-9, "-" and "_" is percent-encoded. An id too long for that
// is cut, and ends in "~" and its digest.
func EscapeSegment(id string) string {
	if id == "" {
		return emptySegment
	}
	var escaped strings.Builder
	for i, c := range []byte(id) {
		plain := 'a' <= c && c <= 'z' || '0' <= c && c <= '9' || c == '-' || c == '_'
		if plain && (i > 0 || !keys.IsDevice(id)) {
			escaped.WriteByte(c)
		} else {
			fmt.Fprintf(&escaped, "%%%02X", c)
		}
	}
	if escaped.Len() <= maxEscaped {
		return escaped.String()
	}
	suffix := "~" + keys.Digest([]byte(id))
	return escaped.String()[:maxEscaped-len(suffix)] + suffix
}

// UnescapeSegment undoes EscapeSegment. It fails for a segment that was cut,
// or that EscapeSegment did not make.
func UnescapeSegment(segment string) (string, error) {
	if segment == emptySegment {
		return "", nil
	}
	id, err := url.PathUnescape(segment)
	if err != nil || EscapeSegment(id) != segment {
		return "", fmt.Errorf("%q does not spell out an id", segment)
	}
	return id, nil
}

package egress

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
)

const redacted = "[secret]"

// Secret is a header that the host adds to requests for one host.
type Secret struct {
	Host          string // as in allow.hosts, which must grant it too
	Header, Value string
}

type secrets struct {
	entries []Secret
	hosts   []Host   // of each entry
	echoes  []string // the forms in which a server may send a value back, longest first
}

func newSecrets(entries []Secret) (secrets, error) {
	s := secrets{entries: entries}
	for _, e := range entries {
		h, err := ParseHost(e.Host)
		if err != nil {
			return s, err
		}
		if h.name == "*" {
			return s, fmt.Errorf("the secret for header %s would go to any host; name the host that needs it", e.Header)
		}
		s.hosts = append(s.hosts, h)
		value := strings.TrimSpace(e.Value)
		s.addEchoes(value)
		if _, token, ok := strings.Cut(value, " "); ok { // "Bearer TOKEN"
			s.addEchoes(strings.TrimSpace(token))
		}
	}
	slices.SortFunc(s.echoes, func(a, b string) int { return len(b) - len(a) })
	return s, nil
}

func (s *secrets) addEchoes(value string) {
	quoted, _ := json.Marshal(value)
	inJSON := string(quoted[1 : len(quoted)-1])
	inURL := strings.ReplaceAll(url.QueryEscape(value), "+", "%20")
	for _, echo := range append(inBase64(value),
		value, strings.ToLower(value), inJSON, strings.ReplaceAll(inJSON, "/", `\/`),
		url.QueryEscape(value), url.PathEscape(value), inURL, strings.ReplaceAll(inURL, "%2F", "/"),
	) {
		if echo != "" && !slices.Contains(s.echoes, echo) {
			s.echoes = append(s.echoes, echo)
		}
	}
}

// inBase64 gives a value in both alphabets: alone, and the part of it that stays
// the same inside a longer text, for each of the three places where it can start.
func inBase64(value string) (echoes []string) {
	const shortest = 8 // less would be found by chance
	for _, encoding := range []*base64.Encoding{base64.RawStdEncoding, base64.RawURLEncoding} {
		echoes = append(echoes, encoding.EncodeToString([]byte(value)))
		for before := range 3 {
			from, to := (before*8+5)/6, (before+len(value))*8/6
			if to-from >= shortest {
				echoes = append(echoes, encoding.EncodeToString(append(make([]byte, before), value...))[from:to])
			}
		}
	}
	return echoes
}

func (s *secrets) addTo(req *http.Request) {
	for i, e := range s.entries {
		if s.hosts[i].matches(req.URL) {
			req.Header.Set(e.Header, e.Value)
			// An echo fetched a few bytes at a time would pass the scrub.
			req.Header.Del("Range")
		}
	}
}

func (s *secrets) scrub(text string) string { return string(s.scrubBytes([]byte(text))) }

func (s *secrets) scrubBytes(data []byte) []byte {
	for _, echo := range s.echoes {
		if bytes.Contains(data, []byte(echo)) {
			data = bytes.ReplaceAll(data, []byte(echo), []byte(redacted))
		}
	}
	return data
}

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
	for _, echo := range []string{
		value, strings.ToLower(value), inJSON, strings.ReplaceAll(inJSON, "/", `\/`),
		url.QueryEscape(value), url.PathEscape(value), base64.RawStdEncoding.EncodeToString([]byte(value)),
	} {
		if echo != "" && !slices.Contains(s.echoes, echo) {
			s.echoes = append(s.echoes, echo)
		}
	}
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

package egress

import (
	"bytes"
	"context"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"unicode"
)

const redacted = "[secret]"

// Secret is a header that the host adds to requests for one host.
type Secret struct {
	Host          string // as in allow.hosts, which must grant it too
	Header, Value string
	// FromTurn, if set, names the value among those given to WithSecrets.
	FromTurn string
}

type turnSecretsKey struct{}

// WithSecrets gives the requests made under a context the secrets of one turn.
func WithSecrets(ctx context.Context, values map[string]string) context.Context {
	return context.WithValue(ctx, turnSecretsKey{}, values)
}

// CheckSecrets refuses values that no header can hold, without quoting them.
func CheckSecrets(values map[string]string) error {
	const maxSecrets, maxBytes = 64, 16 << 10
	if len(values) > maxSecrets {
		return fmt.Errorf("a turn can have %d secrets", maxSecrets)
	}
	for name, value := range values {
		if len(value) > maxBytes || strings.ContainsFunc(strings.TrimSpace(value), unicode.IsControl) {
			return fmt.Errorf("the secret %.80q must be one line of at most %d KiB", name, maxBytes>>10)
		}
	}
	return nil
}

// under returns the secrets with the values that a context gives them.
func (s secrets) under(ctx context.Context) secrets {
	if !slices.ContainsFunc(s.entries, func(e Secret) bool { return e.FromTurn != "" }) {
		return s
	}
	values, _ := ctx.Value(turnSecretsKey{}).(map[string]string)
	entries := slices.Clone(s.entries)
	for i, e := range entries {
		if e.FromTurn != "" {
			entries[i].Value = strings.TrimSpace(values[e.FromTurn])
		}
	}
	s, _ = newSecrets(entries) // their hosts have been checked
	return s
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

func (s *secrets) addTo(req *http.Request) error {
	for i, e := range s.entries {
		if s.hosts[i].matches(req.URL) {
			if e.FromTurn != "" && e.Value == "" {
				return &DeniedError{message: fmt.Sprintf(`HTTP request to %s not sent: it needs the secret %q, which this turn was not given; pass it in the turn's "secrets", or with --secret`, EntryFor(req.URL), e.FromTurn)}
			}
			req.Header.Set(e.Header, e.Value)
			// An echo fetched a few bytes at a time would pass the scrub.
			req.Header.Del("Range")
		}
	}
	return nil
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

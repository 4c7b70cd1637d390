package config

import (
	"bytes"
	"encoding/json"
	"regexp"
	"sync"

	"github.com/agenthost/agenthost/internal/base/jsonline"
)

const hiddenValue = "(hidden)"

var secrecy = sync.OnceValue(func() (patterns struct{ name, value, variable *regexp.Regexp }) {
	patterns.name = regexp.MustCompile(`(?i)secret|passw|passphrase|credential|cookie|authoriz|(token|key|pass|pwd|auth|dsn)($|[^a-z])|keys$`)
	// A URL's password or query, and the forms of well-known tokens.
	patterns.value = regexp.MustCompile(`://[^/\s]*@|://\S*\?\S*=|(?i:bearer) \S{8}|(?i:password)=|\b(sk-|gh[pousr]_|github_pat_|xox[a-z]-|AKIA|eyJ)[\w-]{8}|PRIVATE KEY`)
	patterns.variable = regexp.MustCompile(`^(\w+ )?\$\{\w+\}$`)
	return patterns
})

// unexpanded is json with its variables left as they are written.
func (v value) unexpanded() json.RawMessage {
	quiet := &decoder{document: v.d.document, getenv: func(name string) (string, bool) { return "${" + name + "}", true }}
	written, _ := value{v.node, quiet, v.key}.json() // its faults have been reported
	return written
}

// ShownConfig is WrittenConfig without what looks like a secret, or nil if there is none.
func (p Plugin) ShownConfig() json.RawMessage {
	var config map[string]any
	decoder := json.NewDecoder(bytes.NewReader(p.WrittenConfig))
	if decoder.UseNumber(); decoder.Decode(&config) != nil || len(config) == 0 {
		return nil
	}
	shown, _ := jsonline.Marshal(withoutSecrets(config, false)) // it came from JSON
	return shown
}

// secret says that a key above has the name of one.
func withoutSecrets(data any, secret bool) any {
	switch data := data.(type) {
	case map[string]any:
		for key, item := range data {
			data[key] = withoutSecrets(item, secret || secrecy().name.MatchString(key))
		}
	case []any:
		for i, item := range data {
			data[i] = withoutSecrets(item, secret)
		}
	case string:
		if (secret || secrecy().value.MatchString(data)) && !secrecy().variable.MatchString(data) {
			return hiddenValue
		}
	case json.Number:
		if secret {
			return hiddenValue
		}
	}
	return data
}

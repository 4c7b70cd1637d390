package mcpclient

import (
	"errors"
	"net/url"
	"strings"

	"github.com/agenthost/agenthost/internal/config"
)

// A shorter value, such as "1" or "debug", is a setting, and hiding it would
// garble the text around it.
const leastSecretLength = 8

// Source names an entry's server without its arguments or path, which may hold a key.
func Source(entry config.MCP) string {
	if entry.URL != "" {
		return origin(entry.URL)
	}
	return entry.Command[0]
}

// hideSecrets removes from a message what an entry gives its server in private.
func hideSecrets(entry config.MCP, text string) string {
	if address, err := url.Parse(entry.URL); err == nil && len(address.RequestURI()) > 1 {
		text = strings.ReplaceAll(text, address.Host+address.RequestURI(), address.Host+"/…")
	}
	for _, values := range []map[string]string{entry.Env, entry.Headers} {
		for _, value := range values {
			// Of "Bearer KEY", a server may quote the key alone.
			for word := range strings.FieldsSeq(value) {
				if len(word) >= leastSecretLength {
					text = strings.ReplaceAll(text, word, "[hidden]")
				}
			}
		}
	}
	return text
}

func (c *Client) withoutSecrets(err error) error {
	if err == nil {
		return nil
	}
	if hidden := hideSecrets(c.entry, err.Error()); hidden != err.Error() {
		return errors.New(hidden)
	}
	return err
}

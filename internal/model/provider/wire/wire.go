// Package wire holds what the protocols share: the assembly of a streamed
// reply, the sorting of errors, and server-sent events over HTTP.
package wire

import (
	"context"
	"encoding/json"

	"github.com/agenthost/agenthost/internal/config"
	"github.com/agenthost/agenthost/internal/model"
	"github.com/agenthost/agenthost/internal/model/catalog"
	"github.com/agenthost/agenthost/internal/model/legal"
)

// Protocol speaks to one model. It is safe for concurrent use.
type Protocol interface {
	// Target gives the model's rules for a history, apart from its name.
	Target() legal.Target
	// Stream makes one attempt at a legal request whose MaxTokens is set, and
	// feeds reply. Its errors are *model.Error.
	Stream(ctx context.Context, req *legal.Result, reply *Reply) error
}

// Getenv looks a variable up in the real environment, then in .env.
type Getenv func(name string) (string, bool)

// First returns the first of the variables that is not empty.
func (g Getenv) First(names ...string) string {
	for _, name := range names {
		if value, _ := g(name); value != "" {
			return value
		}
	}
	return ""
}

// Extra splits the [model] key extra into fields that keep their digits.
func Extra(extra json.RawMessage) (map[string]json.RawMessage, error) {
	var fields map[string]json.RawMessage
	if len(extra) > 0 {
		if err := json.Unmarshal(extra, &fields); err != nil {
			return nil, Errorf(model.Fatal, "extra under [model] must be a table: %w", err)
		}
	}
	for _, name := range []string{"messages", "input", "stream"} {
		if fields[name] != nil {
			return nil, Errorf(model.Fatal, "extra under [model] cannot set %s: remove it", name)
		}
	}
	return fields, nil
}

// Setup is what a protocol is opened with.
type Setup struct {
	config.Model
	catalog.Facts
	Getenv Getenv
	// Ceiling, if set, is the highest limit on a reply that the server takes.
	Ceiling int
}

// Streams reports whether the server can send a reply in pieces.
func (s *Setup) Streams() bool { return !s.Has(catalog.NoStreaming) }

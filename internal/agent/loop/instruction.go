package loop

import (
	"context"
	"encoding/json"
	"errors"

	"github.com/agenthost/agenthost/internal/agent/template"
	"github.com/agenthost/agenthost/internal/agent/turn"
	"github.com/agenthost/agenthost/internal/base/textenc"
	"github.com/agenthost/agenthost/internal/base/textfile"
	"github.com/agenthost/agenthost/internal/storage/artifact"
	"github.com/agenthost/agenthost/internal/storage/state"
)

func (t *loop) instruction(ctx context.Context) (string, error) {
	current, temporary := t.Session.State(), false
	text, err := t.render(ctx, func(key string) (json.RawMessage, bool) {
		temporary = temporary || state.IsTemporary(key)
		return current.Get(key)
	})
	if err != nil || !temporary || t.Trace == nil {
		return text, err
	}
	// A trace is stored, and temp: state never is.
	storable, err := t.render(ctx, func(key string) (json.RawMessage, bool) {
		value, found := current.Get(key)
		if found && state.IsTemporary(key) {
			value, _ = json.Marshal("{" + key + "}") // a string always encodes
		}
		return value, found
	})
	t.Trace.Conceal(text, storable)
	return text, err
}

func (t *loop) render(ctx context.Context, lookup func(key string) (json.RawMessage, bool)) (text string, err error) {
	text = t.Config.Agent.Instruction
	if t.Config.Agent.Templating {
		text, err = template.Instruction.Render(text, lookup, Artifacts(ctx, t.Turn))
	}
	return t.Format.addTo(text), err
}

// Artifacts reads a turn's artifacts for a template.
func Artifacts(ctx context.Context, t *turn.Turn) func(name string) (string, bool, error) {
	return func(name string) (string, bool, error) {
		data, _, err := t.Storage.Artifacts.Named(ctx, t.Owner, name)
		if errors.Is(err, artifact.ErrNotFound) {
			return "", false, nil
		}
		if err != nil {
			return "", false, err
		}
		content, _, err := textenc.Read(data, "")
		return textfile.ToLF(string(content)), true, err
	}
}

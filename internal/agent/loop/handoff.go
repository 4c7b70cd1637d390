package loop

import (
	"context"
	"errors"
	"slices"

	"github.com/agenthost/agenthost/internal/agent/dispatch"
)

// follow has the agent that holds the conversation take the turn's next step.
func (t *loop) follow(ctx context.Context, holder []string) error {
	if slices.Equal(holder, t.holder) {
		return nil
	}
	err := t.Become(ctx, holder)
	if errors.Is(err, ErrNoPeer) {
		t.Warn(err.Error() + ", so the conversation is handed back")
		t.Session.SetHolder(nil)
		holder, err = nil, t.Become(ctx, nil)
	}
	if err != nil {
		return err
	}
	spent := t.hooks.PluginUsage()
	t.holder, t.hooks = holder, dispatch.New(t.Turn)
	t.hooks.Restore(spent, "")
	return t.Session.SetDefaults(ctx, t.Config.State)
}

// ErrNoPeer says that a handoff leads to no agent any more.
var ErrNoPeer = errors.New("there is no handoff")

package dispatch

import (
	"context"
	"errors"
	"fmt"

	"github.com/agenthost/agenthost/internal/base/contract"
	api "github.com/agenthost/agenthost/pluginapi"
)

const maxToolsPerPlugin = 1000

// commit applies a checked reply. All that can fail comes before the first
// change, except for state, which is itself all or nothing.
func (d *Dispatcher) commit(ctx context.Context, v *invocation) error {
	p, reply := v.plugin, &v.reply
	d.mu.Lock()
	defer d.mu.Unlock()

	turnPrivate, turnErr := contract.WritePrivate(d.turnPrivate[p.Name()], reply.Private.Turn)
	sessionPrivate, sessionErr := contract.WritePrivate(d.Session.Private(p.Name()), reply.Private.Session)
	edit, editErr := d.Request.PlanEdits(p.Name(), reply.Edits)
	if err := errors.Join(turnErr, sessionErr, editErr); err != nil {
		return err
	}
	if count := max(len(reply.Tools), len(reply.Offer)); count > maxToolsPerPlugin {
		return fmt.Errorf("it offers %d tools; the limit is %d", count, maxToolsPerPlugin)
	}
	if err := d.ChangeState(ctx, p.Name(), reply.State); err != nil {
		return err
	}

	if len(reply.Edits) > 0 {
		if err := edit(); err != nil {
			return err
		}
		d.Emit(api.Event{Type: api.EditEvent, Plugin: p.Name(), Edits: reply.Edits})
	}
	if reply.Instruction != "" {
		d.Request.AddInstruction(reply.Instruction)
	}
	d.turnPrivate[p.Name()] = turnPrivate
	if len(reply.Private.Session) > 0 {
		d.Session.SetPrivate(p.Name(), sessionPrivate)
	}
	if reply.Tools != nil {
		d.changeTools(p, reply.Tools)
	}
	if reply.Offer != nil {
		d.Request.Offer(p.Name(), reply.Offer)
	}
	if reply.Stdout != "" {
		d.print(p.Name(), reply.Stdout)
	}
	return nil
}

func (d *Dispatcher) print(plugin, text string) {
	// One stripper for the turn, because an escape sequence can span two replies.
	stripper := d.strippers[plugin]
	text = stripper.Strip(text)
	d.strippers[plugin] = stripper
	if text != "" {
		d.Emit(api.Event{Type: api.OutputEvent, Plugin: plugin, Text: text})
	}
}

// SetUserState makes the changes that came with the turn. If they are refused, so is the turn.
func (d *Dispatcher) SetUserState(ctx context.Context, changes []api.StateChange) error {
	err := d.ChangeState(ctx, "user", changes)
	if err != nil {
		d.Session.Refuse()
	}
	return err
}

// ChangeState writes state. Outside a commit, no tool may be running.
func (d *Dispatcher) ChangeState(ctx context.Context, author string, changes []api.StateChange) error {
	if len(changes) == 0 {
		return nil
	}
	applied, err := d.Session.ChangeState(ctx, author, changes)
	for _, change := range applied {
		d.Emit(api.Event{Type: api.StateEvent, Plugin: change.Author, Key: change.Key, Value: change.Value})
	}
	return err
}

// Save makes the turn so far durable. Unless it is forced, a change of progress alone does not call for that.
func (d *Dispatcher) Save(ctx context.Context, force bool) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	if force {
		return d.Session.SaveProgress(ctx)
	}
	return d.Session.Commit(ctx)
}

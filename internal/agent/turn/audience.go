package turn

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime"
	"runtime/debug"

	api "github.com/agenthost/agenthost/pluginapi"
)

var errNobody = errors.New("nobody can answer")

// Emit passes an event on, one at a time, under the agent's name unless it has one.
func (t *Turn) Emit(event api.Event) {
	if t.Trace != nil {
		t.Trace.Record(event)
	}
	event.Agent = cmp.Or(event.Agent, t.Name)
	t.emitting.Lock()
	defer t.emitting.Unlock()
	if t.noteStep(event); t.OnEvent != nil {
		t.callBack(func() { t.OnEvent(event) })
	}
}

// Warn emits a warning.
func (t *Turn) Warn(text string) { t.Emit(api.Event{Type: api.WarningEvent, Text: text}) }

// Ask puts one question at a time to the user, so an answer is always to the
// one on screen. Subagents ask through their parent.
func (t *Turn) Ask(ctx context.Context, plugin string, question api.Question) (answer string, err error) {
	err = t.asking.Do(ctx, func() error {
		failure := errNobody
		if t.OnAsk != nil {
			t.callBack(func() { answer, failure = t.OnAsk(ctx, plugin, question) })
		}
		return failure
	})
	return answer, err
}

// callBack keeps a panic for Close, and interrupts the turn. On a tool's goroutine,
// the panic would end the process, and inside a guest's call, be blamed on the guest.
func (t *Turn) callBack(callback func()) {
	if t.panicked.Load() != nil {
		return
	}
	defer func() {
		value := recover()
		if bug, isBug := value.(runtime.Error); isBug {
			value = fmt.Errorf("%w\n\n%s", bug, debug.Stack())
		}
		if value != nil && t.panicked.CompareAndSwap(nil, &value) {
			t.cancel()
		}
	}()
	callback()
}

// Package trace keeps what a turn's events say and its messages do not: what
// each request held, and what each plugin decided.
package trace

import (
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/agenthost/agenthost/internal/storage/state"
	api "github.com/agenthost/agenthost/pluginapi"
)

const (
	maxBytes = 8 << 20
	// perEvent stands for an event's field names and numbers.
	perEvent = 200
)

// Recorder collects one turn's trace. It is safe for concurrent use.
type Recorder struct {
	mu     sync.Mutex
	events []api.Event
	size   int
	// observers is where each stream observer's calls of this cycle are summed.
	observers map[string]int
	// instruction is the next request's, and storable the same without temp: state.
	instruction, storable string
}

// Conceal gives the text to record in the place of an instruction.
func (r *Recorder) Conceal(instruction, storable string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.instruction, r.storable = instruction, storable
}

// Record keeps an event, or the part of it that belongs in a trace.
func (r *Recorder) Record(event api.Event) {
	r.mu.Lock()
	defer r.mu.Unlock()
	switch event.Type {
	case api.TextEvent, api.ReasoningEvent, api.ToolStartEvent, api.OutputEvent, api.MessageEvent, api.ProgressEvent:
		return
	case api.StateEvent:
		if state.IsTemporary(event.Key) {
			event.Value, event.Text = nil, "not stored"
		}
	case api.RequestEvent:
		clear(r.observers)
		event.Messages = nil
		if added, found := strings.CutPrefix(event.Text, r.instruction); found {
			event.Text = r.storable + added
		}
	case api.StepEvent:
		event.Text = ""
	case api.QuestionEvent:
		event.Text, _, _ = strings.Cut(event.Text, "\n") // arguments follow
	case api.EditEvent:
		// What an edit wrote shows in the request that follows it.
		event.Edits = slices.Clone(event.Edits)
		for i := range event.Edits {
			event.Edits[i].Content = nil
		}
	case api.HookEvent:
		if event.Hook == api.StreamEvent && !event.IsError && r.addToObserver(event) {
			return
		}
	}
	if event.Tool != nil {
		// A plugin may have put into the arguments what it keeps out of the log.
		event.Tool = &api.ToolCall{ID: event.Tool.ID, Name: event.Tool.Name, Plugin: event.Tool.Plugin}
	}
	if r.size > maxBytes {
		return
	}
	if r.size += sizeOf(event); r.size > maxBytes {
		clear(r.observers)
		event = api.Event{Type: api.WarningEvent, Text: fmt.Sprintf("the trace ends here, at its limit of %d MiB", maxBytes>>20)}
	}
	r.events = append(r.events, event)
}

// addToObserver reports whether the call was added to an earlier one. If not,
// it is the next event.
func (r *Recorder) addToObserver(call api.Event) bool {
	if at, found := r.observers[call.Plugin]; found {
		r.events[at].Duration += call.Duration
		return true
	}
	if r.observers == nil {
		r.observers = map[string]int{}
	}
	if r.size <= maxBytes {
		r.observers[call.Plugin] = len(r.events)
	}
	return false
}

// Events returns the trace so far.
func (r *Recorder) Events() []api.Event {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.events)
}

func sizeOf(event api.Event) int {
	size := perEvent + len(event.Text) + len(event.Value) + perEvent*len(event.Edits)
	if event.Request != nil {
		for _, tool := range event.Request.Tools {
			size += len(tool.Description) + len(tool.Schema)
		}
		for _, message := range event.Request.Edited {
			size += sizeOfBlocks(message.Content)
		}
	}
	return size
}

func sizeOfBlocks(blocks []api.Block) (size int) {
	for _, b := range blocks {
		size += perEvent + len(b.Text) + len(b.JSON) + len(b.Data) + sizeOfBlocks(b.Content)
	}
	return size
}

// Package history keeps the view of a conversation that the model gets: the
// live messages of an append-only log, with edits applied.
package history

import (
	"slices"
	"strings"

	"github.com/agenthost/agenthost/internal/base/tokens"
	"github.com/agenthost/agenthost/pluginapi"
)

// View is the live messages, in order. The zero value is an empty view.
type View struct {
	messages []pluginapi.Message
	tokens   int
	inserted int
}

// New returns a view of messages that have their ids and normalized content.
// inserted is the number of messages ever inserted, hidden ones included.
func New(messages []pluginapi.Message, inserted int) *View {
	v := &View{messages: make([]pluginapi.Message, 0, len(messages)), inserted: inserted}
	for _, m := range messages {
		v.Append(m)
	}
	return v
}

// Messages returns the view's own messages, which callers must not change.
// Later appends and edits leave the returned slice as it is.
func (v *View) Messages() []pluginapi.Message { return slices.Clip(v.messages) }

// Tokens is the sum of the messages' estimates.
func (v *View) Tokens() int { return v.tokens }

// Inserted counts the messages ever inserted; the last one has the id -Inserted.
func (v *View) Inserted() int { return v.inserted }

// Append adds a message that has its id and normalized content, and returns it
// with its estimate.
func (v *View) Append(m pluginapi.Message) pluginapi.Message {
	m.Tokens = tokens.Message(m)
	v.messages = append(v.messages, m)
	v.tokens += m.Tokens
	return m
}

// Select returns a view without the hidden messages, which counts the ids of
// further insertions on from inserted.
func (v *View) Select(hidden map[int]bool, inserted int) *View {
	next := &View{inserted: inserted}
	for _, m := range v.messages {
		if !hidden[m.ID] {
			next.messages = append(next.messages, m)
			next.tokens += m.Tokens
		}
	}
	return next
}

// Text joins a message's text blocks, as they were streamed.
func Text(content []pluginapi.Block) string {
	var text strings.Builder
	for _, block := range content {
		if block.Type == pluginapi.TextBlock {
			text.WriteString(block.Text)
		}
	}
	return text.String()
}

// IsCall reports whether a block is a tool call.
func IsCall(b pluginapi.Block) bool { return b.Type == pluginapi.ToolUseBlock }

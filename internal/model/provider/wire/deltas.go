package wire

import (
	"io"

	"github.com/agenthost/agenthost/internal/model"
)

// joiner makes one delta of the pieces of text that arrived together, as each
// delta costs a call of every handler. It holds nothing back while the stream
// is waited for.
type joiner struct {
	stream  io.Reader
	onDelta func(model.Delta)
	held    model.Delta
}

func (j *joiner) add(delta model.Delta) {
	if delta.Kind != j.held.Kind {
		j.flush()
	}
	if delta.Kind != model.DeltaText && delta.Kind != model.DeltaReasoning {
		j.onDelta(delta)
		return
	}
	j.held.Kind = delta.Kind
	j.held.Text += delta.Text
}

func (j *joiner) flush() {
	if j.held.Text != "" {
		j.onDelta(j.held)
		j.held.Text = ""
	}
}

func (j *joiner) Read(buffer []byte) (int, error) {
	j.flush()
	return j.stream.Read(buffer)
}

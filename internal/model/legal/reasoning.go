package legal

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"encoding/json"
	"hash"
	"slices"

	"github.com/agenthost/agenthost/internal/model"
	"github.com/agenthost/agenthost/internal/model/catalog"
	"github.com/agenthost/agenthost/pluginapi"
)

// Reasoning says which of its own reasoning a model takes back.
type Reasoning int

// The kinds of Reasoning.
const (
	NoReasoning Reasoning = iota
	SignedReasoning
	// PlainReasoning is text, or a list of details in Origin.Extra.
	PlainReasoning
	// ReasoningItems are objects in Origin.Extra.
	ReasoningItems
)

// Signed reports whether a block is reasoning that holds only in the
// conversation in which it was made.
func Signed(b *pluginapi.Block) bool {
	return b.Type == pluginapi.ReasoningBlock && (len(b.Data) > 0 || b.Origin != nil && b.Origin.Signature != "")
}

func (t *Target) takesBack(b *pluginapi.Block) bool {
	switch {
	case b.Type != pluginapi.ReasoningBlock || b.Origin == nil || b.Origin.Model != t.Model || t.Has(catalog.NoPastReasoning):
		return false
	case Signed(b):
		return t.Reasoning == SignedReasoning
	case model.IsObject(b.Origin.Extra):
		return t.Reasoning == ReasoningItems
	}
	return t.Reasoning == PlainReasoning && (!blank(b.Text) || bytes.HasPrefix(b.Origin.Extra, []byte("[")))
}

// Binding is the Origin.Binding of signed reasoning in the reply to a legal request.
func Binding(req *model.Request) string {
	return (&digest{req: req}).before(len(req.Messages))
}

// dropUnbound removes signed reasoning whose conversation has changed since. A
// provider refuses such a block, and this way no plugin has to know. It edits
// req's messages in place.
func dropUnbound(req *model.Request) {
	d := digest{req: req}
	for i := range req.Messages {
		if m := &req.Messages[i]; m.Role == pluginapi.Assistant {
			m.Content = slices.DeleteFunc(m.Content, func(b pluginapi.Block) bool {
				return Signed(&b) && b.Origin.Binding != d.before(i)
			})
		}
	}
}

// openTurnHasReasoning reports whether the run of tool calls that the request
// continues, if any, begins with reasoning.
func openTurnHasReasoning(messages []pluginapi.Message) bool {
	prompt := len(messages) - 1
	for messages[prompt].Content[0].Type == pluginapi.ToolResultBlock {
		prompt -= 2
	}
	return prompt == len(messages)-1 || messages[prompt+1].Content[0].Type == pluginapi.ReasoningBlock
}

// A digest hashes a request only as far as it is asked to.
type digest struct {
	req      *model.Request
	hash     hash.Hash
	messages int
	pending  []byte
	compact  bytes.Buffer
}

// before covers the system prompt, the tools and the first n messages. n never
// goes down.
func (d *digest) before(n int) string {
	if d.hash == nil {
		d.hash = sha256.New()
		d.add(len(d.req.Tools), d.req.System)
		for _, t := range d.req.Tools {
			d.add(0, t.Name, t.Description, d.json(t.Schema))
		}
	}
	for ; d.messages < n; d.messages++ {
		d.blocks(d.req.Messages[d.messages].Content)
	}
	return hex.EncodeToString(d.hash.Sum(nil)[:16])
}

func (d *digest) blocks(blocks []pluginapi.Block) {
	d.add(len(blocks))
	for i := range blocks {
		b := &blocks[i]
		failed := 0
		if b.IsError {
			failed = 1
		}
		d.add(failed, string(b.Type), b.ID, b.Name, b.Format, b.Text, d.json(b.JSON))
		d.add(len(b.Data))
		d.hash.Write(b.Data)
		d.blocks(b.Content)
	}
}

func (d *digest) add(number int, fields ...string) {
	d.pending = binary.AppendUvarint(d.pending[:0], uint64(number))
	for _, field := range fields {
		d.pending = append(binary.AppendUvarint(d.pending, uint64(len(field))), field...)
	}
	d.hash.Write(d.pending)
}

// json undoes what storing does to a value: it changes spacing and escapes.
func (d *digest) json(value []byte) string {
	d.compact.Reset()
	if len(value) == 0 || json.Compact(&d.compact, value) != nil {
		return view(value)
	}
	var escaped bytes.Buffer
	json.HTMLEscape(&escaped, d.compact.Bytes())
	return view(escaped.Bytes())
}

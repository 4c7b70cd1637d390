package session

import (
	"fmt"
	"slices"
	"strings"

	"github.com/agenthost/agenthost/internal/base/names"
	"github.com/agenthost/agenthost/internal/storage/history"
	"github.com/agenthost/agenthost/internal/storage/strands"
	"github.com/agenthost/agenthost/pluginapi"
)

// noteFor returns the note that a message needs, or nil. A result that looks
// like a Strands placeholder gets one too: it says that we wrote the message,
// so a tool cannot gain an artifact by naming it.
func noteFor(m strands.Message) *note {
	n := &note{Version: formatVersion, Created: m.Created, Blocks: map[int]blockNote{}}
	for i, b := range m.Content {
		var extra blockNote
		plainReasoning := b.Type == pluginapi.ReasoningBlock && b.Data == nil
		if o := b.Origin; o != nil && (!plainReasoning || o.Model != "" || o.Binding != "" || o.Extra != nil) {
			extra.Origin = o
		}
		if b.Type != pluginapi.TextBlock && !plainReasoning {
			extra.Text = b.Text
		}
		if extra != (blockNote{}) {
			n.Blocks[i] = extra
		}
	}
	for _, document := range documentsIn(m.Content) {
		n.Documents = append(n.Documents, document.Name)
	}
	if len(n.Blocks) == 0 && n.Documents == nil && strands.OffloadedReferences(m.Content) == nil {
		return nil
	}
	return n
}

func (n *note) apply(role pluginapi.Role, content []pluginapi.Block) ([]pluginapi.Block, error) {
	for i := range content {
		extra := n.Blocks[i]
		if extra.Origin != nil {
			content[i].Origin = extra.Origin
		}
		if content[i].Text == "" {
			content[i].Text = extra.Text
		}
	}
	if documents := documentsIn(content); len(documents) == len(n.Documents) {
		for i, name := range n.Documents {
			documents[i].Name = name
		}
	}
	return history.Normalize(role, content)
}

// documentsIn returns a message's documents, those in its tool results too.
func documentsIn(content []pluginapi.Block) (documents []*pluginapi.Block) {
	for i := range content {
		if content[i].Type == pluginapi.DocumentBlock {
			documents = append(documents, &content[i])
		}
		documents = append(documents, documentsIn(content[i].Content)...)
	}
	return documents
}

// withSendableNames returns the content for a message's file. Strands sends a
// document's name as it finds it, and Bedrock refuses one that has a dot, or
// that the conversation has twice.
func withSendableNames(id int, content []pluginapi.Block) []pluginapi.Block {
	content = slices.Clone(content)
	for i := range content {
		content[i].Content = slices.Clone(content[i].Content)
	}
	for i, document := range documentsIn(content) {
		stem := strings.TrimSpace(fmt.Sprintf("%.64s", names.Document(document.Name)))
		document.Name = fmt.Sprintf("%s (%d-%d)", stem, id, i+1)
	}
	return content
}

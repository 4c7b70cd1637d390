package strands

import (
	"encoding/json"

	"github.com/agenthost/agenthost/pluginapi"
)

// block is a content block. One field is set. C is the type of a nested block:
// any when writing, json.RawMessage when reading.
type block[C any] struct {
	Text       *string         `json:"text,omitempty"`
	JSON       json.RawMessage `json:"json,omitempty"`
	Image      *media          `json:"image,omitempty"`
	Document   *media          `json:"document,omitempty"`
	ToolUse    *toolUse        `json:"toolUse,omitempty"`
	ToolResult *toolResult[C]  `json:"toolResult,omitempty"`
	Reasoning  *reasoning      `json:"reasoningContent,omitempty"`
}

type media struct {
	Format string  `json:"format"`
	Name   *string `json:"name,omitempty"`
	Source struct {
		Bytes *encodedBytes `json:"bytes"`
	} `json:"source"`
}

type encodedBytes struct {
	Encoded bool   `json:"__bytes_encoded__"`
	Data    []byte `json:"data"`
}

type toolUse struct {
	ID    string          `json:"toolUseId"`
	Name  string          `json:"name"`
	Input json.RawMessage `json:"input"`
}

type toolResult[C any] struct {
	ID      string `json:"toolUseId"`
	Status  string `json:"status"`
	Content []C    `json:"content"`
}

type reasoning struct {
	Text     *reasoningText `json:"reasoningText,omitempty"`
	Redacted *encodedBytes  `json:"redactedContent,omitempty"`
}

type reasoningText struct {
	Text      string `json:"text"`
	Signature string `json:"signature,omitempty"`
}

func encodeBlocks(blocks []pluginapi.Block) []any {
	encoded := make([]any, len(blocks))
	for i, b := range blocks {
		encoded[i] = encodeBlock(b)
	}
	return encoded
}

func encodeBlock(b pluginapi.Block) any {
	var out block[any]
	switch b.Type {
	case pluginapi.TextBlock:
		out.Text = &b.Text
	case pluginapi.JSONBlock:
		out.JSON = b.JSON
	case pluginapi.ImageBlock:
		out.Image = encodeMedia(b, nil)
	case pluginapi.DocumentBlock:
		out.Document = encodeMedia(b, &b.Name)
	case pluginapi.ToolUseBlock:
		out.ToolUse = &toolUse{b.ID, b.Name, b.JSON}
	case pluginapi.ToolResultBlock:
		out.ToolResult = &toolResult[any]{b.ID, "success", encodeBlocks(b.Content)}
		if b.IsError {
			out.ToolResult.Status = "error"
		}
	case pluginapi.ReasoningBlock:
		out.Reasoning = encodeReasoning(b)
	default:
		return b.JSON
	}
	return out
}

func encodeMedia(b pluginapi.Block, name *string) *media {
	m := &media{Format: b.Format, Name: name}
	m.Source.Bytes = &encodedBytes{true, b.Data}
	if b.Data == nil {
		m.Source.Bytes.Data = []byte{} // "", where nil would be null
	}
	return m
}

func encodeReasoning(b pluginapi.Block) *reasoning {
	if len(b.Data) > 0 {
		return &reasoning{Redacted: &encodedBytes{true, b.Data}}
	}
	text := &reasoningText{Text: b.Text}
	if b.Origin != nil {
		text.Signature = b.Origin.Signature
	}
	return &reasoning{Text: text}
}

func decodeBlocks(raw []json.RawMessage, inResult bool) []pluginapi.Block {
	blocks := make([]pluginapi.Block, len(raw))
	for i, r := range raw {
		blocks[i] = decodeBlock(r, inResult)
	}
	return blocks
}

// decodeBlock keeps whatever it does not understand as an "other" block: an
// unknown kind, or a document that is given by location instead of bytes.
func decodeBlock(raw json.RawMessage, inResult bool) pluginapi.Block {
	var b block[json.RawMessage]
	switch err := json.Unmarshal(raw, &b); {
	case err != nil:
	case b.Text != nil:
		return pluginapi.Text(*b.Text)
	case b.JSON != nil:
		return pluginapi.Block{Type: pluginapi.JSONBlock, JSON: b.JSON}
	case b.Image.inline():
		return b.Image.block(pluginapi.ImageBlock)
	case b.Document.inline():
		return b.Document.block(pluginapi.DocumentBlock)
	case b.Reasoning != nil && (b.Reasoning.Text != nil || b.Reasoning.Redacted != nil):
		return b.Reasoning.block()
	case inResult:
	case b.ToolUse != nil:
		return pluginapi.Block{Type: pluginapi.ToolUseBlock, ID: b.ToolUse.ID, Name: b.ToolUse.Name, JSON: b.ToolUse.Input}
	case b.ToolResult != nil:
		r := b.ToolResult
		return pluginapi.Block{Type: pluginapi.ToolResultBlock, ID: r.ID, IsError: r.Status == "error", Content: decodeBlocks(r.Content, true)}
	}
	return pluginapi.Block{Type: pluginapi.OtherBlock, JSON: raw}
}

func (m *media) inline() bool { return m != nil && m.Source.Bytes != nil && m.Source.Bytes.Encoded }

func (m *media) block(kind pluginapi.BlockType) pluginapi.Block {
	b := pluginapi.Block{Type: kind, Format: m.Format, Data: m.Source.Bytes.Data}
	if m.Name != nil {
		b.Name = *m.Name
	}
	return b
}

func (r *reasoning) block() pluginapi.Block {
	b := pluginapi.Block{Type: pluginapi.ReasoningBlock}
	if r.Redacted != nil {
		b.Data = r.Redacted.Data
	}
	if r.Text != nil {
		b.Text, b.Origin = r.Text.Text, &pluginapi.Origin{Signature: r.Text.Signature}
	}
	return b
}

package pluginapi

import "encoding/json"

// Role says who wrote a message. Tool results travel in a user message.
type Role string

// The two roles of a conversation.
const (
	User      Role = "user"
	Assistant Role = "assistant"
)

// Message is one entry of a conversation.
type Message struct {
	// ID is the message's position in the session's log, from 0. A message
	// that a plugin inserted has a negative ID.
	ID      int     `json:"id"`
	Role    Role    `json:"role"`
	Content []Block `json:"content"`
	// Tokens is the host's estimate. It is set in what a plugin receives.
	Tokens int `json:"tokens,omitempty"`
}

// BlockType says which fields of a Block apply.
type BlockType string

// The kinds of content. Each comment names the fields in use.
const (
	TextBlock       BlockType = "text"        // Text
	JSONBlock       BlockType = "json"        // JSON
	ImageBlock      BlockType = "image"       // Format, Data
	DocumentBlock   BlockType = "document"    // Format, Name, Data
	ToolUseBlock    BlockType = "tool_use"    // ID, Name, JSON (the arguments), Origin
	ToolResultBlock BlockType = "tool_result" // ID, IsError, Content
	ReasoningBlock  BlockType = "reasoning"   // Text or Data (redacted), Origin
	// OtherBlock holds, in JSON, a block that another program stored and that
	// agenthost keeps without understanding it.
	OtherBlock BlockType = "other"
)

// Block is one piece of a message.
//
// A plugin receives blocks as descriptions: the body (Text, JSON or Data) is
// left out, and Handle, Size and Tokens are set. In a reply, a block has
// either a body or a handle.
type Block struct {
	Type    BlockType       `json:"type"`
	Text    string          `json:"text,omitempty"`
	JSON    json.RawMessage `json:"json,omitempty"`
	Data    []byte          `json:"data,omitempty"`
	Format  string          `json:"format,omitempty"` // png, pdf, …
	Name    string          `json:"name,omitempty"`
	ID      string          `json:"id,omitempty"`
	IsError bool            `json:"is_error,omitempty"`
	Content []Block         `json:"content,omitempty"`
	Origin  *Origin         `json:"origin,omitempty"`

	// Handle names the body for the length of one call.
	Handle int `json:"handle,omitempty"`
	Size   int `json:"size,omitempty"` // bytes
	Tokens int `json:"tokens,omitempty"`
}

// Origin is what a provider needs back with a block that its model wrote.
// Plugins never see it; it stays with a block that they pass on by handle.
type Origin struct {
	Model     string `json:"model,omitempty"` // provider:id
	Signature string `json:"signature,omitempty"`
	// Binding is a digest of the request that the signature covers.
	Binding string          `json:"binding,omitempty"`
	Extra   json.RawMessage `json:"extra,omitempty"`
}

// Text returns a text block.
func Text(text string) Block { return Block{Type: TextBlock, Text: text} }

// Usage counts tokens. InputTokens is the whole prompt, cached or not.
type Usage struct {
	InputTokens      int `json:"input_tokens"`
	OutputTokens     int `json:"output_tokens"`
	CacheReadTokens  int `json:"cache_read_tokens,omitempty"`
	CacheWriteTokens int `json:"cache_write_tokens,omitempty"`
}

// Add returns the sum of two counts.
func (u Usage) Add(v Usage) Usage {
	return Usage{
		InputTokens:      u.InputTokens + v.InputTokens,
		OutputTokens:     u.OutputTokens + v.OutputTokens,
		CacheReadTokens:  u.CacheReadTokens + v.CacheReadTokens,
		CacheWriteTokens: u.CacheWriteTokens + v.CacheWriteTokens,
	}
}

// StopReason says why a model's reply or a whole turn ended.
type StopReason string

// Why a reply ended.
const (
	StopEndTurn         StopReason = "end_turn"
	StopToolUse         StopReason = "tool_use"
	StopSequence        StopReason = "stop_sequence"
	StopMaxTokens       StopReason = "max_tokens"
	StopContentFiltered StopReason = "content_filtered"
)

// Further reasons for which a turn ends.
const (
	StopMaxCycles     StopReason = "max_cycles"
	StopTimeout       StopReason = "timeout"
	StopMaxTurnTokens StopReason = "max_turn_tokens"
	StopInterrupted   StopReason = "interrupted" // Ctrl-C, SIGTERM or a cancelled context
	StopCancelled     StopReason = "cancelled"   // by a plugin
	StopError         StopReason = "error"
	StopPaused        StopReason = "paused" // a question waits in the session
)

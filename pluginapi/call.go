package pluginapi

import "encoding/json"

// Call is what the host sends for a hook or a tool. Each field's comment names
// the hooks at which it is set. Its methods reach the host's services.
type Call struct {
	Hook   Hook            `json:"hook"`
	Config json.RawMessage `json:"config,omitempty"`
	// SessionID is empty in a run with no session. A subagent has its parent's.
	SessionID string `json:"session_id,omitempty"`
	UserID    string `json:"user_id,omitempty"`
	// Agent is the name of the agent or subagent.
	Agent string `json:"agent,omitempty"`
	// Folders are those that the plugin's entry grants.
	Folders Folders `json:"folders,omitzero"`
	// Private is this plugin's own key-value store.
	Private Private `json:"private,omitzero"`
	// Answers holds one answer for each time that this call was asked back.
	Answers []Answer `json:"answers,omitempty"`

	// Message is the prompt at before_invocation, the model's reply at
	// after_model, the final reply at after_invocation, and the new message at
	// message_added.
	Message *Message `json:"message,omitempty"`
	// Request: before_invocation, before_model, after_model, context_overflow, after_tool, tool.
	Request *RequestSummary `json:"request,omitempty"`
	// Tool: before_tool, authorize_tool, after_tool, tool.
	Tool *ToolCall `json:"tool,omitempty"`
	// WholeUpTo: tool, if a plugin stands ready to store a large result. The tool
	// need then not cut a result of up to this many bytes.
	WholeUpTo int `json:"whole_up_to,omitempty"`
	// Result: after_tool.
	Result *Block `json:"result,omitempty"`
	// Event: stream_event.
	Event *Event `json:"event,omitempty"`
	// StopReason and Usage: after_model, after_invocation.
	StopReason StopReason `json:"stop_reason,omitempty"`
	Usage      Usage      `json:"usage,omitzero"`
	// Error is why the model call or the turn failed: after_model,
	// context_overflow, after_invocation.
	Error string `json:"error,omitempty"`
	// Retries counts how often hooks have had this step repeated.
	Retries int `json:"retries,omitempty"`

	host   host
	writes Reply
}

// RequestSummary gives the size of the model's request, not its content.
type RequestSummary struct {
	Cycle    int `json:"cycle"` // from 1, in this turn
	Messages int `json:"messages"`
	// Tokens estimates the instruction, tools and messages together.
	Tokens        int `json:"tokens"`
	ContextTokens int `json:"context_tokens"`
	// Fill is the share of the model's context that the request takes. It
	// corrects the estimate by what the provider last counted in this turn.
	Fill float64 `json:"fill"`
	// TaskID is the ID of the message that began this turn.
	TaskID int `json:"task_id"`
	// Tools names the tools on offer, at before_invocation, after_model, after_tool and context_overflow.
	Tools []string `json:"tools,omitempty"`
}

// ToolCall is a call of a tool.
type ToolCall struct {
	ID   string `json:"id"`
	Name string `json:"name"`
	// Plugin is the name of the entry that provides the tool.
	Plugin string          `json:"plugin,omitempty"`
	Input  json.RawMessage `json:"input,omitempty"`
}

// Private is a plugin's small key-value store. In a Call it is the whole
// content; in a Reply it holds the keys to write, and null deletes one.
type Private struct {
	Turn    map[string]json.RawMessage `json:"turn,omitempty"`
	Session map[string]json.RawMessage `json:"session,omitempty"`
}

// Question is what a plugin asks the user.
type Question struct {
	Text string `json:"text"`
	// Choices, if there are any, are the only answers allowed.
	Choices []string `json:"choices,omitempty"`
}

// Answer is the user's answer to a Question.
type Answer struct {
	// Answered is false where nobody could be asked.
	Answered bool   `json:"answered"`
	Text     string `json:"text,omitempty"`
}

// Decision is what a Reply tells the host to do.
type Decision string

// The decisions.
const (
	// Continue goes on, with the reply's patches.
	Continue Decision = "continue"
	// Respond skips the step, and uses Content as its outcome.
	Respond Decision = "respond"
	// Cancel ends the turn, or at before_tool the tool call, for Reason.
	Cancel Decision = "cancel"
	// Retry repeats the step.
	Retry Decision = "retry"
	// Ask puts Question to the user, and repeats the call with the answer.
	Ask Decision = "ask"
	// Allow and Deny answer authorize_tool.
	Allow Decision = "allow"
	Deny  Decision = "deny"
)

// Reply is a plugin's answer to a Call. It takes effect whole or not at all.
type Reply struct {
	// Decision is required on the wire. The SDK fills in Continue, except at
	// authorize_tool.
	Decision Decision `json:"decision"`
	// Reason explains a Cancel, Retry or Deny.
	Reason   string    `json:"reason,omitempty"`
	Question *Question `json:"question,omitempty"`

	// Content is a tool's result, the outcome for Respond, or what replaces the
	// content of the call's Message or Result.
	Content []Block `json:"content,omitempty"`
	// IsError marks a tool result as failed, or at after_tool as not failed.
	IsError *bool `json:"is_error,omitempty"`
	// Input replaces the arguments, at before_tool.
	Input json.RawMessage `json:"input,omitempty"`
	// Instruction is added to the instruction of this request, at before_model.
	Instruction string `json:"instruction,omitempty"`

	// Edits needs the history service and a modifying subscription.
	Edits []Edit `json:"edits,omitempty"`
	// State needs the state service.
	State []StateChange `json:"state,omitempty"`
	// Stdout needs the stdout service.
	Stdout  string  `json:"stdout,omitempty"`
	Private Private `json:"private,omitzero"`
	// Tools, unless nil, replaces this plugin's tool list for the session.
	Tools []ToolSpec `json:"tools,omitzero"`
	// Offer, unless nil, names the only tools that the model is told of for the rest
	// of the turn; * stands for any text. It needs the tools service.
	Offer []string `json:"offer,omitzero"`
}

package pluginapi

import (
	"encoding/json"
	"time"
)

// EventType says which fields of an Event apply.
type EventType string

// The events that the stream_event hook receives. Each comment names the
// fields in use.
const (
	TurnStartEvent EventType = "turn_start"
	TextEvent      EventType = "text"      // Text
	ReasoningEvent EventType = "reasoning" // Text
	// ToolStartEvent comes when the model begins a call. Tool has no Input yet.
	ToolStartEvent  EventType = "tool_start"
	ToolCallEvent   EventType = "tool_call"   // Tool, about to run
	ToolResultEvent EventType = "tool_result" // Tool, IsError, Tokens, Duration
	// RetryEvent voids what this cycle has streamed. Text gives the cause, and
	// Duration the wait.
	RetryEvent EventType = "retry"
	// FallbackEvent says that Model answers in the place of one that is unavailable.
	// Text gives the cause.
	FallbackEvent EventType = "fallback"
	ModelEndEvent EventType = "model_end" // StopReason, Usage, Duration
	TurnEndEvent  EventType = "turn_end"  // StopReason, Usage, and the error in Text
)

// Further events, which only the program that runs the agent receives.
const (
	MessageEvent EventType = "message" // Message, as added to the log
	// RequestEvent holds the instruction in Text, and the view of history that
	// goes to the model in Messages. A turn that keeps a trace also sets Request.
	RequestEvent  EventType = "request"
	StateEvent    EventType = "state"    // Key, Value (absent if deleted), and the author in Plugin
	EditEvent     EventType = "edit"     // Plugin, Edits
	HookEvent     EventType = "hook"     // Plugin, Hook, Tool, Decision, Duration, IsError, Text
	LogEvent      EventType = "log"      // Plugin, Text
	OutputEvent   EventType = "output"   // Plugin, and what it wrote to stdout in Text
	WarningEvent  EventType = "warning"  // Text, and maybe Plugin and Hook
	ProgressEvent EventType = "progress" // Text: why things are taking a moment
	SwapEvent     EventType = "swap"     // Text, IsError: the plugins were reloaded, or could not be
	// QuestionEvent says that the user is asked: Plugin, Hook, Tool, and the question in Text.
	QuestionEvent EventType = "question"
	// AnswerEvent has the same, with the answer in Text, or IsError if none came.
	AnswerEvent EventType = "answer"
	// StepEvent has the path of a workflow's step in Key. It comes again at the
	// step's end, with StopReason, Duration, and its answer or error in Text.
	StepEvent EventType = "step"
)

// Event is something that happened. Later versions may add types and fields.
type Event struct {
	Type EventType `json:"type"`
	// Cycle counts the turn's model calls, from 1.
	Cycle      int           `json:"cycle,omitempty"`
	Text       string        `json:"text,omitempty"`
	Tool       *ToolCall     `json:"tool,omitempty"`
	IsError    bool          `json:"is_error,omitempty"`
	Tokens     int           `json:"tokens,omitempty"`
	StopReason StopReason    `json:"stop_reason,omitempty"`
	Usage      Usage         `json:"usage,omitzero"`
	Duration   time.Duration `json:"duration_ns,omitempty"`

	Plugin   string          `json:"plugin,omitempty"`
	Hook     Hook            `json:"hook,omitempty"`
	Decision Decision        `json:"decision,omitempty"`
	Message  *Message        `json:"message,omitempty"`
	Messages []Message       `json:"messages,omitempty"`
	Request  *RequestOutline `json:"request,omitempty"`
	Edits    []Edit          `json:"edits,omitempty"`
	Key      string          `json:"key,omitempty"`
	Value    json.RawMessage `json:"value,omitempty"`
	// Agent names the agent or subagent that it happened in.
	Agent string `json:"agent,omitempty"`
	Model string `json:"model,omitempty"` // PROVIDER:ID
}

// RequestOutline says what a model request held, without repeating the log.
type RequestOutline struct {
	// IDs are those of its messages, in order, as runs of [first, last].
	IDs [][2]int `json:"ids"`
	// Edited holds the messages that differ from the log, or are not in it. Their
	// blocks have Size in the place of Data.
	Edited []Message `json:"edited,omitempty"`
	// Tools is nil if they are those of the turn's request before.
	Tools []ToolSpec `json:"tools,omitzero"`
	// SavedTokens estimates what offloading kept out of it.
	SavedTokens int `json:"saved_tokens,omitempty"`
}

// Package model is the loop's view of a language model. Providers translate
// their wire formats and errors to these types at the edge.
package model

import (
	"context"
	"encoding/json"
	"errors"
	"time"

	"github.com/agenthost/agenthost/pluginapi"
)

// Model makes one streamed call. It is safe for concurrent use, takes any
// history, retries what is worth retrying, and never changes the request.
type Model interface {
	Stream(ctx context.Context, req *Request, onDelta func(Delta)) (*Response, error)
}

// Request is one model call.
type Request struct {
	System   string
	Messages []pluginapi.Message
	Tools    []Tool
	// MaxTokens overrides the configured limit on the reply.
	MaxTokens int
	// Conversation tells concurrent conversations apart. The script provider
	// keeps its position under it.
	Conversation string
	// Speaker is the step or subagent that asks, and Bookmarks the turn's. Only scripts use them.
	Speaker   string
	Bookmarks *Bookmarks
	// OnRepair, if set, hears of each repair to Messages that the user should
	// know of. A fault that stays in the history is reported on every call.
	OnRepair func(note string)
}

// Tool is a tool as the model sees it.
type Tool struct {
	Name        string
	Description string
	Schema      json.RawMessage
}

// DeltaKind says what a Delta carries.
type DeltaKind int

// The kinds of Delta.
const (
	DeltaText DeltaKind = iota
	DeltaReasoning
	DeltaToolStart
	// DeltaRetry says that the deltas so far are void, and that the call is
	// made again after Wait. Text gives the cause.
	DeltaRetry
	// DeltaFallback says that the call goes to Model. Text gives the cause.
	DeltaFallback
)

// Delta is a piece of a reply that is still arriving.
type Delta struct {
	Kind     DeltaKind
	Text     string
	ToolID   string
	ToolName string
	Wait     time.Duration
	Model    string
}

// Response is a whole reply. A tool call whose arguments are not a JSON object
// has no JSON, and what the model wrote in Text.
type Response struct {
	// CallMissing says that the server ended the reply for a tool call, and sent none.
	CallMissing bool
	Content     []pluginapi.Block
	StopReason  pluginapi.StopReason
	Usage       pluginapi.Usage
	// InputBlocked says that a guardrail refused the request, and not the reply.
	InputBlocked bool
}

// ErrorKind sorts failures by what the caller can do about them.
type ErrorKind int

// The kinds of Error.
const (
	Fatal     ErrorKind = iota // a bad request, missing credentials, no such model
	Throttled                  // worth a retry after a longer wait
	Transient                  // a server fault, a cut or idle stream
	Overflow                   // the request does not fit the model's context
)

// Error is a failed call. Message is short, and gives the remedy if one is known.
type Error struct {
	Kind       ErrorKind
	Message    string
	RetryAfter time.Duration
	Err        error
	// Said is the server's own words, in lower case, if it answered.
	Said string
	// Invalid says that it found fault with the request.
	Invalid bool
	// Down says of a Fatal error that the server is not there, or the quota spent.
	Down bool
}

func (e *Error) Error() string { return e.Message }
func (e *Error) Unwrap() error { return e.Err }

// IsOverflow reports whether a request was refused as too large for the model.
func IsOverflow(err error) bool {
	refusal, ok := errors.AsType[*Error](err)
	return ok && refusal.Kind == Overflow
}

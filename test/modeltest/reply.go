package modeltest

import (
	"crypto/rand"
	"slices"
	"sync/atomic"
	"time"

	"github.com/agenthost/agenthost/pluginapi"
)

// Script chooses the reply to a request that the server accepted. It may block,
// and is called concurrently.
type Script func(*Request) Reply

// Replies gives the replies in order, and refuses any request after them.
func Replies(replies ...Reply) Script {
	var used atomic.Int64
	return func(*Request) Reply {
		if n := int(used.Add(1)); n <= len(replies) {
			return replies[n-1]
		}
		return Reply{Fault: Invalid, Message: "modeltest: the script has run out of replies"}
	}
}

// Reply is what the model does with one request. Its parts stream in the order
// of the fields, each in several pieces.
type Reply struct {
	// Reasoning is signed, where the protocol does that, and the signature holds
	// only in an unchanged conversation.
	Reasoning string
	Text      string
	Calls     []Call
	// Stop is by default tool_use or end_turn. A word that the protocol has no
	// translation for is sent as it is.
	Stop pluginapi.StopReason
	// Usage is by default from the sizes of the request and the reply.
	Usage pluginapi.Usage

	// Delay passes before anything is sent.
	Delay time.Duration
	// Pace, if set, must yield a value after each piece of Text.
	Pace <-chan struct{}
	// Hold, if set, stops the stream after Text until it is closed.
	Hold <-chan struct{}

	Fault Fault
	// MidStream makes a refusal come after Text, inside a 200 response.
	MidStream bool
	// Message replaces the fault's usual words.
	Message string
	// RetryAfter is sent with a refusal. It is 1 ms by default, for fast tests.
	RetryAfter time.Duration

	// Status, if set, is sent with Message as the whole body, and with ErrorType
	// as Bedrock's exception.
	Status    int
	ErrorType string
	// Events, if set, are sent as they are in place of the reply.
	Events []Event
}

// Call is a tool call. Input is sent as it is, so it can be broken. An empty ID
// is made up.
type Call struct{ ID, Name, Input string }

// Event is one event of a stream. On Bedrock, a Name that ends in "Exception"
// makes it an exception.
type Event struct{ Name, Data string }

// Fault is a way for a reply to fail.
type Fault string

// Refusals.
const (
	Throttled   Fault = "throttled"
	Unavailable Fault = "unavailable"
	Overflow    Fault = "overflow"
	Denied      Fault = "denied"
	Invalid     Fault = "invalid"
)

// Ways for a stream to break after its Text.
const (
	Cut       Fault = "cut"        // a clean end
	HalfFrame Fault = "half-frame" // a clean end inside an event
	Drop      Fault = "drop"       // a dropped connection
	Hang      Fault = "hang"       // silence
)

func (f Fault) isRefusal() bool {
	return slices.Contains([]Fault{Throttled, Unavailable, Overflow, Denied, Invalid}, f)
}

func (f Fault) message(protocol Protocol) string {
	switch {
	case f == Throttled:
		return "Too many tokens, please wait before trying again."
	case f == Overflow && protocol == Bedrock:
		return "Input is too long for requested model"
	case f == Overflow && protocol == OpenAI:
		return "This model's maximum context length is exceeded"
	case f == Overflow:
		return "prompt is too long"
	}
	return "the request was " + string(f)
}

// complete fills in the defaults.
func (r *Reply) complete(req *Request) {
	r.Calls = slices.Clone(r.Calls)
	size := len(r.Reasoning) + len(r.Text)
	for i, call := range r.Calls {
		if call.ID == "" {
			r.Calls[i].ID = "tooluse_" + rand.Text()[:22]
		}
		size += len(call.Name) + len(call.Input)
	}
	if r.Stop == "" {
		r.Stop = pluginapi.StopEndTurn
		if len(r.Calls) > 0 {
			r.Stop = pluginapi.StopToolUse
		}
	}
	if r.Usage == (pluginapi.Usage{}) {
		r.Usage = pluginapi.Usage{InputTokens: req.Tokens, OutputTokens: size/bytesPerToken + 1}
	}
}

// uncachedTokens is what Bedrock and Anthropic call input tokens.
func (r *Reply) uncachedTokens() int {
	return r.Usage.InputTokens - r.Usage.CacheReadTokens - r.Usage.CacheWriteTokens
}

// pieces splits text in up to three, between characters.
func pieces(text string) []string {
	var found []string
	runes := []rune(text)
	for piece := range slices.Chunk(runes, max((len(runes)+2)/3, 1)) {
		found = append(found, string(piece))
	}
	return found
}

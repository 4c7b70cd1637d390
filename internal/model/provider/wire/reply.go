package wire

import (
	"bytes"
	"crypto/rand"
	"encoding/json"
	"slices"
	"strings"

	"github.com/agenthost/agenthost/internal/model"
	"github.com/agenthost/agenthost/pluginapi"
)

// Reply assembles the pieces of one streamed reply. A protocol names each
// block by an index of its choice, and a block opens with its first piece.
type Reply struct {
	// OnDelta hears of the pieces that a user may see.
	OnDelta func(model.Delta)
	// Alive is called for everything that arrives, shown or not.
	Alive func()
	Usage pluginapi.Usage
	// InputBlocked is as in model.Response.
	InputBlocked bool

	parts []*Part
	index map[partKey]*Part
	stop  string
}

type partKey struct {
	kind  pluginapi.BlockType
	index int
}

// Part is a block that is still arriving.
type Part struct {
	// Signature and Redacted belong to reasoning.
	Signature string
	Redacted  []byte
	// Extra is opaque data that goes back to the model with the block.
	Extra json.RawMessage

	kind     pluginapi.BlockType
	id, name string
	body     []byte
}

func (r *Reply) part(kind pluginapi.BlockType, index int) *Part {
	key := partKey{kind, index}
	if r.index[key] == nil {
		if r.index == nil {
			r.index = map[partKey]*Part{}
		}
		r.index[key] = &Part{kind: kind}
		r.parts = append(r.parts, r.index[key])
	}
	return r.index[key]
}

// Text adds to a text block, and returns it unless it is still empty.
func (r *Reply) Text(index int, text string) *Part {
	if text != "" {
		r.part(pluginapi.TextBlock, index).Append(text)
		r.OnDelta(model.Delta{Kind: model.DeltaText, Text: text})
	}
	return r.index[partKey{pluginapi.TextBlock, index}]
}

// Reasoning adds text, which may be empty, to a reasoning block.
func (r *Reply) Reasoning(index int, text string) *Part {
	p := r.part(pluginapi.ReasoningBlock, index)
	if text != "" {
		p.Append(text)
		r.OnDelta(model.Delta{Kind: model.DeltaReasoning, Text: text})
	}
	return p
}

// Call returns a tool call, to which its arguments are appended. The first
// name announces the call; an id that is missing or taken by then is made up.
func (r *Reply) Call(index int, id, name string) *Part {
	p := r.part(pluginapi.ToolUseBlock, index)
	if p.id == "" && !slices.ContainsFunc(r.parts, func(q *Part) bool { return q.id == id }) {
		p.id = id
	}
	if p.name == "" && name != "" {
		p.name = name
		if p.id == "" {
			p.id = "call_" + rand.Text()[:12]
		}
		r.OnDelta(model.Delta{Kind: model.DeltaToolStart, ToolID: p.id, ToolName: name})
	}
	return p
}

// Append adds a fragment to the block's body.
func (p *Part) Append(fragment string) { p.body = append(p.body, fragment...) }

// Empty reports whether nothing has been added to the body.
func (p *Part) Empty() bool { return p == nil || len(p.body) == 0 }

// Complete reports whether a call's arguments are a whole object by now.
func (p *Part) Complete() bool {
	return bytes.HasSuffix(bytes.TrimSpace(p.body), []byte("}")) && model.IsObject(p.body)
}

// The providers' words for why a reply has ended.
var (
	toolStops     = []string{"tool_use", "tool_call", "tool_calls", "function_call"}
	wholeStops    = append([]string{"end_turn", "stop", "eos", "eos_token", "complete"}, toolStops...)
	unusableStops = []string{"malformed_model_output", "malformed_tool_use", "malformed_function_call", "schema_enforcement_failed", "error", "network_error", "insufficient_system_resource"}
	lengthStops   = []string{"max_tokens", "max_output_tokens", "length", "model_context_window_exceeded", "model_length"}
	filterStops   = []string{"content_filtered", "content_filter", "guardrail_intervened", "refusal", "sensitive", "safety", "recitation", "prohibited_content"}
)

// Stop records the provider's own word for why the reply is complete. The "stop" with
// which a gateway closes every stream does not undo an earlier failure.
func (r *Reply) Stop(reason string) {
	if reason = strings.ToLower(reason); !slices.Contains(wholeStops, reason) || !slices.Contains(slices.Concat(unusableStops, lengthStops, filterStops), r.stop) {
		r.stop = reason
	}
}

// End is for a stream that is over, by the server's word. Some servers give no
// reason, and then the reply counts unless it is empty or breaks off in a call.
func (r *Reply) End() {
	broken := func(p *Part) bool { return p.kind == pluginapi.ToolUseBlock && !p.Empty() && !p.Complete() }
	said := func(p *Part) bool { return p.kind != pluginapi.ReasoningBlock }
	if r.stop == "" && slices.ContainsFunc(r.parts, said) && !slices.ContainsFunc(r.parts, broken) {
		r.stop = "stop"
	}
}

// Stopped reports whether the whole reply has arrived, if not yet its usage.
func (r *Reply) Stopped() bool { return r.stop != "" }

// Partial returns the text and usage of a reply that failed, or nil.
func (r *Reply) Partial() *model.Response {
	response := &model.Response{StopReason: pluginapi.StopError, Usage: r.Usage}
	for _, p := range r.parts {
		if p.kind == pluginapi.TextBlock {
			response.Content = append(response.Content, pluginapi.Text(string(p.body)))
		}
	}
	if len(response.Content) == 0 && r.Usage == (pluginapi.Usage{}) {
		return nil
	}
	return response
}

// Response returns the whole reply, once the stream has ended.
func (r *Reply) Response() (*model.Response, error) {
	response := &model.Response{StopReason: pluginapi.StopEndTurn, Usage: r.Usage, InputBlocked: r.InputBlocked}
	contextFull := r.stop == "model_context_window_exceeded" || r.stop == "model_length"
	switch {
	case r.stop == "":
		return nil, Errorf(model.Transient, "the model's stream was cut before the reply was complete")
	case slices.Contains(wholeStops, r.stop):
	case slices.Contains(unusableStops, r.stop):
		return nil, Errorf(model.Transient, "the model's output was unusable (%s)", r.stop)
	case slices.Contains(lengthStops, r.stop):
		response.StopReason = pluginapi.StopMaxTokens
	case r.stop == "stop_sequence":
		response.StopReason = pluginapi.StopSequence
	case slices.Contains(filterStops, r.stop):
		response.StopReason = pluginapi.StopContentFiltered
	default:
		return nil, Errorf(model.Fatal, "the model stopped for the reason %.60q, so its reply may not be complete, and none of its calls ran", r.stop)
	}

	hasText := false
	for i, p := range r.parts {
		block := p.block(response.StopReason == pluginapi.StopMaxTokens && i == len(r.parts)-1)
		switch p.kind {
		case pluginapi.TextBlock:
			hasText = hasText || strings.TrimSpace(block.Text) != ""
		case pluginapi.ReasoningBlock:
			if len(p.body) == 0 && p.Signature == "" && len(p.Redacted) == 0 && !bytes.ContainsAny(p.Extra, "{[") {
				continue
			}
		case pluginapi.ToolUseBlock:
			if p.name == "" {
				return nil, Errorf(model.Transient, "the model's output was unusable (a tool call without a name)")
			}
			// The content decides: some models say end_turn despite their calls.
			if response.StopReason == pluginapi.StopEndTurn {
				response.StopReason = pluginapi.StopToolUse
			}
		}
		response.Content = append(response.Content, block)
	}
	response.CallMissing = response.StopReason == pluginapi.StopEndTurn && slices.Contains(toolStops, r.stop)
	if contextFull && !hasText {
		return nil, Errorf(model.Overflow, "the conversation fills the model's context window")
	}
	return response, nil
}

// block finishes a part. A call with no arguments has {}, unless the reply was
// cut there, when they may just not have come.
func (p *Part) block(cut bool) pluginapi.Block {
	block := pluginapi.Block{Type: p.kind, ID: p.id, Name: p.name, Data: p.Redacted}
	if p.kind == pluginapi.ReasoningBlock || len(p.Extra) > 0 {
		block.Origin = &pluginapi.Origin{Signature: p.Signature, Extra: p.Extra}
	}
	switch arguments := bytes.TrimSpace(p.body); {
	case p.kind == pluginapi.ToolUseBlock && len(arguments) == 0 && !cut:
		block.JSON = json.RawMessage("{}")
	case p.kind == pluginapi.ToolUseBlock && model.IsObject(arguments):
		block.JSON = arguments
	default:
		block.Text = string(p.body)
	}
	return block
}

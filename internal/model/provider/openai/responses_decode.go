package openai

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"github.com/agenthost/agenthost/internal/base/jsonline"
	"github.com/agenthost/agenthost/internal/model/provider/wire"
	"github.com/agenthost/agenthost/pluginapi"
)

type item struct {
	Type      string `json:"type"`
	ID        string `json:"id"`
	CallID    string `json:"call_id,omitempty"`
	Name      string `json:"name,omitempty"`
	Arguments string `json:"arguments,omitempty"`
	Phase     string `json:"phase,omitempty"`
	Summary   []part `json:"summary"`
	Content   []part `json:"content,omitempty"`
	Encrypted string `json:"encrypted_content,omitempty"`
}

type part struct {
	Type    string `json:"type"`
	Text    string `json:"text"`
	Refusal string `json:"refusal,omitempty"`
}

type response struct {
	Status     string
	Output     []item
	Error      json.RawMessage
	Incomplete struct{ Reason string } `json:"incomplete_details"`
	Usage      struct {
		Input   int `json:"input_tokens"`
		Output  int `json:"output_tokens"`
		Details struct {
			Read    int `json:"cached_tokens"`
			Written int `json:"cache_write_tokens"`
		} `json:"input_tokens_details"`
	}
}

type itemDecoder struct {
	reply    *wire.Reply
	endpoint *wire.Endpoint
	// Some servers number no event, so the items are counted here.
	added, done int
	refused     bool
	calls       []*itemCall
	spoken      bool
}

// itemCall is a call, whose arguments may come in any of four places.
type itemCall struct {
	index   int // of its item, which some servers give to all
	id      string
	part    *wire.Part
	opening string // the arguments that it was added with
	done    bool
}

// callAt returns the newest call of an index, unless the item begins another.
func (d *itemDecoder) callAt(index int, about item, opens bool) *itemCall {
	for n, c := range slices.Backward(d.calls) {
		if other := about.CallID != "" && c.id != "" && about.CallID != c.id; c.index == index && (!other || !opens && !c.done) {
			c.id = cmp.Or(c.id, about.CallID)
			d.reply.Call(n, about.CallID, about.Name)
			return c
		}
	}
	c := &itemCall{index: index, id: about.CallID, part: d.reply.Call(len(d.calls), about.CallID, about.Name)}
	d.calls = append(d.calls, c)
	return c
}

// fill is for arguments that no delta has brought.
func (c *itemCall) fill(arguments string) {
	if c.part.Empty() {
		c.part.Append(arguments)
	}
}

// say keeps two messages of one reply from running together.
func (d *itemDecoder) say(index int, text string) {
	if text == "" {
		return
	}
	if d.spoken && d.reply.Text(index, "").Empty() {
		text = "\n\n" + text
	}
	d.spoken = true
	d.reply.Text(index, text)
}

// Event ignores the kinds of event and item that it does not know.
func (d *itemDecoder) Event(data []byte) (last bool, err error) {
	var e struct {
		Type      string
		Index     *int `json:"output_index"`
		Summary   int  `json:"summary_index"`
		Delta     any
		Arguments any
		Item      item
		Response  response
		Error     any
	}
	if string(data) == "[DONE]" {
		return true, nil
	}
	if err := wire.Decode(data, &e); err != nil {
		return false, err
	}
	index := d.added - 1
	switch e.Type {
	case "response.output_item.added":
		index, d.added = d.added, d.added+1
	case "response.output_item.done":
		index, d.done = d.done, d.done+1
	}
	if e.Index != nil {
		index = *e.Index
	}
	switch delta, _ := e.Delta.(string); strings.TrimPrefix(e.Type, "response.") {
	case "output_item.added":
		switch e.Item.Type {
		case "function_call":
			d.callAt(index, e.Item, true).opening = e.Item.Arguments
		case "reasoning": // it keeps its place, though its text may never come
			d.reply.Reasoning(index, "")
		}
	case "output_text.delta", "refusal.delta":
		d.say(index, delta)
	case "reasoning_summary_part.added":
		if e.Summary > 0 {
			d.reply.Reasoning(index, "\n\n")
		}
	case "reasoning_summary_text.delta", "reasoning_text.delta":
		d.reply.Reasoning(index, delta)
	case "function_call_arguments.delta":
		d.callAt(index, item{}, false).part.Append(delta)
	case "function_call_arguments.done":
		arguments, _ := e.Arguments.(string)
		d.callAt(index, item{}, false).fill(arguments)
	case "output_item.done":
		d.finish(index, e.Item)
	case "completed", "incomplete", "failed":
		if !slices.Contains([]string{"incomplete", "failed", "cancelled"}, e.Response.Status) {
			e.Response.Status = strings.TrimPrefix(e.Type, "response.")
		}
		return true, d.end(&e.Response)
	}
	if d.refused = d.refused || e.Type == "response.refusal.delta"; e.Type == "error" || e.Error != nil {
		return false, d.endpoint.Refusal(0, data)
	}
	return false, nil
}

func (d *itemDecoder) Whole(body []byte) error {
	var r response
	if err := wire.Decode(body, &r); err != nil {
		return err
	}
	return d.end(&r)
}

// finish adds what no delta has brought.
func (d *itemDecoder) finish(index int, done item) {
	var text string
	for _, p := range append(done.Content, done.Summary...) {
		text, d.refused = text+p.Text+p.Refusal, d.refused || p.Refusal != ""
	}
	switch done.Type {
	case "message":
		if d.reply.Text(index, "").Empty() {
			d.say(index, text)
		}
		if block := d.reply.Text(index, ""); block != nil && done.Phase != "" {
			block.Extra, _ = jsonline.Marshal(phase{done.Phase}) // strings always encode
		}
	case "function_call":
		call := d.callAt(index, done, false)
		call.fill(done.Arguments)
		call.done = true
	case "reasoning":
		block := d.reply.Reasoning(index, "")
		if block.Empty() {
			d.reply.Reasoning(index, text)
		}
		// An id alone would name an item that the server did not store.
		if done.Summary = append([]part{}, done.Summary...); done.Encrypted != "" || len(done.Content) > 0 {
			block.Extra, _ = jsonline.Marshal(done)
		}
	}
}

func (d *itemDecoder) end(r *response) error {
	d.reply.Usage = pluginapi.Usage{InputTokens: r.Usage.Input, OutputTokens: r.Usage.Output, CacheReadTokens: r.Usage.Details.Read, CacheWriteTokens: r.Usage.Details.Written}
	// The summary's ids and indexes need not be the stream's, so its calls go by their order.
	calls := 0
	for i, done := range r.Output {
		switch {
		case done.Type != "function_call" && d.done == 0:
			d.finish(i, done)
		case done.Type != "function_call":
		case calls < len(d.calls):
			d.reply.Call(calls, done.CallID, done.Name)
			d.calls[calls].fill(done.Arguments)
			calls++
		default:
			d.finish(-1-i, done)
			calls++
		}
	}
	for _, c := range d.calls {
		c.fill(c.opening)
	}
	switch {
	case r.Status == "failed":
		return d.endpoint.Refusal(0, r.Error)
	case r.Status != "completed":
		d.reply.Stop(cmp.Or(r.Incomplete.Reason, r.Status))
	case d.refused:
		d.reply.Stop("refusal")
	default:
		d.reply.Stop("stop")
	}
	return nil
}

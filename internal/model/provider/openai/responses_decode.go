package openai

import (
	"cmp"
	"encoding/json"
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
}

// Event ignores the kinds of event and item that it does not know.
func (d *itemDecoder) Event(data []byte) (last bool, err error) {
	var e struct {
		Type     string
		Index    *int `json:"output_index"`
		Summary  int  `json:"summary_index"`
		Delta    any
		Item     item
		Response response
		Error    any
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
			d.reply.Call(index, e.Item.CallID, e.Item.Name)
		case "reasoning": // it keeps its place, though its text may never come
			d.reply.Reasoning(index, "")
		}
	case "output_text.delta", "refusal.delta":
		d.reply.Text(index, delta)
	case "reasoning_summary_part.added":
		if e.Summary > 0 {
			d.reply.Reasoning(index, "\n\n")
		}
	case "reasoning_summary_text.delta", "reasoning_text.delta":
		d.reply.Reasoning(index, delta)
	case "function_call_arguments.delta":
		d.reply.Call(index, "", "").Append(delta)
	case "output_item.done":
		d.finish(index, e.Item)
	case "completed", "incomplete", "failed":
		e.Response.Status = strings.TrimPrefix(e.Type, "response.")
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
			d.reply.Text(index, text)
		}
		if block := d.reply.Text(index, ""); block != nil && done.Phase != "" {
			block.Extra, _ = jsonline.Marshal(phase{done.Phase}) // strings always encode
		}
	case "function_call":
		if call := d.reply.Call(index, done.CallID, done.Name); call.Empty() {
			call.Append(done.Arguments)
		}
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
	if d.done == 0 {
		for i, done := range r.Output {
			d.finish(i, done)
		}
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

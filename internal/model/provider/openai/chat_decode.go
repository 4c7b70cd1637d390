package openai

import (
	"bytes"
	"cmp"
	"encoding/json"
	"slices"

	"github.com/agenthost/agenthost/internal/base/jsonline"
	"github.com/agenthost/agenthost/internal/model/provider/wire"
	"github.com/agenthost/agenthost/pluginapi"
)

type chunk struct {
	Object  string `json:"object"`
	Error   any    `json:"error"`
	Usage   *usage `json:"usage"`
	Choices []struct {
		Index        int             `json:"index"`
		FinishReason string          `json:"finish_reason"`
		Usage        *usage          `json:"usage"`
		Delta        delta           `json:"delta"`
		Error        json.RawMessage `json:"error"`
		// Message is the whole of a reply that is not streamed.
		Message *delta `json:"message"`
	} `json:"choices"`
}

type delta struct {
	Content          any                          `json:"content"`
	Refusal          string                       `json:"refusal"`
	ToolCalls        []callDelta                  `json:"tool_calls"`
	FunctionCall     *functionDelta               `json:"function_call"` // the form before tools
	ReasoningDetails []map[string]json.RawMessage `json:"reasoning_details"`
	reasoningFields
}

type usage struct {
	PromptTokens     int `json:"prompt_tokens"`
	CompletionTokens int `json:"completion_tokens"`
	Details          struct {
		CachedTokens int `json:"cached_tokens"`
	} `json:"prompt_tokens_details"`
}

type callDelta struct {
	Index        *int            `json:"index"`
	ID           string          `json:"id"`
	Function     functionDelta   `json:"function"`
	ExtraContent json.RawMessage `json:"extra_content"`
}

type functionDelta struct {
	Name      string          `json:"name"`
	Arguments json.RawMessage `json:"arguments"`
}

// A call is known by what the server has said of it, which may be little.
type call struct {
	index    int // negative if unknown
	id, name string
	first    string // fragment
	part     *wire.Part
}

type decoder struct {
	reply    *wire.Reply
	endpoint *wire.Endpoint
	calls    []call
	refused  bool
	whole    bool
	details  []map[string]json.RawMessage
}

func (d *decoder) Whole(body []byte) error {
	d.whole = true
	_, err := d.Event(body)
	d.end()
	return err
}

func (d *decoder) end() {
	if d.keepDetails(); d.refused {
		d.reply.Stop("refusal")
	}
	d.reply.End()
}

func (d *decoder) Event(data []byte) (last bool, err error) {
	if string(data) == "[DONE]" {
		d.end()
		return true, nil
	}
	var c chunk
	if err := wire.Decode(data, &c); err != nil {
		return false, err
	}
	if c.Error != nil || c.Object == "error" {
		return false, d.endpoint.Refusal(0, data)
	}
	for _, choice := range c.Choices {
		if choice.Index != 0 {
			continue
		}
		if len(choice.Error) > len("false") {
			return false, d.endpoint.Refusal(0, slices.Concat([]byte(`{"error":`), choice.Error, []byte("}")))
		}
		c.Usage = cmp.Or(c.Usage, choice.Usage)
		// Some servers stream the message itself, and others send it beside or after its deltas.
		unsaid := choice.Delta.Content == nil && choice.Delta.ToolCalls == nil && d.calls == nil && d.reply.Text(0, "").Empty()
		if choice.Message != nil && (d.whole || unsaid && (choice.Message.Content != nil && choice.Message.Content != "" || choice.Message.ToolCalls != nil)) {
			choice.Delta, d.whole = *choice.Message, true
		}
		if old := choice.Delta.FunctionCall; old != nil && len(choice.Delta.ToolCalls) == 0 && (old.Name != "" || d.calls != nil) {
			d.addToCall(&callDelta{Function: *old})
		}
		d.addReasoning(&choice.Delta)
		d.addContent(choice.Delta.Content, false)
		d.reply.Text(0, choice.Delta.Refusal)
		d.refused = d.refused || choice.Delta.Refusal != ""
		for i := range choice.Delta.ToolCalls {
			d.addToCall(&choice.Delta.ToolCalls[i])
		}
		if reason := choice.FinishReason; reason != "" {
			if d.refused {
				reason = "refusal"
			}
			d.keepDetails()
			d.reply.Stop(reason)
		}
	}
	if u := c.Usage; u != nil {
		d.reply.Usage = pluginapi.Usage{InputTokens: u.PromptTokens, OutputTokens: u.CompletionTokens, CacheReadTokens: u.Details.CachedTokens}
	}
	return false, nil
}

// addReasoning shows the first form that it finds, as some servers send several.
func (d *decoder) addReasoning(delta *delta) {
	shown := false
	for _, field := range delta.all() {
		if text := *field.text; text != nil && *text != "" && !shown {
			d.reply.Reasoning(0, *text).Extra, shown = json.RawMessage(field.name), true
		}
	}
	for _, detail := range delta.ReasoningDetails {
		var text string
		field := map[string]string{`"reasoning.text"`: "text", `"reasoning.summary"`: "summary"}[string(detail["type"])]
		if json.Unmarshal(detail[field], &text) != nil || shown {
			text = ""
		}
		d.reply.Reasoning(0, text)
		d.addDetail(detail, field)
	}
}

// addDetail joins the pieces of one of OpenRouter's details, whose text is under field.
func (d *decoder) addDetail(piece map[string]json.RawMessage, field string) {
	n := len(d.details) - 1
	if field == "" || n < 0 || !bytes.Equal(d.details[n]["type"], piece["type"]) || !bytes.Equal(d.details[n]["index"], piece["index"]) || len(d.details[n]["signature"]) > len("null") {
		d.details = append(d.details, piece)
		return
	}
	for key, value := range piece {
		switch old := d.details[n][key]; {
		case string(value) == "null", string(value) == `""`:
		case key == field && bytes.HasPrefix(old, []byte(`"`)) && value[0] == '"':
			d.details[n][key] = append(old[:len(old)-1], value[1:]...)
		default:
			d.details[n][key] = value
		}
	}
}

func (d *decoder) keepDetails() {
	if d.details != nil {
		d.reply.Reasoning(0, "").Extra, _ = jsonline.Marshal(d.details) // they came from JSON
	}
}

// addContent takes a string, or parts such as Mistral's reasoning models send.
func (d *decoder) addContent(content any, thinking bool) {
	switch content := content.(type) {
	case string:
		if thinking {
			d.reply.Reasoning(0, content).Extra = json.RawMessage(`"thinking"`) // no field takes it back
		} else {
			d.reply.Text(0, content)
		}
	case []any:
		for _, part := range content {
			d.addContent(part, thinking)
		}
	case map[string]any:
		d.addContent(content["thinking"], true)
		d.addContent(content["text"], thinking)
	}
}

func (d *decoder) addToCall(delta *callDelta) {
	index := -1
	if delta.Index != nil {
		index = *delta.Index
	}
	// Arguments are a fragment in a string, or from some servers the object itself.
	var fragment string
	if raw := delta.Function.Arguments; len(raw) > 0 && json.Unmarshal(raw, &fragment) != nil {
		fragment = string(raw)
	}
	n := d.continued(index, delta.ID, delta.Function.Name, fragment)
	if n < 0 {
		isRepeat := func(c call) bool {
			return c.id == delta.ID && c.index == index && c.name == delta.Function.Name && c.first == fragment
		}
		if delta.ID != "" && slices.ContainsFunc(d.calls, isRepeat) {
			return
		}
		n = len(d.calls)
		d.calls = append(d.calls, call{index: index, first: fragment})
	}
	c := &d.calls[n]
	c.id, c.name = cmp.Or(c.id, delta.ID), cmp.Or(c.name, delta.Function.Name)
	c.part = d.reply.Call(n, c.id, c.name)
	c.part.Append(fragment)
	if len(delta.ExtraContent) > 0 && string(delta.ExtraContent) != "null" {
		c.part.Extra = delta.ExtraContent
	}
}

// continued returns the call that a delta belongs to, or -1 if it starts one.
// Servers leave out the index, the id or both, reuse an index, and repeat the
// id and name on every fragment.
func (d *decoder) continued(index int, id, name, fragment string) int {
	for n, c := range slices.Backward(d.calls) {
		switch {
		case index >= 0 && c.index >= 0 && c.index != index, id != "" && c.id != "" && c.id != id:
			continue
		case name == "" || c.name == "":
			return n
		case name != c.name, id == "" && index < 0, id != "" && c.id == "":
		case fragment == "" && id != "", !c.part.Complete():
			return n // the same call, named again
		}
		return -1
	}
	return -1
}

// Package anthropic speaks Anthropic's Messages API.
package anthropic

import (
	"cmp"
	"context"
	"encoding/json"
	"net/http"

	"github.com/agenthost/agenthost/internal/model/catalog"
	"github.com/agenthost/agenthost/internal/model/legal"
	"github.com/agenthost/agenthost/internal/model/provider/wire"
	"github.com/agenthost/agenthost/pluginapi"
)

// Model is a wire.Protocol.
type Model struct {
	wire.Setup
	endpoint *wire.Endpoint
	// point, unless caching is off, marks the end of what never changes, and the
	// end of the history, which the next call extends.
	point *cacheControl
}

// New opens a model at Anthropic, or at a compatible server.
func New(setup wire.Setup) (*Model, error) {
	endpoint, err := wire.Service{
		DefaultURL: "https://api.anthropic.com",
		EnvURL:     setup.Getenv.First("ANTHROPIC_BASE_URL"),
		Path:       "/v1/messages",
		KeyEnv:     "ANTHROPIC_API_KEY",
		KeyHeader:  "X-Api-Key",
		Header:     http.Header{"Anthropic-Version": {"2023-06-01"}},
		Start:      "start it, or correct base_url under [model]",
		NotFound:   "check id and base_url under [model]",
	}.Open(setup.Model, setup.Getenv)
	if err != nil {
		return nil, err
	}
	m := &Model{Setup: setup, endpoint: endpoint}
	if m.Has(catalog.CachePoints) {
		m.point = &cacheControl{Type: "ephemeral"}
	}
	endpoint.Bodies.Encode = m.encodeMessage
	return m, nil
}

// Target gives the protocol's rules.
func (m *Model) Target() legal.Target {
	return legal.Target{
		Traits:    m.Traits&(catalog.TextOnly|catalog.NoDocuments|catalog.NoPastReasoning) | catalog.MediaInResults | catalog.LargePDFs | catalog.PlainKeys,
		Reasoning: legal.SignedReasoning, ErrorStatus: true, Documents: []string{"pdf"}, PDFPages: m.PDFPages(),
	}
}

// Stream makes one call.
func (m *Model) Stream(ctx context.Context, req *legal.Result, reply *wire.Reply) error {
	d := decoder{reply: reply, endpoint: m.endpoint, inputs: map[int]json.RawMessage{}}
	return m.endpoint.Stream(ctx, &req.Request, nil, m.encode(req), reply, &d)
}

type event struct {
	Error   any
	Type    string `json:"type"`
	Index   int    `json:"index"`
	Message struct {
		Usage *usage `json:"usage"`
	} `json:"message"`
	Usage *usage `json:"usage"`
	Block piece  `json:"content_block"`
	Delta piece  `json:"delta"`
}

// A piece is a block's start or a delta, which share their field names.
type piece struct {
	Type        string          `json:"type"`
	Text        string          `json:"text"`
	Thinking    string          `json:"thinking"`
	Signature   string          `json:"signature"`
	Data        string          `json:"data"`
	ID          string          `json:"id"`
	Name        string          `json:"name"`
	Input       json.RawMessage `json:"input"`
	PartialJSON string          `json:"partial_json"`
	StopReason  string          `json:"stop_reason"`
}

type usage struct {
	Input      int `json:"input_tokens"`
	Output     int `json:"output_tokens"`
	CacheRead  int `json:"cache_read_input_tokens"`
	CacheWrite int `json:"cache_creation_input_tokens"`
}

type decoder struct {
	reply    *wire.Reply
	endpoint *wire.Endpoint
	usage    usage
	stop     string
	// inputs has an entry for each tool call: the input that it started with,
	// until a fragment replaces that or its block ends.
	inputs map[int]json.RawMessage
}

func (d *decoder) Whole(body []byte) error {
	message := struct {
		Content    []piece
		Usage      *usage
		StopReason string `json:"stop_reason"`
	}{Usage: &d.usage}
	if err := wire.Decode(body, &message); err != nil {
		return err
	}
	for i := range message.Content {
		d.add(i, &message.Content[i])
		d.finish(i)
	}
	d.count()
	d.reply.Stop(message.StopReason)
	return nil
}

// Event ignores the kinds of event and block that it does not know.
func (d *decoder) Event(data []byte) (last bool, err error) {
	// Usage is cumulative, so each report overwrites the fields that it has.
	e := event{Usage: &d.usage}
	e.Message.Usage = &d.usage
	if err := wire.Decode(data, &e); err != nil {
		return false, err
	}
	d.count()
	switch e.Type {
	case "content_block_start":
		d.add(e.Index, &e.Block)
	case "content_block_delta":
		d.add(e.Index, &e.Delta)
	case "content_block_stop":
		d.finish(e.Index)
	case "message_delta":
		if e.Delta.StopReason != "" {
			d.stop = e.Delta.StopReason
		}
	case "message_stop":
		whole := "end_turn"
		for index, input := range d.inputs {
			if d.finish(index); string(input) == "{}" {
				whole = "" // its arguments may just not have come
			}
		}
		d.reply.Stop(cmp.Or(d.stop, whole))
		return true, nil
	}
	if e.Type == "error" || e.Error != nil {
		return false, d.endpoint.Refusal(0, data)
	}
	return false, nil
}

func (d *decoder) count() {
	u := d.usage
	d.reply.Usage = pluginapi.Usage{InputTokens: u.Input + u.CacheRead + u.CacheWrite, OutputTokens: u.Output, CacheReadTokens: u.CacheRead, CacheWriteTokens: u.CacheWrite}
}

func (d *decoder) finish(index int) {
	if input := string(d.inputs[index]); input != "" && input != "{}" {
		d.reply.Call(index, "", "").Append(input)
	}
	if d.inputs[index] != nil {
		d.inputs[index] = nil
	}
}

func (d *decoder) add(index int, p *piece) {
	switch p.Type {
	case "text", "text_delta":
		d.reply.Text(index, p.Text)
	case "thinking", "thinking_delta", "signature_delta":
		d.reply.Reasoning(index, p.Thinking).Signature += p.Signature
	case "redacted_thinking":
		// Opaque, so it is kept as it came.
		d.reply.Reasoning(index, "").Redacted = []byte(p.Data)
	case "tool_use":
		d.reply.Call(index, p.ID, p.Name)
		d.inputs[index] = p.Input
	case "input_json_delta":
		// Tools that the server runs itself stream their input too.
		if _, ours := d.inputs[index]; ours && p.PartialJSON != "" {
			d.inputs[index] = nil
			d.reply.Call(index, "", "").Append(p.PartialJSON)
		}
	}
}

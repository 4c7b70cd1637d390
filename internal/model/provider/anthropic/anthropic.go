// Package anthropic speaks Anthropic's Messages API.
package anthropic

import (
	"context"
	"encoding/json"

	"github.com/agenthost/agenthost/internal/config"
	"github.com/agenthost/agenthost/internal/model/legal"
	"github.com/agenthost/agenthost/internal/model/provider/wire"
	"github.com/agenthost/agenthost/pluginapi"
)

// Model is a wire.Protocol.
type Model struct {
	cfg      config.Model
	endpoint *wire.Endpoint
	// point, unless caching is off, marks the end of what never changes, and the
	// end of the history, which the next call extends.
	point *cacheControl
}

// New opens a model at Anthropic, or at a compatible server.
func New(cfg config.Model, getenv wire.Getenv) (*Model, error) {
	endpoint, err := wire.Service{
		DefaultURL: "https://api.anthropic.com",
		EnvURL:     getenv.First("ANTHROPIC_BASE_URL"),
		Path:       "/v1/messages",
		KeyEnv:     "ANTHROPIC_API_KEY",
		Start:      "start it, or correct base_url under [model]",
		NotFound:   "check id and base_url under [model]",
	}.Open(cfg, getenv)
	if err != nil {
		return nil, err
	}
	endpoint.Header.Set("Anthropic-Version", "2023-06-01")
	if endpoint.Key != "" {
		endpoint.Header.Set("X-Api-Key", endpoint.Key)
	}
	m := &Model{cfg: cfg, endpoint: endpoint}
	if cfg.PromptCache == nil || *cfg.PromptCache {
		m.point = &cacheControl{Type: "ephemeral"}
	}
	endpoint.Bodies.Encode = m.encodeMessage
	return m, nil
}

// Target gives the protocol's rules.
func (m *Model) Target() legal.Target {
	return legal.Target{Reasoning: legal.SignedReasoning, ErrorStatus: true, ResultMedia: true, Documents: []string{"pdf"}}
}

// Stream makes one call.
func (m *Model) Stream(ctx context.Context, req *legal.Result, reply *wire.Reply) error {
	d := decoder{reply: reply, endpoint: m.endpoint, stop: "end_turn", inputs: map[int]json.RawMessage{}}
	return m.endpoint.Stream(ctx, &req.Request, nil, m.encode(req), reply, d.event)
}

type event struct {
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
	// until a fragment replaces that.
	inputs map[int]json.RawMessage
}

// event ignores the kinds of event and block that it does not know.
func (d *decoder) event(data []byte) (last bool, err error) {
	// Usage is cumulative, so each report overwrites the fields that it has.
	e := event{Usage: &d.usage}
	e.Message.Usage = &d.usage
	if err := wire.Decode(data, &e); err != nil {
		return false, err
	}
	u := d.usage
	d.reply.Usage = pluginapi.Usage{InputTokens: u.Input + u.CacheRead + u.CacheWrite, OutputTokens: u.Output, CacheReadTokens: u.CacheRead, CacheWriteTokens: u.CacheWrite}

	switch e.Type {
	case "content_block_start":
		d.add(e.Index, &e.Block)
	case "content_block_delta":
		d.add(e.Index, &e.Delta)
	case "content_block_stop":
		if input := string(d.inputs[e.Index]); input != "" && input != "{}" {
			d.reply.Call(e.Index, "", "").Append(input)
		}
	case "message_delta":
		if e.Delta.StopReason != "" {
			d.stop = e.Delta.StopReason
		}
	case "message_stop":
		d.reply.Stop(d.stop)
		return true, nil
	case "error":
		return false, d.endpoint.Refusal(0, data)
	}
	return false, nil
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

package provider

import (
	"encoding/json"
	"testing"

	"github.com/agenthost/agenthost/internal/model"
	"github.com/agenthost/agenthost/pluginapi"
)

// typed makes a reply of events that are named by their type.
func typed(data ...string) reply {
	r := chunks(data...)
	for i, event := range r.Events {
		var fields struct{ Type string }
		if err := json.Unmarshal([]byte(event.Data), &fields); err != nil {
			panic(err)
		}
		r.Events[i].Name = fields.Type
	}
	return r
}

func TestAnthropicStream(t *testing.T) {
	r := newRig(t, haiku, typed(
		`{"type":"message_start","message":{"usage":{"input_tokens":10,"cache_read_input_tokens":100,"cache_creation_input_tokens":5,"output_tokens":1}}}`,
		`{"type":"content_block_start","index":0,"content_block":{"type":"thinking","thinking":""}}`,
		`{"type":"content_block_delta","index":0,"delta":{"type":"signature_delta","signature":"only-signed"}}`,
		`{"type":"content_block_start","index":1,"content_block":{"type":"redacted_thinking","data":"opaque=="}}`,
		`{"type":"content_block_start","index":2,"content_block":{"type":"server_tool_use","id":"s","name":"web_search","input":{}}}`,
		`{"type":"content_block_delta","index":2,"delta":{"type":"input_json_delta","partial_json":"{}"}}`,
		`{"type":"content_block_start","index":3,"content_block":{"type":"text","text":"A"}}`,
		`{"type":"content_block_start","index":4,"content_block":{"type":"tool_use","id":"a","name":"f","input":{}}}`,
		`{"type":"content_block_delta","index":4,"delta":{"type":"input_json_delta","partial_json":""}}`,
		`{"type":"content_block_delta","index":4,"delta":{"type":"input_json_delta","partial_json":"{\"n\":"}}`,
		`{"type":"content_block_delta","index":3,"delta":{"type":"citations_delta","citation":{"cited_text":"x"}}}`,
		`{"type":"content_block_delta","index":3,"delta":{"type":"text_delta","text":"B"}}`,
		`{"type":"content_block_delta","index":4,"delta":{"type":"input_json_delta","partial_json":"1}"}}`,
		`{"type":"content_block_stop","index":4}`,
		`{"type":"content_block_start","index":5,"content_block":{"type":"tool_use","id":"b","name":"f","input":{"n":2}}}`,
		`{"type":"content_block_stop","index":5}`,
		`{"type":"new_kind_of_event"}`,
		`{"type":"message_delta","delta":{},"usage":{"output_tokens":20}}`,
		`{"type":"message_delta","delta":{"stop_reason":"tool_use"},"usage":{"input_tokens":12,"cache_read_input_tokens":null,"output_tokens":30}}`,
		`{"type":"message_stop"}`,
	), reply{Text: "ok", Stop: pluginapi.StopSequence})
	got := r.ask()
	equal(t, "content", got.Content[2:], []block{text("AB"), call("a", "f", `{"n":1}`), call("b", "f", `{"n":2}`)})
	equal(t, "usage", got.Usage, pluginapi.Usage{InputTokens: 117, OutputTokens: 30, CacheReadTokens: 100, CacheWriteTokens: 5})

	equal(t, "stop", r.ask(stored(t, append(request().Messages, answer(got)...))...).StopReason, pluginapi.StopSequence)
	contains(t, r.field("messages"), `[{"type":"thinking","thinking":"","signature":"only-signed"},{"type":"redacted_thinking","data":"opaque=="},`)
	equal(t, "cache points", r.seen().CachePoints, 2)
}

func TestAnthropicNeedsMessageStop(t *testing.T) {
	cfg := haiku
	cfg.MaxAttempts = 1
	newRig(t, cfg, typed(`{"type":"message_delta","delta":{"stop_reason":"end_turn"}}`)).fail(model.Transient, "cut")
}

func TestAnthropicSettings(t *testing.T) {
	cfg := haiku
	cfg.PromptCache, cfg.ReasoningTokens = new(false), 10
	r := newRig(t, cfg, reply{})
	cfg.BaseURL = r.server.URL + "/v1/"
	r.Client = open(t, cfg, "ANTHROPIC_API_KEY=key")
	r.ask()
	equal(t, "points, budget and key", []any{r.seen().CachePoints, r.seen().Thinking, r.seen().Header.Get("X-Api-Key")}, []any{0, 1024, "key"})
}

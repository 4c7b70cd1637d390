package provider

import (
	"errors"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/agenthost/agenthost/internal/config"
	"github.com/agenthost/agenthost/internal/model"
	"github.com/agenthost/agenthost/pluginapi"
	"github.com/agenthost/agenthost/test/modeltest"
)

// fuzzStream sends any events, one a line with a tab after the name. The call
// must fail with a sorted error, or give a reply that matches its deltas and
// that the same server takes back.
func fuzzStream(f *testing.F, cfg config.Model, seeds ...string) {
	for _, seed := range seeds {
		f.Add(seed)
	}
	var next atomic.Pointer[reply]
	server := modeltest.Serve(f, modeltest.Config{Protocol: protocolOf(cfg), Forget: true, Script: func(*modeltest.Request) reply { return *next.Load() }})
	cfg.MaxAttempts = 1
	client := open(f, cfg, server.Env()...)
	f.Fuzz(func(t *testing.T, stream string) {
		sent := reply{Events: []modeltest.Event{}}
		for line := range strings.SplitSeq(stream, "\n") {
			name, data, _ := strings.Cut(line, "\t")
			sent.Events = append(sent.Events, modeltest.Event{Name: name[:min(len(name), 100)], Data: data})
		}
		next.Store(&sent)
		r := &rig{Client: client, t: t}
		got, err := r.try(request())
		if err != nil {
			if failure := new(*model.Error); !errors.As(err, failure) {
				t.Fatalf("unsorted error %#v", err)
			}
			return
		}
		textBytes, ids := 0, map[string]bool{}
		for _, b := range got.Content {
			switch b.Type {
			case pluginapi.TextBlock:
				textBytes += len(b.Text)
			case pluginapi.ToolUseBlock:
				if b.ID == "" || ids[b.ID] || b.Name == "" || b.JSON != nil && !model.IsObject(b.JSON) {
					t.Fatalf("unusable call %+v", b)
				}
				ids[b.ID] = true
			}
		}
		equal(t, "bytes of text", textBytes, len(r.streamed(model.DeltaText)))
		if u := got.Usage; min(u.InputTokens, u.OutputTokens, u.CacheReadTokens, u.CacheWriteTokens) < 0 {
			t.Fatalf("usage %+v would undo a limit on tokens", u)
		}
		next.Store(&reply{})
		r.ask(append(request().Messages, answer(got)...)...)
	})
}

func FuzzBedrockStream(f *testing.F) {
	fuzzStream(f, claude, `contentBlockDelta	{"contentBlockIndex":0,"delta":{"reasoningContent":{"text":"hm"}}}
contentBlockDelta	{"contentBlockIndex":0,"delta":{"reasoningContent":{"signature":"s"}}}
contentBlockDelta	{"contentBlockIndex":1,"delta":{"text":"hi"}}
contentBlockStart	{"contentBlockIndex":2,"start":{"toolUse":{"toolUseId":"a","name":"f"}}}
contentBlockDelta	{"contentBlockIndex":2,"delta":{"toolUse":{"input":"{}"}}}
messageStop	{"stopReason":"tool_use"}
metadata	{"usage":{"inputTokens":1,"outputTokens":-2}}`,
		"contentBlockDelta\t{}\ncontentBlockStart\tnull\nmessageStop\t{}", `throttlingException	{"message":"wait"}`)
}

func FuzzOpenAIStream(f *testing.F) {
	fuzzStream(f, gpt, `	{"choices":[{"delta":{"reasoning":"hm","content":"hi"}}]}
	{"choices":[{"delta":{"tool_calls":[{"index":0,"id":"a","function":{"name":"f","arguments":"{"}},{"index":1,"function":{"name":"g"}}]}}]}
	{"choices":[{"delta":{"tool_calls":[{"index":0,"function":{"arguments":"}"},"extra_content":{}}]},"finish_reason":"tool_calls"}]}
	{"usage":{"prompt_tokens":1,"completion_tokens":-2}}
	[DONE]`, `	{"error":{"code":429}}`, "\tnull\n\t[]")
}

func FuzzAnthropicStream(f *testing.F) {
	fuzzStream(f, haiku, `	{"type":"message_start","message":{"usage":{"input_tokens":1,"output_tokens":-2}}}
	{"type":"content_block_start","index":0,"content_block":{"type":"thinking","thinking":"hm","signature":"s"}}
	{"type":"content_block_delta","index":1,"delta":{"type":"text_delta","text":"hi"}}
	{"type":"content_block_start","index":2,"content_block":{"type":"tool_use","id":"a","name":"f","input":{}}}
	{"type":"content_block_delta","index":2,"delta":{"type":"input_json_delta","partial_json":"{}"}}
	{"type":"content_block_stop","index":2}
	{"type":"message_delta","delta":{"stop_reason":"max_tokens"},"usage":null}
	{"type":"message_stop"}`, `error	{"type":"error","error":{"type":"overloaded_error"}}`)
}

package provider

import (
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/agenthost/agenthost/internal/config"
	"github.com/agenthost/agenthost/internal/model"
	"github.com/agenthost/agenthost/pluginapi"
	"github.com/agenthost/agenthost/test/modeltest"
)

const finished = `{"choices":[{"delta":{},"finish_reason":"stop"}]}`

func chunks(data ...string) reply {
	var r reply
	for _, d := range data {
		r.Events = append(r.Events, modeltest.Event{Data: d})
	}
	return r
}

// deltas makes a whole stream that finishes with "stop", as Gemini's calls do.
func deltas(each ...string) reply {
	var data []string
	for _, delta := range each {
		data = append(data, `{"choices":[{"delta":`+delta+`}]}`)
	}
	return chunks(append(data, finished, "[DONE]")...)
}

func TestOpenAIToolCallDeltas(t *testing.T) {
	const (
		f1    = `"function":{"name":"f","arguments":"{\"n\":1}"}`
		f2    = `"function":{"name":"f","arguments":"{\"n\":2}"}`
		start = `"function":{"name":"f","arguments":"{\"n\":"}`
		end1  = `"function":{"arguments":"1}"}`
		end2  = `"function":{"arguments":"2}"}`
	)
	for name, calls := range map[string][]string{
		"interleaved":        {`"index":0,"id":"a",` + start, `"index":1,"id":"b",` + start, `"index":0,` + end1, `"index":1,` + end2},
		"no index":           {`"id":"a",` + start, end1, `"id":"b",` + start, end2},
		"index always 0":     {`"index":0,"id":"a",` + f1, `"index":0,"id":"b",` + start, `"index":0,` + end2},
		"index -1":           {`"index":-1,"id":"a",` + start, `"index":-1,` + end1, `"index":-1,"id":"b",` + f2},
		"no id":              {`"index":0,` + f1, `"index":1,"id":"",` + f2},
		"no id, no index":    {start, end1, f2},
		"no id, index 0":     {`"index":0,` + f1, `"index":0,` + f2},
		"the same id twice":  {`"index":0,"id":"a",` + f1, `"index":1,"id":"a",` + f2},
		"named every time":   {`"index":0,"id":"a",` + start, `"index":0,"id":"a","function":{"name":"f","arguments":"1}"}`, `"index":1,"id":"b",` + f2},
		"the name late":      {`"index":0,"id":"a"`, `"index":0,` + f1, `"index":1,"id":"b",` + f2},
		"null fields":        {`"index":0,"id":"a","function":{"name":"f","arguments":null}`, `"index":0,"id":null,"function":{"name":null,"arguments":"{\"n\":1}"}`, `"index":1,"id":"b",` + f2},
		"an object as input": {`"id":"a","function":{"name":"f","arguments":{"n":1}}`, `"id":"b",` + f2},
	} {
		t.Run(name, func(t *testing.T) {
			for i := range calls {
				calls[i] = `{"content":null,"tool_calls":[{` + calls[i] + `}]}`
			}
			r := newRig(t, gpt, deltas(calls...))
			got := r.ask()
			a, b := r.deltas[0].ToolID, r.deltas[len(r.deltas)-1].ToolID
			if a == "" || b == "" || a == b {
				t.Errorf("ids %q and %q", a, b)
			}
			equal(t, "calls", got.Content, []block{call(a, "f", `{"n":1}`), call(b, "f", `{"n":2}`)})
			equal(t, "stop", got.StopReason, pluginapi.StopToolUse)
		})
	}
}

func TestOpenAIReasoningGoesBackUnderItsOwnName(t *testing.T) {
	for fields, back := range map[string]string{
		`"reasoning_content":"Hm"`:                  `"reasoning_content":"Hm"`,
		`"reasoning_content":"","reasoning":"Hm"`:   `"reasoning":"Hm"`,
		`"reasoning_text":"Hm"`:                     `"reasoning_text":"Hm"`,
		`"reasoning_content":"Hm","reasoning":"Hm"`: `"reasoning_content":"Hm"`,
	} {
		r := newRig(t, gpt, deltas("{"+fields+"}", `{"tool_calls":[{"id":"a","function":{"name":"f"}}]}`), reply{})
		got := r.ask()
		equal(t, "reasoning", r.streamed(model.DeltaReasoning), "Hm")
		r.ask(stored(t, append(request().Messages, answer(got)...))...)
		contains(t, r.field("messages"), back)
	}
}

func TestOpenAIContentInParts(t *testing.T) {
	r := newRig(t, gpt, deltas(
		`{"content":[{"type":"thinking","thinking":[{"type":"text","text":"Hm"}]},{"type":"text","text":"One"}]}`,
		`{"content":" moment.","tool_calls":[{"id":"a","function":{"name":"f"}}]}`), reply{})
	got := r.ask()
	equal(t, "streamed", r.streamed(model.DeltaReasoning)+"|"+r.streamed(model.DeltaText), "Hm|One moment.")
	r.ask(stored(t, append(request().Messages, answer(got)...))...)
	equal(t, "thinking sent back", strings.Contains(r.field("messages"), "Hm"), false)
}

func TestGeminiSignatureIsEchoedToGeminiAlone(t *testing.T) {
	const extra = `"extra_content":{"google":{"thought_signature":"c2ln"}}`
	r := newRig(t, config.Model{Provider: "openai", ID: "gemini-3-pro"},
		deltas(`{"tool_calls":[{"id":"a","function":{"name":"f","arguments":"{}"}}]}`, `{"tool_calls":[{`+extra+`}]}`), reply{})
	log := stored(t, append(request().Messages, answer(r.ask())...))
	r.ask(log...)
	contains(t, r.field("messages"), `"arguments":"{}"},`+extra)

	other := newRig(t, gpt, reply{})
	other.ask(log...)
	equal(t, "sent to another model", strings.Contains(other.field("messages"), "extra_content"), false)
}

func TestOpenAIStreamEndings(t *testing.T) {
	const hi, usage = `{"choices":[{"delta":{"content":"hi"}}]}`, `"usage":{"prompt_tokens":9,"completion_tokens":2}`
	cfg := gpt
	cfg.MaxAttempts = 1
	inChoice := newRig(t, cfg, chunks(hi, `{"choices":[{"finish_reason":"stop",`+usage+`}]}`)).ask()
	equal(t, "usage in the choice, and no [DONE]", inChoice.Usage, pluginapi.Usage{InputTokens: 9, OutputTokens: 2})

	lost := chunks(hi, finished)
	lost.Fault = modeltest.Drop
	if got := newRig(t, cfg, lost).ask(); got.Content[0].Text != "hi" || got.Usage.InputTokens == 0 {
		t.Errorf("a stream that broke before its usage gave %+v", got)
	}
	equal(t, "refusal", newRig(t, cfg, deltas(`{"refusal":"No."}`)).ask().StopReason, pluginapi.StopContentFiltered)
	long := strings.Repeat("x", 1<<20)
	equal(t, "a long line", newRig(t, cfg, deltas(`{"content":"`+long+`"}`)).ask().Content[0].Text == long, true)

	calling := func(arguments string) string {
		return `{"choices":[{"delta":{"tool_calls":[{"id":"a","function":{"name":"f","arguments":"` + arguments + `"}}]}}]}`
	}
	equal(t, "no reason", newRig(t, cfg, chunks(hi, "[DONE]")).ask().StopReason, pluginapi.StopEndTurn)
	equal(t, "no reason, and a whole call", newRig(t, cfg, chunks(calling("{}"), "[DONE]")).ask().StopReason, pluginapi.StopToolUse)
	newRig(t, cfg, chunks(hi, calling("{"), "[DONE]")).fail(model.Transient, "cut")
	newRig(t, cfg, chunks(calling("{}"))).fail(model.Transient, "cut")
	newRig(t, cfg, chunks("[DONE]")).fail(model.Transient, "cut")
	newRig(t, cfg, chunks(hi, `{"choices":[{"delta":{"content":""},"finish_reason":null}]}`)).fail(model.Transient, "cut") // Ollama's error
	newRig(t, cfg, chunks(hi, `{"error":"out of memory"}`)).fail(model.Transient, "out of memory")
	newRig(t, cfg, deltas(`{"tool_calls":[{"id":"a"}]}`)).fail(model.Transient, "without a name")
}

func TestOpenAIErrorBodies(t *testing.T) {
	cfg := gpt
	cfg.MaxAttempts = 1
	for _, c := range []struct {
		status int
		body   string
		kind   model.ErrorKind
		want   string
	}{
		{400, `{"error":{"message":"no","code":"context_length_exceeded"}}`, model.Overflow, "HTTP 400: no"},
		{400, `{"error":{"code":400,"message":"no","type":"exceed_context_size_error"}}`, model.Overflow, "no"},
		{400, `{"object":"error","message":"maximum context length is 9"}`, model.Overflow, ": maximum"},
		{400, `[{"error":{"message":"missing a name"}}]`, model.Fatal, "400: missing"},
		{400, `{"error":{"message":"Provider returned error","metadata":{"raw":"{\"error\":{\"message\":\"prompt is too long\"}}"}}}`, model.Overflow, "error: prompt is too long"},
		{400, `{"error":{"message":"Provider returned error","metadata":{"raw":"no such region"}}}`, model.Fatal, "error: no such region"},
		{429, `{"error":{"message":"stop","details":{"error_code":"enforced_spend_limit_reached"}}}`, model.Fatal, "quota is spent"},
		{429, `{"error":{"message":"stop","code":"credit_balance_exhausted"}}`, model.Fatal, "quota is spent"},
		{429, `{"error":{"message":"stop","code":"billing_hard_limit_reached"}}`, model.Fatal, "quota is spent"},
		{429, `{"error":{"message":"stop","code":"project_spend_limit_exceeded"}}`, model.Fatal, "quota is spent"},
		{429, `{"error":{"message":"stop","code":"organization_usage_limit_exceeded"}}`, model.Fatal, "quota is spent"},
		{429, `{"error":{"message":"stop","type":"exceeded_current_quota_error"}}`, model.Fatal, "quota is spent"},
		{402, `{"error":{"message":"This request requires more credits, or fewer max_tokens."}}`, model.Fatal, "quota is spent"},
		{429, `{"error":{"message":"You exceeded your current quota, please check your plan and billing details. Retry in 7s."}}`, model.Throttled, "Retry in"},
		{404, `{"error":{"message":"The model gpt-4o has been deprecated"}}`, model.Fatal, "retired"},
		{429, `{"error":{"message":"Request too large on tokens per min"}}`, model.Throttled, "per min"},
		{429, `{"error":{"message":"pay up","type":"insufficient_quota"}}`, model.Fatal, "pay up"},
		{404, `404 page not found`, model.Fatal, "such as /v1"},
		{500, "a\x1b[2J\nb", model.Transient, "a [2J b"},
		{200, `{"error":{"message":"bad","type":"invalid_request_error"}}`, model.Fatal, "bad"},
		{200, `<html>Welcome</html>`, model.Fatal, "check base_url"},
	} {
		scriptedRig(t, cfg, always(reply{Status: c.status, Message: c.body})).fail(c.kind, c.want)
	}
	newRig(t, qwen, reply{Status: 404, Message: `{"error":{"message":"model not found"}}`}).fail(model.Fatal, "ollama pull qwen3")
	newRig(t, qwen, reply{Status: 400, Message: `{"error":{"message":"gemma does not support tools"}}`}).fail(model.Fatal, "choose a model that does")
}

func TestTheKeyStaysWhereItBelongs(t *testing.T) {
	const key = "sk-0123456789abcdef"
	r := newRig(t, gpt, reply{Fault: modeltest.Denied, Message: "wrong key " + key}, reply{})
	env := append(r.server.Env(), "OPENAI_API_KEY="+key+"\r\n")
	r.Client = open(t, gpt, env...)
	r.fail(model.Fatal, "wrong key [key]")
	equal(t, "header", r.seen().Header.Get("Authorization"), "Bearer "+key)

	r.Client = open(t, qwen, env...)
	r.ask()
	equal(t, "header for Ollama", r.seen().Header.Get("Authorization"), "")

	mover := httptest.NewServer(http.RedirectHandler(r.server.URL+"/chat/completions", http.StatusTemporaryRedirect))
	defer mover.Close()
	r.Client = open(t, gpt, append(env, "OPENAI_BASE_URL="+mover.URL)...)
	r.fail(model.Fatal, "moved to")
	equal(t, "requests", len(r.server.Requests()), 2)
}

func TestOpenAILimitField(t *testing.T) {
	for _, c := range []struct {
		cfg         config.Model
		field, want string
	}{
		{qwen, "max_tokens", "4096"},
		{config.Model{Provider: "openai", ID: "llama"}, "max_tokens", "4096"},
		{config.Model{Provider: "openai", ID: "o3-mini"}, "max_completion_tokens", "32000"},
		{config.Model{Provider: "openai", ID: "x", MaxTokens: 5, MaxTokensField: "max_completion_tokens"}, "max_completion_tokens", "5"},
		{config.Model{Provider: "openai", ID: "gpt-5", MaxTokens: 4096, ReasoningTokens: 8000}, "max_completion_tokens", "12096"},
		{config.Model{Provider: "openai", ID: "gpt-5", ReasoningTokens: 8000}, "reasoning_effort", `"medium"`},
	} {
		r := newRig(t, c.cfg, reply{})
		r.ask()
		equal(t, c.cfg.ID+" "+c.field, r.field(c.field), c.want)
	}
}

func TestAddressesAsPeopleWriteThem(t *testing.T) {
	r := scriptedRig(t, gpt, func(*modeltest.Request) reply { return reply{} })
	root := strings.TrimSuffix(r.server.URL, "/v1")
	port := root[strings.LastIndex(root, ":"):]
	for _, address := range []string{root + "/v1/", root + "/v1/chat/completions"} {
		r.Client = open(t, gpt, "OPENAI_BASE_URL="+address) // and no key, which only the vendor demands
		r.ask()
	}
	for _, host := range []string{root, root + "/v1", "127.0.0.1" + port, "0.0.0.0" + port, port} {
		r.Client = open(t, qwen, "OLLAMA_HOST="+host)
		r.ask()
	}
}

func TestEventsAsServersWriteThem(t *testing.T) {
	var connections atomic.Int32
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.WriteString(w, "\ufeff: keep-alive\r\n\r\nid: 1\r\ndata:{\"choices\":\r\ndata: [{\"delta\":{\"content\":\"hi\"}}]}\r\n\r\ndata: "+finished+"\n\ndata: [DONE]")
	}))
	server.Config.ConnState = func(_ net.Conn, state http.ConnState) {
		if state == http.StateNew {
			connections.Add(1)
		}
	}
	server.Start()
	defer server.Close()
	r := &rig{Client: open(t, gpt, "OPENAI_BASE_URL="+server.URL), t: t}
	for range 3 {
		equal(t, "reply", r.ask().Content, []block{text("hi")})
	}
	equal(t, "connections", connections.Load(), 1)
}

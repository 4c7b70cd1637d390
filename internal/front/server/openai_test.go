package server

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/agenthost/agenthost/pluginapi"
	"github.com/agenthost/agenthost/test/agenttest"
	"github.com/agenthost/agenthost/test/modeltest"
)

const (
	chatPath = "/v1/chat/completions"
	pixel    = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg=="
)

func chatBody(prompt, more string) string {
	return fmt.Sprintf(`{"model": "any", "messages": [{"role": "user", "content": %q}]%s}`, prompt, more)
}

// scripted serves an agent whose replies are a script's.
func scripted(t *testing.T, config, script string) *site {
	dir := agenttest.Project(t, nil, config+"\n[model]\nprovider = 'script'\nid = 'script.toml'")
	agenttest.Write(t, dir+"/script.toml", script)
	return embedded(t, dir, Options{})
}

// events makes a request that is answered with a stream, and returns all of that.
func (s *site) events(path, body string) answer {
	s.t.Helper()
	events := s.stream("POST", path, body)
	data, err := io.ReadAll(events.lines)
	check(s.t, err)
	return answer{t: s.t, body: data}
}

func dataOf[T any](a answer) (values []T) {
	a.t.Helper()
	for line := range strings.Lines(string(a.body)) {
		if data, is := strings.CutPrefix(line, "data: {"); is {
			var value T
			check(a.t, json.Unmarshal([]byte("{"+data), &value))
			values = append(values, value)
		}
	}
	return values
}

func same(t testing.TB, got, want any) {
	t.Helper()
	if fmt.Sprintf("%q", got) != fmt.Sprintf("%q", want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func chatText(a answer) (text string) {
	for _, chunk := range dataOf[struct {
		Choices []struct{ Delta struct{ Content string } }
	}](a) {
		for _, choice := range chunk.Choices {
			text += choice.Delta.Content
		}
	}
	return text
}

func TestAChatClientsMessagesAreTheHistory(t *testing.T) {
	model := newPuppet(t)
	s := embedded(t, agenttest.Project(t, model.Server, "[agent]\nname = 'clerk'\ninstruction = 'Serve {user:name?}.'"), Options{})
	s.call(200, "GET", "/v1/models", "").has(`"id":"clerk"`)
	s.call(404, "GET", "/v1/models/other", "").has("clerk")
	s.call(200, "POST", chatPath, `{"temperature": 2, "user": "ann", "state": {"user:name": "Ann"}, "tools": [], "messages": [
		{"role": "system", "content": "Keep {braces}."},
		{"role": "user", "content": "one"},
		{"role": "assistant", "content": null, "tool_calls": [{"id": "c1", "type": "function", "function": {"name": "look", "arguments": "{}"}}]},
		{"role": "tool", "tool_call_id": "c1", "content": "seen"},
		{"role": "assistant", "content": "two"},
		{"role": "user", "content": [{"type": "image_url", "image_url": {"url": "data:image/png;base64,`+pixel+`"}}, {"type": "text", "text": "say three"}]}
	]}`).has(`"content":"three"`, `"finish_reason":"stop"`, `"model":"clerk"`)

	asked := model.Requests()[0]
	same(t, asked.System, "Serve Ann.\n\nKeep {braces}.")
	var texts []string
	for _, message := range asked.Messages {
		texts = append(texts, modeltest.Text(message.Content))
	}
	if all := strings.Join(texts, "|"); len(texts) != 5 || !strings.HasPrefix(all, "one|") || !strings.Contains(texts[2], "seen") || !strings.HasSuffix(all, "|two|say three") {
		t.Errorf("the model got %q", texts)
	}
	same(t, asked.Messages[4].Content[0].Type, pluginapi.ImageBlock)
	s.call(200, "GET", "/v1/sessions", "").has(`"sessions":[]`)

	s.with(userHeader, "bob").call(200, "POST", chatPath, chatBody("hi", `, "user": "ann"`))
	same(t, model.Requests()[1].System, "Serve .")
}

func TestAChatRequestThatCannotBeMetSaysWhy(t *testing.T) {
	s, model := plain(t, Options{MaxBody: 1 << 20})
	content := func(part string) string { return `{"messages": [{"role": "user", "content": [` + part + `]}]}` }
	for body, want := range map[string]string{
		chatBody("hi", `, "tools": [{"type": "function"}]`):                      "runs its own tools",
		chatBody("hi", `, "n": 2`):                                               "one answer",
		chatBody("hi", `, "n": "2"`):                                             "a whole number",
		chatBody("hi", `, "response_format": {"type": "json_schema"}`):           "no json_schema.schema",
		chatBody("hi", `, "response_format": {"type": "yaml"}`):                  "json_object",
		chatBody("hi", `, "stream": true, "state": [{"op": "mul", "key": "a"}]`): "unknown op",
		chatBody(" ", ""): "not empty",
		`{"messages": [{"role": "assistant", "content": "hi"}]}`:                   "must end with",
		`{"messages": [{"role": "robot"}]}`:                                        "robot",
		`{"messages": [` + strings.Repeat(`{},`, maxClientMessages) + `{}]}`:       "the limit is 10000",
		content(strings.Repeat("0,", maxValues) + "0"):                             "the limit is 250000",
		content(`{"type": "input_audio"}`):                                         "input_audio",
		content(`{"type": "image_url", "image_url": {"url": "` + s.url + `/a"}}`):  "fetches no file",
		content(`{"type": "file", "file": {"file_data": "data:text/plain,Test"}}`): "not base64",
		content(`{"type": "image_url", "image_url": {"url": "data:;base64,!"}}`):   "not base64",
		content(`{"type": "image_url", "image_url": {"url": "data:,!"}}`):          "not base64",
		content(`{"type": "file", "file": {"file_id": "file-1"}}`):                 "stores no upload",
	} {
		s.call(400, "POST", chatPath, body).has(want, "invalid_request_error")
	}
	s.call(413, "POST", chatPath, chatBody(strings.Repeat("a", 1<<20), ""))
	if len(model.Requests()) > 0 {
		t.Error("a refused request reached the model")
	}
	s.call(200, "POST", chatPath, chatBody(`"`+strings.Repeat(",", maxValues), ""))
	s.call(200, "POST", chatPath, chatBody("hi", `, "tools": [{"type": "function"}], "tool_choice": "none"`))
	same(t, s.call(500, "POST", chatPath, chatBody("fail", `, "stream": true`)).header.Get(shouldRetryHeader), "false")
}

const stumbling = `
[[reply]]
text = "Half a"
error = "transient"
[[reply]]
reasoning = "Hm."
text = "Let me look."
tools = [{ name = "missing", input = {} }]
[[reply]]
text = "Nothing there."
`

func TestAChatStreamMarksWhatWasWithdrawnOrCut(t *testing.T) {
	stream := scripted(t, "", stumbling).events(chatPath, chatBody("hi", `, "stream": true, "stream_options": {"include_usage": true}`))
	same(t, chatText(stream), "Half a\n\n[That reply was withdrawn. Another follows.]\n\nLet me look.\n\nNothing there.")
	stream.has(`"reasoning_content":"Hm."`, `"finish_reason":"stop"`, `"choices":[],`, `"total_tokens"`, "data: [DONE]")

	scripted(t, "[agent]\nmax_cycles = 1", stumbling).call(200, "POST", chatPath, chatBody("hi", "")).has(`"finish_reason":"length"`)
	scripted(t, "", "[[reply]]\ntext = 'Half a'\nerror = 'fatal'").events(chatPath, chatBody("hi", `, "stream": true`)).has(`"error":{`).lacks("[DONE]")
}

func TestAChatStreamWithASchemaHoldsOnlyTheAnswerThatFits(t *testing.T) {
	s := scripted(t, "", "[[reply]]\ntext = 'Sure!'\n[[reply]]\ntext = 'Here: {\"a\": 1}'")
	same(t, chatText(s.events(chatPath, chatBody("hi", `, "stream": true, "response_format": {"type": "json_object"}`))), `{"a":1}`)
}

func TestEveryProtocolCountsTowardsTheLimitOfTurns(t *testing.T) {
	s, _ := plain(t, Options{MaxTurns: 1})
	for path, body := range map[string]string{chatPath: chatBody("hold", `, "stream": true`), "/ag-ui": aguiBody("t", "hold", "")} {
		ctx, hangUp := context.WithCancel(t.Context())
		_, response := s.send(ctx, "POST", path, body)
		s.awaitTurns(1)
		s.call(429, "POST", chatPath, chatBody("hi", "")).has("rate_limit_error")
		s.call(429, "POST", "/ag-ui", aguiBody("u", "hi", ""))
		for _, method := range []string{"SendMessage", "SendStreamingMessage"} {
			same(t, s.call(429, "POST", "/a2a", rpc(method, a2aMessage("hi", ""))).header.Get("Retry-After"), "1")
		}
		hangUp()
		response.Body.Close()
		s.awaitTurns(0)
	}
}

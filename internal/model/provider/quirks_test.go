package provider

import (
	"testing"

	"github.com/agenthost/agenthost/internal/config"
	"github.com/agenthost/agenthost/internal/model"
	"github.com/agenthost/agenthost/pluginapi"
	"github.com/agenthost/agenthost/test/modeltest"
)

func once(cfg config.Model) config.Model {
	cfg.MaxAttempts = 1
	return cfg
}

var viaResponses = config.Model{Provider: "openai", ID: gpt.ID, API: "responses", MaxAttempts: 1}

const halfAnAnswer = `{"choices":[{"delta":{"content":"The total is 1"}}]}`

func TestAFailureInMidStreamIsNoAnswer(t *testing.T) {
	for _, failure := range []modeltest.Event{
		{Data: `{"object":"error","message":"engine died","code":500}`},
		{Name: "error", Data: `{"message":"engine died","code":504}`},
		{Name: "error", Data: `engine died`},
		{Data: "{}\n\nerror: {\"code\":500,\"message\":\"engine died\"}"},
		{Data: `{"choices":[{"delta":{},"error":{"code":502,"message":"engine died"}}]}`},
		{Data: `{"choices":[{"finish_reason":"error","error":"engine died"}]}`},
	} {
		stream := reply{Events: []modeltest.Event{{Data: halfAnAnswer}, failure, {Data: "[DONE]"}}}
		newRig(t, once(gpt), stream).fail(model.Transient, "engine died")
	}
	equal(t, "no error", newRig(t, gpt, chunks(halfAnAnswer, `{"choices":[{"finish_reason":"stop","error":null}]}`)).ask().StopReason, pluginapi.StopEndTurn)
	newRig(t, once(haiku), typed(`{"error":{"message":"engine died"}}`, `{"type":"message_stop"}`)).fail(model.Transient, "engine died")
	newRig(t, viaResponses, typed(`{"type":"response.failed","response":{"error":null}}`)).fail(model.Transient, "no cause")
}

func TestAClosingSuccessUndoesNoFailure(t *testing.T) {
	ends := func(reason string) reply {
		return chunks(halfAnAnswer, `{"choices":[{"finish_reason":"`+reason+`"}]}`, finished, "[DONE]")
	}
	equal(t, "length", newRig(t, gpt, ends("length")).ask().StopReason, pluginapi.StopMaxTokens)
	equal(t, "a placeholder", newRig(t, gpt, ends("null")).ask().StopReason, pluginapi.StopEndTurn)
	newRig(t, once(gpt), ends("error")).fail(model.Transient, "unusable")

	completed := func(fields string) reply {
		return typed(`{"type":"response.output_text.delta","delta":"1"}`, `{"type":"response.completed","response":{`+fields+`}}`)
	}
	cut := completed(`"status":"incomplete","incomplete_details":{"reason":"max_output_tokens"}`)
	equal(t, "incomplete", newRig(t, viaResponses, cut).ask().StopReason, pluginapi.StopMaxTokens)
	newRig(t, viaResponses, completed(`"status":"failed","error":{"message":"engine died"}`)).fail(model.Transient, "engine died")
}

func TestResponsesLosesNoCallAndNoArgument(t *testing.T) {
	item := func(id, arguments string) string {
		return `{"type":"function_call","call_id":"` + id + `","name":"f","arguments":"` + arguments + `"}`
	}
	event := func(kind, item string) string {
		return `{"type":"response.output_item.` + kind + `","output_index":0,"item":` + item + "}"
	}
	end := func(output string) string {
		return `{"type":"response.completed","response":{"output":[` + output + "]}}"
	}
	const one, two = `{\"n\":1}`, `{\"n\":2}`
	for name, events := range map[string][]string{
		"in added":          {event("added", item("a", one)), event("added", item("b", two)), end("")},
		"in done":           {event("done", item("a", one)), event("done", item("b", two)), end("")},
		"interleaved":       {event("added", item("a", "")), event("added", item("b", "")), event("done", item("b", two)), end(item("a", one))},
		"in the summary":    {event("done", item("a", one)), end(item("renamed", one) + "," + item("b", two))},
		"renamed when done": {event("added", item("a", "")), event("done", item("renamed", one)), end(item("x", one) + "," + item("b", two))},
		"in arguments.done": {
			event("added", item("a", "")), `{"type":"response.function_call_arguments.done","output_index":0,"arguments":"` + one + `"}`,
			event("added", item("b", two)), end(""),
		},
	} {
		equal(t, name, newRig(t, viaResponses, typed(events...)).ask().Content, []block{call("a", "f", `{"n":1}`), call("b", "f", `{"n":2}`)})
	}
	twice := typed(`{"type":"response.output_text.delta","output_index":0,"delta":"Hm."}`, `{"type":"response.output_text.delta","output_index":1,"delta":"42"}`, end(""))
	equal(t, "two messages", newRig(t, viaResponses, twice).ask().Content, []block{text("Hm."), text("\n\n42")})
}

func TestCallsInOtherForms(t *testing.T) {
	const whole = `{"tool_calls":[{"index":0,"id":"a","function":{"name":"f","arguments":"{\"n\":1}"}}]}`
	want := []block{call("a", "f", `{"n":1}`)}
	equal(t, "sent twice", newRig(t, gpt, deltas(whole, whole)).ask().Content, want)
	equal(t, "as a message", newRig(t, gpt, chunks(`{"choices":[{"message":`+whole+`}]}`, "[DONE]")).ask().Content, want)
	repeated := chunks(halfAnAnswer, `{"choices":[{"message":{"content":"The total is 1"}}]}`, "[DONE]")
	equal(t, "a message after its deltas", newRig(t, gpt, repeated).ask().Content, []block{text("The total is 1")})
	old := newRig(t, gpt, deltas(`{"function_call":{"name":"f","arguments":"{\"n\":"}}`, `{"function_call":{"arguments":"1}"}}`)).ask().Content
	equal(t, "function_call", old, []block{call(old[0].ID, "f", `{"n":1}`)})
	equal(t, "announced alone", newRig(t, gpt, chunks(halfAnAnswer, `{"choices":[{"finish_reason":"tool_calls"}]}`)).ask().CallMissing, true)

	start := func(input string) reply {
		return typed(`{"type":"content_block_start","content_block":{"type":"tool_use","id":"a","name":"f","input":`+input+`}}`, `{"type":"message_stop"}`)
	}
	equal(t, "a block that never ends", newRig(t, haiku, start(`{"n":1}`)).ask().Content, want)
	newRig(t, once(haiku), start("{}")).fail(model.Transient, "cut")
}

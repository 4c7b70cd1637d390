package provider

import (
	"bytes"
	"encoding/json"
	"strings"
	"testing"

	"github.com/agenthost/agenthost/internal/config"
	"github.com/agenthost/agenthost/internal/model"
	"github.com/agenthost/agenthost/pluginapi"
	"github.com/agenthost/agenthost/test/modeltest"
)

func compatible(id string) config.Model { return config.Model{Provider: "openai", ID: id} }

func always(r reply) modeltest.Script { return func(*modeltest.Request) reply { return r } }

var looksUp = reply{Reasoning: "Hm.", Text: "Looking.", Calls: []modeltest.Call{{Name: "lookup", Input: `{"word":"a","n":1152921504606846979}`}}}

// With no setting, a known model is never refused, whatever the conversation holds.
func TestKnownModelsNeedNoConcession(t *testing.T) {
	forEach(t, append([]config.Model{
		{Provider: "anthropic", ID: "claude-opus-5", Temperature: new(0.5), ReasoningTokens: 2000},
		{Provider: "bedrock", ID: "global.anthropic.claude-sonnet-5", Temperature: new(0.5), Effort: "max"},
		{Provider: "bedrock", ID: "us.amazon.nova-micro-v1:0"},
		{Provider: "openai", ID: "gpt-6-astra", API: "responses", Temperature: new(0.5)},
		{Provider: "openai", ID: "gpt-4o", API: "responses", Effort: "high"},
		compatible("deepseek-v4-pro"), compatible("deepseek-chat"), compatible("moonshotai/Kimi-K2-Instruct"), compatible("mistral-medium-latest"), luna, llama,
	}, allModels...), func(t *testing.T, cfg config.Model) {
		r := scriptedRig(t, cfg, always(looksUp))
		log := []message{user(text("Hi"), picture()), assistant(text("Hello")), user(text("Go")), assistant(call("other:1", "lookup", "{}")), user(result("other:1", picture()))}
		for range 2 {
			got := r.ask(stored(t, log)...)
			contains(t, string(got.Content[len(got.Content)-1].JSON), "1152921504606846979")
			log = append(log, answer(got)...)
		}
		r.ask(stored(t, append(log[:len(log)-1], user(text("Stop"))))...)
		equal(t, "requests", len(r.server.Requests()), 3)
	})
}

func TestResponsesCarriesReasoningAndPhase(t *testing.T) {
	r := newRig(t, luna, looksUp, reply{Text: "Done.", Usage: pluginapi.Usage{InputTokens: 9, OutputTokens: 2, CacheReadTokens: 4, CacheWriteTokens: 3}})
	log := stored(t, append(request().Messages, answer(r.ask())...))
	equal(t, "streamed", r.streamed(model.DeltaReasoning)+r.streamed(model.DeltaText), "Hm.Looking.")
	equal(t, "usage", r.ask(log...).Usage, pluginapi.Usage{InputTokens: 9, OutputTokens: 2, CacheReadTokens: 4, CacheWriteTokens: 3})
	contains(t, r.field("input"), `{"type":"reasoning","id":"rs_test","summary":[{"type":"summary_text","text":"Hm."}],"encrypted_content":"gpt-6-luna thought: Hm."}`, `"phase":"commentary"`)

	for _, other := range []config.Model{{Provider: "openai", ID: "gpt-6-sol", API: "responses"}, {Provider: "openai", ID: luna.ID, Effort: "none"}, haiku} {
		r := newRig(t, other, reply{})
		r.ask(log...)
		equal(t, "reasoning sent to "+other.ID, bytes.Contains(r.seen().Raw, []byte("Hm.")), false)
	}

	// With no summary asked for, the item is all that there is.
	r = newRig(t, luna, chunks(
		`{"type":"response.output_item.done","output_index":0,"item":{"type":"reasoning","id":"rs_1","summary":[],"encrypted_content":"gpt-6-luna thought: x"}}`,
		`{"type":"response.output_item.done","output_index":1,"item":{"type":"function_call","call_id":"a","name":"lookup","arguments":"{}"}}`,
		`{"type":"response.completed","response":{}}`), reply{},
		chunks(`{"type":"response.failed","response":{"error":{"code":"context_length_exceeded","message":"no"}}}`))
	r.ask(stored(t, append(request().Messages, answer(r.ask())...))...)
	contains(t, r.field("input"), `"id":"rs_1","summary":[]`)
	r.fail(model.Overflow)
}

func TestEffortInEachModelsTerms(t *testing.T) {
	for want, cfg := range map[string]config.Model{
		`"reasoning":{"effort":"high","summary":"auto"}`: luna,
		`"reasoning_effort":"high"`:                      qwen,
		`"budget_tokens":16384`:                          haiku,
		`"output_config":{"effort":"high"}`:              {Provider: "anthropic", ID: "claude-sonnet-4-6"},
		`"outputConfig":{"effort":"high"}`:               {Provider: "bedrock", ID: "us.anthropic.claude-opus-4-7"},
		`"maxReasoningEffort":"high"`:                    {Provider: "bedrock", ID: "us.amazon.nova-2-lite-v1:0"},
	} {
		cfg.Effort = "high"
		r := newRig(t, cfg, reply{})
		r.ask()
		contains(t, string(r.seen().Raw), want)
	}
}

func TestHeadersAndGuardrail(t *testing.T) {
	forEach(t, allModels, func(t *testing.T, cfg config.Model) {
		cfg.Headers, cfg.Guardrail = map[string]string{"anthropic-beta": "a, b", "X-Team": "red"}, config.Guardrail{ID: "g1", Version: "2"}
		r := newRig(t, cfg, reply{})
		r.ask()
		if equal(t, "header", r.seen().Header.Get("X-Team"), "red"); cfg.Provider == "bedrock" {
			contains(t, string(r.seen().Raw), `"anthropic_beta":["a","b"]`, `"guardrailIdentifier":"g1"`, `"guardrailVersion":"2"`)
		}
	})
}

func TestAnUnknownReasonIsNoSuccess(t *testing.T) {
	forEach(t, append([]config.Model{llama}, protocols...), func(t *testing.T, cfg config.Model) {
		cfg.MaxAttempts = 1
		for reason, kind := range map[string]model.ErrorKind{"pause_turn": model.Fatal, "moon_phase": model.Fatal, "schema_enforcement_failed": model.Transient, "network_error": model.Transient} {
			newRig(t, cfg, reply{Calls: looksUp.Calls, Stop: pluginapi.StopReason(reason)}).fail(kind, reason)
		}
		equal(t, "complete", newRig(t, cfg, reply{Text: "a", Stop: "COMPLETE"}).ask().StopReason, pluginapi.StopEndTurn)
		equal(t, "sensitive", newRig(t, cfg, reply{Text: "a", Stop: "sensitive"}).ask().StopReason, pluginapi.StopContentFiltered)
		equal(t, "model_length", newRig(t, cfg, reply{Text: "a", Stop: "model_length"}).ask().StopReason, pluginapi.StopMaxTokens)
	})
}

func TestOpenRoutersDetailsGoBackWhole(t *testing.T) {
	r := newRig(t, compatible("anthropic/claude-haiku-4.5"), deltas(
		`{"reasoning":"H","reasoning_details":[{"type":"reasoning.text","text":"H","format":"f","index":0}]}`,
		`{"reasoning_details":[{"type":"reasoning.text","text":"m\"","index":0}]}`,
		`{"reasoning_details":[{"type":"reasoning.text","signature":"sig","index":0},{"type":"reasoning.encrypted","data":"x","id":"r","index":1}]}`,
		`{"tool_calls":[{"id":"a","function":{"name":"f"}}]}`), reply{})
	got := r.ask()
	equal(t, "reasoning", r.streamed(model.DeltaReasoning), `Hm"`)
	r.ask(stored(t, append(request().Messages, answer(got)...))...)
	contains(t, r.field("messages"), `"reasoning_details":[{"format":"f","index":0,"signature":"sig","text":"Hm\"","type":"reasoning.text"},{"data":"x","id":"r","index":1,"type":"reasoning.encrypted"}]`)
}

func TestPDFs(t *testing.T) {
	pdf := func(body string) message {
		return user(text("Read"), block{Type: pluginapi.DocumentBlock, Format: "pdf", Name: "a", Data: []byte("%PDF-1.7\n" + body)})
	}
	forEach(t, []config.Model{claude, haiku}, func(t *testing.T, cfg config.Model) {
		r := scriptedRig(t, cfg, always(reply{}))
		r.ask(pdf("1 0 obj <</Type /Pages /Count 100>> endobj" + strings.Repeat(" ", 6e6)))
		equal(t, "documents", count(r.seen().Messages, pluginapi.DocumentBlock), 1)
		equal(t, "citations", bytes.Contains(r.seen().Raw, []byte(`"citations":{"enabled":true}`)), cfg.Provider == "bedrock")
		r.ask(pdf("1 0 obj <</Type /Pages /Count 101/Kids []>> endobj"))
		r.ask(pdf("trailer <</Encrypt 5 0 R>>"))
		contains(t, strings.Join(r.notes, "\n"), "it has 101 pages", "it is encrypted")
	})
	cited := newRig(t, claude, named(
		"contentBlockDelta", `{"contentBlockIndex":0,"delta":{"text":"It is "}}`,
		"contentBlockDelta", `{"contentBlockIndex":1,"delta":{"citation":{"title":"a"}}}`,
		"contentBlockDelta", `{"contentBlockIndex":1,"delta":{"text":"blue."}}`,
		"messageStop", `{"stopReason":"end_turn"}`))
	equal(t, "a cited answer", cited.ask().Content, []block{text("It is blue.")})
}

func TestOddSchemasAreAdapted(t *testing.T) {
	schemas := map[string]string{
		`{"type":"object"}`: `"properties":{}`,
		`{"type":"object","if":{"required":["k"]},"then":{"properties":{"x":{}}}}`:                                                                         `"properties":{"x":{}}`,
		`{"type":"object","properties":{"tags":{"type":"array"},"id":{"enum":[1152921504606846979]}}}`:                                                     `[1152921504606846979]`,
		`{"anyOf":[{"properties":{"id":{"type":"integer"},"k":{"const":"a"}},"required":["k","id"]},{"properties":{"k":{"const":"b"}},"required":["k"]}]}`: `"k":{"anyOf":[{"const":"a"},{"const":"b"}]}},"required":["k"]`,
		`{"allOf":[{"$ref":"#/$defs/a"}],"not":{"required":["z"]},"$defs":{"a":{"properties":{"x":{"type":"string"}},"required":["x"]}}}`:                  `"required":["x"],"type":"object"}`,
		`{"type":"object","properties":{"s":{"type":"string","pattern":"^\\p{L}+(?!x)$"}}}`:                                                                `It must match`,
		`{"type":"object","properties":{"z":{"pattern":"^a$"},"a":true}}`:                                                                                  `{"z":{"pattern":"^a$"},"a":true}`,
	}
	forEach(t, protocols, func(t *testing.T, cfg config.Model) {
		for schema, want := range schemas {
			r := newRig(t, cfg, reply{})
			r.send(&model.Request{Tools: []model.Tool{{Name: "odd", Schema: json.RawMessage(schema)}}})
			contains(t, string(r.seen().Tools[0].Schema), want)
		}
		r := newRig(t, cfg, reply{})
		r.send(&model.Request{Tools: []model.Tool{lookup, {Name: "odd", Schema: json.RawMessage(`{"anyOf":[{"properties":{"a":{}}},{"properties":{"b":{"$ref":"#/anyOf/0"}}}]}`)}}})
		equal(t, "tools", len(r.seen().Tools), 1)
		contains(t, r.notes[0], "left out the tool odd")
	})
}

func TestRenamedKeysAreMappedBack(t *testing.T) {
	const (
		schema = `{"type":"object","required":["filter[city]"],"$defs":{"row":{"properties":{"$top":{}}}},"properties":{
			"filter[city]":{"type":"string"},"filter_city":{},"都市":{},"rows":{"type":"array","items":{"$ref":"#/$defs/row"}},"free":{"type":"object"}}}`
		models = `{"_2":"b","filter_city":"c","filter_city_2":"a","free":{"top":2},"rows":[{"top":1152921504606846979}]}`
		tools  = `{"filter[city]":"a","filter_city":"c","free":{"top":2},"rows":[{"$top":1152921504606846979}],"都市":"b"}`
	)
	forEach(t, []config.Model{claude, haiku}, func(t *testing.T, cfg config.Model) {
		r := scriptedRig(t, cfg, always(reply{Calls: []modeltest.Call{{Name: "find", Input: models}}}))
		req := &model.Request{Messages: request().Messages, Tools: []model.Tool{{Name: "find", Schema: json.RawMessage(schema)}}}
		got := r.send(req)
		contains(t, string(r.seen().Tools[0].Schema), `"required":["filter_city_2"]`, `"title":"都市"`)
		equal(t, "arguments", string(got.Content[0].JSON), tools)
		req.Messages = append(req.Messages, answer(got)...)
		r.send(req)
		equal(t, "history", string(r.seen().Messages[1].Content[0].JSON), models)
	})
}

func TestTheDefaultLimitOnAReply(t *testing.T) {
	small := compatible("gpt-oss-20b")
	small.ContextTokens = 32_768
	for want, cfg := range map[int]config.Model{32_000: haiku, 10_000: nova, 4096: compatible("unheard-of"), 8192: small} {
		r := newRig(t, cfg, reply{})
		r.ask()
		equal(t, cfg.ID, r.seen().MaxTokens, want)
	}
}

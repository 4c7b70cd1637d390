package provider

import (
	"bytes"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/agenthost/agenthost/internal/config"
	"github.com/agenthost/agenthost/internal/model"
	"github.com/agenthost/agenthost/pluginapi"
	"github.com/agenthost/agenthost/test/modeltest"
)

// refusing turns down each request that holds some text.
func refusing(sent, words string) modeltest.Script {
	return func(r *modeltest.Request) reply {
		if bytes.Contains(r.Raw, []byte(sent)) || strings.Contains(r.Path, sent) {
			return reply{Fault: modeltest.Invalid, Message: words}
		}
		return looksUp
	}
}

func TestARefusedThingIsLeftOutAndRemembered(t *testing.T) {
	unknown, thinking := compatible("unheard-of"), luna
	unknown.Temperature, unknown.Effort, thinking.Effort = new(0.5), "low", "low"
	for _, c := range []struct {
		cfg               config.Model
		sent, words, note string
	}{
		{unknown, "stream_options", "Extra inputs are not permitted: stream_options", "stream_options"},
		{unknown, `"stream":true`, "Streaming is not supported for this deployment", "stream"},
		{haiku, `"stream":true`, "stream must be false", "stream"},
		{luna, `"stream":true`, "Your organization must be verified to stream this model.", "stream"},
		{nova, "converse-stream", "This model doesn't support tool use in streaming mode.", "stream"},
		{unknown, "image_url", "No endpoints found that support image input", "images"},
		{unknown, "image_url", "unheard-of is not a multimodal model", "images"},
		{unknown, "image_url", "Images are not supported. For more information, ask us.", "images"},
		{nova, `"image"`, "This model doesn't support the image content block that you provided.", "images"},
		{unknown, "file_data", "unknown variant `file`, expected `text`", "documents"},
		{unknown, "file_data", "unknown variant `file`, expected `text` or `image_url`", "documents"},
		{unknown, "temperature", "temperature is not supported on provisioned models: see the documentation", "temperature"},
		{unknown, "temperature", "Only the default temperature is allowed", "temperature"},
		{unknown, "reasoning_effort", `"unheard-of" does not support thinking`, "effort"},
		{thinking, `"auto"}`, "Your organization must be verified to generate reasoning summaries.", "will not show"},
		{unknown, `"max_tokens"`, "Use 'max_completion_tokens' instead.", "max_completion_tokens"},
		{compatible("gemini-9"), "32000", "Invalid max_tokens value, the valid range of max_tokens is [1, 8192]", "at most 8192"},
		{compatible("glm-5"), "32000", "`max_tokens` must be less than or equal to `8192`, which is less than the `context_window`", "at most 8192"},
		{claude, "cachePoint", "Your request did not allow prompt caching.", "cache points"},
		{gpt, `"description":"Look`, "Invalid schema for function 'lookup': the image format is unknown", "the tool lookup"},
		{gpt, `"description":"Look`, "Invalid schema for function 'lookup': In context=('properties', 'limit'), a type is missing", "the tool lookup"},
		{haiku, `"description":"Look`, "tools.0.custom.input_schema: JSON schema is invalid", "the tool lookup"},
		{config.Model{Provider: "anthropic", ID: "gateway-opus-5", ReasoningTokens: 2000}, "never", "", "gets an effort"},
		{config.Model{Provider: "bedrock", ID: nova.ID, MaxTokens: 50_000}, "never", "", "at most 10000"},
		{compatible("gpt-6-luna"), "never", "", `api = "responses"`},
	} {
		t.Run(c.note, func(t *testing.T) {
			r := scriptedRig(t, c.cfg, refusing(c.sent, c.words))
			prompt := user(text("Hi"), picture(), block{Type: pluginapi.DocumentBlock, Format: "pdf", Name: "a", Data: []byte("%PDF")})
			if c.cfg.API != "" { // an image's detail is "auto" too
				prompt = user(text("Hi"))
			}
			for range 2 {
				got := r.ask(prompt)
				equal(t, "text", r.streamed(model.DeltaText), "Looking.")
				contains(t, string(got.Content[len(got.Content)-1].JSON), "1152921504606846979")
			}
			equal(t, "requests", len(r.server.Requests()), 3)
			told := slices.DeleteFunc(r.notes, func(note string) bool { return !strings.HasPrefix(note, r.Name()) })
			if len(told) != 1 || !strings.Contains(told[0], c.note) {
				t.Errorf("the user was told %q", told)
			}
		})
	}
}

func TestAConcessionThatDoesNotHelpIsForgotten(t *testing.T) {
	refusal := reply{Fault: modeltest.Invalid, Message: "streaming is not supported"}
	r := newRig(t, gpt, refusal, refusal, reply{})
	r.fail(model.Fatal, "streaming")
	r.ask()
	equal(t, "streams again", r.seen().Stream, true)
	equal(t, "notes", r.notes, nil)

	r = newRig(t, gpt, reply{Fault: modeltest.Invalid, Message: "Unsupported image format: it could not be decoded"})
	_, err := r.try(request(user(picture())))
	wantFailure(t, err, model.Fatal, "decoded")

	astra := newRig(t, compatible("gpt-6-astra"))
	astra.fail(model.Fatal, `api = "responses"`)
}

func TestWhatARefusalOnlyMentionsIsKept(t *testing.T) {
	cfg := compatible("unheard-of")
	cfg.Effort = "low"
	r := scriptedRig(t, cfg, refusing(`"stream":true`, "Streaming is not supported for multimodal reasoning models"))
	r.ask(user(picture()))
	contains(t, string(r.seen().Raw), "image_url", "reasoning_effort")
	equal(t, "notes", r.notes, []string{r.Name() + " refuses to stream, so its replies come whole"})

	cfg.Temperature = new(0.5)
	r = scriptedRig(t, cfg, func(r *modeltest.Request) reply {
		const words = "temperature and reasoning_effort are not supported"
		if refusal := refusing("temperature", words)(r); refusal.Message != "" {
			return refusal
		}
		return refusing("effort", words)(r)
	})
	r.ask()
	equal(t, "notes of two things", len(r.notes), 2)
}

func TestOurOwnLimitGivesWay(t *testing.T) {
	for words, status := range map[string]int{
		"'max_tokens' is too large: 32000. The maximum context length is 32768 and your request has 900 input tokens": 400,
		"Please reduce the length of the messages or completion.":                                                     400,
		"Request too large for this model on tokens per min (TPM): Limit 30000, Requested 32010.":                     429,
		"This request requires more credits, or fewer max_tokens.":                                                    402,
	} {
		refusal, cfg := reply{Status: status, Message: words}, compatible("glm-5")
		r := newRig(t, cfg, refusal, reply{})
		r.ask()
		equal(t, "limit after "+words, r.seen().MaxTokens, 4096)

		cfg.MaxTokens, cfg.MaxAttempts = 32_000, 1
		if _, err := newRig(t, cfg, refusal).try(request()); err == nil {
			t.Errorf("the user's own limit gave way to %s", words)
		}
	}
}

func TestChatStandsInForResponsesThatWereNotAskedFor(t *testing.T) {
	server := modeltest.Serve(t, modeltest.Config{Protocol: modeltest.OpenAI, Script: refusing("/responses", "This model is not supported with the Responses API.")})
	cfg := config.Model{Provider: "openai", ID: gpt.ID, BaseURL: server.URL + "/responses"}
	r := &rig{Client: open(t, cfg, server.Env()...), t: t, server: server}
	r.ask()
	contains(t, r.seen().Path+r.notes[0], "/chat/completions", "refuses the Responses API")
	cfg.API = "responses"
	r.Client = open(t, cfg, server.Env()...)
	r.fail(model.Fatal, "not supported")
}

func TestAFamilysNameDoesNotCostAnAttachment(t *testing.T) {
	r := newRig(t, config.Model{Provider: "ollama", ID: "llava-llama3:8b"}, reply{})
	r.ask(user(picture()))
	equal(t, "images", count(r.seen().Messages, pluginapi.ImageBlock), 1)
	r = newRig(t, compatible("openai/gpt-oss-120b"), reply{})
	r.ask(user(block{Type: pluginapi.DocumentBlock, Format: "pdf", Name: "a", Data: []byte("%PDF")}))
	equal(t, "documents", count(r.seen().Messages, pluginapi.DocumentBlock), 1)
}

func TestFallback(t *testing.T) {
	for name, c := range map[string]struct {
		fault reply
		tries int
	}{
		"down":     {reply{Text: "void", Fault: modeltest.Cut}, 2},
		"no quota": {reply{Status: 429, Message: `{"error":{"message":"pay","code":"insufficient_quota"}}`}, 1},
		"later":    {reply{Fault: modeltest.Throttled, RetryAfter: time.Minute}, 1},
	} {
		t.Run(name, func(t *testing.T) {
			gone, spare := modeltest.New(t, modeltest.OpenAI), modeltest.Serve(t, modeltest.Config{Protocol: modeltest.Anthropic, Script: always(looksUp)})
			gone.Close()
			cfg := gpt
			cfg.Fallback = []config.Model{{Provider: "openai", ID: "gone", BaseURL: gone.URL}, {Provider: "anthropic", ID: haiku.ID, BaseURL: spare.URL}}
			r := scriptedRig(t, cfg, always(c.fault))
			for range 2 {
				equal(t, "author", r.ask().Content[0].Origin.Model, "anthropic:"+haiku.ID)
				contains(t, r.streamed(model.DeltaFallback), "openai:gpt-4o is unavailable", "openai:gone is unavailable", "falling back to anthropic:"+haiku.ID)
			}
			equal(t, "tries", len(r.server.Requests()), c.tries)
			r.wake()
			r.ask()
			equal(t, "tries after its rest", len(r.server.Requests()), 2*c.tries)
		})
	}
	cfg := gpt
	cfg.Fallback = []config.Model{qwen}
	r := newRig(t, cfg, reply{Fault: modeltest.Denied}, reply{Status: 402})
	r.fail(model.Fatal, "OPENAI_API_KEY")
	_, err := r.try(request(user(text(strings.Repeat("word ", 5000)))))
	wantFailure(t, err, model.Overflow, "the fallback ollama:qwen3 has a context of 4096")
}

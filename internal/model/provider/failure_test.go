package provider

import (
	"context"
	"encoding/json"
	"errors"
	"testing"
	"time"

	"github.com/agenthost/agenthost/internal/config"
	"github.com/agenthost/agenthost/internal/model"
	"github.com/agenthost/agenthost/test/modeltest"
)

func TestFaultsAreRetriedAndTheirOutputDiscarded(t *testing.T) {
	forEach(t, protocols, func(t *testing.T, cfg config.Model) {
		for name, fault := range map[string]reply{
			"throttled":             {Fault: modeltest.Throttled},
			"unavailable":           {Fault: modeltest.Unavailable},
			"throttled midstream":   {Fault: modeltest.Throttled, MidStream: true},
			"unavailable midstream": {Fault: modeltest.Unavailable, MidStream: true},
			"cut":                   {Fault: modeltest.Cut},
			"half a frame":          {Fault: modeltest.HalfFrame},
			"dropped":               {Fault: modeltest.Drop},
			"no events":             {Events: []modeltest.Event{}},
			"a gateway's page":      {Status: 502, Message: "<html>Bad Gateway</html>"},
			"timeout":               {Status: 408},
			"conflict":              {Status: 409},
		} {
			t.Run(name, func(t *testing.T) {
				fault.Text = "void"
				r := newRig(t, cfg, fault, reply{Text: "z"})
				equal(t, "reply", r.ask().Content, []block{text("z")})
				equal(t, "delta before the good reply", r.deltas[len(r.deltas)-2].Kind, model.DeltaRetry)
				equal(t, "second request", r.seen().Raw, r.server.Requests()[0].Raw)
			})
		}
	})
}

func TestThereIsOneRetryLayer(t *testing.T) {
	forEach(t, protocols, func(t *testing.T, cfg config.Model) {
		r := scriptedRig(t, cfg, func(*modeltest.Request) reply { return reply{Fault: modeltest.Throttled} })
		r.fail(model.Throttled, "Too many tokens", "gave up after 6 attempts")
		equal(t, "requests", len(r.server.Requests()), 6)
	})
}

func TestRefusalsAreNotRetried(t *testing.T) {
	forEach(t, protocols, func(t *testing.T, cfg config.Model) {
		for _, midStream := range []bool{false, true} {
			for fault, kind := range map[modeltest.Fault]model.ErrorKind{modeltest.Overflow: model.Overflow, modeltest.Invalid: model.Fatal} {
				r := newRig(t, cfg, reply{Fault: fault, MidStream: midStream})
				r.fail(kind)
				equal(t, "requests", len(r.server.Requests()), 1)
			}
		}
		remedy := map[string]string{"bedrock": "bedrock:InvokeModelWithResponseStream", "openai": "OPENAI_API_KEY", "anthropic": "ANTHROPIC_API_KEY"}
		newRig(t, cfg, reply{Fault: modeltest.Denied}).fail(model.Fatal, remedy[cfg.Provider])
		newRig(t, cfg, reply{Status: 501}).fail(model.Fatal, "501")
	})
}

// Gateways relay other providers' words, without their codes.
func TestEveryProviderKnowsEveryOverflow(t *testing.T) {
	forEach(t, protocols, func(t *testing.T, cfg config.Model) {
		cfg.MaxAttempts = 1
		for _, words := range []string{
			"Input is too long for requested model.",
			"input length and `max_tokens` exceed context limit: 199000 + 4096 > 200000",
			"The model returned the following errors: too many total text bytes",
			"PROMPT IS TOO LONG: 210000 tokens > 200000 maximum",
			"The model's maximum context length is 8192 tokens",
			"Your input exceeds the context window of this model",
			"input length exceeds context window",
			"input and output tokens exceed your context limit",
			"the prompt is longer than the context length",
			"request (3000 tokens) exceeds the available context size (2048 tokens)",
			"The input token count (1200000) exceeds the maximum number of tokens allowed",
		} {
			r := newRig(t, cfg, reply{Fault: modeltest.Invalid, Message: words}, reply{Fault: modeltest.Throttled, Message: words})
			r.fail(model.Overflow, words)
			r.fail(model.Throttled)
		}
		newRig(t, cfg, reply{Fault: modeltest.Invalid, Message: "Too many tokens in stop sequence"}).fail(model.Fatal)
		newRig(t, cfg, reply{Status: 413}).fail(model.Overflow)
	})
}

func TestIdleTimeout(t *testing.T) {
	forEach(t, protocols, func(t *testing.T, cfg config.Model) {
		cfg.IdleTimeout, cfg.MaxAttempts = 30*time.Millisecond, 1
		for _, silent := range []reply{{Delay: time.Hour}, {Text: "a", Fault: modeltest.Hang}} {
			newRig(t, cfg, silent).fail(model.Transient, "sent nothing for 30ms", "idle_timeout")
		}
	})
}

func TestWaits(t *testing.T) {
	forEach(t, protocols, func(t *testing.T, cfg config.Model) {
		r := newRig(t, cfg, reply{Fault: modeltest.Throttled, RetryAfter: 2 * time.Minute}, reply{Fault: modeltest.Throttled, RetryAfter: time.Hour})
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		_, err := r.Stream(ctx, request(), func(d model.Delta) {
			if cancel(); d.Wait < 2*time.Minute || d.Wait > 150*time.Second {
				t.Errorf("waits %s when asked for 2m", d.Wait)
			}
		})
		if !errors.Is(err, context.Canceled) {
			t.Errorf("a cancelled wait gave %v", err)
		}
		r.fail(model.Throttled, "try again in 1h")
	})
}

func TestBackoffGrowsWithJitter(t *testing.T) {
	c := &Client{firstWait: 500 * time.Millisecond}
	for _, want := range []struct {
		kind    model.ErrorKind
		attempt int
		most    time.Duration
	}{{model.Transient, 1, 500 * time.Millisecond}, {model.Transient, 4, 4 * time.Second}, {model.Throttled, 1, 4 * time.Second}, {model.Throttled, 1000, time.Minute}} {
		seen := map[time.Duration]bool{}
		for range 50 {
			wait := c.backoff(&model.Error{Kind: want.kind}, want.attempt)
			if seen[wait] = true; wait < want.most/2 || wait > want.most {
				t.Fatalf("%+v: waits %s", want, wait)
			}
		}
		if len(seen) < 10 {
			t.Errorf("%+v: no jitter", want)
		}
	}
}

func TestAServerThatIsNotRunningFailsAtOnce(t *testing.T) {
	forEach(t, []config.Model{claude, gpt, qwen, haiku}, func(t *testing.T, cfg config.Model) {
		r := newRig(t, cfg)
		r.server.Close()
		r.fail(model.Fatal, "no model server is running at 127.0.0.1:", "start it")
		equal(t, "retries", len(r.deltas), 0)
	})
}

func TestOpenNamesWhatIsWrong(t *testing.T) {
	for want, cfg := range map[string]config.Model{
		"set OPENAI_API_KEY":      gpt,
		"set ANTHROPIC_API_KEY":   haiku,
		"set GROQ_KEY":            {Provider: "openai", BaseURL: "http://127.0.0.1:1/v1", APIKeyEnv: "GROQ_KEY"},
		"PASTED holds a line":     {Provider: "openai", APIKeyEnv: "PASTED"},
		"correct base_url":        {Provider: "ollama", BaseURL: "localhost:11434"},
		`unknown provider "gpt"`:  {Provider: "gpt"},
		"must be a table":         {Provider: "bedrock", Extra: json.RawMessage(`[]`)},
		"cannot set messages":     {Provider: "ollama", Extra: json.RawMessage(`{"messages":[]}`)},
		"reasoning_tokens is for": {Provider: "bedrock", ID: nova.ID, ReasoningTokens: 1},
	} {
		if _, err := Open(cfg, modeltest.Lookup([]string{"PASTED=a\nb"})); err == nil {
			t.Errorf("%+v opened", cfg)
		} else {
			contains(t, err.Error(), want)
		}
	}
}

func TestContextTokens(t *testing.T) {
	for want, cfg := range map[int]config.Model{200_000: claude, 128_000: gpt, 4096: qwen, 777: {Provider: "ollama", ContextTokens: 777}} {
		equal(t, cfg.ID, open(t, cfg, "OPENAI_API_KEY=k").ContextTokens(), want)
	}
}

package provider

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/agenthost/agenthost/internal/config"
	"github.com/agenthost/agenthost/internal/model"
	"github.com/agenthost/agenthost/internal/storage/history"
	"github.com/agenthost/agenthost/pluginapi"
	"github.com/agenthost/agenthost/test/modeltest"
)

// Each test here runs on every provider, behind a server that refuses what the
// provider refuses.

func TestTextAndUsage(t *testing.T) {
	forEach(t, allModels, func(t *testing.T, cfg config.Model) {
		usage := pluginapi.Usage{InputTokens: 1000, OutputTokens: 7, CacheReadTokens: 900}
		if protocolOf(cfg) != modeltest.OpenAI {
			usage.CacheWriteTokens = 60
		}
		cfg.Temperature, cfg.MaxTokens = new(0.5), 4000
		// Pieces that arrive together are joined, so the server waits for each to be passed on.
		passedOn := make(chan struct{}, 3)
		r := newRig(t, cfg, reply{Text: "東京 is <big> & busy.", Usage: usage, Pace: passedOn})
		r.onDelta = func() { passedOn <- struct{}{} }
		got := r.ask(user(text("Tell me of 東京 <now>.")))
		equal(t, "response", got, &model.Response{Content: []block{text("東京 is <big> & busy.")}, StopReason: pluginapi.StopEndTurn, Usage: usage})
		equal(t, "deltas", len(r.deltas), 3)
		equal(t, "streamed", r.streamed(model.DeltaText), "東京 is <big> & busy.")
		seen := r.seen()
		equal(t, "settings", []any{seen.Model, seen.System, seen.MaxTokens, *seen.Temperature}, []any{cfg.ID, "Be brief.", 4000, 0.5})
		equal(t, "tools", seen.Tools, []modeltest.Tool{modeltest.Tool(lookup)})
		contains(t, string(seen.Raw), "東京 <now>")
	})
}

func TestTextArrivesBeforeTheReplyEnds(t *testing.T) {
	forEach(t, protocols, func(t *testing.T, cfg config.Model) {
		hold := make(chan struct{})
		release := sync.OnceFunc(func() { close(hold) })
		r := newRig(t, cfg, reply{Text: "early", Hold: hold})
		got, err := r.Stream(t.Context(), request(), func(model.Delta) { release() })
		if err != nil || got.Content[0].Text != "early" {
			t.Fatal(got, err)
		}
	})
}

func TestToolRound(t *testing.T) {
	const exact = `{"z":9007199254740993,"":0.10000000000000000001,"a":[1e400]}`
	forEach(t, allModels, func(t *testing.T, cfg config.Model) {
		r := newRig(t, cfg,
			reply{Text: "Looking.", Calls: []modeltest.Call{{ID: "a", Name: "lookup", Input: exact}, {ID: "b", Name: "clock"}}},
			reply{Text: "Done."})
		first := r.ask()
		equal(t, "reply", first.Content, []block{text("Looking."), call("a", "lookup", exact), call("b", "clock", "{}")})
		equal(t, "stop", first.StopReason, pluginapi.StopToolUse)
		equal(t, "announced", r.streamed(model.DeltaToolStart), "lookupclock")

		failed := result("b", text("no clock"))
		failed.IsError = true
		r.ask(user(text("Hello")), assistant(first.Content...), user(failed, result("a", block{Type: pluginapi.JSONBlock, JSON: json.RawMessage("[1,2]")})))
		calls, results := r.seen().Messages[1].Content, r.seen().Messages[2].Content
		equal(t, "arguments sent back", string(calls[len(calls)-2].JSON), exact)
		equal(t, "first result", results[0], result("a", text("[1,2]")))
		if said := modeltest.Text(results[1:]); !results[1].IsError && said != "Error:\nno clock" {
			t.Errorf("the model cannot tell that the call failed: %q", said)
		}
	})
}

func TestStopReasons(t *testing.T) {
	forEach(t, protocols, func(t *testing.T, cfg config.Model) {
		for sent, want := range map[pluginapi.StopReason]pluginapi.StopReason{
			"max_tokens": "max_tokens", "content_filtered": "content_filtered", "guardrail_intervened": "content_filtered",
			"model_context_window_exceeded": "max_tokens", "eos": "end_turn", "function_call": "end_turn", "tool_use": "end_turn",
		} {
			equal(t, string(sent), newRig(t, cfg, reply{Text: "Some text", Stop: sent}).ask().StopReason, want)
		}
		despite := reply{Calls: []modeltest.Call{{Name: "lookup"}}, Stop: pluginapi.StopEndTurn}
		equal(t, "end_turn with a call", newRig(t, cfg, despite).ask().StopReason, pluginapi.StopToolUse)
		newRig(t, cfg, reply{Stop: "model_context_window_exceeded"}).fail(model.Overflow)
		retried := newRig(t, cfg, reply{Stop: "malformed_tool_use"}, reply{Stop: "malformed_model_output"}, reply{Text: "ok"})
		equal(t, "after malformed output", retried.ask().Content, []block{text("ok")})
	})
}

func TestBrokenArgumentsAreNotTakenForEmptyOnes(t *testing.T) {
	forEach(t, protocols, func(t *testing.T, cfg config.Model) {
		for _, input := range []string{`{"word":"cu`, `[1]`, ``} {
			r := newRig(t, cfg, reply{Calls: []modeltest.Call{{ID: "a", Name: "lookup", Input: input}}, Stop: pluginapi.StopMaxTokens}, reply{Text: "ok"})
			got := r.ask()
			equal(t, "call", got.Content, []block{{Type: pluginapi.ToolUseBlock, ID: "a", Name: "lookup", Text: input}})
			r.ask(append(request().Messages, answer(got)...)...)
		}
	})
}

func TestMedia(t *testing.T) {
	csv := block{Type: pluginapi.DocumentBlock, Format: "csv", Name: "q1_sales.csv", Data: []byte("a,b\n1,2\n")}
	pdf := block{Type: pluginapi.DocumentBlock, Format: "pdf", Name: "q1_sales.csv", Data: []byte("%PDF-1.7")}
	forEach(t, allModels, func(t *testing.T, cfg config.Model) {
		r := newRig(t, cfg, reply{Text: "ok"})
		r.ask(user(picture(), pdf), assistant(call("a", "lookup", "{}")), user(result("a", picture()), text("And this:"), csv))
		seen := r.seen()
		equal(t, "image", seen.Messages[0].Content[0], picture())
		equal(t, "images", count(seen.Messages, pluginapi.ImageBlock), 2)
		equal(t, "documents", count(seen.Messages, pluginapi.DocumentBlock), map[string]int{"bedrock": 2, "openai": 1, "anthropic": 1}[cfg.Provider])
		if cfg.Provider != "bedrock" {
			contains(t, seen.Last(), "a,b\n1,2")
		}
	})
}

func TestBlankContent(t *testing.T) {
	forEach(t, allModels, func(t *testing.T, cfg config.Model) {
		r := scriptedRig(t, cfg, func(*modeltest.Request) reply { return reply{} })
		round := []message{user(text("Go")), assistant(call("a", "lookup", "{}")), user(result("a", text("found")))}
		silent := r.ask(round...)
		equal(t, "reply", silent.Content, nil)
		r.ask(append(round, assistant(silent.Content...), user(text("Well?")))...)
		contains(t, r.seen().Last(), "Well?")

		for _, blank := range []block{text(""), text(" "), text("\n")} {
			req := request(user(blank), assistant(blank), user(blank, text("Go")), assistant(blank, call("a", "lookup", "{}")), user(result("a", blank), blank))
			req.System = blank.Text
			r.send(req)
			equal(t, "result", r.seen().Last(), "(no output)")
			r.ask(user(blank))
		}
	})
}

func TestToolHistoryWithoutTools(t *testing.T) {
	forEach(t, allModels, func(t *testing.T, cfg config.Model) {
		r := newRig(t, cfg, reply{Text: "A summary."})
		r.send(&model.Request{MaxTokens: 50, Messages: []message{user(text("Go")), assistant(call("a", "lookup", "{}")), user(result("a", text("x")), text("Sum up."))}})
		equal(t, "limit", r.seen().MaxTokens, 50)
		equal(t, "no stand-in tool", len(r.seen().Tools) == 0, cfg.Provider == "ollama")
	})
}

func TestEveryWindowOfAHistory(t *testing.T) {
	var log []message
	for i := range 3 {
		a, b := fmt.Sprint("a", i), fmt.Sprint("b", i)
		log = append(log, user(text("Go")), assistant(text("On it."), call(a, "lookup", "{}"), call(b, "lookup", "{}")), user(result(a, text("1")), result(b, text("2"))), assistant(text("Done.")))
	}
	forEach(t, []config.Model{claude, llama, gpt, haiku}, func(t *testing.T, cfg config.Model) {
		r := scriptedRig(t, cfg, func(*modeltest.Request) reply { return reply{} })
		for from := range log {
			for to := from + 1; to <= len(log); to++ {
				r.ask(log[from:to]...)
			}
		}
	})
}

func TestRepairsAreReported(t *testing.T) {
	r := newRig(t, claude, reply{Text: "ok"})
	req := request(user(text("Go")), assistant(call("slow", "lookup", "{}")), user(result("gone", text("secret")), text("Again")))
	var notes []string
	req.OnRepair = func(note string) { notes = append(notes, note) }
	r.send(req)
	contains(t, strings.Join(notes, "\n"), `"gone"`, `"slow"`)
	contains(t, r.seen().Last(), "outcome is unknown", "Again")
}

func TestCancellationKeepsTheTextSoFar(t *testing.T) {
	forEach(t, protocols, func(t *testing.T, cfg config.Model) {
		r := newRig(t, cfg, reply{Text: "abc", Fault: modeltest.Hang})
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		got, err := r.Stream(ctx, request(), func(d model.Delta) {
			if strings.HasSuffix(d.Text, "c") {
				cancel()
			}
		})
		if !errors.Is(err, context.Canceled) {
			t.Fatal(err)
		}
		equal(t, "partial reply", got.Content, []block{text("abc")})
	})
}

func TestConcurrentCallsKeepTheirOwnHistories(t *testing.T) {
	forEach(t, protocols, func(t *testing.T, cfg config.Model) {
		r := scriptedRig(t, cfg, func(req *modeltest.Request) reply { return reply{Text: modeltest.Text(req.Messages[0].Content)} })
		var calls sync.WaitGroup
		for i := range 8 {
			calls.Go(func() {
				req := request(user(text(fmt.Sprint("caller ", i))))
				req.Conversation = fmt.Sprint(i % 2)
				for range 5 {
					got, err := r.Stream(t.Context(), req, nil)
					if err != nil {
						t.Error(err)
						return
					}
					equal(t, "reply", got.Content, req.Messages[0].Content)
					req.Messages = append(req.Messages, assistant(got.Content...), user(text("More")))
				}
			})
		}
		calls.Wait()
	})
}

// stored returns messages as they are after a restart.
func stored(t *testing.T, messages []message) (restored []message) {
	messages = slices.Clone(messages)
	for i, m := range messages {
		content, err := history.Normalize(m.Role, m.Content)
		if err != nil {
			t.Fatal(err)
		}
		messages[i].Content = content
	}
	data, err := json.Marshal(messages)
	if err = errors.Join(err, json.Unmarshal(data, &restored)); err != nil {
		t.Fatal(err)
	}
	return restored
}

func thinking(cfg config.Model) config.Model {
	if cfg.Provider != "bedrock" || cfg.ID == claude.ID {
		cfg.ReasoningTokens = 2000
	}
	return cfg
}

func TestAHistoryMovesBetweenProviders(t *testing.T) {
	forEach(t, allModels, func(t *testing.T, from config.Model) {
		begun := newRig(t, thinking(from), reply{Reasoning: "I should look.", Text: "Looking.", Calls: []modeltest.Call{
			{ID: "functions.lookup:0", Name: "lookup", Input: `{ "word": "<a>" }`},
			{ID: strings.Repeat("x", 64), Name: "made up!"},
		}})
		log := []message{user(text("Hello"), picture())}
		first := begun.ask(log...)
		equal(t, "streamed reasoning", begun.streamed(model.DeltaReasoning), "I should look.")
		log = stored(t, append(log, answer(first)...))

		forEach(t, allModels, func(t *testing.T, to config.Model) {
			r := newRig(t, thinking(to), reply{Text: "Done."})
			r.ask(log...)
			equal(t, "results", r.seen().Last(), "result of lookup\nresult of made up!")
			kept := 0
			if from.ID == to.ID && to.ID != nova.ID && to.ID != pixtral.ID {
				kept = 1
			}
			equal(t, "reasoning blocks", count(r.seen().Messages, pluginapi.ReasoningBlock), kept)
		})
	})
}

func TestSignedReasoningGoesOnlyIntoItsOwnConversation(t *testing.T) {
	forEach(t, []config.Model{claude, haiku}, func(t *testing.T, cfg config.Model) {
		cfg.MaxTokens, cfg.ReasoningTokens, cfg.Temperature = 4096, 5000, new(0.2)
		r := scriptedRig(t, cfg, func(*modeltest.Request) reply {
			return reply{Reasoning: "Hm.", Calls: []modeltest.Call{{Name: "lookup"}}}
		})
		log := request().Messages
		for range 3 {
			log = append(log, answer(r.ask(log...))...)
			equal(t, "budget and limit", []int{r.seen().Thinking, r.seen().MaxTokens}, []int{5000, 9096})
		}
		for name, c := range map[string]struct {
			edit         func(*model.Request)
			kept, budget int
		}{
			"unchanged":     {func(*model.Request) {}, 3, 5000},
			"newest result": {func(q *model.Request) { q.Messages[6].Content[0].Content[0].Text = "offloaded" }, 3, 5000},
			"old result":    {func(q *model.Request) { q.Messages[2].Content[0].Content[0].Text = "offloaded" }, 1, 5000},
			"window":        {func(q *model.Request) { q.Messages = slices.Delete(q.Messages, 1, 3) }, 0, 0},
			"system":        {func(q *model.Request) { q.System = "Bark." }, 0, 0},
			"tools":         {func(q *model.Request) { q.Tools[0].Description = "Swapped." }, 0, 0},
		} {
			req := request(stored(t, log)...)
			c.edit(req)
			r.send(req)
			equal(t, name, []int{count(r.seen().Messages, pluginapi.ReasoningBlock), r.seen().Thinking}, []int{c.kept, c.budget})
		}
	})
}

func TestExtra(t *testing.T) {
	open := []message{user(text("Go")), assistant(call("a", "lookup", "{}")), user(result("a", text("x")))}
	forEach(t, protocols, func(t *testing.T, cfg config.Model) {
		cfg.ID = strings.Replace(cfg.ID, "haiku-4-5", "sonnet-4-6", 1)
		cfg.Extra = json.RawMessage(`{"seed":9007199254740993,"thinking":{"type":"adaptive"}}`)
		r := newRig(t, cfg, reply{Text: "ok"})
		r.ask(open...)
		contains(t, string(r.seen().Raw), `"seed":9007199254740993`, `"thinking":{"type":"adaptive"}`)
	})
	forEach(t, []config.Model{claude, haiku}, func(t *testing.T, cfg config.Model) {
		cfg.Extra = json.RawMessage(`{"thinking":{"type":"enabled","budget_tokens":1024}}`)
		r := newRig(t, cfg, reply{Text: "ok"}, reply{Text: "ok"})
		r.ask()
		equal(t, "budget", r.seen().Thinking, 1024)
		r.ask(open...)
		equal(t, "budget in a turn begun without", r.seen().Thinking, 0)
	})
}

package provider

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/agenthost/agenthost/internal/config"
	"github.com/agenthost/agenthost/internal/model"
	"github.com/agenthost/agenthost/internal/model/legal"
	"github.com/agenthost/agenthost/pluginapi"
	"github.com/agenthost/agenthost/test/modeltest"
)

// A wrecker makes histories such as plugins, crashes and other programs leave.
type wrecker struct {
	*rand.Rand
	target legal.Target
	image  block
	said   []string // what the user wrote, all of which must reach the model
}

func newWrecker(seed uint64, target legal.Target) *wrecker {
	return &wrecker{Rand: rand.New(rand.NewPCG(seed, 0)), target: target, image: picture()}
}

func pick[T any](w *wrecker, choices ...T) T { return choices[w.IntN(len(choices))] }

func (w *wrecker) request() *model.Request {
	req := &model.Request{System: pick(w, "", " \n", "Be brief.", "bad \xff byte")}
	for i := range w.IntN(3) {
		schema := pick(w, "", "{}", "true", `{"properties":{}}`, ` {"required":[],"type":"object"}`, string(lookup.Schema))
		req.Tools = append(req.Tools, model.Tool{Name: fmt.Sprint("tool", i), Description: pick(w, "", " ", "Does it."), Schema: json.RawMessage(schema)})
	}
	for range pick(w, 0, 1, 3, 3, 6, 6, 6, 12, 12, 50) {
		m := message{Role: pick(w, pluginapi.User, pluginapi.Assistant, pluginapi.User, pluginapi.Assistant, "system")}
		if w.IntN(3) == 0 && m.Role != pluginapi.Assistant {
			w.said = append(w.said, fmt.Sprintf("prompt %d.", len(w.said)))
			m.Content = append(m.Content, text(w.said[len(w.said)-1]))
		}
		for range w.IntN(6) {
			m.Content = append(m.Content, w.block(req, 0))
		}
		req.Messages = append(req.Messages, m)
	}
	return req
}

func (w *wrecker) block(before *model.Request, depth int) block {
	id := pick(w, "a", "a", "b", "b", "c", "", "call_1", "call_2", "a.b:0", "東京", strings.Repeat("x", 41), strings.Repeat("y", 65))
	switch w.IntN(12) {
	case 0, 1, 2:
		b := call(id, pick(w, "lookup", "", "a b", "検索", strings.Repeat("n", 70)), pick(w, "{}", `{"":1}`, "", "null", "[1]", `{"a":`, "{\"a\":\"\xff\"}"))
		b.Origin = pick(w, nil, &pluginapi.Origin{Model: w.target.Model, Extra: json.RawMessage(pick(w, `{"a":1}`, `{`))})
		return b
	case 3, 4, 5:
		b := block{Type: pluginapi.ToolResultBlock, ID: id, IsError: w.IntN(3) == 0}
		for range w.IntN(4 - depth) {
			b.Content = append(b.Content, w.block(before, depth+1))
		}
		return b
	case 6:
		return block{Type: pluginapi.ImageBlock, Format: pick(w, "png", "jpg", "", "bmp"), Data: pick(w, w.image.Data, w.image.Data, nil, []byte("<html>"))}
	case 7:
		name := pick(w, "", "a.txt", "a txt", "a txt (2)", "報告  書_1", strings.Repeat("long ", 60))
		return block{Type: pluginapi.DocumentBlock, Format: pick(w, "pdf", "PDF", "md", "xlsx", "zip"), Name: name, Data: pick(w, []byte("words"), []byte{0, 0xff}, nil)}
	case 8:
		origin := &pluginapi.Origin{Model: pick(w, w.target.Model, w.target.Model, "other:model"), Signature: pick(w, "", "sig")}
		if w.target.Reasoning == legal.SignedReasoning && len(before.Messages) < 8 {
			origin.Binding = legal.Binding(&legal.Legalize(before, w.target).Request)
		}
		return block{Type: pluginapi.ReasoningBlock, Text: pick(w, "", "Hm."), Data: pick(w, nil, nil, []byte("redacted")), Origin: pick(w, origin, origin, origin, nil)}
	case 9:
		return block{Type: pick(w, pluginapi.JSONBlock, pluginapi.OtherBlock, "video"), JSON: json.RawMessage(pick(w, "", "[1]", `{"a":1}`))}
	}
	return text(pick(w, "", " ", "\n", "\u00a0\ufeff", "words", "more words", "bad \xff byte"))
}

func checkLegal(t *testing.T, cfg config.Model, target legal.Target, seed uint64) {
	w := newWrecker(seed, target)
	req := w.request()
	got := legal.Legalize(req, target)
	fail := func(problem any) {
		t.Fatalf("seed %d: %v\nfrom %.3000s\nto %.3000s", seed, problem, fmt.Sprintf("%+v", req.Messages), fmt.Sprintf("%+v", got.Messages))
	}
	judge := modeltest.Request{Protocol: protocolOf(cfg), Model: cfg.ID, System: got.System, Messages: got.Messages, MaxTokens: 4096}
	for _, tool := range got.Tools {
		judge.Tools = append(judge.Tools, modeltest.Tool(tool))
	}
	if got.MayThink && target.Reasoning == legal.SignedReasoning {
		judge.Thinking = 1024
	}
	if err := judge.Check(); err != nil {
		fail(err)
	}
	for _, prompt := range w.said {
		if !slices.ContainsFunc(got.Messages, func(m message) bool { return strings.Contains(modeltest.Text(m.Content), prompt) }) {
			fail("lost " + prompt)
		}
	}
	if !reflect.DeepEqual(req, newWrecker(seed, target).request()) {
		fail("the request was changed")
	}
	if again := legal.Legalize(&got.Request, target); !reflect.DeepEqual(again.Request, got.Request) || len(again.Notes) > 0 {
		fail(fmt.Sprintf("a legal request became %+v", again))
	}
}

func targetOf(t testing.TB, cfg config.Model) legal.Target {
	return open(t, cfg, "OPENAI_API_KEY=k", "ANTHROPIC_API_KEY=k", "OPENAI_BASE_URL=http://127.0.0.1:1/v1").current().target()
}

func TestAnyHistoryBecomesLegal(t *testing.T) {
	forEach(t, allModels, func(t *testing.T, cfg config.Model) {
		target := targetOf(t, cfg)
		for seed := range uint64(300) {
			checkLegal(t, cfg, target, seed)
		}
	})
}

func FuzzLegalize(f *testing.F) {
	f.Add(uint64(1000), uint8(0))
	f.Fuzz(func(t *testing.T, seed uint64, n uint8) {
		cfg := allModels[int(n)%len(allModels)]
		checkLegal(t, cfg, targetOf(t, cfg), seed)
	})
}

// What a client remembers of earlier calls must never show in a request.
func TestAnyHistoryIsAcceptedOnTheWire(t *testing.T) {
	forEach(t, allModels, func(t *testing.T, cfg config.Model) {
		r := scriptedRig(t, thinking(cfg), func(*modeltest.Request) reply { return reply{} })
		for seed := range uint64(15) {
			w := newWrecker(seed, r.current().target())
			req := w.request()
			for range 3 {
				if _, err := r.try(req); err != nil {
					t.Fatalf("seed %d: %v", seed, err)
				}
				if n := len(req.Messages); n > 0 {
					if content := req.Messages[w.IntN(n)].Content; len(content) > 0 {
						content[0] = w.block(req, 0)
					}
				}
				req.Messages = append(req.Messages, assistant(w.block(req, 0)), user(w.block(req, 0)))
			}
			r.send(req)
			remembered := string(r.seen().Raw)
			req.Conversation = fmt.Sprint("new", seed)
			r.send(req)
			equal(t, fmt.Sprint("seed ", seed), remembered, string(r.seen().Raw))
		}
	})
}

package provider

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"image"
	"image/png"
	"os"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/agenthost/agenthost/internal/config"
	"github.com/agenthost/agenthost/internal/model"
	"github.com/agenthost/agenthost/pluginapi"
	"github.com/agenthost/agenthost/test/modeltest"
)

// The AWS SDK reads the real environment too, which must not hold the
// developer's account.
func TestMain(m *testing.M) {
	for _, pair := range os.Environ() {
		if name, _, _ := strings.Cut(pair, "="); strings.HasPrefix(name, "AWS_") {
			os.Unsetenv(name)
		}
	}
	os.Setenv("AWS_EC2_METADATA_DISABLED", "true")
	os.Setenv("AWS_CONFIG_FILE", os.DevNull)
	os.Setenv("AWS_SHARED_CREDENTIALS_FILE", os.DevNull)
	m.Run()
}

type (
	block   = pluginapi.Block
	message = pluginapi.Message
	reply   = modeltest.Reply
)

var (
	claude    = config.Model{Provider: "bedrock", ID: "us.anthropic.claude-haiku-4-5-20251001-v1:0"}
	nova      = config.Model{Provider: "bedrock", ID: "us.amazon.nova-pro-v1:0"}
	llama     = config.Model{Provider: "bedrock", ID: "us.meta.llama3-3-70b-instruct-v1:0"}
	gpt       = config.Model{Provider: "openai", ID: "gpt-4o"}
	qwen      = config.Model{Provider: "ollama", ID: "qwen3"}
	haiku     = config.Model{Provider: "anthropic", ID: "claude-haiku-4-5"}
	luna      = config.Model{Provider: "openai", ID: "gpt-6-luna", API: "responses"}
	gpt5      = config.Model{Provider: "openai", ID: "gpt-5.2", API: "responses"}
	pixtral   = config.Model{Provider: "bedrock", ID: "us.mistral.pixtral-large-2502-v1:0"}
	protocols = []config.Model{claude, gpt, haiku, gpt5}
	allModels = []config.Model{claude, nova, pixtral, gpt, qwen, haiku, gpt5}

	lookup = model.Tool{Name: "lookup", Description: "Look a word up.", Schema: json.RawMessage(`{"type":"object","properties":{"word":{"type":"string"}}}`)}
)

func forEach(t *testing.T, models []config.Model, test func(*testing.T, config.Model)) {
	for _, cfg := range models {
		t.Run(cfg.Provider+":"+cfg.ID, func(t *testing.T) { test(t, cfg) })
	}
}

func protocolOf(cfg config.Model) modeltest.Protocol {
	if cfg.Provider == "ollama" {
		return modeltest.OpenAI
	}
	return modeltest.Protocol(cfg.Provider)
}

func open(t testing.TB, cfg config.Model, env ...string) *Client {
	t.Helper()
	client, err := Open(cfg, modeltest.Lookup(env))
	if err != nil {
		t.Fatal(err)
	}
	client.firstWait = time.Millisecond
	return client
}

// A rig is a client with a strict server behind it.
type rig struct {
	*Client
	t       testing.TB
	server  *modeltest.Server
	deltas  []model.Delta
	notes   []string
	onDelta func()
}

func newRig(t testing.TB, cfg config.Model, replies ...reply) *rig {
	return scriptedRig(t, cfg, modeltest.Replies(replies...))
}

func scriptedRig(t testing.TB, cfg config.Model, script modeltest.Script) *rig {
	server := modeltest.Serve(t, modeltest.Config{Protocol: protocolOf(cfg), Script: script})
	return &rig{Client: open(t, cfg, server.Env()...), t: t, server: server}
}

func (r *rig) try(req *model.Request) (*model.Response, error) {
	if r.deltas = nil; req.OnRepair == nil {
		req.OnRepair = func(note string) { r.notes = append(r.notes, note) }
	}
	return r.Stream(r.t.Context(), req, func(d model.Delta) {
		if r.deltas = append(r.deltas, d); r.onDelta != nil {
			r.onDelta()
		}
	})
}

func (r *rig) send(req *model.Request) *model.Response {
	r.t.Helper()
	response, err := r.try(req)
	if err != nil {
		r.t.Fatal(err)
	}
	return response
}

// ask sends messages, or a greeting, with one tool on offer.
func (r *rig) ask(messages ...message) *model.Response {
	r.t.Helper()
	return r.send(request(messages...))
}

func (r *rig) fail(kind model.ErrorKind, fragments ...string) {
	r.t.Helper()
	_, err := r.try(request())
	wantFailure(r.t, err, kind, fragments...)
}

// seen is the newest request that reached the server.
func (r *rig) seen() *modeltest.Request {
	requests := r.server.Requests()
	return requests[len(requests)-1]
}

// field is a top-level field of the newest request, as it was sent.
func (r *rig) field(name string) string {
	var fields map[string]json.RawMessage
	if err := json.Unmarshal(r.seen().Raw, &fields); err != nil {
		r.t.Fatal(err)
	}
	return string(fields[name])
}

// streamed joins the deltas of one kind.
func (r *rig) streamed(kind model.DeltaKind) string {
	var all strings.Builder
	for _, d := range r.deltas {
		if d.Kind == kind {
			all.WriteString(cmp.Or(d.ToolName, d.Text))
		}
	}
	return all.String()
}

func request(messages ...message) *model.Request {
	if len(messages) == 0 {
		messages = []message{user(text("Hello"))}
	}
	return &model.Request{System: "Be brief.", Messages: messages, Tools: []model.Tool{lookup}}
}

var text = pluginapi.Text

func user(content ...block) message      { return message{Role: pluginapi.User, Content: content} }
func assistant(content ...block) message { return message{Role: pluginapi.Assistant, Content: content} }

func call(id, name, input string) block {
	return block{Type: pluginapi.ToolUseBlock, ID: id, Name: name, JSON: json.RawMessage(input)}
}

func result(id string, content ...block) block {
	return block{Type: pluginapi.ToolResultBlock, ID: id, Content: content}
}

// answer is a reply followed by a result for each of its calls.
func answer(response *model.Response) []message {
	var results []block
	for _, b := range response.Content {
		if b.Type == pluginapi.ToolUseBlock {
			results = append(results, result(b.ID, text("result of "+b.Name)))
		}
	}
	return []message{assistant(response.Content...), user(results...)}
}

func picture() block {
	var data bytes.Buffer
	if err := png.Encode(&data, image.NewGray(image.Rect(0, 0, 2, 2))); err != nil {
		panic(err)
	}
	return block{Type: pluginapi.ImageBlock, Format: "png", Data: data.Bytes()}
}

func count(messages []message, kind pluginapi.BlockType) int {
	n := 0
	for _, m := range messages {
		for _, b := range m.Content {
			if b.Type == kind {
				n++
			}
			n += count([]message{{Content: b.Content}}, kind)
		}
	}
	return n
}

func equal[T any](t testing.TB, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		g, _ := json.Marshal(got)
		w, _ := json.Marshal(want)
		t.Errorf("%s:\n got %s\nwant %s", what, g, w)
	}
}

func contains(t testing.TB, got string, fragments ...string) {
	t.Helper()
	for _, fragment := range fragments {
		if !strings.Contains(got, fragment) {
			t.Errorf("no %q in %s", fragment, got)
		}
	}
}

func wantFailure(t testing.TB, err error, kind model.ErrorKind, fragments ...string) {
	t.Helper()
	var failure *model.Error
	if !errors.As(err, &failure) || failure.Kind != kind {
		t.Fatalf("got %#v, want a model error of kind %d", err, kind)
	}
	contains(t, failure.Message, fragments...)
}

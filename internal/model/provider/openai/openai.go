// Package openai speaks Chat Completions, to OpenAI, Ollama and the many
// servers that are nearly compatible.
package openai

import (
	"cmp"
	"context"
	"net"
	"net/url"
	"strings"

	"github.com/agenthost/agenthost/internal/config"
	"github.com/agenthost/agenthost/internal/model/legal"
	"github.com/agenthost/agenthost/internal/model/provider/wire"
)

const path = "/chat/completions"

// Model is a wire.Protocol.
type Model struct {
	cfg      config.Model
	endpoint *wire.Endpoint
	ollama   bool
}

// New opens a model at OpenAI, or at a compatible server.
func New(cfg config.Model, getenv wire.Getenv) (*Model, error) {
	m, err := open(cfg, getenv, wire.Service{
		DefaultURL: "https://api.openai.com/v1",
		EnvURL:     getenv.First("OPENAI_BASE_URL"),
		Path:       path,
		KeyEnv:     "OPENAI_API_KEY",
		Start:      "start it, or correct base_url under [model]",
		NotFound:   "check id under [model], and that base_url includes the version, such as /v1",
	})
	if err != nil {
		return nil, err
	}
	// OpenAI's reasoning models refuse the old field, which is all that some
	// other servers read.
	for _, family := range []string{"o1", "o3", "o4", "gpt-5"} {
		if cfg.MaxTokensField == "" && (m.endpoint.Vendor || strings.HasPrefix(cfg.ID, family)) {
			m.cfg.MaxTokensField = "max_completion_tokens"
		}
	}
	return m, nil
}

// NewOllama opens a model at an Ollama server.
func NewOllama(cfg config.Model, getenv wire.Getenv) (*Model, error) {
	m, err := open(cfg, getenv, wire.Service{
		DefaultURL: "http://127.0.0.1:11434",
		EnvURL:     ollamaURL(getenv.First("OLLAMA_HOST")),
		Path:       "/v1" + path,
		Start:      "start it with `ollama serve`, or set OLLAMA_HOST or base_url under [model]",
		NotFound:   "get the model with `ollama pull " + cfg.ID + "`",
	})
	if err != nil {
		return nil, err
	}
	m.ollama = true
	return m, nil
}

// ollamaURL reads OLLAMA_HOST, in which the scheme, host and port may each be left out.
func ollamaURL(host string) string {
	if host == "" || strings.Contains(host, "://") {
		return host
	}
	address, err := url.Parse("http://" + host)
	if err != nil {
		return host
	}
	name := address.Hostname()
	if name == "" || name == "0.0.0.0" { // where the server listens, not where to reach it
		name = "127.0.0.1"
	}
	address.Host = net.JoinHostPort(name, cmp.Or(address.Port(), "11434"))
	return address.String()
}

func open(cfg config.Model, getenv wire.Getenv, service wire.Service) (*Model, error) {
	endpoint, err := service.Open(cfg, getenv)
	if err != nil {
		return nil, err
	}
	if endpoint.Key != "" {
		endpoint.Header.Set("Authorization", "Bearer "+endpoint.Key)
	}
	endpoint.Bodies.Encode = encodeMessage
	cfg.MaxTokensField = cmp.Or(cfg.MaxTokensField, "max_tokens")
	return &Model{cfg: cfg, endpoint: endpoint}, nil
}

// Target gives the protocol's rules.
func (m *Model) Target() legal.Target {
	target := legal.Target{Reasoning: legal.PlainReasoning, MediaBytes: 20_000_000}
	if m.ollama {
		target.ToolsOptional = true // and a model that cannot call any refuses a stand-in
	} else {
		target.Documents = []string{"pdf"}
	}
	return target
}

// Stream makes one call.
func (m *Model) Stream(ctx context.Context, req *legal.Result, reply *wire.Reply) error {
	d := decoder{reply: reply, endpoint: m.endpoint}
	return m.endpoint.Stream(ctx, &req.Request, encodeSystem(req.System), m.encode(&req.Request), reply, d.chunk)
}

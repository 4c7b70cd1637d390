// Package openai speaks the Responses API and Chat Completions, to OpenAI,
// Ollama and the many servers that are nearly compatible.
package openai

import (
	"cmp"
	"net"
	"net/url"
	"slices"
	"strings"

	"github.com/agenthost/agenthost/internal/model/catalog"
	"github.com/agenthost/agenthost/internal/model/provider/wire"
)

const (
	vendorURL     = "https://api.openai.com/v1"
	chatPath      = "/chat/completions"
	responsesPath = "/responses"
)

// New opens a model at OpenAI, or at a compatible server.
func New(setup wire.Setup) (wire.Protocol, error) {
	service := wire.Service{
		DefaultURL: vendorURL,
		EnvURL:     setup.Getenv.First("OPENAI_BASE_URL"),
		Path:       chatPath,
		KeyEnv:     "OPENAI_API_KEY",
		KeyPrefix:  "Bearer ",
		Start:      "start it, or correct base_url under [model]",
		NotFound:   "check id under [model], and that base_url includes the version, such as /v1",
	}
	if cmp.Or(setup.API, defaultAPI(setup, cmp.Or(setup.BaseURL, service.EnvURL, vendorURL))) == "chat" {
		return openChat(setup, service, false)
	}
	service.Path, service.NotFound = responsesPath, service.NotFound+`; a server with no Responses API needs api = "chat"`
	return openResponses(setup, service)
}

// defaultAPI keeps a config that was written for Chat Completions on it.
func defaultAPI(setup wire.Setup, address string) string {
	extra, _ := wire.Extra(setup.Extra) // opening reports a fault
	onlyChat := slices.ContainsFunc(strings.Fields(`audio frequency_penalty logit_bias logprobs max_completion_tokens max_tokens modalities n prediction
		presence_penalty reasoning_effort response_format seed stop stream_options tool_choice tools verbosity web_search_options`),
		func(field string) bool { return extra[field] != nil })
	address = strings.TrimRight(address, "/")
	if !setup.Has(catalog.ChatOnly) && (strings.HasSuffix(address, responsesPath) || address == vendorURL && !onlyChat && setup.MaxTokensField == "") {
		return "responses"
	}
	return "chat"
}

// NewOllama opens a model at an Ollama server.
func NewOllama(setup wire.Setup) (wire.Protocol, error) {
	return openChat(setup, wire.Service{
		DefaultURL: "http://127.0.0.1:11434",
		EnvURL:     ollamaURL(setup.Getenv.First("OLLAMA_HOST")),
		Path:       "/v1" + chatPath,
		KeyPrefix:  "Bearer ",
		Start:      "start it with `ollama serve`, or set OLLAMA_HOST or base_url under [model]",
		NotFound:   "get the model with `ollama pull " + setup.ID + "`",
	}, true)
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

package config

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"time"
)

const scriptProvider = "script"

// Providers lists the values of [model] provider.
func Providers() []string {
	return []string{"bedrock", "openai", "anthropic", "ollama", scriptProvider}
}

func defaultModel() Model {
	return Model{IdleTimeout: 2 * time.Minute, MaxAttempts: 6}
}

// parseModelFlag returns the provider and id that --model gives, if it is set.
func parseModelFlag(flag string) (*Model, error) {
	if flag == "" {
		return nil, nil
	}
	provider, id, _ := strings.Cut(flag, ":")
	switch {
	case !slices.Contains(Providers(), provider):
		return nil, &Error{Message: fmt.Sprintf("--model wants PROVIDER:ID, and %q is not a known provider; %s", provider, suggest(provider, Providers()))}
	case id == "":
		return nil, &Error{Message: fmt.Sprintf("--model wants PROVIDER:ID; add the model's id after %q", provider+":")}
	case provider == scriptProvider:
		// A path in a flag starts from the working folder, not from the file.
		dir, err := os.Getwd()
		if err != nil {
			return nil, fileError(id, err)
		}
		id = absolute(dir, id)
	}
	return &Model{Provider: provider, ID: id}, nil
}

func (m *Model) fields() []field {
	return []field{
		set("provider", &m.Provider, choice("provider", Providers()...)),
		set("id", &m.ID, value.location),
		set("region", &m.Region, value.text),
		set("profile", &m.Profile, value.text),
		set("base_url", &m.BaseURL, value.webURL),
		set("api_key_env", &m.APIKeyEnv, value.variableName),
		set("max_tokens", &m.MaxTokens, atLeast(1)),
		set("max_tokens_field", &m.MaxTokensField, choice("field", "max_tokens", "max_completion_tokens")),
		set("temperature", &m.Temperature, optional(value.temperature)),
		set("context_tokens", &m.ContextTokens, atLeast(0)),
		set("reasoning_tokens", &m.ReasoningTokens, atLeast(0)),
		set("prompt_cache", &m.PromptCache, optional(value.boolean)),
		set("idle_timeout", &m.IdleTimeout, value.duration),
		set("max_attempts", &m.MaxAttempts, atLeast(1)),
		set("extra", &m.Extra, value.object),
		set("api", &m.API, choice("API", "responses", "chat")),
		set("effort", &m.Effort, choice("effort", "none", "minimal", "low", "medium", "high", "xhigh", "max")),
		set("headers", &m.Headers, value.headers),
		{"guardrail", m.Guardrail.decode},
		set("fallback", &m.Fallback, value.models),
	}
}

func (g *Guardrail) decode(v value) {
	version := func(v value) (string, bool) {
		if _, isNumber := v.data.(int64); isNumber {
			return v.written(), true
		}
		return v.nonEmpty()
	}
	if v.table("guardrail", []field{set("id", &g.ID, value.nonEmpty), set("version", &g.Version, version)}) {
		v.require("guardrail", "id", `"the guardrail's id"`)
		v.require("guardrail", "version", `"1"`)
	}
}

func (v value) headers() (map[string]string, bool) {
	headers, ok := tableOf(`{ Authorization = "Bearer ${MY_TOKEN}" }`, value.headerValue)(v)
	for name := range headers {
		if !isPlainName(strings.ReplaceAll(name, ".", "-")) {
			v.fail("%s: %q is not a header's name; use letters, digits and -", v.key, name)
		}
	}
	return headers, ok
}

func (v value) models() (models []Model, ok bool) {
	names, ok := listOf(value.nonEmpty)(v)
	for _, name := range names {
		provider, id, _ := strings.Cut(name, ":")
		if provider == scriptProvider {
			id = absolute(v.d.dir, id)
		}
		if models = append(models, Model{Provider: provider, ID: id}); ok && (id == "" || !slices.Contains(Providers(), provider)) {
			v.fail("%s: write %q as PROVIDER:ID, with one of %s", v.key, name, strings.Join(Providers(), ", "))
		}
	}
	return models, ok
}

// settleFallbacks gives each the settings that --model would leave it.
func (m *Model) settleFallbacks() {
	for i, named := range m.Fallback {
		f := Model{MaxTokens: m.MaxTokens, Temperature: m.Temperature, Effort: m.Effort, IdleTimeout: m.IdleTimeout, MaxAttempts: m.MaxAttempts}
		if named.Provider == m.Provider {
			f = *m
		}
		f.Provider, f.ID, f.Fallback = named.Provider, named.ID, nil
		m.Fallback[i] = f
	}
}

// decode reads [model]. Keys that override makes idle are not read at all, so
// that their variables need not be set.
func (m *Model) decode(v value, override *Model, needed bool) {
	fields := m.fields()
	if override != nil {
		portable := []string{"max_tokens", "temperature", "effort", "idle_timeout", "max_attempts"}
		provider, _ := v.peek("provider")
		switched := v.has("provider") && provider != override.Provider
		for i, f := range fields {
			if f.key == "provider" || f.key == "id" || switched && !slices.Contains(portable, f.key) {
				fields[i].decode = func(value) {}
			}
		}
	}
	if !v.table(modelTitle, fields) || override != nil {
		return
	}
	for key, provider := range map[string]string{"api": "openai", "guardrail": "bedrock"} {
		if v.has(key) && m.Provider != "" && m.Provider != provider {
			v.get(key).fail("%s is for the provider %q; remove it", key, provider)
		}
	}
	if m.Provider == scriptProvider && m.ID != "" {
		m.ID = absolute(v.d.dir, m.ID)
	}
	if needed {
		v.require(modelTitle, "provider", `"bedrock"`)
		v.require(modelTitle, "id", `"the model's id"`)
	}
}

// peek returns the expanded string under key, and reports no fault.
func (v value) peek(key string) (string, bool) {
	if !v.has(key) {
		return "", false
	}
	s, ok := v.fields[key].data.(string)
	s, problems := expand(s, v.d.getenv)
	return s, ok && len(problems) == 0
}

func (v value) temperature() (float64, bool) {
	t, ok := v.data.(float64)
	if n, whole := v.data.(int64); whole {
		t, ok = float64(n), true
	}
	switch {
	case !ok:
		v.wrongType("a number, without quotes")
	case t >= 0 && t <= 2:
		return t, true
	default:
		v.reject("is out of range; use 0 to 2")
	}
	return 0, false
}

func (v value) variableName() (string, bool) {
	s, ok := v.text()
	if ok && !isVariableName(s) {
		// What stands here by mistake is often the secret itself.
		v.fail(`%s: want the name of a variable, as in "MY_KEY", not its value and not "${MY_KEY}"`, v.key)
		return "", false
	}
	return s, ok
}

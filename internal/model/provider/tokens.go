package provider

import (
	"strings"

	"github.com/agenthost/agenthost/internal/base/tokens"
	"github.com/agenthost/agenthost/internal/model"
	"github.com/agenthost/agenthost/pluginapi"
)

// ContextTokens returns context_tokens, or else a figure for the model's family.
// It errs on the low side, where the cost is an early trim and not a failed call.
func (c *Client) ContextTokens() int {
	switch {
	case c.cfg.ContextTokens > 0:
		return c.cfg.ContextTokens
	case c.Scripted():
		return 200_000
	case c.cfg.Provider == "ollama":
		// The server's default for any model. Past it, Ollama drops messages silently.
		return 4096
	}
	id := strings.ToLower(c.cfg.ID)
	for _, family := range []struct {
		fragment string
		tokens   int
	}{
		{"claude", 200_000},
		{"nova-micro", 128_000},
		{"nova", 300_000},
		{"gemini", 1_000_000},
		{"gpt-4.1", 1_000_000},
		{"gpt-5", 272_000},
		{"gpt-3.5", 16_000},
		{"llama3-8b", 8000},
		{"llama3-70b", 8000},
		{"mistral", 32_000},
	} {
		if strings.Contains(id, family.fragment) {
			return family.tokens
		}
	}
	return 128_000
}

// estimate stands in for usage that was not reported, so that limits on tokens
// still hold.
func estimate(req *model.Request, reply []pluginapi.Block) pluginapi.Usage {
	input := tokens.Text(req.System)
	for _, t := range req.Tools {
		input += tokens.Text(t.Name) + tokens.Text(t.Description) + tokens.Text([]byte(t.Schema))
	}
	for _, m := range req.Messages {
		input += tokens.Message(m)
	}
	return pluginapi.Usage{InputTokens: input, OutputTokens: tokens.Blocks(reply)}
}

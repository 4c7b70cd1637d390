package provider

import (
	"cmp"

	"github.com/agenthost/agenthost/internal/base/tokens"
	"github.com/agenthost/agenthost/internal/config"
	"github.com/agenthost/agenthost/internal/model"
	"github.com/agenthost/agenthost/internal/model/catalog"
	"github.com/agenthost/agenthost/pluginapi"
)

// factsOf lays the settings over what the catalog knows.
func factsOf(cfg config.Model) catalog.Facts {
	facts, _ := catalog.Lookup(cfg.ID)
	switch cfg.Provider {
	case "script":
		facts = catalog.Facts{Context: 200_000, Output: safeOutput}
	case "ollama":
		// The server's default for any model. Past it, Ollama drops messages silently.
		facts.Context = 4096
	case "anthropic":
		facts.Traits |= catalog.CachePoints
	}
	facts.Context = cmp.Or(cfg.ContextTokens, facts.Context)
	if cache := cfg.PromptCache; cache != nil && *cache {
		facts.Traits |= catalog.CachePoints
	} else if cache != nil {
		facts.Traits &^= catalog.CachePoints
	}
	return facts
}

// ContextTokens returns the size of the model's context.
func (c *Client) ContextTokens() int { return c.current().Context }

// safeOutput is a limit on a reply that every model takes.
const safeOutput = 4096

// MaxTokens returns the limit on a reply. By default it has room for reasoning,
// and is still bounded: servers reserve it from the context, and Bedrock from the quota.
func (c *Client) MaxTokens() int {
	const enough = 32_000
	l := c.current()
	return cmp.Or(c.cfg.MaxTokens, max(min(l.Output, enough, l.Context/4), safeOutput))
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

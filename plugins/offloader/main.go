// Command offloader keeps large content out of the conversation. It stores it,
// shows the model an outline, and answers the model's questions about it.
package main

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"

	"github.com/agenthost/agenthost/internal/tokens"
	"github.com/agenthost/agenthost/pluginapi"
	"github.com/agenthost/agenthost/plugins/internal/placeholder"
)

const defaultPreviewTokens = 1000

type config struct {
	MaxResultTokens int                   `json:"max_result_tokens" default:"2500" minimum:"1" description:"A larger result is stored. Also the cap on a retrieval."`
	PreviewTokens   *int                  `json:"preview_tokens" minimum:"0" description:"The most that a preview takes: 1000, or 2/5 of max_result_tokens if that is less."`
	MaxPromptTokens int                   `json:"max_prompt_tokens,omitempty" minimum:"0" description:"If set, a larger prompt has its largest parts stored."`
	Tools           map[string]toolPolicy `json:"tools,omitempty" description:"Settings for single tools, by name."`
}

type toolPolicy struct {
	MaxResultTokens int  `json:"max_result_tokens,omitempty" minimum:"1"`
	PreviewTokens   *int `json:"preview_tokens" minimum:"0"`
	Exempt          bool `json:"exempt,omitempty" description:"Never store this tool's results."`
}

var plugin = pluginapi.Define(func(p *pluginapi.Plugin, cfg config) error {
	if err := checkPreview("", cfg.PreviewTokens, cfg.MaxResultTokens); err != nil {
		return err
	}
	// The filters hold the whole policy, so a small result never loads the plugin.
	filters := []pluginapi.Filter{{MinTokens: cfg.MaxResultTokens + 1, ExceptTools: []string{placeholder.Tool}}}
	for _, name := range slices.Sorted(maps.Keys(cfg.Tools)) {
		if err := checkPreview("tools."+name+".", cfg.Tools[name].PreviewTokens, cfg.limit(name)); err != nil {
			return err
		}
		filters[0].ExceptTools = append(filters[0].ExceptTools, name)
		if !cfg.Tools[name].Exempt && name != placeholder.Tool {
			filters = append(filters, pluginapi.Filter{Tools: []string{name}, MinTokens: cfg.limit(name) + 1})
		}
	}

	p.Description = "Stores large results, previews them, and answers queries about them."
	p.Needs.Services = []pluginapi.Service{pluginapi.ArtifactsService}
	p.Modify(pluginapi.AfterTool, cfg.offloadResult, filters...)
	if cfg.MaxPromptTokens > 0 {
		p.Modify(pluginapi.BeforeInvocation, cfg.offloadPrompt, pluginapi.Filter{MinTokens: cfg.MaxPromptTokens + 1})
	}
	pluginapi.AddTool(p, placeholder.Tool, "Read part of offloaded content.", cfg.retrieve)
	return nil
})

func checkPreview(prefix string, preview *int, limit int) error {
	if preview != nil && *preview >= limit {
		return fmt.Errorf("%spreview_tokens (%d) must be below max_result_tokens (%d)", prefix, *preview, limit)
	}
	return nil
}

func (cfg config) limit(tool string) int {
	return cmp.Or(cfg.Tools[tool].MaxResultTokens, cfg.MaxResultTokens)
}

// previewBudget is for content that was stored for being over limit.
func (cfg config) previewBudget(limit int) int {
	if cfg.PreviewTokens != nil && *cfg.PreviewTokens < limit {
		return *cfg.PreviewTokens
	}
	return min(defaultPreviewTokens, limit*2/5)
}

func (cfg config) offloadResult(c *pluginapi.Call) (pluginapi.Reply, error) {
	budget := cfg.previewBudget(cfg.limit(c.Tool.Name))
	if own := cfg.Tools[c.Tool.Name].PreviewTokens; own != nil {
		budget = *own
	}
	return pluginapi.Reply{Content: placeholder.Offload(c, c.Tool.ID, c.Result.Content, budget, preview)}, nil
}

// offloadPrompt stores the largest blocks only, so that the question beside an
// attachment stays as it was typed.
func (cfg config) offloadPrompt(c *pluginapi.Call) (pluginapi.Reply, error) {
	blocks, size := c.Message.Content, c.Message.Tokens
	budget := cfg.previewBudget(cfg.MaxPromptTokens)
	parts := make([][]pluginapi.Block, len(blocks))
	largestFirst := make([]int, len(blocks))
	for i := range blocks {
		parts[i], largestFirst[i] = blocks[i:i+1], i
	}
	slices.SortStableFunc(largestFirst, func(a, b int) int { return cmp.Compare(blocks[b].Tokens, blocks[a].Tokens) })
	var reply pluginapi.Reply
	for _, i := range largestFirst {
		if size <= cfg.MaxPromptTokens || blocks[i].Tokens <= budget {
			break
		}
		if stored := placeholder.Offload(c, "prompt_"+strconv.Itoa(i), parts[i], budget, preview); stored != nil {
			parts[i], size = stored, size-blocks[i].Tokens+tokens.Blocks(stored)
			reply.Content = slices.Concat(parts...)
		}
	}
	return reply, nil
}

func main() {}

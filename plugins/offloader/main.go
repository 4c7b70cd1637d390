// Command offloader keeps large content out of the conversation. It stores it,
// shows the model an outline, and answers the model's questions about it.
package main

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/agenthost/agenthost/pluginapi"
	"github.com/agenthost/agenthost/plugins/internal/placeholder"
)

const defaultPreviewTokens = 1000

type config struct {
	MaxResultTokens int                   `json:"max_result_tokens" default:"2500" minimum:"1" description:"A larger result is stored. Also the cap on a retrieval."`
	PreviewTokens   *int                  `json:"preview_tokens" minimum:"0" description:"The most that a preview takes: 1000, or 2/5 of max_result_tokens if that is less."`
	MaxPromptTokens *int                  `json:"max_prompt_tokens" minimum:"0" description:"A larger prompt has its largest parts stored; with 0, none has. If it is not set, large attached data is stored."`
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
		filters[0].ExceptTools, p.Mentions = append(filters[0].ExceptTools, name), append(p.Mentions, pluginapi.Mention{Tools: []string{name}})
		if !cfg.Tools[name].Exempt && name != placeholder.Tool {
			filters = append(filters, pluginapi.Filter{Tools: []string{name}, MinTokens: cfg.limit(name) + 1})
		}
	}

	p.Description = "Stores large results, previews them, and answers queries about them."
	p.Needs.Services = []pluginapi.Service{pluginapi.ArtifactsService}
	p.Modify(pluginapi.AfterTool, cfg.offloadResult, filters...)
	if cfg.MaxPromptTokens == nil {
		p.Modify(pluginapi.BeforeInvocation, cfg.offloadAttachments, pluginapi.Filter{Documents: textFormats, MinTokens: cfg.MaxResultTokens + 1})
	} else if *cfg.MaxPromptTokens > 0 {
		p.Modify(pluginapi.BeforeInvocation, cfg.offloadPrompt, pluginapi.Filter{MinTokens: *cfg.MaxPromptTokens + 1})
	}
	pluginapi.AddTool(p, placeholder.Tool, "Read part of offloaded content.", cfg.retrieve)
	p.SetEffect(placeholder.Tool, pluginapi.Reads)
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

func main() {}

package loop

import (
	"context"
	"strings"

	"github.com/agenthost/agenthost/internal/base/contract"
	"github.com/agenthost/agenthost/internal/plugin"
	api "github.com/agenthost/agenthost/pluginapi"
)

// maxHint is the longest text that is searched for the names of tools.
const maxHint = 16 << 10

// preload loads plugins that are about to be called, while the model is at work.
func (t *loop) preload(ctx context.Context, plugins ...*plugin.Plugin) {
	for _, p := range plugins {
		if !t.preloaded[p] {
			t.preloaded[p] = true
			t.Go(func() { _ = p.Prepare(ctx) }) // the call itself reports a failure
		}
	}
}

// preloadHooks loads the plugins that will want each of the calls, however small.
func (t *loop) preloadHooks(ctx context.Context, calls ...api.Call) {
	for _, call := range calls {
		for _, p := range t.Plugins.Subscribers(call.Hook) {
			if wanted, _ := contract.Wants(p.Manifest.Hooks, &call); wanted {
				t.preload(ctx, p)
			}
		}
	}
}

func (t *loop) preloadForCall(ctx context.Context, owner *plugin.Plugin, use *api.ToolCall) {
	t.preload(ctx, owner)
	t.preloadHooks(ctx, api.Call{Hook: api.BeforeTool, Tool: use}, api.Call{Hook: api.AuthorizeTool, Tool: use}, api.Call{Hook: api.AfterTool, Tool: use})
}

// preloadForReply is for when a request is about to be sent.
func (t *loop) preloadForReply(ctx context.Context) {
	t.preloadHooks(ctx, api.Call{Hook: api.AfterModel}, api.Call{Hook: api.AfterInvocation})
	if messages := t.Session.View().Messages(); len(messages) > 0 {
		t.preloadNamed(ctx, messages[len(messages)-1].Content)
	}
}

// preloadNamed loads the tools that a text names, as a placeholder names the one that queries it.
func (t *loop) preloadNamed(ctx context.Context, content []api.Block) {
	for _, block := range content {
		t.preloadNamed(ctx, block.Content)
		if len(block.Text) > maxHint {
			continue
		}
		for _, tool := range t.Request.Tools.Tools {
			if !t.preloaded[tool.Plugin] && strings.Contains(block.Text, tool.Name) {
				t.preload(ctx, tool.Plugin)
			}
		}
	}
}

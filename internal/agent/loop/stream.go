package loop

import (
	"context"

	"github.com/agenthost/agenthost/internal/model"
	api "github.com/agenthost/agenthost/pluginapi"
)

// stream sends an event to the program that runs the agent, and to handlers.
func (t *loop) stream(ctx context.Context, event api.Event) {
	event.Cycle = len(t.Cycles)
	t.Emit(event)
	t.hooks.Observe(ctx, event)
}

func (t *loop) streamDelta(ctx context.Context, delta model.Delta) {
	event := api.Event{Text: delta.Text}
	switch delta.Kind {
	case model.DeltaText:
		event.Type = api.TextEvent
	case model.DeltaReasoning:
		event.Type = api.ReasoningEvent
	case model.DeltaRetry:
		event.Type, event.Duration = api.RetryEvent, delta.Wait
	case model.DeltaFallback:
		if t.repairs[delta.Model] {
			return
		}
		t.repairs[delta.Model], event.Type, event.Model = true, api.FallbackEvent, delta.Model
	case model.DeltaToolStart:
		event.Type, event.Tool = api.ToolStartEvent, &api.ToolCall{ID: delta.ToolID, Name: delta.ToolName}
		if tool := t.Request.Tools.Find(delta.ToolName); tool != nil {
			event.Tool.Plugin = tool.Plugin.Name()
			t.preloadForCall(ctx, tool.Plugin, event.Tool)
		}
	}
	t.stream(ctx, event)
}

// streamWhole shows a reply that came from a plugin as if the model had sent it.
func (t *loop) streamWhole(ctx context.Context, content []api.Block) {
	for _, block := range content {
		switch block.Type {
		case api.TextBlock:
			t.streamDelta(ctx, model.Delta{Kind: model.DeltaText, Text: block.Text})
		case api.ToolUseBlock:
			t.streamDelta(ctx, model.Delta{Kind: model.DeltaToolStart, ToolID: block.ID, ToolName: block.Name})
		}
	}
}

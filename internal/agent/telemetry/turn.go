package telemetry

import (
	"context"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/trace"

	"github.com/agenthost/agenthost/internal/config"
	api "github.com/agenthost/agenthost/pluginapi"
)

// Turn begins a turn, and returns the function that ends it.
func Turn(ctx context.Context, cfg *config.Config, session string) (context.Context, func(api.StopReason, api.Usage)) {
	turn := measure(global().turns, append(modelLabels(&cfg.Model), operationName.String("invoke_agent"), agentName.String(cfg.Agent.Name))...)
	ctx = turn.trace(ctx, "invoke_agent "+cfg.Agent.Name, trace.SpanKindInternal)
	turn.setConversation(session)
	return ctx, func(reason api.StopReason, usage api.Usage) {
		turn.setUsage(usage)
		turn.SetAttributes(finishReasons.StringSlice([]string{string(reason)}))
		if reason == api.StopEndTurn || reason == api.StopSequence || reason == api.StopPaused {
			reason = ""
		}
		turn.end(ctx, string(reason))
	}
}

// DirectCall begins the span that holds a tool and its hooks where there is no turn.
func DirectCall(ctx context.Context) (context.Context, trace.Span) {
	return global().tracer.Start(ctx, "call_tool")
}

// Tool begins a tool call, and returns the function that ends it.
func Tool(ctx context.Context, plugin, name, id string) (context.Context, func(api.Reply, error)) {
	tool := measure(global().tools, operationName.String("execute_tool"), toolName.String(name), attribute.String("gen_ai.tool.type", "function"), pluginName.String(plugin))
	ctx = tool.trace(ctx, "execute_tool "+name, trace.SpanKindInternal)
	tool.SetAttributes(toolCallID.String(id))
	return ctx, func(reply api.Reply, err error) {
		failure := classify(err, "tool_error")
		if err == nil && reply.IsError != nil && *reply.IsError {
			failure = "tool_error"
		}
		tool.end(ctx, failure)
	}
}

// Hook begins one plugin's call at a hook, and returns the function that ends it.
func Hook(ctx context.Context, plugin string, call *api.Call) (context.Context, func(api.Reply, error)) {
	hook := measure(global().hooks, attribute.String("agenthost.hook.name", string(call.Hook)), pluginName.String(plugin))
	// A span for every few characters of a reply would bury the others.
	if call.Hook != api.StreamEvent {
		ctx = hook.trace(ctx, string(call.Hook)+" "+plugin, trace.SpanKindInternal)
	}
	// A tool that has no plugin does not exist, so its name is the model's own text.
	if use := call.Tool; use != nil && use.Plugin != "" {
		hook.SetAttributes(toolName.String(use.Name), toolCallID.String(use.ID))
	}
	return ctx, func(reply api.Reply, err error) {
		if err != nil {
			hook.end(ctx, classify(err, "plugin_error"))
			return
		}
		hook.end(ctx, "", attribute.String("agenthost.hook.decision", string(reply.Decision)))
	}
}

func (o *operation) setConversation(session string) {
	if session != "" {
		o.SetAttributes(attribute.String("gen_ai.conversation.id", session))
	}
}

package telemetry

import (
	"cmp"
	"context"
	"errors"
	"net/url"
	"strconv"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/metric"
	"go.opentelemetry.io/otel/trace"

	"github.com/agenthost/agenthost/internal/config"
	"github.com/agenthost/agenthost/internal/model"
)

// Model reports the calls that one session makes to a model.
type Model struct {
	model.Model
	Config  *config.Model
	Session string
	// MaxTokens is the limit on a reply, unless the request has its own.
	MaxTokens int
}

// Stream implements model.Model.
func (m Model) Stream(ctx context.Context, request *model.Request, onDelta func(model.Delta)) (*model.Response, error) {
	call := measure(global().calls, append(modelLabels(m.Config), operationName.String("chat"))...)
	ctx = call.trace(ctx, "chat "+m.Config.ID, trace.SpanKindClient)
	call.setConversation(m.Session)
	call.SetAttributes(attribute.Bool("gen_ai.request.stream", true), attribute.Int("gen_ai.request.max_tokens", cmp.Or(request.MaxTokens, m.MaxTokens)))
	if temperature := m.Config.Temperature; temperature != nil {
		call.SetAttributes(attribute.Float64("gen_ai.request.temperature", *temperature))
	}

	waiting := true
	reply, err := m.Model.Stream(ctx, request, func(delta model.Delta) {
		if delta.Kind == model.DeltaRetry {
			call.AddEvent("retry")
		} else if delta.Kind == model.DeltaFallback {
			call.AddEvent("fallback")
			call.SetAttributes(attribute.String("gen_ai.response.model", delta.Model))
		} else if waiting {
			waiting = false
			waited := time.Since(call.started).Seconds()
			call.SetAttributes(attribute.Float64("gen_ai.response.time_to_first_chunk", waited))
			global().firstChunks.Record(ctx, waited, metric.WithAttributes(call.labels...))
		}
		onDelta(delta)
	})

	if reply != nil && reply.Usage.InputTokens > 0 {
		call.setUsage(reply.Usage)
		for kind, count := range map[string]int{"input": reply.Usage.InputTokens, "output": reply.Usage.OutputTokens} {
			global().tokensBy[kind].Record(ctx, int64(count), metric.WithAttributes(call.labels...))
			global().tokens.Record(ctx, int64(count), metric.WithAttributes(append(call.labels, attribute.String("gen_ai.token.type", kind))...))
		}
	}
	if err == nil {
		call.SetAttributes(finishReasons.StringSlice([]string{string(reply.StopReason)}))
	}
	call.end(ctx, classifyModelError(err))
	return reply, err
}

func modelLabels(cfg *config.Model) []attribute.KeyValue {
	provider := cfg.Provider
	if provider == "bedrock" {
		provider = "aws.bedrock"
	}
	labels := []attribute.KeyValue{attribute.String("gen_ai.provider.name", provider), attribute.String("gen_ai.request.model", cfg.ID)}
	if address, err := url.Parse(cfg.BaseURL); err == nil && address.Host != "" {
		port, _ := strconv.Atoi(address.Port())
		labels = append(labels, attribute.String("server.address", address.Hostname()),
			attribute.Int("server.port", cmp.Or(port, map[string]int{"http": 80, "https": 443}[address.Scheme])))
	}
	return labels
}

func classifyModelError(err error) string {
	failure, ok := errors.AsType[*model.Error](err)
	if !ok {
		return classify(err, "_OTHER")
	}
	return map[model.ErrorKind]string{
		model.Fatal: "refused", model.Throttled: "throttled", model.Transient: "unavailable", model.Overflow: "context_overflow",
	}[failure.Kind]
}

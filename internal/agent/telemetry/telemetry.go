// Package telemetry reports turns, model calls, tools and hooks to the global
// OpenTelemetry providers, in the GenAI conventions. It records names, counts
// and times, and never a text: not even an error's, which could quote a prompt.
package telemetry

import (
	"context"
	"errors"
	"sync"
	"time"

	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/metric"
	"go.opentelemetry.io/otel/trace"
	"go.opentelemetry.io/otel/trace/noop"

	"github.com/agenthost/agenthost/internal/base/buildinfo"
	api "github.com/agenthost/agenthost/pluginapi"
)

const scope = "github.com/agenthost/agenthost"

// The semconv package no longer has these: they have a repository of their own.
const (
	operationName = attribute.Key("gen_ai.operation.name")
	agentName     = attribute.Key("gen_ai.agent.name")
	toolName      = attribute.Key("gen_ai.tool.name")
	toolCallID    = attribute.Key("gen_ai.tool.call.id")
	finishReasons = attribute.Key("gen_ai.response.finish_reasons")
	pluginName    = attribute.Key("agenthost.plugin.name")
)

type instruments struct {
	tracer                                  trace.Tracer
	turns, calls, firstChunks, tools, hooks metric.Float64Histogram
	tokens                                  metric.Int64Histogram
	tokensBy                                map[string]metric.Int64Histogram
}

var global = sync.OnceValue(func() *instruments {
	meter := otel.Meter(scope, metric.WithInstrumentationVersion(buildinfo.Version()))
	// Only a malformed name makes an instrument fail.
	seconds := func(name, description string, buckets metric.HistogramOption) metric.Float64Histogram {
		histogram, _ := meter.Float64Histogram(name, metric.WithUnit("s"), metric.WithDescription(description), buckets)
		return histogram
	}
	usual := buckets(0.01, 2)
	tokens := func(name, description string) metric.Int64Histogram {
		histogram, _ := meter.Int64Histogram(name, metric.WithUnit("{token}"), metric.WithDescription(description), buckets(1, 4))
		return histogram
	}
	ofCalls := func(name, description string) metric.Float64Histogram {
		return renamed{seconds("gen_ai.client.inference."+name, description, usual), seconds("gen_ai.client.operation."+name, description, usual)}
	}
	return &instruments{
		tracer:      otel.Tracer(scope, trace.WithInstrumentationVersion(buildinfo.Version())),
		turns:       seconds("gen_ai.invoke_agent.duration", "Length of a turn.", buckets(0.1, 2)),
		calls:       ofCalls("duration", "Length of a model call, with its retries."),
		firstChunks: ofCalls("time_to_first_chunk", "Wait for the first piece of a model's reply."),
		tools:       seconds("gen_ai.execute_tool.duration", "Length of a tool call.", usual),
		hooks:       seconds("agenthost.hook.duration", "Length of one plugin's call at a hook.", buckets(0.00001, 4)),
		tokens:      tokens("gen_ai.client.token.usage", "Tokens of a model call."),
		tokensBy: map[string]metric.Int64Histogram{
			"input":  tokens("gen_ai.client.inference.operation.input_tokens", "Input tokens of a model call."),
			"output": tokens("gen_ai.client.inference.operation.output_tokens", "Output tokens of a model call."),
		},
	}
})

// renamed also records under the conventions' earlier name, which dashboards use.
type renamed struct {
	metric.Float64Histogram
	earlier metric.Float64Histogram
}

func (r renamed) Record(ctx context.Context, value float64, options ...metric.RecordOption) {
	r.Float64Histogram.Record(ctx, value, options...)
	r.earlier.Record(ctx, value, options...)
}

func buckets(first, factor float64) metric.HistogramOption {
	bounds := []float64{first}
	for range 13 {
		bounds = append(bounds, bounds[len(bounds)-1]*factor)
	}
	return metric.WithExplicitBucketBoundaries(bounds...)
}

// operation is a span, and a measurement of its length.
type operation struct {
	trace.Span
	started  time.Time
	duration metric.Float64Histogram
	// labels go on both, so each must have few values.
	labels []attribute.KeyValue
}

func measure(duration metric.Float64Histogram, labels ...attribute.KeyValue) operation {
	return operation{Span: noop.Span{}, started: time.Now(), duration: duration, labels: labels}
}

func (o *operation) trace(ctx context.Context, name string, kind trace.SpanKind) context.Context {
	ctx, o.Span = global().tracer.Start(ctx, name, trace.WithSpanKind(kind), trace.WithAttributes(o.labels...))
	return ctx
}

// end takes the class of the failure, which is empty for a success.
func (o *operation) end(ctx context.Context, failure string, labels ...attribute.KeyValue) {
	if failure != "" {
		labels = append(labels, attribute.String("error.type", failure))
		o.SetStatus(codes.Error, failure)
	}
	o.SetAttributes(labels...)
	o.End()
	if o.duration.Enabled(ctx) {
		o.duration.Record(ctx, time.Since(o.started).Seconds(), metric.WithAttributes(append(labels, o.labels...)...))
	}
}

func (o *operation) setUsage(usage api.Usage) {
	o.SetAttributes(
		attribute.Int("gen_ai.usage.input_tokens", usage.InputTokens),
		attribute.Int("gen_ai.usage.output_tokens", usage.OutputTokens),
		attribute.Int("gen_ai.usage.cache_read.input_tokens", usage.CacheReadTokens),
		attribute.Int("gen_ai.usage.cache_write.input_tokens", usage.CacheWriteTokens),
		attribute.Int("gen_ai.usage.cache_creation.input_tokens", usage.CacheWriteTokens),
	)
}

// classify names the kind of an error.
func classify(err error, otherwise string) string {
	switch {
	case err == nil:
		return ""
	case errors.Is(err, context.Canceled):
		return string(api.StopInterrupted)
	case errors.Is(err, context.DeadlineExceeded):
		return string(api.StopTimeout)
	}
	return otherwise
}

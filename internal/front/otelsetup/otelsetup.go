// Package otelsetup sends the process's OpenTelemetry traces and metrics where
// the standard OTEL_ variables say.
package otelsetup

import (
	"context"
	"errors"
	"net/url"
	"os"
	"sync"
	"time"

	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/exporters/otlp/otlpmetric/otlpmetrichttp"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace"
	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/sdk/metric"
	"go.opentelemetry.io/otel/sdk/resource"
	"go.opentelemetry.io/otel/sdk/trace"

	"github.com/agenthost/agenthost/internal/base/buildinfo"
)

const (
	// flushPatience bounds what a collector that is down adds to a command.
	flushPatience = 3 * time.Second
	// queuedSpans has room for a thousand turns that end at once.
	queuedSpans = 16384
)

type provider interface{ Shutdown(context.Context) error }

// Start installs the global providers that the environment asks for, and returns
// the function that sends what they still hold. Telemetry never fails a command:
// warn hears of each fault, once.
func Start(ctx context.Context, warn func(string)) (flush func()) {
	report := reportOnce(warn)
	var providers []provider
	for _, s := range []struct {
		signal
		start func(context.Context, string, *resource.Resource) (provider, error)
	}{{traces, startTraces}, {metrics, startMetrics}} {
		endpoint, err := s.endpoint()
		if endpoint != "" {
			otel.SetErrorHandler(otel.ErrorHandlerFunc(report))
			var started provider
			if started, err = s.start(ctx, endpoint, describeProcess(ctx, report)); err == nil {
				providers = append(providers, started)
			}
		}
		report(err)
	}
	return func() {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), flushPatience)
		defer cancel()
		var flushing sync.WaitGroup
		for _, p := range providers {
			flushing.Go(func() { report(p.Shutdown(ctx)) })
		}
		flushing.Wait()
	}
}

// WithParent continues the trace that TRACEPARENT names, as a CI job may set it.
func WithParent(ctx context.Context) context.Context {
	return otel.GetTextMapPropagator().Extract(ctx, propagation.MapCarrier{"traceparent": os.Getenv("TRACEPARENT"), "tracestate": os.Getenv("TRACESTATE")})
}

func startTraces(ctx context.Context, endpoint string, process *resource.Resource) (provider, error) {
	client, err := newTraceClient(endpoint)
	if err != nil {
		return nil, err
	}
	exporter, err := otlptrace.New(ctx, client)
	if err != nil {
		return nil, err
	}
	var batching []trace.BatchSpanProcessorOption
	if os.Getenv("OTEL_BSP_MAX_QUEUE_SIZE") == "" {
		batching = append(batching, trace.WithMaxQueueSize(queuedSpans))
	}
	started := trace.NewTracerProvider(trace.WithResource(process), trace.WithBatcher(exporter, batching...))
	otel.SetTracerProvider(started)
	if os.Getenv("OTEL_PROPAGATORS") != "none" {
		otel.SetTextMapPropagator(propagation.TraceContext{})
	}
	return started, nil
}

func startMetrics(ctx context.Context, endpoint string, process *resource.Resource) (provider, error) {
	exporter, err := otlpmetrichttp.New(ctx, otlpmetrichttp.WithEndpointURL(endpoint))
	if err != nil {
		return nil, err
	}
	started := metric.NewMeterProvider(metric.WithResource(process), metric.WithReader(metric.NewPeriodicReader(exporter)))
	otel.SetMeterProvider(started)
	return started, nil
}

// describeProcess leaves out the command line, which holds the prompt.
func describeProcess(ctx context.Context, report func(error)) *resource.Resource {
	process, err := resource.New(ctx, resource.WithTelemetrySDK(),
		// Without an instance, the counts of replicas, or of two runs, would overwrite each other.
		resource.WithService(),
		resource.WithAttributes(attribute.String("service.name", "agenthost"), attribute.String("service.version", buildinfo.Version())),
		resource.WithFromEnv())
	report(err)
	return process
}

func reportOnce(warn func(string)) func(error) {
	const mostFaults = 20
	var mu sync.Mutex
	seen := map[string]bool{}
	return func(err error) {
		if err == nil {
			return
		}
		if failure, ok := errors.AsType[*url.Error](err); ok {
			err = failure.Err // the URL may hold a key
		}
		if errors.Is(err, context.DeadlineExceeded) {
			err = errors.New("the collector did not take the data in time")
		}
		mu.Lock()
		defer mu.Unlock()
		if text := err.Error(); !seen[text] && len(seen) < mostFaults {
			seen[text] = true
			warn("telemetry: " + text)
		}
	}
}

package otelsetup_test

import (
	"compress/gzip"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"

	commonpb "go.opentelemetry.io/proto/otlp/common/v1"
	metricspb "go.opentelemetry.io/proto/otlp/metrics/v1"
	tracepb "go.opentelemetry.io/proto/otlp/trace/v1"
	"google.golang.org/protobuf/proto"
)

// collector is an OTLP receiver.
type collector struct {
	// busy is how many requests are still to be answered with 503.
	busy int

	mu      sync.Mutex
	paths   []string
	headers []http.Header
	bodies  strings.Builder
	spans   []*tracepb.Span
	metrics []*metricspb.Metric
}

func (c *collector) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.busy > 0 {
		c.busy--
		w.WriteHeader(http.StatusServiceUnavailable)
	} else if err := c.take(r); err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
	}
}

func (c *collector) take(r *http.Request) (err error) {
	var source io.Reader = r.Body
	if r.Header.Get("Content-Encoding") == "gzip" {
		if source, err = gzip.NewReader(source); err != nil {
			return err
		}
	}
	body, err := io.ReadAll(source)
	if err != nil || r.Header.Get("Content-Type") != "application/x-protobuf" {
		return fmt.Errorf("not protobuf: %w", err)
	}
	c.paths, c.headers = append(c.paths, r.URL.Path), append(c.headers, r.Header)
	c.bodies.Write(body)
	if r.URL.Path == "/v1/metrics" {
		var data metricspb.MetricsData
		err = proto.Unmarshal(body, &data)
		for _, resource := range data.ResourceMetrics {
			for _, scope := range resource.ScopeMetrics {
				c.metrics = append(c.metrics, scope.Metrics...)
			}
		}
		return err
	}
	var data tracepb.TracesData
	err = proto.Unmarshal(body, &data)
	for _, resource := range data.ResourceSpans {
		for _, scope := range resource.ScopeSpans {
			c.spans = append(c.spans, scope.Spans...)
		}
	}
	return err
}

// lineage names a span after its ancestors, and gives its attributes.
func (c *collector) lineage(span *tracepb.Span) string {
	line := span.Name + ":" + attributes(span.Attributes)
	for {
		i := slices.IndexFunc(c.spans, func(s *tracepb.Span) bool { return slices.Equal(s.SpanId, span.ParentSpanId) })
		if i < 0 {
			return line
		}
		span = c.spans[i]
		line = span.Name + " > " + line
	}
}

func attributes(list []*commonpb.KeyValue) string {
	text := " "
	for _, pair := range list {
		value := pair.Value.GetStringValue()
		if number, ok := pair.Value.Value.(*commonpb.AnyValue_IntValue); ok {
			value = fmt.Sprint(number.IntValue)
		}
		for _, item := range pair.Value.GetArrayValue().GetValues() {
			value += item.GetStringValue()
		}
		text += pair.Key + "=" + value + " "
	}
	return text
}

// expect looks for a span or a data point of that name, with those attributes.
func (c *collector) expect(t *testing.T, name string, pairs ...string) {
	t.Helper()
	c.mu.Lock()
	defer c.mu.Unlock()
	var lines []string
	for _, span := range c.spans {
		lines = append(lines, c.lineage(span))
	}
	for _, metric := range c.metrics {
		for _, point := range metric.GetHistogram().GetDataPoints() {
			lines = append(lines, fmt.Sprintf("%s:%scount=%d sum=%g unit=%s ", metric.Name, attributes(point.Attributes), point.Count, point.GetSum(), metric.Unit))
		}
	}
	for _, line := range lines {
		if strings.HasPrefix(line, name+":") && !slices.ContainsFunc(pairs, func(pair string) bool { return !strings.Contains(line, " "+pair+" ") }) {
			return
		}
	}
	t.Errorf("no %s with %q in:\n%s", name, pairs, strings.Join(lines, "\n"))
}

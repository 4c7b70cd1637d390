package otelsetup

import (
	"bytes"
	"compress/gzip"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	tracepb "go.opentelemetry.io/proto/otlp/trace/v1"
	"google.golang.org/protobuf/proto"
)

// traceClient posts spans as OTLP over HTTP. The library's own client links all
// of gRPC, which would slow the start of every command, with telemetry or without.
type traceClient struct {
	http     http.Client
	endpoint string
	header   http.Header
	gzip     bool
	timeout  time.Duration
}

func newTraceClient(endpoint string) (_ *traceClient, err error) {
	c := &traceClient{endpoint: endpoint, header: http.Header{}, gzip: strings.EqualFold(traces.setting("COMPRESSION"), "gzip"), timeout: 10 * time.Second}
	if milliseconds, _ := strconv.Atoi(traces.setting("TIMEOUT")); milliseconds > 0 {
		c.timeout = time.Duration(milliseconds) * time.Millisecond
	}
	for pair := range strings.FieldsFuncSeq(traces.setting("HEADERS"), func(r rune) bool { return r == ',' }) {
		name, value, found := strings.Cut(pair, "=")
		if value, err = url.PathUnescape(strings.TrimSpace(value)); err != nil || !found {
			return nil, errors.New("the OTLP headers are not written as name=value,name=value, so no traces are sent")
		}
		c.header.Set(strings.TrimSpace(name), value)
	}
	c.header.Set("Content-Type", "application/x-protobuf")
	if c.gzip {
		c.header.Set("Content-Encoding", "gzip")
	}
	transport := http.DefaultTransport.(*http.Transport).Clone()
	if transport.TLSClientConfig, err = tlsConfig(); err != nil {
		return nil, fmt.Errorf("no traces are sent: %w", err)
	}
	c.http.Transport = transport
	return c, nil
}

func tlsConfig() (*tls.Config, error) {
	config := &tls.Config{}
	if file := traces.setting("CERTIFICATE"); file != "" {
		pem, err := os.ReadFile(file)
		if err != nil {
			return nil, err
		}
		if config.RootCAs = x509.NewCertPool(); !config.RootCAs.AppendCertsFromPEM(pem) {
			return nil, fmt.Errorf("%s holds no certificate", file)
		}
	}
	if file := traces.setting("CLIENT_CERTIFICATE"); file != "" {
		own, err := tls.LoadX509KeyPair(file, traces.setting("CLIENT_KEY"))
		if err != nil {
			return nil, err
		}
		config.Certificates = []tls.Certificate{own}
	}
	return config, nil
}

func (c *traceClient) Start(context.Context) error { return nil }
func (c *traceClient) Stop(context.Context) error  { return nil }

func (c *traceClient) UploadTraces(ctx context.Context, spans []*tracepb.ResourceSpans) error {
	// On the wire this is the export request, whose own package needs gRPC.
	body, err := proto.Marshal(&tracepb.TracesData{ResourceSpans: spans})
	if err != nil {
		return err
	}
	if c.gzip {
		var packed bytes.Buffer
		packer := gzip.NewWriter(&packed)
		_, _ = packer.Write(body) // a buffer cannot fail
		_ = packer.Close()
		body = packed.Bytes()
	}
	ctx, cancel := context.WithTimeout(ctx, c.timeout)
	defer cancel()
	for backoff := 250 * time.Millisecond; ; backoff *= 2 {
		again, least, err := c.post(ctx, body)
		if !again {
			return err
		}
		select {
		case <-time.After(max(backoff, least)):
		case <-ctx.Done():
			return err
		}
	}
}

// post says whether the collector wants the request again, and after how long.
func (c *traceClient) post(ctx context.Context, body []byte) (again bool, after time.Duration, err error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, c.endpoint, bytes.NewReader(body))
	if err != nil {
		return false, 0, err
	}
	request.Header = c.header.Clone()
	response, err := c.http.Do(request)
	if err != nil {
		return false, 0, err
	}
	defer response.Body.Close()
	if response.StatusCode < http.StatusMultipleChoices {
		return false, 0, nil
	}
	seconds, _ := strconv.Atoi(response.Header.Get("Retry-After"))
	busy := []int{http.StatusTooManyRequests, http.StatusBadGateway, http.StatusServiceUnavailable, http.StatusGatewayTimeout}
	return slices.Contains(busy, response.StatusCode), time.Duration(seconds) * time.Second, fmt.Errorf("the collector answered %s", response.Status)
}

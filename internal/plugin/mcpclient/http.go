package mcpclient

import (
	"io"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/agenthost/agenthost/internal/config"
)

// forgottenKey is for an *atomic.Bool in a call's context, which is set if the
// server turns the call away because it does not know the session.
type forgottenKey struct{}

func httpTransport(entry config.MCP, conn *connection) mcp.Transport {
	// Its own sockets: on one left from before a restart, the probe would fail,
	// and the SDK would take the server for an old one.
	conn.sockets = &http.Transport{Proxy: http.ProxyFromEnvironment, ForceAttemptHTTP2: true, IdleConnTimeout: 90 * time.Second}
	client := &http.Client{Transport: roundTripper{conn.sockets, origin(entry.URL), entry.Headers, &conn.deaf}}
	// Few retries: a call should hear soon that its server has gone, and the
	// next one connects anew in any case.
	return &mcp.StreamableClientTransport{Endpoint: entry.URL, HTTPClient: client, MaxEventSize: MaxMessage, MaxRetries: 2}
}

// roundTripper adds an entry's headers, and notices what the SDK does not report.
type roundTripper struct {
	sockets *http.Transport
	origin  string
	headers map[string]string
	deaf    *atomic.Bool
}

func (r roundTripper) RoundTrip(request *http.Request) (*http.Response, error) {
	// A redirect to another origin gets neither the headers nor a key in the URL.
	request = request.Clone(request.Context())
	request.Header.Del("Referer")
	if origin(request.URL.String()) == r.origin {
		for name, value := range r.headers {
			request.Header.Set(name, value)
		}
	}
	listens := request.Header.Get("Mcp-Method") == "subscriptions/listen"
	response, err := r.sockets.RoundTrip(request)
	if err != nil {
		if listens {
			r.deaf.Store(true)
		}
		return nil, err
	}

	// The protocol says 404, and many servers say 400.
	turnedAway := response.StatusCode == http.StatusNotFound || response.StatusCode == http.StatusBadRequest
	if forgotten, ok := request.Context().Value(forgottenKey{}).(*atomic.Bool); ok && turnedAway &&
		request.Method == http.MethodPost && request.Header.Get("Mcp-Session-Id") != "" {
		forgotten.Store(true)
	}
	switch {
	case !strings.HasPrefix(response.Header.Get("Content-Type"), "text/event-stream"):
		response.Body = http.MaxBytesReader(nil, response.Body, MaxMessage) // the SDK bounds only streams
	case listens:
		response.Body = noticeStream{response.Body, r.deaf}
	}
	return response, nil
}

// noticeStream brings the news of changed tools. Calls would still work without
// it, but with a list that is never brought up to date.
type noticeStream struct {
	io.ReadCloser
	ended *atomic.Bool
}

func (s noticeStream) Close() error {
	s.ended.Store(true)
	return s.ReadCloser.Close()
}

func origin(address string) string {
	parsed, err := url.Parse(address)
	if err != nil {
		return ""
	}
	return parsed.Scheme + "://" + parsed.Host
}

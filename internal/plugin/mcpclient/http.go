package mcpclient

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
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

func httpTransport(entry config.MCP, conn *connection, sse bool) mcp.Transport {
	// Its own sockets: on one left from before a restart, the probe would fail,
	// and the SDK would take the server for an old one.
	conn.sockets = &http.Transport{Proxy: http.ProxyFromEnvironment, ForceAttemptHTTP2: true, IdleConnTimeout: 90 * time.Second}
	client := &http.Client{Transport: roundTripper{entry, conn, sse}}
	if sse {
		return lasting{&mcp.SSEClientTransport{Endpoint: entry.URL, HTTPClient: client, MaxEventSize: -1}, conn}
	}
	// Few retries: a call should hear soon that its server has gone, and the
	// next one connects anew in any case.
	return &mcp.StreamableClientTransport{Endpoint: entry.URL, HTTPClient: client, MaxEventSize: -1, MaxRetries: 2}
}

// lasting keeps SSE's one stream open past the context of connecting.
type lasting struct {
	mcp.Transport
	conn *connection
}

func (l lasting) Connect(ctx context.Context) (mcp.Connection, error) {
	defer context.AfterFunc(ctx, func() { l.conn.drop(context.Cause(ctx)) })()
	return l.Transport.Connect(l.conn.life)
}

// roundTripper adds an entry's headers and login, and notices what the SDK does not report.
type roundTripper struct {
	entry config.MCP
	*connection
	sse bool
}

func (r roundTripper) RoundTrip(request *http.Request) (*http.Response, error) {
	// A redirect to another origin gets neither the headers nor a key in the URL.
	request = request.Clone(request.Context())
	request.Header.Del("Referer")
	send := r.sockets.RoundTrip
	if origin(request.URL.String()) == origin(r.entry.URL) {
		for name, value := range r.entry.Headers {
			request.Header.Set(name, value)
		}
		if request.Header.Get("Authorization") == "" {
			send = r.withLogin
		}
	}
	listens := request.Header.Get("Mcp-Method") == "subscriptions/listen"
	response, err := send(request)
	if errors.As(err, new(loginNeeded)) && request.Method == http.MethodGet && !r.sse {
		// The stream of notices is optional, and a gateway may let only POSTs in.
		return &http.Response{StatusCode: http.StatusMethodNotAllowed, Body: http.NoBody, Request: request}, nil
	} else if err != nil {
		if listens {
			r.deaf.Store(true)
		}
		return nil, err
	}
	if request.Method == http.MethodPost {
		r.postStatus.Store(int32(response.StatusCode))
	}

	// The protocol says 404, and many servers say 400.
	turnedAway := response.StatusCode == http.StatusNotFound || response.StatusCode == http.StatusBadRequest
	if forgotten, ok := request.Context().Value(forgottenKey{}).(*atomic.Bool); ok && turnedAway &&
		request.Method == http.MethodPost && request.Header.Get("Mcp-Session-Id") != "" {
		forgotten.Store(true)
	}
	if !strings.HasPrefix(response.Header.Get("Content-Type"), "text/event-stream") {
		return response, sift(response)
	}
	if response.Body = newSieve(response.Body, fromEvents(!r.sse)); listens {
		response.Body = noticeStream{response.Body, &r.deaf}
	}
	return response, nil
}

// sift treats a body as one message, on however many lines.
func sift(response *http.Response) error {
	defer response.Body.Close()
	body, err := io.ReadAll(io.LimitReader(response.Body, MaxMessage+1))
	if len(body) > MaxMessage {
		// The request knows its id, so the rest need not be read.
		var sent struct{ ID json.RawMessage }
		if again := response.Request.GetBody; again != nil {
			if original, err := again(); err == nil {
				_ = json.NewDecoder(original).Decode(&sent) // we wrote it
			}
		}
		body = refusalOfSize(append([]byte(`{"id":`), sent.ID...))
	} else if message := forSDK(body, false); message != nil {
		body = message
	}
	response.Body = io.NopCloser(bytes.NewReader(body))
	return err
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

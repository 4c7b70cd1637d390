package mcpclient

import (
	"net/http"
	"net/url"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/agenthost/agenthost/host/internal/config"
)

func httpTransport(entry config.MCP) mcp.Transport {
	client := &http.Client{Transport: withHeaders{origin(entry.URL), entry.Headers}}
	// Few retries: a call should hear soon that its server has gone, and the
	// next one connects anew in any case.
	return &mcp.StreamableClientTransport{Endpoint: entry.URL, HTTPClient: client, MaxEventSize: MaxMessage, MaxRetries: 2}
}

// withHeaders adds an entry's headers, but not after a redirect to another origin.
type withHeaders struct {
	origin  string
	headers map[string]string
}

func (w withHeaders) RoundTrip(request *http.Request) (*http.Response, error) {
	request = request.Clone(request.Context())
	request.Header.Del("Referer") // a redirect would pass on a key in the URL
	if origin(request.URL.String()) == w.origin {
		for name, value := range w.headers {
			request.Header.Set(name, value)
		}
	}
	response, err := http.DefaultTransport.RoundTrip(request)
	if err == nil && !strings.HasPrefix(response.Header.Get("Content-Type"), "text/event-stream") {
		response.Body = http.MaxBytesReader(nil, response.Body, MaxMessage) // the SDK bounds only streams
	}
	return response, err
}

func origin(address string) string {
	parsed, err := url.Parse(address)
	if err != nil {
		return ""
	}
	return parsed.Scheme + "://" + parsed.Host
}

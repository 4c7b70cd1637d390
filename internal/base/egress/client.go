package egress

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"strings"
	"syscall"
	"time"

	"github.com/agenthost/agenthost/internal/base/budget"
)

// ErrTooLarge reports a response body over the limit given to Do.
var ErrTooLarge = errors.New("the HTTP response is too large")

// DeniedError reports a request that no grant covers.
type DeniedError struct {
	// Host is the entry of allow.hosts that would, if any can.
	Host    string
	message string
}

func (e *DeniedError) Error() string { return e.message }

func denied(u *url.URL, why string) error {
	entry := EntryFor(u)
	return &DeniedError{entry, fmt.Sprintf("HTTP request to %s denied: %s", entry, why)}
}

// Request is a request as an Extism guest words it.
type Request struct {
	URL     string            `json:"url"`
	Method  string            `json:"method"`
	Headers map[string]string `json:"headers"`
	Body    []byte            `json:"-"`
	// Manual has a redirect returned, not followed.
	Manual bool `json:"-"`
}

// Response is a whole response. Header names are in lower case.
type Response struct {
	Status  int
	Headers map[string]string
	Body    []byte
	URL     string // after any redirects
}

// Client makes requests under one set of grants. It is safe for concurrent use.
type Client struct {
	hosts     []Host
	secrets   secrets
	transport *http.Transport
}

// NewClient returns a client that reaches hosts, and adds secrets on the way.
func NewClient(hosts []string, secrets []Secret) (*Client, error) {
	dialer := &net.Dialer{Timeout: 30 * time.Second, ControlContext: checkDial}
	// No proxy: behind one, the address really dialled could not be checked.
	c := &Client{transport: &http.Transport{
		DialContext:            dialer.DialContext,
		ForceAttemptHTTP2:      true,
		MaxIdleConns:           8,
		IdleConnTimeout:        30 * time.Second,
		TLSHandshakeTimeout:    10 * time.Second,
		MaxResponseHeaderBytes: 256 << 10,
	}}
	for _, entry := range hosts {
		h, err := ParseHost(entry)
		if err != nil {
			return nil, err
		}
		c.hosts = append(c.hosts, h)
	}
	var err error
	c.secrets, err = newSecrets(secrets)
	return c, err
}

// Close drops idle connections.
func (c *Client) Close() { c.transport.CloseIdleConnections() }

// Do makes a request, following redirects that the grants cover, and reads at
// most limit bytes of body. Neither the response nor an error holds a secret.
func (c *Client) Do(ctx context.Context, request Request, limit int64) (Response, error) {
	c = &Client{c.hosts, c.secrets.under(ctx), c.transport}
	response, err := c.do(ctx, request, limit)
	if err == nil || errors.Is(err, ErrTooLarge) {
		return response, err
	}
	if denial, ok := errors.AsType[*DeniedError](err); ok {
		return Response{}, &DeniedError{c.secrets.scrub(denial.Host), c.secrets.scrub(denial.message)}
	}
	return Response{}, errors.New(c.secrets.scrub("HTTP request failed: " + err.Error()))
}

func (c *Client) do(ctx context.Context, request Request, limit int64) (Response, error) {
	method := strings.ToUpper(cmp.Or(request.Method, http.MethodGet))
	if method == http.MethodConnect || method == http.MethodTrace {
		return Response{}, &DeniedError{message: "HTTP request denied: plugins cannot use the method " + method}
	}
	req, err := http.NewRequestWithContext(ctx, method, request.URL, bytes.NewReader(request.Body))
	if err != nil {
		return Response{}, err
	}
	for name, value := range request.Headers {
		req.Header.Set(name, value)
	}
	// An upgraded connection outlives the deadline, and a body that the guest
	// decompresses itself cannot be scrubbed.
	for _, name := range []string{"Connection", "Upgrade", "Accept-Encoding"} {
		req.Header.Del(name)
	}
	client := &http.Client{}
	if request.Manual {
		client.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	}
	arrived := req.URL
	client.Transport = roundTripper(func(req *http.Request) (*http.Response, error) {
		arrived = req.URL
		return c.hop(req)
	})
	resp, err := client.Do(req)
	if err != nil {
		return Response{}, err
	}
	defer resp.Body.Close()
	if resp.StatusCode == http.StatusSwitchingProtocols {
		return Response{}, errors.New("the server switched protocols")
	}
	body, err := budget.ReadAll(ctx, io.LimitReader(resp.Body, limit+1))
	if err != nil {
		return Response{}, err
	}
	if int64(len(body)) > limit {
		return Response{}, ErrTooLarge
	}
	headers := make(map[string]string, len(resp.Header))
	for name, values := range resp.Header {
		headers[c.secrets.scrub(strings.ToLower(name))] = c.secrets.scrub(strings.Join(values, ","))
	}
	return Response{resp.StatusCode, headers, c.secrets.scrubBytes(body), c.secrets.scrub(arrived.String())}, nil
}

type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(req *http.Request) (*http.Response, error) { return f(req) }

// grant travels from a request to its dial.
type grant struct {
	url   *url.URL
	reach reach
}

type grantKey struct{}

// hop judges and sends one request of a redirect chain. Secrets go on a copy,
// so the next hop never inherits them.
func (c *Client) hop(req *http.Request) (*http.Response, error) {
	g := grant{url: req.URL}
	if defaultPort(req.URL.Scheme) == "" || req.URL.Hostname() == "" {
		return nil, &DeniedError{message: "HTTP request denied: the URL must start with http:// or https:// and a host"}
	}
	for _, h := range c.hosts {
		if h.matches(req.URL) {
			g.reach = max(g.reach, h.reach())
		}
	}
	if g.reach == reachNothing {
		return nil, denied(req.URL, "the host is not granted")
	}
	req = req.Clone(context.WithValue(req.Context(), grantKey{}, g))
	if err := c.secrets.addTo(req); err != nil {
		return nil, err
	}
	return c.transport.RoundTrip(req)
}

// checkDial sees each address after name resolution, before it is connected.
func checkDial(ctx context.Context, _, address string, _ syscall.RawConn) error {
	target, err := netip.ParseAddrPort(address)
	g, ok := ctx.Value(grantKey{}).(grant)
	if err != nil || !ok {
		return fmt.Errorf("cannot check the address %s", address)
	}
	switch needed := reachNeeded(target.Addr()); {
	case needed <= g.reach:
		return nil
	case needed == reachLinkLocal:
		return denied(&url.URL{Scheme: g.url.Scheme, Host: address}, "a link-local or metadata address must be granted by number")
	}
	return denied(g.url, "it is a private address, which a wildcard never reaches")
}

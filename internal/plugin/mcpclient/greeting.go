package mcpclient

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// greeting is how a session begins. The newest protocol begins with a probe,
// which an older server should refuse; but some ignore it, and some crash.
type greeting int

const (
	// probeBriefly goes on to the older handshake if the probe has no answer.
	probeBriefly greeting = iota
	probePatiently
	handshakeOnly
	// overSSE is the handshake on the transport that came before streamable HTTP.
	overSSE
)

const (
	probePatience = 5 * time.Second
	// handshakeVersion is the last version of the protocol that has no probe.
	handshakeVersion = "2025-11-25"
)

// reach dials, and starts a process once more if another greeting may suit it.
func (c *Client) reach(ctx context.Context) (*connection, error) {
	if c.entry.URL != "" {
		return c.reachURL(ctx)
	}
	conn, err := c.dial(ctx, probeBriefly)
	switch {
	case err == nil || ctx.Err() != nil:
		return conn, err
	case refusalIn(err) != nil: // it was slow to start, and then took the probe
		return c.dial(ctx, probePatiently)
	}
	return c.dial(ctx, handshakeOnly)
}

func (c *Client) reachURL(ctx context.Context) (*connection, error) {
	conn, err := c.dial(ctx, probePatiently)
	if !errors.As(err, new(noPosts)) {
		return conn, err
	}
	conn, again := c.dial(ctx, overSSE)
	if again != nil {
		return nil, fmt.Errorf("%w; and over SSE: %w", err, again)
	}
	return conn, nil
}

// noPosts is the failure of a server that may know only SSE.
type noPosts struct{ error }

func (g greeting) open(ctx context.Context, client *mcp.Client, transport mcp.Transport) (*mcp.ClientSession, error) {
	switch g {
	case handshakeOnly, overSSE:
		return client.Connect(ctx, transport, &mcp.ClientSessionOptions{ProtocolVersion: handshakeVersion})
	case probeBriefly:
		client.AddSendingMiddleware(limitProbe)
	}
	return client.Connect(ctx, transport, nil)
}

func limitProbe(next mcp.MethodHandler) mcp.MethodHandler {
	return func(ctx context.Context, method string, request mcp.Request) (mcp.Result, error) {
		if method == "server/discover" {
			var cancel context.CancelFunc
			ctx, cancel = context.WithTimeout(ctx, probePatience)
			defer cancel()
		}
		return next(ctx, method, request)
	}
}

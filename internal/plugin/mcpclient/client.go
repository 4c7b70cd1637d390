// Package mcpclient keeps a connection to the server of one [[mcp]] entry: it
// follows the server's tool list, and connects again when the server has gone.
package mcpclient

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"
	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/propagation"

	"github.com/agenthost/agenthost/internal/config"
	api "github.com/agenthost/agenthost/pluginapi"
)

const (
	// MaxMessage is the size of the largest message that a server may send.
	MaxMessage = 32 << 20
	// A server may have a short timeout for calls, and still be slow to start.
	leastTimeToConnect = time.Minute
)

// Client is safe for concurrent use.
type Client struct {
	entry config.MCP
	dir   string
	warn  func(string)
	tools toolList

	// life ends with Close, which then waits for all that runs in the background.
	life       context.Context
	end        context.CancelFunc
	background sync.WaitGroup

	// turnstile guards current. It is a channel so that waiting can be given up.
	turnstile chan struct{}
	current   *connection
}

// New makes no connection. A command will run in dir, and warn hears of what
// goes wrong between calls.
func New(entry config.MCP, dir string, warn func(string)) *Client {
	c := &Client{entry: entry, dir: dir, turnstile: make(chan struct{}, 1)}
	c.warn = func(text string) { warn("MCP server " + entry.Name + ": " + hideSecrets(entry, text)) }
	c.life, c.end = context.WithCancel(context.Background())
	return c
}

// Connect reaches the server, unless it is connected, and lists its tools.
func (c *Client) Connect(ctx context.Context) error {
	_, err := c.connected(ctx)
	return c.withoutSecrets(err)
}

func (c *Client) connected(ctx context.Context) (*connection, error) {
	select {
	case c.turnstile <- struct{}{}:
		defer func() { <-c.turnstile }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	if c.current != nil && c.current.deaf.Load() {
		c.current.drop(errStale)
	}
	if c.current != nil && c.current.alive() {
		return c.current, nil
	}
	patience := max(c.entry.Timeout, leastTimeToConnect)
	ctx, cancel := context.WithTimeoutCause(ctx, patience, fmt.Errorf("it did not answer within %s", patience))
	defer cancel()
	fresh, err := c.reach(ctx)
	if err == nil {
		c.current = fresh
	}
	return fresh, err
}

// Call runs a tool. It never repeats a call that may have reached the tool.
func (c *Client) Call(ctx context.Context, name string, arguments json.RawMessage) (api.Reply, error) {
	params := &mcp.CallToolParams{Name: name, Arguments: arguments, Meta: mcp.Meta{}}
	parent := propagation.MapCarrier{}
	otel.GetTextMapPropagator().Inject(ctx, parent)
	for key, value := range parent {
		params.Meta[key] = value
	}
	result, err := c.call(ctx, params)
	if errors.As(err, new(notRun)) {
		result, err = c.call(ctx, params)
	}
	if err != nil {
		return api.Reply{}, c.withoutSecrets(err)
	}
	return api.Reply{Decision: api.Continue, Content: blocksOf(result), IsError: &result.IsError}, nil
}

// notRun is a failure that came before the tool, as when the server has restarted.
type notRun struct{ error }

func (c *Client) call(ctx context.Context, params *mcp.CallToolParams) (*mcp.CallToolResult, error) {
	conn, err := c.connected(ctx)
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	if err != nil {
		c.warn("cannot connect again: " + err.Error())
		return nil, fmt.Errorf("the MCP server %s is down, so the tool did not run; the next call tries again", c.entry.Name)
	}
	limited, cancel := context.WithTimeout(ctx, c.entry.Timeout)
	defer cancel()
	var forgotten atomic.Bool
	result, err := conn.session.CallTool(context.WithValue(limited, forgottenKey{}, &forgotten), params)
	switch {
	case err == nil:
		return result, nil
	case ctx.Err() != nil:
		return nil, ctx.Err()
	case forgotten.Load(), errors.Is(err, mcp.ErrConnectionClosed) && !conn.alive():
		conn.drop(errStale)
		return nil, notRun{fmt.Errorf("the MCP server %s turned the call away: %w", c.entry.Name, err)}
	case limited.Err() != nil:
		c.background.Go(func() { c.dropIfHung(conn) })
		return nil, fmt.Errorf("the MCP server %s did not answer within %s (timeout)", c.entry.Name, c.entry.Timeout)
	}
	if errors.As(err, new(loginNeeded)) {
		return nil, fmt.Errorf("the MCP server %s turned the call away: %w", c.entry.Name, loginNeeded{c.entry})
	}
	if refusal := refusalIn(err); refusal != nil && refusal.Code == tooLarge {
		return nil, fmt.Errorf("the tool ran, but %s; ask for less", refusal.Message)
	} else if refusal != nil {
		return nil, fmt.Errorf("the MCP server %s refused the call: %.2000s", c.entry.Name, refusal.Message)
	}
	conn.drop(err)
	return nil, fmt.Errorf("the connection to the MCP server %s was lost, so the outcome is unknown; the next call connects again (%w)", c.entry.Name, err)
}

// refusalIn returns the error that the server itself answered with, if it did.
func refusalIn(err error) *jsonrpc.Error {
	// The SDK gives a failed HTTP request an error of the same type, with this code.
	const rejectedByTransport = -32005
	if refusal, ok := errors.AsType[*jsonrpc.Error](err); ok && refusal.Code != rejectedByTransport {
		return refusal
	}
	return nil
}

// dropIfHung tells a slow tool from a stuck server. A refusal of the ping is a
// sign of life too.
func (c *Client) dropIfHung(conn *connection) {
	ctx, cancel := context.WithTimeout(c.life, c.entry.Timeout)
	defer cancel()
	if errors.Is(conn.session.Ping(ctx, nil), context.DeadlineExceeded) {
		conn.drop(errors.New("it no longer answers"))
	}
}

// Close ends the connection, and the server if it was started here. No call may
// be running.
func (c *Client) Close() {
	c.end()
	c.background.Wait()
}

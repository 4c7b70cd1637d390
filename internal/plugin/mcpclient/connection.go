package mcpclient

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"sync/atomic"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/agenthost/agenthost/internal/base/buildinfo"
)

// errStale drops a connection whose server may be well, so it is not reported.
var errStale = errors.New("the connection is out of date")

// connection is one session with the server. Once dropped, it is never used again.
type connection struct {
	session *mcp.ClientSession
	process *process        // nil over HTTP
	sockets *http.Transport // nil over stdio
	life    context.Context
	drop    context.CancelCauseFunc
	// changed holds a notice that the server's tools have changed.
	changed chan func()
	// deaf says that no more notices can come.
	deaf atomic.Bool
	// postStatus is that of the last POST.
	postStatus atomic.Int32
}

func (conn *connection) alive() bool {
	return conn.life.Err() == nil && (conn.process == nil || !conn.process.hasExited())
}

func (c *Client) dial(ctx context.Context, greeting greeting) (_ *connection, err error) {
	conn := &connection{changed: make(chan func(), 1)}
	conn.life, conn.drop = context.WithCancelCause(c.life)
	var transport mcp.Transport
	if c.entry.URL != "" {
		transport = httpTransport(c.entry, conn, greeting == overSSE)
	} else {
		if conn.process, err = startProcess(c.entry, c.dir); err != nil {
			conn.drop(err)
			return nil, err
		}
		transport = conn.process.transport()
	}

	client := mcp.NewClient(&mcp.Implementation{Name: "agenthost", Version: buildinfo.Version()}, &mcp.ClientOptions{
		Capabilities:           &mcp.ClientCapabilities{}, // no roots, no sampling
		ToolListChangedHandler: func(context.Context, *mcp.ToolListChangedRequest) { c.tools.expect(conn.changed) },
	})
	if conn.session, err = greeting.open(ctx, client, transport); err == nil {
		err = c.listTools(ctx, conn)
	}
	if err != nil {
		if ctx.Err() != nil {
			err = context.Cause(ctx)
		} else if login, ok := errors.AsType[loginNeeded](err); ok {
			err = login
		} else if status := conn.postStatus.Load(); conn.session == nil && slices.Contains([]int32{http.StatusBadRequest, http.StatusNotFound, http.StatusMethodNotAllowed}, status) {
			err = noPosts{err}
		}
		conn.drop(err)
		return nil, conn.close(err)
	}
	c.background.Go(func() { conn.drop(conn.session.Wait()) })
	c.background.Go(func() { c.tend(conn) })
	return conn, nil
}

// tend follows the tool list until the connection is dropped, and then closes it.
func (c *Client) tend(conn *connection) {
	for {
		select {
		case done := <-conn.changed:
			ctx, cancel := context.WithTimeout(conn.life, c.entry.Timeout)
			if err := c.listTools(ctx, conn); err != nil && conn.alive() {
				c.warn("its tools stay as they were: " + err.Error())
			}
			cancel()
			done()
		case <-conn.life.Done():
			cause := context.Cause(conn.life)
			if errors.Is(cause, context.Canceled) {
				cause = errors.New("it closed the connection")
			}
			wanted := c.life.Err() != nil
			if cause = conn.close(cause); !wanted && !errors.Is(cause, errStale) && !errors.Is(cause, mcp.ErrSessionMissing) {
				c.warn("lost until its next call: " + cause.Error())
			}
			return
		}
	}
}

// close returns the cause, with what the process has to add to it.
func (conn *connection) close(cause error) error {
	if conn.process != nil {
		// First, because closing a session waits for its calls.
		conn.process.stop()
		cause = conn.process.explain(cause)
	}
	if conn.session != nil {
		_ = conn.session.Close() // it can only repeat the cause
	}
	if conn.sockets != nil {
		conn.sockets.CloseIdleConnections()
	}
	return cause
}

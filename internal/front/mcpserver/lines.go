package mcpserver

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"sync"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"
)

const maxMessage = 32 << 20

// lines is the stdio transport. Unlike the SDK's own, it outlives a malformed
// line, and answers the calls that it has read before it ends with its input.
type lines struct {
	in       io.Reader
	messages chan jsonrpc.Message
	life     context.Context
	end      context.CancelCauseFunc

	mu         sync.Mutex
	out        io.Writer
	unanswered map[jsonrpc.ID]bool
	inputEnded bool
}

func (l *lines) Connect(context.Context) (mcp.Connection, error) {
	l.messages, l.unanswered = make(chan jsonrpc.Message), map[jsonrpc.ID]bool{}
	l.life, l.end = context.WithCancelCause(context.Background())
	go l.scan()
	return l, nil
}

func (l *lines) scan() {
	scanner := bufio.NewScanner(l.in)
	scanner.Buffer(nil, maxMessage)
	for scanner.Scan() {
		if line := bytes.TrimSpace(scanner.Bytes()); len(line) > 0 {
			l.receive(bytes.Clone(line))
		}
	}
	if err := scanner.Err(); errors.Is(err, bufio.ErrTooLong) {
		l.end(fmt.Errorf("a message is over the limit of %d MiB", maxMessage>>20))
	} else if err != nil {
		l.end(err)
	}
	l.update(func() { l.inputEnded = true })
}

func (l *lines) receive(line []byte) {
	message, err := jsonrpc.DecodeMessage(line)
	if err != nil {
		// A failure to write shows at the next real answer.
		l.update(func() {
			fmt.Fprintf(l.out, `{"jsonrpc":"2.0","id":null,"error":{"code":%d,"message":"each line must be one JSON-RPC message"}}`+"\n", jsonrpc.CodeParseError)
		})
		return
	}
	// A subscription is a call that lasts as long as the connection.
	if request, ok := message.(*jsonrpc.Request); ok && request.IsCall() && request.Method != "subscriptions/listen" {
		l.update(func() { l.unanswered[request.ID] = true })
	}
	select {
	case l.messages <- message:
	case <-l.life.Done():
	}
}

// update makes a change, and ends the connection if nothing is left to do.
func (l *lines) update(change func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if change(); l.inputEnded && len(l.unanswered) == 0 {
		l.end(io.EOF)
	}
}

func (l *lines) Read(ctx context.Context) (jsonrpc.Message, error) {
	select {
	case message := <-l.messages:
		return message, nil
	case <-l.life.Done():
		return nil, context.Cause(l.life)
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

func (l *lines) Write(_ context.Context, message jsonrpc.Message) error {
	line, err := jsonrpc.EncodeMessage(message)
	if err != nil {
		return err
	}
	l.update(func() {
		_, err = l.out.Write(append(line, '\n'))
		if response, ok := message.(*jsonrpc.Response); ok {
			delete(l.unanswered, response.ID)
		}
	})
	return err
}

func (l *lines) Close() error {
	l.end(io.EOF)
	return nil
}

func (l *lines) SessionID() string { return "" }

package sandbox

import (
	"bytes"
	"context"
	"encoding/json"
	"io/fs"
	"time"
	"unicode/utf8"

	exsys "github.com/tetratelabs/wazero/experimental/sys"
	"github.com/tetratelabs/wazero/sys"

	"github.com/agenthost/agenthost/internal/base/egress"
	"github.com/agenthost/agenthost/internal/base/jsonline"
)

// ChannelPath is the file through which a resident talks to the host, which leaves
// stdout to what it prints. It reads a call as one line. It then writes lines of a
// name, a space and JSON: "reply" ends the call, "http" is a request, and any other
// goes to Call.Host. It reads the answer to either as one line.
const ChannelPath = channelFolder + "/channel"

const channelFolder = "/dev/agenthost"

// Body is bytes in a line of JSON: text where they are UTF-8, and else base64.
type Body struct {
	Text string `json:"text,omitempty"`
	Data []byte `json:"data,omitempty"`
}

// BodyOf wraps bytes.
func BodyOf(data []byte) Body {
	if utf8.Valid(data) {
		return Body{Text: string(data)}
	}
	return Body{Data: data}
}

// Bytes unwraps them.
func (b Body) Bytes() []byte { return append(b.Data, b.Text...) }

type channel struct {
	exsys.UnimplementedFile
	in              *instance
	unread, written []byte
	opened          int
	// park waits for the next call, and returns false if the instance is closed instead.
	park func() bool
}

func (c *channel) Stat() (sys.Stat_t, exsys.Errno) { return sys.Stat_t{Mode: fs.ModeNamedPipe}, 0 }

func (c *channel) Read(buffer []byte) (int, exsys.Errno) {
	c.in.current.check()
	n := copy(buffer, c.unread)
	if c.unread = c.unread[n:]; len(c.unread) == 0 {
		c.unread = nil
	}
	return n, 0
}

func (c *channel) Write(data []byte) (int, exsys.Errno) {
	r := c.in.current
	r.check()
	part, _, whole := bytes.Cut(data, []byte("\n"))
	if int64(len(c.written)+len(part)) > r.policy.MaxOutput {
		r.fail(tooLargeError("its output", r.policy.MaxOutput))
	}
	r.cover(outputCopies * int64(len(c.written)+len(part)))
	if c.written = append(c.written, part...); !whole {
		return len(data), 0
	}
	name, payload, _ := bytes.Cut(c.written, []byte(" "))
	c.written = nil
	if string(name) != "reply" {
		c.unread = append(r.answer(string(name), payload), '\n')
	} else if r.output, r.replied = payload, true; !c.park() {
		panic(errExited)
	}
	return len(part) + 1, 0
}

func (r *run) answer(name string, payload []byte) []byte {
	if name != "http" {
		return r.callHost(name, payload)
	}
	var request struct {
		egress.Request
		Body
		Timeout float64 // seconds
		Manual  bool
	}
	if err := json.Unmarshal(payload, &request); err != nil {
		r.fail(errorf(Crashed, "its HTTP request is malformed: %v", err))
	}
	ctx := r.ctx
	if limit := request.Timeout; limit > 0 && limit < r.policy.Timeout.Seconds() {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, time.Duration(limit*float64(time.Second)))
		defer cancel()
	}
	request.Request.Body, request.Request.Manual = request.Bytes(), request.Manual
	response, err := r.fetch(ctx, request.Request)
	body := BodyOf(response.Body)
	answer := map[string]any{"url": response.URL, "status": response.Status, "headers": response.Headers, "text": body.Text, "data": body.Data}
	if err != nil { // programs expect to catch a failure of the network
		answer = map[string]any{"error": err.Error(), "timeout": ctx.Err() != nil}
	}
	line, _ := jsonline.Marshal(answer) // plain data
	return line
}

// channelFS holds the channel, under any name.
type channelFS struct {
	exsys.UnimplementedFS
	channel *channel
}

func (f channelFS) OpenFile(path string, _ exsys.Oflag, _ fs.FileMode) (exsys.File, exsys.Errno) {
	// Each one takes a place in wazero's table of files, which has no limit.
	if f.channel.opened++; f.channel.opened > 8 {
		return nil, exsys.EACCES
	}
	if path == "." {
		return channelDir{}, 0
	}
	return f.channel, 0
}

type channelDir struct{ exsys.UnimplementedFile }

func (channelDir) IsDir() (bool, exsys.Errno)      { return true, 0 }
func (channelDir) Stat() (sys.Stat_t, exsys.Errno) { return sys.Stat_t{Mode: fs.ModeDir}, 0 }

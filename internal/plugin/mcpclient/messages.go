package mcpclient

import (
	"bufio"
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"regexp"
	"slices"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"

	"github.com/agenthost/agenthost/internal/base/jsonline"
)

// All that a server sends passes through this file. The SDK ends a connection at
// the first thing that is no message or is too large, and decodes numbers as floats.

const (
	// tooLarge is the code of the error that stands in for a reply past MaxMessage.
	tooLarge = -32901
	// exactSchema is the key, in a tool's _meta, of its schema as a string.
	exactSchema = "agenthost/schema"
	// edge is how much is kept of each end of a line that is too long.
	edge = 256
	// longestRunOn is how far into a line a reply is looked for.
	longestRunOn = 16 << 10
)

// sieve reads lines, and yields what convert makes of each. One that is too long
// comes as its two ends.
type sieve struct {
	io.Closer
	source  *bufio.Reader
	convert func(line []byte, cut bool) []byte
	pending []byte
	err     error
}

func newSieve(source io.ReadCloser, convert func(line []byte, cut bool) []byte) *sieve {
	return &sieve{Closer: source, source: bufio.NewReaderSize(source, 64<<10), convert: convert}
}

func (s *sieve) Read(into []byte) (int, error) {
	for len(s.pending) == 0 {
		if s.err != nil {
			return 0, s.err
		}
		var line []byte
		cut := false
		for s.err = bufio.ErrBufferFull; s.err == bufio.ErrBufferFull; { //nolint:errorlint // ReadSlice does not wrap it
			var part []byte
			part, s.err = s.source.ReadSlice('\n')
			if line = append(line, part...); len(line) > MaxMessage || cut {
				line, cut = ends(line), true
			}
		}
		s.pending = s.convert(line, cut)
	}
	n := copy(into, s.pending)
	s.pending = s.pending[n:]
	return n, nil
}

func ends(data []byte) []byte {
	return slices.Concat(data[:min(edge, len(data))], data[max(len(data)-edge, 0):])
}

// fromStdout passes on the lines that are messages, and writes the rest to others.
func fromStdout(others io.Writer) func([]byte, bool) []byte {
	return func(line []byte, cut bool) []byte {
		message := forSDK(line, cut)
		for at := 1; message == nil && at < min(len(line), longestRunOn); at++ {
			if runsInto(line[:at], line[at:]) {
				message = forSDK(line[at:], cut)
			}
		}
		if message == nil {
			_, _ = others.Write(line) // a tail cannot fail
			return nil
		}
		return append(message, '\n')
	}
}

// runsInto reports whether output with no line end may have a reply right after it.
// A log that quotes one sets it apart.
func runsInto(output, rest []byte) bool {
	if rest[0] != '{' {
		return false
	}
	quotes := bytes.ContainsAny(output[len(output)-1:], " \t:=,'\"[(") && !bytes.HasSuffix(output, []byte(". "))
	start := rest[:min(len(rest), edge)]
	return !quotes && (bytes.Contains(start, []byte(`"result"`)) || bytes.Contains(start, []byte(`"error"`)))
}

// fromEvents leaves a stream's other fields as they are, and gives each event one line of data.
func fromEvents(resumable bool) func([]byte, bool) []byte {
	var fields, data []byte
	var tooLong, endpoint bool
	return func(line []byte, cut bool) []byte {
		field, value, _ := bytes.Cut(bytes.TrimSpace(line), []byte(":"))
		if string(field) == "data" {
			if data = append(data, value...); cut || tooLong || len(data) > MaxMessage {
				data, tooLong = ends(data), true
			}
			if bytes.HasSuffix(line, []byte("\n")) {
				return nil
			}
		} else if len(bytes.TrimSpace(line)) > 0 {
			endpoint = endpoint || string(field) == "event" && string(bytes.TrimSpace(value)) == "endpoint"
			if len(fields) < MaxMessage {
				fields = append(fields, line...)
			}
			return nil
		}
		message, event := bytes.TrimSpace(data), fields
		if !endpoint {
			message = forSDK(message, tooLong)
		}
		switch fields, data, tooLong, endpoint = nil, nil, false, false; {
		case message != nil:
			return slices.Concat(event, []byte("data: "), message, []byte("\n\n"))
		case resumable:
			return append(event, '\n') // its id may be all that it is for
		}
		return nil
	}
}

// forSDK returns a message in the form that the SDK is to get, or nil if it is none.
func forSDK(data []byte, cut bool) []byte {
	if data = bytes.TrimSpace(bytes.TrimPrefix(data, []byte("\ufeff"))); cut {
		return refusalOfSize(data)
	}
	if !bytes.HasPrefix(data, []byte("{")) || !json.Valid(data) {
		return nil
	}
	message, err := jsonrpc.DecodeMessage(data)
	response, isResponse := message.(*jsonrpc.Response)
	switch {
	case err != nil, isResponse && response.Result == nil && response.Error == nil:
		return nil
	case isResponse && response.Error == nil:
		response.Result = withExactNumbers(response.Result)
		data, _ = jsonrpc.EncodeMessage(response) // it was just decoded
	}
	return data
}

// refusalOfSize answers the call that a reply was for. Its id is at one of its ends.
func refusalOfSize(ends []byte) []byte {
	const version = `(?:"jsonrpc"\s*:\s*"2.0"\s*,?\s*)?`
	id := regexp.MustCompile(`^\{\s*` + version + `"id"\s*:\s*(\d+)|"id"\s*:\s*(\d+)\s*,?\s*` + version + `\}$`).FindSubmatch(ends)
	if id == nil {
		return nil
	}
	return fmt.Appendf(nil, `{"jsonrpc":"2.0","id":%s%s,"error":{"code":%d,"message":"its reply is larger than the limit of %d MiB"}}`, id[1], id[2], tooLarge, MaxMessage>>20)
}

// withExactNumbers puts what the SDK would decode freely into strings.
func withExactNumbers(result json.RawMessage) json.RawMessage {
	var fields map[string]json.RawMessage
	var tools []map[string]json.RawMessage
	if json.Unmarshal(result, &fields) != nil || fields["structuredContent"] == nil && fields["tools"] == nil {
		return result
	}
	// No step can fail: all of it was decoded from JSON.
	if content := fields["structuredContent"]; content != nil {
		fields["structuredContent"], _ = jsonline.Marshal(string(content))
	}
	if json.Unmarshal(fields["tools"], &tools) == nil {
		for _, tool := range tools {
			if tool != nil {
				tool["_meta"], _ = jsonline.Marshal(map[string]string{exactSchema: string(tool["inputSchema"])})
			}
		}
		fields["tools"], _ = jsonline.Marshal(tools)
	}
	result, _ = jsonline.Marshal(fields)
	return result
}

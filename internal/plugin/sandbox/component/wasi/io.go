package wasi

import (
	"errors"
	"fmt"
	"io"
	"time"
)

// maxChunk is the most that one read gives, and that a stream offers to take.
const maxChunk = 256 << 10

// A pollable is ready at a time, or once a request has its answer. The zero value is ready.
type pollable struct {
	at       time.Time
	exchange *exchange
}

func (p *pollable) ready() bool {
	if p.exchange != nil {
		return p.exchange.sent
	}
	return !time.Now().Before(p.at)
}

func alwaysReady[T any](T, *System, args) any { return &pollable{} }

// poll returns the places of those that are ready, once there are any.
func (s *System) poll(list []any) any {
	if len(list) == 0 {
		panic(errors.New("it polled an empty list"))
	}
	for {
		var ready []any
		var first time.Time
		for i, item := range list {
			if p := item.(*pollable); p.ready() {
				ready = append(ready, uint64(i))
			} else if p.exchange == nil && (first.IsZero() || p.at.Before(first)) {
				first = p.at
			}
		}
		switch {
		case ready != nil:
			return ready
		case first.IsZero(): // it waits for nothing but answers, so it has no more to write
			list[0].(*pollable).exchange.send()
		default:
			s.Sleep(int64(time.Until(first)))
		}
	}
}

// holder lets go of what a resource holds, if anything, when it is dropped.
type holder struct{ release func() }

func (h *holder) Drop() {
	if h.release != nil {
		h.release()
	}
}

type input struct {
	io.Reader
	holder
	closed bool
}

type output struct {
	io.Writer
	holder
	closed bool
}

// streamFailure closes a stream.
func streamFailure(closed *bool, err error) any {
	if *closed = true; errors.Is(err, io.EOF) {
		return failure("closed", nil)
	}
	return failure("last-operation-failed", err)
}

// read gives the bytes to then, and returns what that does.
func (in *input) read(n uint64, then func([]byte) any) any {
	if in.closed {
		return streamFailure(&in.closed, io.EOF)
	}
	data := make([]byte, min(n, maxChunk))
	got, err := in.Read(data)
	if got == 0 && err != nil {
		return streamFailure(&in.closed, err)
	}
	return then(data[:got])
}

// write returns result if it succeeds.
func (out *output) write(data []byte, result any) any {
	if out.closed {
		return streamFailure(&out.closed, io.EOF)
	}
	if len(data) > 0 {
		if _, err := out.Write(data); err != nil {
			return streamFailure(&out.closed, err)
		}
	}
	return ok(result)
}

func addIO(all map[string]functions) {
	failures, polling, streams := functions{}, functions{}, functions{}
	all["wasi:io/error"], all["wasi:io/poll"], all["wasi:io/streams"] = failures, polling, streams

	method(failures, "error.to-debug-string", "() string", func(err error, _ *System, _ args) any { return err.Error() })

	polling["poll"] = function{"(list<&pollable>) list<u32>", func(s *System, a args) any { return s.poll(a[0].([]any)) }}
	method(polling, "pollable.ready", "() bool", func(p *pollable, _ *System, _ args) any { return p.ready() })
	method(polling, "pollable.block", "()", func(p *pollable, s *System, _ args) any { return s.poll([]any{p}) })

	result := func(value string) string { return "result<" + value + ",variant{last-operation-failed:error,closed}>" }
	method(streams, "input-stream.subscribe", "() pollable", alwaysReady[*input])
	method(streams, "output-stream.subscribe", "() pollable", alwaysReady[*output])
	method(streams, "output-stream.check-write", "()"+result("u64"), func(out *output, _ *System, _ args) any { return out.write(nil, uint64(maxChunk)) })
	for blocking, andFlush := range map[string]string{"": "", "blocking-": "-and-flush"} {
		from, to := "input-stream."+blocking, "output-stream."+blocking
		method(streams, from+"read", "(u64)"+result("list<u8>"), func(in *input, _ *System, a args) any {
			return in.read(a.number(0), func(data []byte) any { return ok(data) })
		})
		method(streams, from+"skip", "(u64)"+result("u64"), func(in *input, _ *System, a args) any {
			return in.read(a.number(0), func(data []byte) any { return ok(uint64(len(data))) })
		})
		method(streams, to+"flush", "()"+result("_"), func(out *output, _ *System, _ args) any { return out.write(nil, nil) })
		method(streams, to+"write"+andFlush, "(list<u8>)"+result("_"), func(out *output, _ *System, a args) any { return out.write(a[0].([]byte), nil) })
		method(streams, to+"write-zeroes"+andFlush, "(u64)"+result("_"), func(out *output, _ *System, a args) any {
			if a.number(0) > maxChunk {
				panic(fmt.Errorf("it wrote %d zeroes at once, and a stream takes %d", a.number(0), maxChunk))
			}
			return out.write(make([]byte, a.number(0)), nil)
		})
		method(streams, to+"splice", "(&input-stream,u64)"+result("u64"), func(out *output, _ *System, a args) any {
			return a[0].(*input).read(a.number(1), func(data []byte) any { return out.write(data, uint64(len(data))) })
		})
	}
}

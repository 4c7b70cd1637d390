package sandbox

import (
	"context"
	"encoding/binary"
	"encoding/json"
	"errors"
	"math"
	"strings"

	"github.com/agenthost/agenthost/internal/base/egress"
)

const (
	maxVarBytes    = 1 << 20 // per instance
	maxLogMessage  = 8 << 10
	maxLogBytes    = 1 << 20 // per call
	maxHTTPRequest = 1 << 20 // the URL and headers
)

// kernelFunction is extism:host/env, less what only a host should call.
func kernelFunction(name string) hostFunction {
	switch name {
	case "alloc":
		return hostFunction{i64, i64, func(r *run, s []uint64) { s[0] = r.alloc(s[0]).address }}
	case "free":
		return hostFunction{i64, "", func(r *run, s []uint64) { r.blocks.take(s[0]) }}
	case "length", "length_unsafe":
		return hostFunction{i64, i64, func(r *run, s []uint64) { s[0] = uint64(len(r.blocks.get(s[0]))) }}
	case "load_u8":
		return hostFunction{i64, i32, func(r *run, s []uint64) { s[0] = r.load(s[0], 1) }}
	case "load_u64":
		return hostFunction{i64, i64, func(r *run, s []uint64) { s[0] = r.load(s[0], 8) }}
	case "store_u8":
		return hostFunction{i64 + i32, "", func(r *run, s []uint64) { r.span(s[0], 1)[0] = byte(s[1]) }}
	case "store_u64":
		return hostFunction{i64 + i64, "", func(r *run, s []uint64) { binary.LittleEndian.PutUint64(r.span(s[0], 8), s[1]) }}
	case "input_offset":
		return hostFunction{"", i64, func(r *run, s []uint64) { s[0] = r.input }}
	case "input_length":
		return hostFunction{"", i64, func(r *run, s []uint64) { s[0] = uint64(len(r.call.Input)) }}
	case "input_load_u8":
		return hostFunction{i64, i32, func(r *run, s []uint64) { s[0] = r.load(r.input+s[0], 1) }}
	case "input_load_u64":
		return hostFunction{i64, i64, func(r *run, s []uint64) { s[0] = r.load(r.input+s[0], 8) }}
	case "output_set":
		return hostFunction{i64 + i64, "", outputSet}
	case "error_set":
		return hostFunction{i64, "", func(r *run, s []uint64) { r.errorText = r.blocks.get(s[0]) }}
	case "config_get":
		return hostFunction{i64, i64, func(r *run, s []uint64) { s[0] = r.give([]byte(r.policy.Config[string(r.blocks.get(s[0]))])) }}
	case "var_get":
		return hostFunction{i64, i64, func(r *run, s []uint64) { s[0] = r.give([]byte(r.vars[string(r.blocks.take(s[0]))])) }}
	case "var_set":
		return hostFunction{i64 + i64, "", varSet}
	case "http_request":
		return hostFunction{i64 + i64, i64, httpRequest}
	case "http_status_code":
		return hostFunction{"", i32, func(r *run, s []uint64) { s[0] = uint64(r.response.Status) }}
	case "http_headers":
		return hostFunction{"", i64, httpHeaders}
	case "get_log_level":
		return hostFunction{"", i32, logLevel}
	case "log_trace", "log_debug", "log_info", "log_warn", "log_error":
		level := strings.TrimPrefix(name, "log_")
		return hostFunction{i64, "", func(r *run, s []uint64) { r.log(level, r.blocks.take(s[0])) }}
	}
	return hostFunction{}
}

// bulkFunction is agenthost:host/v1: the kernel's own ABI moves a word a call.
func bulkFunction(name string) hostFunction {
	switch name {
	case "copy_to_guest":
		return hostFunction{i32 + i64 + i32, "", func(r *run, s []uint64) {
			copy(r.guestSpan(uint32(s[0]), uint32(s[2])), r.span(s[1], uint64(uint32(s[2]))))
		}}
	case "copy_to_kernel":
		return hostFunction{i64 + i32 + i32, "", func(r *run, s []uint64) {
			copy(r.span(s[0], uint64(uint32(s[2]))), r.guestSpan(uint32(s[1]), uint32(s[2])))
		}}
	}
	return hostFunction{}
}

func (r *run) alloc(size uint64) block {
	if size <= uint64(r.blocks.room) {
		r.cover(int64(size))
	}
	b, ok := r.blocks.alloc(size)
	if !ok {
		r.fail(memoryError(r.policy.Memory))
	}
	return b
}

// give copies data into a new block.
func (r *run) give(data []byte) (handle uint64) {
	b := r.alloc(uint64(len(data)))
	copy(b.data, data)
	return b.address
}

func (r *run) span(address, size uint64) []byte {
	data := r.blocks.span(address, size)
	if data == nil && size > 0 {
		r.fail(errorf(Crashed, "it used %d bytes at offset %d, which are not in a block from alloc", size, address))
	}
	return data
}

func (r *run) guestSpan(pointer, size uint32) []byte {
	memory, end := r.memory.guest(), uint64(pointer)+uint64(size)
	if end > uint64(len(memory)) {
		r.fail(errorf(Crashed, "it copied %d bytes at %d, which is outside its memory", size, pointer))
	}
	return memory[pointer:end]
}

// load reads zero outside a block, as Extism's kernel does.
func (r *run) load(address, size uint64) uint64 {
	var word [wordSize]byte
	copy(word[:], r.blocks.span(address, size))
	return binary.LittleEndian.Uint64(word[:])
}

func outputSet(r *run, s []uint64) {
	if s[1] > uint64(r.policy.MaxOutput) {
		r.fail(tooLargeError("its output", r.policy.MaxOutput))
	}
	r.output, r.replied = r.span(s[0], s[1]), true
}

func varSet(r *run, s []uint64) {
	key, value := string(r.blocks.take(s[0])), r.blocks.take(s[1])
	if old, ok := r.vars[key]; ok {
		r.varBytes -= len(key) + len(old) + blockOverhead
		delete(r.vars, key)
	}
	if value == nil {
		return
	}
	if r.varBytes += len(key) + len(value) + blockOverhead; r.varBytes > maxVarBytes {
		r.fail(errorf(OutOfMemory, "its Extism variables are over the limit of %s", formatSize(maxVarBytes)))
	}
	r.vars[key] = string(value)
}

func httpRequest(r *run, s []uint64) {
	header := r.blocks.take(s[0])
	request := egress.Request{Body: r.blocks.take(s[1])}
	if len(header) > maxHTTPRequest {
		r.fail(errorf(TooLarge, "the URL and headers of its HTTP request are over the limit of %s", formatSize(maxHTTPRequest)))
	}
	if err := json.Unmarshal(header, &request); err != nil {
		r.fail(errorf(Crashed, "its HTTP request is malformed: %v", err))
	}
	response, err := r.fetch(r.ctx, request)
	if err != nil {
		r.fail(wrap(HostFailed, err))
	}
	s[0] = r.give(response.Body)
	response.Body = nil
	r.response = response
}

// fetch ends the call if the request breaks a grant or a limit.
func (r *run) fetch(ctx context.Context, request egress.Request) (egress.Response, error) {
	r.act()
	spent := r.spent
	response, err := r.client.Do(ctx, request, r.policy.MaxOutput)
	r.spent = spent // the body is counted again where it is kept
	r.check()
	if _, denied := errors.AsType[*egress.DeniedError](err); denied {
		r.fail(wrap(Denied, err))
	} else if errors.Is(err, egress.ErrTooLarge) {
		r.fail(tooLargeError("an HTTP response", r.policy.MaxOutput))
	}
	return response, err
}

func httpHeaders(r *run, s []uint64) {
	s[0] = 0
	if r.response.Headers != nil {
		headers, _ := json.Marshal(r.response.Headers) // strings cannot fail
		s[0] = r.give(headers)
	}
}

func logLevel(r *run, s []uint64) {
	const everything, off = 0, math.MaxInt32
	if s[0] = everything; r.call.Log == nil {
		s[0] = off
	}
}

func (r *run) log(level string, message []byte) {
	if r.call.Log == nil || r.logged > maxLogBytes {
		return
	}
	text := clip(string(message[:min(len(message), maxLogMessage+1)]), maxLogMessage)
	if r.logged += len(text) + blockOverhead; r.logged > maxLogBytes {
		text = "(the rest of this call's log is dropped: it is over " + formatSize(maxLogBytes) + ")"
	}
	r.call.Log(level, text)
}

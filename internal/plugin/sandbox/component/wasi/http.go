package wasi

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/agenthost/agenthost/internal/base/egress"
	"github.com/agenthost/agenthost/internal/plugin/sandbox/component"
)

// How far a request's body has been written.
const (
	unopened = iota
	open
	finished
)

// An exchange is a request and its response. The request goes out in one piece, once it
// has been handed over and its body is whole: secrets are scrubbed from whole responses.
type exchange struct {
	system   *System
	users    int   // the handles that lead to it
	reserved int64 // bytes

	headers *fields
	request egress.Request // has a URL once it has been handed over
	timeout time.Duration
	writing int

	sent     bool
	response egress.Response
	failure  any // a result, if there is no response
}

func (e *exchange) reserve(bytes int64) {
	e.system.Reserve(bytes)
	e.reserved += bytes
}

func (e *exchange) share() holder {
	e.users++
	return holder{e.leave}
}

func (e *exchange) leave() {
	if e.users--; e.users == 0 {
		e.headers.Drop()
		e.reserve(-e.reserved)
		e.sent, e.request, e.response = true, egress.Request{}, egress.Response{}
	}
}

// Write adds to the request's body.
func (e *exchange) Write(data []byte) (int, error) {
	if e.sent || e.writing == finished {
		return 0, io.EOF
	}
	e.reserve(int64(len(data)))
	e.request.Body = append(e.request.Body, data...)
	e.sendIfWhole()
	return len(data), nil
}

// promised compares the body with its Content-Length, if it has one.
func (e *exchange) promised() (has, kept bool) {
	values := e.headers.values("content-length")
	return values != nil, values != nil && string(values[0].([]byte)) == strconv.Itoa(len(e.request.Body))
}

func (e *exchange) sendIfWhole() {
	if _, kept := e.promised(); e.request.URL != "" && (e.writing != open || kept) {
		e.send()
	}
}

func (e *exchange) wrongSize() any {
	if has, kept := e.promised(); has && !kept {
		return failure("HTTP-request-body-size", some(uint64(len(e.request.Body))))
	}
	return nil
}

func (e *exchange) send() {
	if e.sent {
		return
	}
	if e.sent, e.failure = true, e.wrongSize(); e.failure != nil {
		return
	}
	e.request.Headers = map[string]string{}
	for _, h := range e.headers.entries {
		name, separator := http.CanonicalHeaderKey(h.name), ", "
		if name == "Cookie" {
			separator = "; "
		}
		if earlier, repeated := e.request.Headers[name]; repeated {
			h.value = earlier + separator + h.value
		}
		e.request.Headers[name] = h.value
	}
	response, err := e.system.Send(e.request, e.timeout)
	if errors.Is(err, context.DeadlineExceeded) {
		e.failure = failure("HTTP-response-timeout", nil)
	} else if err != nil {
		e.failure = failure("internal-error", some(err.Error()))
	}
	if _, has := response.Headers["content-length"]; has && len(response.Body) > 0 {
		response.Headers["content-length"] = strconv.Itoa(len(response.Body)) // a secret may have been taken out
	}
	e.response = response
	e.reserve(int64(len(response.Body)) + sizeOf(e.responseHeaders()))
}

func (e *exchange) responseHeaders() (entries []entry) {
	for _, name := range slices.Sorted(maps.Keys(e.response.Headers)) {
		entries = append(entries, entry{name, e.response.Headers[name]})
	}
	return entries
}

// view is a body, a response or the future of one. Each gives its next part once.
type view struct {
	*exchange
	holder
	taken bool
}

func (e *exchange) view() *view { return &view{exchange: e, holder: e.share()} }

// take returns ok with what next makes, or err the second time.
func (v *view) take(next func() any) any {
	if v.taken {
		return failed
	}
	v.taken = true
	return ok(next())
}

type outgoingBody struct{ *view }

// Drop calls off a request whose body has not been finished.
func (b *outgoingBody) Drop() {
	if b.writing == open && !b.sent {
		b.sent, b.failure = true, failure("internal-error", some("the request's body was dropped unfinished"))
	}
	b.view.Drop()
}

func handle(_ *System, a args) any {
	r := a[0].(*request)
	defer r.Drop()
	e, path := r.exchange, text(r.parts[pathPart])
	if r.parts[authorityPart] == none || path != "" && path[0] != '/' && path[0] != '?' {
		return failure("HTTP-request-URI-invalid", nil)
	}
	if options := a[1].(component.Case); options != none {
		e.timeout = options.Value.(*timeouts).whole()
	}
	e.request.Method = text(r.parts[methodPart])
	e.request.URL = strings.ToLower(cmp.Or(text(r.parts[schemePart]), "https")) + "://" + text(r.parts[authorityPart]) + path
	if int64(len(e.request.URL))+e.headers.size > MaxHeaderBytes {
		panic(ErrRequestTooLarge)
	}
	e.reserve(int64(len(e.request.URL)))
	e.sendIfWhole()
	return ok(e.view())
}

func addHTTP(all map[string]functions) {
	all["wasi:http/outgoing-handler"] = functions{"handle": {"(outgoing-request,option<request-options>) result<future-incoming-response," + httpError + ">", handle}}
	types := functions{"http-error-code": {"(&error) option<variant{}>", constant(none)}}
	all[httpTypes] = types
	addFields(types)
	addRequest(types)

	method(types, "outgoing-body.write", "() result<output-stream,_>", func(v *outgoingBody, _ *System, _ args) any {
		return v.take(func() any { return &output{Writer: v.exchange, holder: v.share()} })
	})
	types["[static]outgoing-body.finish"] = function{"(outgoing-body,option<fields>) result<_," + httpError + ">", func(_ *System, a args) any {
		v := a[0].(*outgoingBody)
		defer v.Drop()
		if trailers, given := a[1].(component.Case).Value.(*fields); given {
			defer trailers.Drop()
			if len(trailers.entries) > 0 {
				return failure("internal-error", some("this host sends no trailers"))
			}
		}
		v.writing = finished
		v.sendIfWhole()
		return cmp.Or[any](v.wrongSize(), done)
	}}

	method(types, "future-incoming-response.subscribe", "() pollable", func(v *view, _ *System, _ args) any { return &pollable{exchange: v.exchange} })
	method(types, "future-incoming-response.get", "() option<result<result<incoming-response,"+httpError+">,_>>", func(v *view, _ *System, _ args) any {
		if !v.sent {
			return none
		}
		return some(v.take(func() any {
			if v.failure != nil {
				return v.failure
			}
			return ok(v.view())
		}))
	})
	method(types, "incoming-response.status", "() u16", func(v *view, _ *System, _ args) any { return uint64(v.response.Status) })
	method(types, "incoming-response.headers", "() fields", func(v *view, s *System, _ args) any { return s.newFields(v.responseHeaders(), true) })
	method(types, "incoming-response.consume", "() result<incoming-body,_>", func(v *view, _ *System, _ args) any {
		return v.take(func() any { return v.view() })
	})
	method(types, "incoming-body.stream", "() result<input-stream,_>", func(v *view, _ *System, _ args) any {
		return v.take(func() any { return &input{Reader: bytes.NewReader(v.response.Body), holder: v.share()} })
	})
	types["[static]incoming-body.finish"] = function{"(incoming-body) future-trailers", func(_ *System, a args) any {
		a[0].(*view).Drop()
		return &view{}
	}}
	method(types, "future-trailers.subscribe", "() pollable", alwaysReady[*view])
	method(types, "future-trailers.get", "() option<result<result<option<fields>,variant{}>,_>>", func(v *view, _ *System, _ args) any {
		return some(v.take(func() any { return ok(none) }))
	})
}

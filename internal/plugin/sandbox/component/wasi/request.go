package wasi

import (
	"errors"
	"net/url"
	"strings"
	"time"

	"golang.org/x/net/http/httpguts"

	"github.com/agenthost/agenthost/internal/plugin/sandbox/component"
)

const (
	httpTypes  = "wasi:http/types"
	httpMethod = "variant{get,head,post,put,delete,connect,options,trace,patch,other:string}"
	httpError  = "variant{HTTP-request-URI-invalid,HTTP-request-body-size:option<u64>,HTTP-response-timeout,internal-error:option<string>}"
)

// ErrRequestTooLarge ends a call whose request is over MaxHeaderBytes.
var ErrRequestTooLarge = errors.New("the URL and headers of its HTTP request are over the limit of 1MiB")

// The parts of a request's first line.
const (
	methodPart = iota
	schemePart
	authorityPart
	pathPart
)

// request is an outgoing-request. It keeps its parts as the guest gave them.
type request struct {
	parts    [4]component.Case
	exchange *exchange
}

// text is what a part spells, or "".
func text(value any) string {
	switch value := value.(type) {
	case string:
		return value
	case component.Case:
		if value.Value != nil || value == none {
			return text(value.Value)
		}
		return value.Name
	}
	return ""
}

func (r *request) Drop() { r.exchange.leave() }

func (r *request) set(part int, value component.Case) any {
	spelt := text(value)
	if len(spelt) > MaxHeaderBytes {
		panic(ErrRequestTooLarge)
	}
	valid := value == none
	switch part {
	case methodPart, schemePart:
		valid = valid || httpguts.ValidHeaderFieldName(spelt)
	case authorityPart:
		u, err := url.Parse("//" + spelt)
		valid = valid || err == nil && u.Host != "" && !strings.ContainsAny(spelt, "/?#")
	case pathPart:
		valid = !strings.ContainsFunc(spelt, func(r rune) bool { return r <= ' ' || r == 0x7f })
	}
	if !valid {
		return failed
	}
	r.exchange.reserve(int64(len(spelt) - len(text(r.parts[part]))))
	r.parts[part] = value
	return done
}

// timeouts are request-options: to connect, to the first byte, and between bytes.
type timeouts [3]component.Case

// whole bounds the request only if each of its phases is bounded, since it is made in one piece.
func (t *timeouts) whole() (sum time.Duration) {
	for _, limit := range t {
		if limit == none {
			return 0
		}
		sum = duration(uint64(sum + duration(limit.Value.(uint64))))
	}
	return sum
}

func addRequest(types functions) {
	types["[constructor]outgoing-request"] = function{"(fields) outgoing-request", func(s *System, a args) any {
		return &request{[4]component.Case{{Name: "get"}, none, none, none}, &exchange{system: s, headers: a[0].(*fields), users: 1}}
	}}
	for part, p := range [][2]string{
		methodPart: {"method", httpMethod}, schemePart: {"scheme", "option<variant{HTTP,HTTPS,other:string}>"},
		authorityPart: {"authority", "option<string>"}, pathPart: {"path-with-query", "option<string>"},
	} {
		method(types, "outgoing-request."+p[0], "()"+p[1], func(r *request, _ *System, _ args) any { return r.parts[part] })
		method(types, "outgoing-request.set-"+p[0], "("+p[1]+") result<_,_>", func(r *request, _ *System, a args) any {
			return r.set(part, a[0].(component.Case))
		})
	}
	method(types, "outgoing-request.headers", "() fields", func(r *request, s *System, _ args) any { return s.newFields(r.exchange.headers.entries, true) })
	method(types, "outgoing-request.body", "() result<outgoing-body,_>", func(r *request, _ *System, _ args) any {
		if r.exchange.writing != unopened {
			return failed
		}
		r.exchange.writing = open
		return ok(&outgoingBody{r.exchange.view()})
	})

	types["[constructor]request-options"] = function{"() request-options", func(*System, args) any { return &timeouts{none, none, none} }}
	for i, name := range []string{"connect-timeout", "first-byte-timeout", "between-bytes-timeout"} {
		method(types, "request-options."+name, "() option<u64>", func(t *timeouts, _ *System, _ args) any { return t[i] })
		method(types, "request-options.set-"+name, "(option<u64>) result<_,_>", func(t *timeouts, _ *System, a args) any {
			t[i] = a[0].(component.Case)
			return done
		})
	}
}

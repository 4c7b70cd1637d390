package wasi

import (
	"slices"
	"strings"

	"golang.org/x/net/http/httpguts"
)

const (
	// MaxHeaderBytes bounds one set of headers, and a request's URL.
	MaxHeaderBytes = 1 << 20
	entryBytes     = 64

	entryList   = "list<tuple<string,list<u8>>>"
	headerError = "variant{invalid-syntax,forbidden,immutable}"
)

type entry struct{ name, value string }

// fields are headers or trailers.
type fields struct {
	system  *System
	entries []entry
	size    int64
	frozen  bool
}

func (s *System) newFields(entries []entry, frozen bool) *fields {
	f := &fields{system: s, frozen: frozen}
	f.hold(slices.Clone(entries))
	return f
}

func sizeOf(entries []entry) (size int64) {
	for _, e := range entries {
		size += int64(entryBytes + len(e.name) + len(e.value))
	}
	return size
}

func (f *fields) hold(entries []entry) {
	size := sizeOf(entries)
	f.system.Reserve(size - f.size)
	f.entries, f.size = entries, size
}

func (f *fields) Drop() { f.hold(nil) }

func (f *fields) values(name string) (values []any) {
	for _, e := range f.entries {
		if strings.EqualFold(e.name, name) {
			values = append(values, []byte(e.value))
		}
	}
	return values
}

// refusal returns a header-error for an entry that cannot be sent, or nil.
func (e entry) refusal() any {
	if !httpguts.ValidHeaderFieldName(e.name) || !httpguts.ValidHeaderFieldValue(e.value) {
		return failure("invalid-syntax", nil)
	}
	switch strings.ToLower(e.name) {
	case "connection", "keep-alive", "proxy-authenticate", "proxy-authorization", "proxy-connection", "transfer-encoding", "upgrade", "host", "http2-settings":
		return failure("forbidden", nil)
	}
	return nil
}

// change removes the entries of a name, unless that is "", and adds others.
func (f *fields) change(remove string, added ...entry) any {
	if f.frozen {
		return failure("immutable", nil)
	}
	if sizeOf(added) > MaxHeaderBytes { // before they are read: they may all have one long name
		panic(ErrRequestTooLarge)
	}
	for _, e := range added {
		if refusal := e.refusal(); refusal != nil {
			return refusal
		}
	}
	entries := append(slices.DeleteFunc(f.entries, func(e entry) bool { return strings.EqualFold(e.name, remove) }), added...)
	if sizeOf(entries) > MaxHeaderBytes {
		panic(ErrRequestTooLarge)
	}
	f.hold(entries)
	return done
}

func addFields(types functions) {
	types["[constructor]fields"] = function{"() fields", func(s *System, _ args) any { return s.newFields(nil, false) }}
	types["[static]fields.from-list"] = function{"(" + entryList + ") result<fields," + headerError + ">", func(s *System, a args) any {
		var entries []entry
		for _, item := range a[0].([]any) {
			pair := item.([]any)
			entries = append(entries, entry{pair[0].(string), string(pair[1].([]byte))})
		}
		f := s.newFields(nil, false)
		if result := f.change("", entries...); result != done {
			return result
		}
		return ok(f)
	}}
	method(types, "fields.clone", "() fields", func(f *fields, s *System, _ args) any { return s.newFields(f.entries, false) })
	method(types, "fields.get", "(string) list<list<u8>>", func(f *fields, _ *System, a args) any { return f.values(a[0].(string)) })
	method(types, "fields.has", "(string) bool", func(f *fields, _ *System, a args) any { return f.values(a[0].(string)) != nil })
	method(types, "fields.entries", "()"+entryList, func(f *fields, _ *System, _ args) any {
		list := []any{}
		for _, e := range f.entries {
			list = append(list, []any{e.name, []byte(e.value)})
		}
		return list
	})
	const changed = " result<_," + headerError + ">"
	method(types, "fields.append", "(string,list<u8>)"+changed, func(f *fields, _ *System, a args) any {
		return f.change("", entry{a[0].(string), string(a[1].([]byte))})
	})
	replace := func(f *fields, name string, values []any) any {
		if refusal := (entry{name: name}).refusal(); refusal != nil {
			return refusal
		}
		var entries []entry
		for _, value := range values {
			entries = append(entries, entry{name, string(value.([]byte))})
		}
		return f.change(name, entries...)
	}
	method(types, "fields.set", "(string,list<list<u8>>)"+changed, func(f *fields, _ *System, a args) any { return replace(f, a[0].(string), a[1].([]any)) })
	method(types, "fields.delete", "(string)"+changed, func(f *fields, _ *System, a args) any { return replace(f, a[0].(string), nil) })
}

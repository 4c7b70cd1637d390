package witjson

import (
	"errors"
	"math"
	"net/http"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/agenthost/agenthost/internal/base/jsonline"
	"github.com/agenthost/agenthost/internal/plugin/sandbox/component"
)

// ErrTooLarge reports a result that is over its limit.
var ErrTooLarge = errors.New("the result is too large")

// Result writes a function's for a reader: the value of an ok or an err on its own,
// a string or a file as it is, and all else as JSON. New handles enter h.
func (h Handles) Result(function *component.Type, value any, limit int64) (output []byte, failed bool, err error) {
	t := function.Elem
	if t != nil && t.Kind == component.Result {
		c := value.(component.Case)
		f, _ := t.Field(c.Name)
		t, value, failed = f.Type, c.Value, c.Name == "err"
	}
	if failed { // a small limit on output must not hide why it failed
		limit = max(limit, 1<<20)
	}
	e := encoding{handles: h, limit: limit}
	switch {
	case t == nil:
	case t.Kind == component.String:
		e.out = []byte(value.(string))
	case t.IsBytes() && !failed && isFile(value.([]byte)):
		e.out = value.([]byte)
	default:
		e.value(t, value)
	}
	if e.full() {
		return nil, false, ErrTooLarge
	}
	return e.out, failed, nil
}

// isFile tells text, an image or a document from bytes such as a hash, which are shown as numbers.
func isFile(data []byte) bool {
	const shortest = 64 // a few bytes may look like anything
	kind := http.DetectContentType(data)
	if strings.HasPrefix(kind, "text/") {
		return len(data) > 0 && utf8.Valid(data)
	}
	return len(data) > shortest && kind != "application/octet-stream"
}

type encoding struct {
	handles Handles
	limit   int64
	out     []byte
}

func (e *encoding) full() bool { return int64(len(e.out)) > e.limit }

func (e *encoding) write(text string) { e.out = append(e.out, text...) }

func appendString(out []byte, text string) []byte {
	quoted, _ := jsonline.Marshal(text) // a string cannot fail
	return append(out, quoted...)
}

func (e *encoding) text(text string) {
	e.out = appendString(e.out, text[:min(int64(len(text)), e.limit+1)])
}

func (e *encoding) each(brackets string, n int, item func(i int)) {
	e.write(brackets[:1])
	for i := 0; i < n && !e.full(); i++ {
		if i > 0 {
			e.write(",")
		}
		item(i)
	}
	e.write(brackets[1:])
}

func (e *encoding) member(name string, t *component.Type, value any) {
	e.write(`"` + name + `":`)
	e.value(t, value)
}

func (e *encoding) value(t *component.Type, value any) {
	switch {
	case t == nil:
		e.write("null")
		return
	case t.Kind == component.Own:
		e.text(e.handles.add(t.Resource(), value))
		return
	case t.Kind == component.Flags:
		var names []string
		for i, f := range t.Fields {
			if value.(uint64)>>i&1 != 0 {
				names = append(names, f.Name)
			}
		}
		e.each("[]", len(names), func(i int) { e.text(names[i]) })
		return
	}
	switch value := value.(type) {
	case bool:
		e.out = strconv.AppendBool(e.out, value)
	case int64:
		e.out = strconv.AppendInt(e.out, value, 10)
	case uint64:
		e.out = strconv.AppendUint(e.out, value, 10)
	case float32:
		e.float(value, float64(value))
	case float64:
		e.float(value, value)
	case rune:
		e.text(string(value))
	case string:
		e.text(value)
	case []byte:
		e.each("[]", len(value), func(i int) { e.out = strconv.AppendUint(e.out, uint64(value[i]), 10) })
	case component.Case:
		e.choice(t, value)
	case []any:
		switch t.Kind {
		case component.Record:
			e.each("{}", len(value), func(i int) { e.member(t.Fields[i].Name, t.Fields[i].Type, value[i]) })
		case component.Tuple:
			e.each("[]", len(value), func(i int) { e.value(t.Fields[i].Type, value[i]) })
		default:
			e.each("[]", len(value), func(i int) { e.value(t.Elem, value[i]) })
		}
	}
}

// float writes "NaN", "+Inf" and "-Inf" as strings, since JSON has no such numbers.
func (e *encoding) float(value any, f float64) {
	if math.IsNaN(f) || math.IsInf(f, 0) {
		e.text(strconv.FormatFloat(f, 'g', -1, 64))
		return
	}
	digits, _ := jsonline.Marshal(value) // it is finite
	e.out = append(e.out, digits...)
}

func (e *encoding) choice(t *component.Type, c component.Case) {
	f, _ := t.Field(c.Name)
	switch {
	case t.Kind == component.Enum:
		e.text(c.Name)
	case t.Kind == component.Variant:
		if e.write(`{"tag":"` + c.Name + `"`); f.Type != nil {
			e.write(",")
			e.member("val", f.Type, c.Value)
		}
		e.write("}")
	case t.Kind == component.Result, f.Type != nil && wrapsSome(t):
		e.each("{}", 1, func(int) { e.member(c.Name, f.Type, c.Value) })
	default:
		e.value(f.Type, c.Value)
	}
}

package wasi

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	wabin "github.com/tetratelabs/wabin/binary"
	"github.com/tetratelabs/wabin/wasm"
	"github.com/tetratelabs/wazero"
	"github.com/tetratelabs/wazero/api"
	exsys "github.com/tetratelabs/wazero/experimental/sys"

	"github.com/agenthost/agenthost/internal/base/egress"
	"github.com/agenthost/agenthost/internal/plugin/sandbox/component"
	"github.com/agenthost/agenthost/internal/plugin/sandbox/mount"
	"github.com/agenthost/agenthost/test/componenttest"
)

// guest calls the host's functions as a component would, but for the canonical ABI.
type guest struct {
	*System
	dir      string
	reserved int64
	sent     []egress.Request
}

func newGuest(t *testing.T) *guest {
	g := &guest{dir: t.TempDir()}
	stop := func() { panic(errors.New("stopped")) }
	g.System = &System{
		Stdin: strings.NewReader("in"), Stdout: io.Discard, Stderr: io.Discard, Config: map[string]string{"a": "b"},
		Exit: func(int) { stop() }, Sleep: func(int64) { stop() },
		Reserve: func(bytes int64) {
			if g.reserved += bytes; g.reserved < 0 {
				t.Error("more was given back than was reserved")
			}
		},
		Send: func(request egress.Request, _ time.Duration) (egress.Response, error) {
			g.sent = append(g.sent, request)
			return egress.Response{Status: 200, Headers: map[string]string{"content-length": "99"}, Body: []byte("answer")}, nil
		},
	}
	mounts, err := mount.Open([]mount.Mount{{Guest: "/p", Host: g.dir, Writable: true}}, nil, nil, func() {})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(mounts.Close)
	mounts.Each(func(m mount.Mount, files exsys.FS) { g.Folders = append(g.Folders, Folder{m.Guest, files, true}) })
	return g
}

// call returns the result, without the ok and some around it.
func (g *guest) call(name string, a ...any) any {
	for _, list := range interfaces() {
		for _, role := range []string{"", "[method]", "[static]", "[constructor]"} {
			if f, found := list[role+name]; found {
				result := f.run(g.System, a)
				for c, is := result.(component.Case); is && (c.Name == "ok" || c.Name == "some"); c, is = result.(component.Case) {
					result = c.Value
				}
				return result
			}
		}
	}
	panic(name)
}

func drop(resources ...any) {
	for _, r := range resources {
		r.(component.Dropper).Drop()
	}
}

func want(t *testing.T, got any, text string) {
	t.Helper()
	if data, isBytes := got.([]byte); isBytes {
		got = string(data)
	}
	if fmt.Sprint(got) != text {
		t.Errorf("got %v, want %s", got, text)
	}
}

// post hands over a request whose body is still open.
func (g *guest) post(headers ...any) (body, stream, future any) {
	request := g.call("outgoing-request", g.call("fields.from-list", headers))
	g.call("outgoing-request.set-method", request, component.Case{Name: "post"})
	g.call("outgoing-request.set-authority", request, some("localhost"))
	body = g.call("outgoing-request.body", request)
	return body, g.call("outgoing-body.write", body), g.call("handle", request, none)
}

func TestARequestGoesOutOnceItsBodyIsWhole(t *testing.T) {
	g := newGuest(t)
	body, stream, future := g.post()
	g.call("output-stream.write", stream, []byte("one"))
	want(t, g.call("future-incoming-response.get", future), "{none <nil>}")
	g.call("output-stream.write", stream, []byte("two"))
	drop(stream)
	g.call("outgoing-body.finish", body, none)
	want(t, g.sent[0].Method+" "+g.sent[0].URL+" "+string(g.sent[0].Body), "post https://localhost onetwo")

	response := g.call("future-incoming-response.get", future)
	want(t, g.call("future-incoming-response.get", future), "{err <nil>}")
	headers, incoming := g.call("incoming-response.headers", response), g.call("incoming-response.consume", response)
	want(t, g.call("fields.get", headers, "Content-Length").([]any)[0], "6")
	want(t, g.call("fields.delete", headers, "a"), "{err {immutable <nil>}}")
	stream = g.call("incoming-body.stream", incoming)
	drop(future, response, headers, incoming)
	want(t, g.call("input-stream.read", stream, uint64(1<<62)), "answer")
	want(t, g.call("input-stream.read", stream, uint64(1)), "{err {closed <nil>}}")
	drop(stream)
	want(t, g.reserved, "0")

	_, _, future = g.post()
	g.call("pollable.block", g.call("future-incoming-response.subscribe", future))
	want(t, len(g.sent), "2")
}

func TestARequestThatIsNotWholeIsNotSent(t *testing.T) {
	g := newGuest(t)
	body, stream, future := g.post([]any{"content-length", []byte("5")})
	g.call("output-stream.write", stream, []byte("one"))
	want(t, g.call("outgoing-body.finish", body, none), "{err {HTTP-request-body-size {some 3}}}")
	want(t, g.call("future-incoming-response.get", future), "{err {HTTP-request-body-size {some 3}}}")

	body, stream, future = g.post()
	g.call("output-stream.write", stream, []byte("half"))
	drop(stream, body)
	g.call("pollable.block", g.call("future-incoming-response.subscribe", future))
	want(t, g.call("future-incoming-response.get", future), "{err {internal-error {some the request's body was dropped unfinished}}}")
	want(t, len(g.sent), "0")

	want(t, g.call("fields.from-list", []any{[]any{"Host", []byte("a")}}), "{err {forbidden <nil>}}")
	want(t, g.call("fields.from-list", []any{[]any{"a", []byte("b\r\nc: d")}}), "{err {invalid-syntax <nil>}}")
	want(t, g.call("outgoing-request.set-authority", g.call("outgoing-request", g.call("fields")), some("a/b")), "{err <nil>}")
}

func TestAStreamOutlivesItsDescriptor(t *testing.T) {
	g := newGuest(t)
	const follow, create = uint64(1), uint64(1)
	root := g.call("get-directories").([]any)[0].([]any)[0]
	file := g.call("descriptor.open-at", root, follow, "a", create, uint64(mayWrite))
	want(t, g.call("descriptor.read-via-stream", file, uint64(0)), "{err {bad-descriptor <nil>}}")
	stream := g.call("descriptor.write-via-stream", file, uint64(0))
	g.call("descriptor.rename-at", root, "a", root, "b")
	g.call("output-stream.write", stream, []byte("one"))
	appending := g.call("descriptor.append-via-stream", file)
	drop(file, stream)
	g.call("output-stream.write", appending, []byte("two"))
	data, _ := os.ReadFile(filepath.Join(g.dir, "b"))
	want(t, data, "onetwo")
	for _, path := range []string{"/b", "../b"} {
		want(t, g.call("descriptor.stat-at", root, follow, path), "{err {not-permitted <nil>}}")
	}
}

// proxy is a component with an export for each of the host's functions, which calls it
// with the core values in the list that it is given.
func proxy() (c componenttest.Component) {
	for _, iface := range slices.Sorted(maps.Keys(interfaces())) {
		for _, name := range slices.Sorted(maps.Keys(interfaces()[iface])) {
			signature := interfaces()[iface][name].signature
			var loads [][]byte
			for i, t := range componenttest.CoreType(signature, true).Params {
				loads = append(loads, append(componenttest.Arg(0), wasm.OpcodeI32Load+wasm.ValueTypeI32-t, 0, byte(8*i)))
			}
			body := append(componenttest.Call(len(c.Imports), loads...), wasm.OpcodeReturn)
			c.Exports = append(c.Exports, componenttest.Func{Name: fmt.Sprint("f", len(c.Imports)), Signature: "(list<u8>)", Body: body})
			c.Imports = append(c.Imports, componenttest.Func{Name: iface + "#" + name, Signature: signature})
		}
	}
	return c
}

// A script is a list of calls with any core values. None may make the host panic.
func FuzzWASI(f *testing.F) {
	const arguments = 16
	must := func(err error) {
		if err != nil {
			f.Fatal(err)
		}
	}
	source := proxy()
	c, err := component.Decode(source.Bytes())
	must(err)
	program, err := c.Link(Host)
	must(err)
	ctx := context.Background()
	engine := wazero.NewRuntimeWithConfig(ctx, wazero.NewRuntimeConfigInterpreter())
	defer engine.Close(ctx)
	must(program.Bind(ctx, engine))
	var parts []wazero.CompiledModule
	for _, part := range program.Parts {
		module, err := wabin.DecodeModule(part.Wasm, wasm.CoreFeaturesV2)
		must(err)
		for i, imp := range part.Imports {
			module.ImportSection[i].Module, module.ImportSection[i].Name = imp.Module, imp.Name
		}
		compiled, err := engine.CompileModule(ctx, wabin.EncodeModule(module))
		must(err)
		parts = append(parts, compiled)
	}

	step := func(name string, values ...uint64) []byte {
		script := []byte{byte(slices.IndexFunc(source.Imports, func(f componenttest.Func) bool { return strings.HasSuffix(f.Name, name) })), byte(len(values))}
		for _, value := range values {
			script = binary.AppendUvarint(script, value)
		}
		return script
	}
	const text = componenttest.HeapAt + 8*arguments
	// These leave a handle of each type, from 1 up.
	setUp := slices.Concat(
		step("#get-directories"), step("open-at", 1, 1, text, 1, 1, 3), step("read-via-stream", 2), step("write-via-stream", 2),
		step("read-directory", 1), step("#subscribe-duration"), step("[constructor]request-options"), step("[constructor]fields"),
		step("[constructor]outgoing-request", 8), step("set-authority", 8, 1, text, 1), step("request.body", 8), step("body.write", 9),
		step("#handle", 8), step("outgoing-body.finish", 9), step("response.get", 8), step("response.consume", 9), step("[constructor]fields"),
	)
	f.Add([]byte("a"), setUp)
	handles := strings.Fields("- - descriptor input-stream output-stream directory-entry-stream pollable request-options future-incoming-response incoming-response - incoming-body fields")
	for _, imp := range source.Imports {
		self := slices.IndexFunc(handles, func(name string) bool { return strings.HasPrefix(imp.Signature, "(&"+name+",") })
		if strings.HasSuffix(imp.Name, "-at") {
			self = 1
		}
		f.Add([]byte("a"), slices.Concat(setUp, step(imp.Name, uint64(self), text, 1)))
	}
	f.Fuzz(func(t *testing.T, data, script []byte) {
		g := newGuest(t)
		ctx := g.With(t.Context())
		in, err := program.Instantiate(ctx, component.Limits{Values: 1 << 20, Reserve: g.Reserve}, func(ctx context.Context, i int) (api.Module, error) {
			return engine.InstantiateModule(ctx, parts[i], wazero.NewModuleConfig().WithName(""))
		})
		if err != nil {
			t.Fatal(err)
		}
		defer in.Close()
		mustWork := bytes.Equal(script, setUp) && string(data) == "a"
		for calls := 0; len(script) > 1 && calls < 50 && err == nil; calls++ {
			export, n, input := program.Exports[int(script[0])%len(program.Exports)], int(script[1])%arguments, make([]byte, 8*arguments)
			script = script[2:]
			for i := range n {
				value, size := binary.Uvarint(script)
				binary.LittleEndian.PutUint64(input[8*i:], value)
				script = script[max(0, size):]
			}
			_, err = in.Call(ctx, export, []any{append(input, data...)})
			data = nil
		}
		if bug, is := errors.AsType[runtime.Error](err); is || mustWork && (err != nil || len(g.sent) != 1) {
			t.Fatal(bug, err)
		}
	})
}

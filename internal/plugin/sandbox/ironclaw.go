package sandbox

import (
	"context"
	"encoding/json"
	"io/fs"
	"strings"
	"time"
	"unicode/utf8"

	exsys "github.com/tetratelabs/wazero/experimental/sys"

	"github.com/agenthost/agenthost/internal/base/egress"
	"github.com/agenthost/agenthost/internal/plugin/sandbox/component"
	"github.com/agenthost/agenthost/internal/plugin/sandbox/component/wasi"
	"github.com/agenthost/agenthost/internal/plugin/sandbox/mount"
)

const (
	// ironClawHost is what IronClaw gives its tools.
	ironClawHost = "near:agent/host"
	// workspace is the folder that they read, if it is granted.
	workspace = "/workspace"
)

func ironClawFunction(name string, t component.Wanted) component.HostFunc {
	const request = "(string,string,string,option<list<u8>>,option<u32>) result<record{status:u16,headers-json:string,body:list<u8>},"
	some := func(value any) any { return component.Case{Name: "some", Value: value} }
	for _, f := range []struct {
		name, signature string
		run             func(r *run, args []any) any
	}{
		{"log", "(enum{trace,debug,info,warn,error},string)", func(r *run, args []any) any {
			r.log(args[0].(component.Case).Name, []byte(args[1].(string)))
			return nil
		}},
		{"now-millis", "() u64", func(*run, []any) any { return uint64(time.Now().UnixMilli()) }},
		// Its secrets have names, and ours hosts. A tool asks only to fail early.
		{"secret-exists", "(string) bool", func(r *run, _ []any) any { return len(r.policy.Secrets) > 0 }},
		{"tool-invoke", "(string,string) result<string,string>", func(*run, []any) any {
			return component.Case{Name: "err", Value: "this host does not let a tool call another"}
		}},
		{"workspace-read", "(string) option<string>", func(r *run, args []any) any {
			if text, found := r.readWorkspace(args[0].(string)); found {
				return some(text)
			}
			return component.Case{Name: "none"}
		}},
		{"http-request", request + "string>", func(r *run, args []any) any { // until version 0.3
			return r.ironClawRequest(args, func(_, message string) any { return message })
		}},
		{"http-request", request + "record{kind:enum{input,client},code:option<string>,message:option<string>,request-sent:bool}>", func(r *run, args []any) any {
			return r.ironClawRequest(args, func(kind, message string) any {
				return []any{component.Case{Name: kind}, component.Case{Name: "none"}, some(message), kind != "input"}
			})
		}},
	} {
		if f.name == name && t.Fits(f.signature) {
			return func(ctx context.Context, args []any) any { return f.run(runOf(ctx), args) }
		}
	}
	return nil
}

func (r *run) ironClawRequest(args []any, failure func(kind, message string) any) any {
	request, headers := egress.Request{Method: args[0].(string), URL: args[1].(string)}, args[2].(string)
	if len(request.Method)+len(request.URL)+len(headers) > wasi.MaxHeaderBytes {
		panic(wasi.ErrRequestTooLarge)
	}
	if headers != "" && json.Unmarshal([]byte(headers), &request.Headers) != nil {
		return component.Case{Name: "err", Value: failure("input", "the headers are not a JSON object of strings")}
	}
	request.Body, _ = args[3].(component.Case).Value.([]byte)
	milliseconds, _ := args[4].(component.Case).Value.(uint64)
	response, err := r.send(request, time.Duration(milliseconds)*time.Millisecond)
	if err != nil {
		return component.Case{Name: "err", Value: failure("client", err.Error())}
	}
	answered, _ := json.Marshal(response.Headers) // strings cannot fail
	return component.Case{Name: "ok", Value: []any{uint64(response.Status), string(answered), response.Body}}
}

func (r *run) readWorkspace(path string) (text string, found bool) {
	r.mounts.Each(func(m mount.Mount, files exsys.FS) {
		if strings.TrimSuffix(m.Guest, "/") != workspace || strings.HasPrefix(path, "/") {
			return
		}
		file, errno := files.OpenFile(path, exsys.O_RDONLY, 0)
		if errno != 0 {
			return
		}
		defer file.Close()
		stat, errno := file.Stat()
		if errno != 0 || stat.Mode.Type() == fs.ModeDir {
			return
		} else if stat.Size > r.policy.MaxOutput {
			r.fail(tooLargeError("a file that it read", r.policy.MaxOutput))
		}
		r.cover(outputCopies * stat.Size)
		data := make([]byte, stat.Size)
		n, errno := file.Pread(data, 0)
		text, found = string(data[:n]), errno == 0 && utf8.Valid(data[:n])
	})
	return text, found
}

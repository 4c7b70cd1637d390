package sandbox

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/tetratelabs/wazero"
	"github.com/tetratelabs/wazero/api"
	"github.com/tetratelabs/wazero/experimental"
	exsys "github.com/tetratelabs/wazero/experimental/sys"

	"github.com/agenthost/agenthost/internal/base/egress"
	"github.com/agenthost/agenthost/internal/plugin/sandbox/component"
	"github.com/agenthost/agenthost/internal/plugin/sandbox/component/wasi"
	"github.com/agenthost/agenthost/internal/plugin/sandbox/component/witjson"
	"github.com/agenthost/agenthost/internal/plugin/sandbox/mount"
	"github.com/agenthost/agenthost/internal/plugin/sandbox/rewrite"
)

// namedHandleBytes is about what a handle takes that the caller has been given.
const namedHandleBytes = 256

// componentInstance is what an instance has in place of an Extism plugin.
type componentInstance struct {
	running *component.Instance // nil if it failed to start
	system  wasi.System
	handles witjson.Handles
}

// callName is a function's as Call.Export. Call.Input is then a JSON object of its arguments.
func callName(export *component.Export) string {
	t := export.Type
	if strings.HasPrefix(export.Interface, "wasi:cli/run@0.2") && export.Name == "run" && len(t.Fields) == 0 && t.Elem != nil && t.Elem.Kind == component.Result {
		return StartExport
	}
	return export.Path()
}

func inspectComponent(wasm []byte) (Info, error) {
	linked, err := linkComponent(wasm)
	if err != nil {
		return Info{}, err
	}
	info := Info{Component: linked}
	if slices.ContainsFunc(linked.Exports, func(e *component.Export) bool { return callName(e) == StartExport }) {
		info.EntryPoints = []string{StartExport}
	}
	return info, nil
}

// startComponent returns the trap, if there is one.
func (r *run) startComponent() (trap error) {
	in, program := r.instance, r.program.component
	printed := writerFunc(func(data []byte) { in.current.print(data) })
	c := &componentInstance{handles: witjson.Handles{}, system: wasi.System{
		Env: in.policy.Env, Config: in.policy.Config, Stdin: strings.NewReader(""), Stdout: printed, Stderr: printed,
		Sleep: in.sleep, Reserve: in.reserve, Send: in.send,
		Exit: func(status int) {
			in.current.exited, in.current.status = true, int32(status)
			panic(errExited)
		},
	}}
	if in.stdio != nil {
		c.system.Args, c.system.Stdin, c.system.Stdout = in.stdio.args, in.stdio.in, in.stdio.out
	}
	in.mounts.Each(func(m mount.Mount, files exsys.FS) {
		c.system.Folders = append(c.system.Folders, wasi.Folder{Name: m.Guest, FS: files, Writable: m.Writable})
	})
	in.component = c
	config := wazero.NewModuleConfig().WithName("").WithStartFunctions()
	limits := component.Limits{Values: in.policy.Memory, Reserve: in.reserve, OnLift: func(total int64) { in.current.cover(outputCopies * total) }}
	c.running, trap = program.Instantiate(c.system.With(r.ctx), limits, func(ctx context.Context, i int) (api.Module, error) {
		r.check()
		part := program.parts[i]
		in.reserve(part.minMemory)
		ctx = experimental.WithMemoryAllocator(ctx, partAllocator{&in.memory, part.image})
		return program.runtime.InstantiateModule(ctx, part.code, config)
	})
	return r.explain(trap)
}

// enterComponent runs the export. Its output is as witjson writes it, and an err is the guest's error.
func (r *run) enterComponent() (status uint32, trap error) {
	c, export := r.component, r.program.component.exports[r.call.Export]
	held := len(c.handles)
	args, err := c.handles.Arguments(export.Type, r.call.Input)
	if err != nil {
		r.errorText = []byte(err.Error())
		return 0, nil //nolint:nilerr // it is no trap, and the instance stays
	}
	result, trap := c.running.Call(c.system.With(r.ctx), export, args)
	if trap != nil {
		return 0, r.explain(trap)
	} else if r.call.Export == StartExport {
		return uint32(wasi.Status(result)), nil
	}
	output, failed, err := c.handles.Result(export.Type, result, r.policy.MaxOutput)
	switch {
	case err != nil:
		r.failure = tooLargeError("its output", r.policy.MaxOutput)
	case !r.memory.take(int64(len(c.handles)-held) * namedHandleBytes):
		r.failure = memoryError(r.policy.Memory)
	case failed && len(output) == 0:
		r.errorText = []byte("it failed, with no message")
	case failed:
		r.errorText = output
	default:
		r.output, r.replied = output, true
	}
	return 0, nil
}

// explain makes a failure of a trap that stands for a limit, or for an exception.
func (r *run) explain(trap error) error {
	switch {
	case trap == nil, r.failure != nil, r.exited, r.memory.refused:
	case errors.Is(trap, context.Canceled), errors.Is(trap, context.DeadlineExceeded):
		r.failure = timeoutError(r.policy.Timeout)
	case errors.Is(trap, component.ErrTooLarge):
		r.failure = memoryError(r.policy.Memory)
	case errors.Is(trap, wasi.ErrRequestTooLarge):
		r.failure = wrap(TooLarge, wasi.ErrRequestTooLarge)
	case uncaught(r.stderr()) != "":
		r.failure = errorf(Crashed, "it crashed: %s", uncaught(r.stderr()))
	}
	return trap
}

// uncaught finds the exception over which componentize-py's or jco's runtime gave up.
func uncaught(stderr string) string {
	const maxWords = 1000
	before, _, threw := strings.Cut(stderr, "\nStack:\n")
	if strings.Contains(stderr, "Python function threw an unexpected exception") {
		before, _, threw = strings.Cut(stderr, "\nthread '")
	} else if !strings.Contains(stderr, "mozalloc_abort") {
		return ""
	}
	if before = strings.TrimSpace(before); !threw {
		return ""
	}
	return clip(before[strings.LastIndexByte(before, '\n')+1:], maxWords)
}

func (in *instance) reserve(bytes int64) {
	if !in.memory.take(bytes) {
		in.current.fail(memoryError(in.policy.Memory))
	}
}

// send tells the guest of a failure on the way, since it may have a remedy. A denial
// ends the call, as the guest would word that too vaguely for its user to mend it.
func (in *instance) send(request egress.Request, timeout time.Duration) (egress.Response, error) {
	r := in.current
	ctx := r.ctx
	if timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, timeout)
		defer cancel()
	}
	response, err := r.fetch(ctx, request)
	if err != nil && ctx.Err() != nil {
		err = ctx.Err()
	}
	return response, err
}

// take counts bytes against the one limit of a component's memories and handles.
func (a *allocator) take(bytes int64) bool {
	if a.taken+bytes > a.limit || !a.in.growTo(a.taken+bytes) {
		a.refused = true
		return false
	}
	a.taken += bytes
	return true
}

// partAllocator makes the memory of one core instance, whose first size has been taken.
type partAllocator struct {
	*allocator
	image rewrite.Image
}

func (a partAllocator) Allocate(initial, maximum uint64) experimental.LinearMemory {
	m := &linearMemory{allocator: a.allocator, initial: initial, limit: max(initial, min(maximum, uint64(a.limit)))}
	m.reserved, a.memories = reserve(m.limit), append(a.memories, m)
	copy(m.Reallocate(initial)[a.image.Offset:], a.image.Bytes)
	return partMemory{m}
}

type partMemory struct{ *linearMemory }

func (m partMemory) Reallocate(size uint64) []byte {
	if !m.allocator.take(int64(size) - int64(len(m.data))) {
		return nil
	}
	return m.linearMemory.Reallocate(size)
}

package sandbox

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	extism "github.com/extism/go-sdk"
	"github.com/tetratelabs/wazero/experimental"

	"github.com/agenthost/agenthost/internal/base/budget"
	"github.com/agenthost/agenthost/internal/base/egress"
	"github.com/agenthost/agenthost/internal/plugin/sandbox/mount"
)

// StartExport is a program's main function. It runs once on an instance.
const StartExport = "_start"

// instance is one guest, started by its first call. It runs one call at a time.
type instance struct {
	program  *program
	policy   *Policy
	client   *egress.Client
	stdio    *stdio    // nil unless it is run as a command
	resident *Resident // nil for a module whose exports are called

	budget *budget.Budget
	account
	guestState

	current *run
	// spoiled is set once a call was cut short, leaving the guest in any state.
	spoiled bool
}

// guestState is what an instance has from its start until it is stopped.
type guestState struct {
	residence *residence
	plugin    *extism.Plugin
	component *componentInstance // in place of plugin
	last      entry
	memory    allocator
	mounts    *mount.Set
	vars      map[string]string
	varBytes  int
}

// run is one call in progress.
type run struct {
	*instance
	call     Call
	ctx      context.Context // ends with the caller's, or at the deadline
	cancel   context.CancelFunc
	deadline deadline
	spent    int64  // by services, of the budget
	starved  *Error // if the budget refused it

	blocks   blocks
	input    uint64
	response egress.Response
	logged   int

	output, errorText, printed []byte
	replied, exited            bool
	status                     int32
	trap                       error  // from the runtime
	failure                    *Error // from a host function
}

type runKey struct{}

func runOf(ctx context.Context) *run {
	switch value := ctx.Value(runKey{}).(type) {
	case *run:
		return value
	case *instance: // a resident's context outlives its calls
		return value.current
	}
	return nil
}

// fail ends the call from inside a host function; wazero recovers the panic.
func (r *run) fail(err *Error) {
	r.failure = err
	panic(err)
}

// check ends the call if its time is up or its caller has left.
func (r *run) check() {
	if r.ctx.Err() != nil {
		r.fail(timeoutError(r.policy.Timeout))
	}
}

func (r *run) act() {
	if r.call.OnEffect != nil {
		r.call.OnEffect()
	}
}

// execute runs a call. It returns an error if the guest could not be run, or
// the caller left; how the guest fared is in the run.
func (in *instance) execute(ctx context.Context, call Call) (*run, error) {
	if in.resident == nil && !in.program.entryPoints[call.Export] {
		return nil, fmt.Errorf("the module exports no function %q that takes no arguments and returns an i32 or nothing", call.Export)
	}
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	r := &run{instance: in, call: call}
	r.blocks.room = in.policy.Memory + int64(len(call.Input))
	input, ok := r.blocks.alloc(uint64(len(call.Input)))
	if !ok {
		return nil, memoryError(in.policy.Memory)
	}
	r.input = input.address
	copy(input.data, call.Input)

	r.ctx, r.cancel = context.WithCancel(budget.WithMeter(context.WithValue(ctx, runKey{}, r), r.spend))
	defer r.cancel()
	r.deadline.start(in.policy.Timeout, r.cancel)
	defer r.deadline.pause()
	in.current, in.memory.refused = r, false
	defer func() { in.current = nil }()

	if call.OnStart != nil {
		call.OnStart(r.ctx)
	}
	if in.evicted && call.Log != nil {
		call.Log("warn", "its instance was dropped to free memory (--max-memory), so it has lost what it kept between calls")
	}
	if in.evicted = false; in.plugin == nil && in.component == nil {
		if err := r.start(); err != nil {
			in.spoiled = true
			return nil, cmp.Or(ctx.Err(), err)
		}
	}
	if r.trap == nil && in.resident != nil {
		r.trap = r.enterResident()
	} else if r.trap == nil {
		var status uint32
		if status, r.trap = r.enter(); !r.exited {
			r.status = int32(status)
		}
	}
	r.failure = cmp.Or(r.starved, r.failure)
	in.spoiled = r.trap != nil || r.failure != nil || r.exited
	if r.failure != nil && ctx.Err() != nil {
		return nil, ctx.Err()
	}
	return r, nil
}

func (r *run) start() (err error) {
	if r.resident != nil && r.program.component != nil {
		return errors.New("the interpreter is a WASI 0.2 component, and must be a WASI preview 1 program")
	}
	if needed := r.program.minMemory; needed > r.policy.Memory {
		return errorf(OutOfMemory, "it needs more than %d MiB of memory to start (memory = %q)", needed>>20, formatSize(r.policy.Memory))
	}
	in := r.instance
	if !in.growTo(r.program.minMemory) {
		return r.starved
	}
	if in.mounts, err = mount.Open(in.policy.Mounts, in.policy.Hidden, in.policy.ReadOnly, func() { in.current.check() }); err != nil {
		return err
	}
	in.mounts.OnChange = func() { in.current.act() }
	in.vars, in.memory = map[string]string{}, allocator{in: in, limit: in.policy.Memory, image: in.program.image}
	if in.program.component != nil {
		r.trap = r.startComponent()
		return nil
	}
	config := in.wasiConfig()
	if in.stdio != nil {
		config = config.WithArgs(in.stdio.args...).WithStdin(in.stdio.in).WithStdout(in.stdio.out)
	}
	ctx := withPlugin(r.ctx, &extism.Plugin{}) // a start function may call the host
	ctx = experimental.WithMemoryAllocator(ctx, &in.memory)
	in.plugin, r.trap = in.program.plugin.Instance(ctx, extism.PluginInstanceConfig{ModuleConfig: fixedOutput{config}})
	return nil
}

// stopped says what cut the guest short, or nil if it returned or exited by choice.
func (r *run) stopped() *Error {
	switch {
	case r.failure != nil:
		return r.failure
	case r.memory.refused && (r.status != 0 || r.trap != nil && !r.exited):
		return memoryError(r.policy.Memory)
	case r.trap != nil && !r.exited:
		how, _, _ := strings.Cut(r.trap.Error(), "\n")
		return crashError(strings.TrimSuffix(strings.Replace(how, "wasm error: ", "", 1), " (recovered by wazero)"), r.stderr())
	}
	return nil
}

// reply is the outcome of a call to a plugin.
func (r *run) reply() ([]byte, error) {
	const maxErrorText = 16 << 10
	if len(r.printed) > 0 && r.call.Log != nil {
		r.call.Log("debug", strings.TrimRight(r.stderr(), "\n"))
	}
	err := r.stopped()
	switch {
	case err != nil:
	case len(r.errorText) > 0:
		err = errorf(Reported, "%s", clip(string(r.errorText[:min(len(r.errorText), maxErrorText+1)]), maxErrorText))
	case r.exited && (r.status != 0 || !r.replied && r.call.Export != StartExport):
		err = crashError(fmt.Sprintf("exit status %d, and no reply", r.status), r.stderr())
	case r.status != 0:
		err = errorf(Reported, "it failed with status %d, and no message", r.status)
	default:
		return r.output, nil
	}
	err.Stderr = r.stderr()
	return nil, err
}

func (r *run) stderr() string { return clip(string(lastPrinted(r.printed)), maxPrinted) }

func (in *instance) close() {
	in.claim.Keep()
	in.stop()
	in.claim.Close()
}

func (in *instance) stop() {
	if in.residence != nil && in.residence.stop != nil {
		in.residence.stop()
	}
	if in.plugin != nil {
		_ = in.plugin.Close(context.Background())
	}
	if in.component != nil && in.component.running != nil {
		in.component.running.Close()
	}
	if in.mounts != nil {
		in.mounts.Close()
	}
	in.memory.free()
}

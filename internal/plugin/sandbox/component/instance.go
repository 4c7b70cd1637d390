package component

import (
	"context"
	"errors"
	"slices"
	"strconv"

	"github.com/tetratelabs/wazero"
	"github.com/tetratelabs/wazero/api"
	"github.com/tetratelabs/wazero/experimental"
)

// Each core function that Go calls has a stack of its own, which keeps its largest size.
const (
	maxCallDepth     = 16
	maxIdleFunctions = 8
)

// Features are those that a runtime needs for the components of today's toolchains.
const Features = api.CoreFeaturesV2 | experimental.CoreFeaturesExtendedConst

// ErrTooLarge reports values that would take more than Limits.Values.
var ErrTooLarge = errors.New("it passed values that are too large")

// Limits bound what an instance makes the host hold.
type Limits struct {
	// Values is how many bytes the arguments or the result of one call may take in Go.
	Values int64
	// Reserve is told of the bytes that handles take, and panics with an error to refuse them.
	Reserve func(bytes int64)
	// OnLift, if set, is told what those values take so far, and may panic likewise.
	OnLift func(total int64)
}

// Instance is a running component. It serves one call at a time, and none after one has failed.
type Instance struct {
	limits Limits
	cores  []api.Module
	states []state // of each frame
	idle   map[coreItem]api.Function
	ctx    context.Context
	depth  int
	failed bool
}

// state is what changes in a frame.
type state struct {
	entered bool
	pinned  bool // it is allocating or cleaning up, and may call nothing outside
	handles []*handle
	free    []uint32
}

type instanceKey struct{}

// Bind adds BuiltinModule to a runtime, which can then serve only this program.
func (p *Program) Bind(ctx context.Context, runtime wazero.Runtime) error {
	builder := runtime.NewHostModuleBuilder(BuiltinModule)
	for i, b := range p.builtins {
		builder.NewFunctionBuilder().WithGoFunction(api.GoFunc(func(ctx context.Context, stack []uint64) {
			b.run(ctx.Value(instanceKey{}).(*Instance), stack)
		}), []byte(b.params), []byte(b.results)).Export(strconv.Itoa(i))
	}
	_, err := builder.Instantiate(ctx)
	return err
}

// Instantiate starts the component. start must instantiate one of Parts under the
// context that it is given, without a name, in a runtime that the program is bound to.
func (p *Program) Instantiate(ctx context.Context, limits Limits, start func(ctx context.Context, part int) (api.Module, error)) (*Instance, error) {
	in := &Instance{limits: limits, states: make([]state, p.frames), idle: map[coreItem]api.Function{}}
	err := in.guard(ctx, func() {
		for _, s := range p.starts {
			core, err := start(experimental.WithImportResolver(in.ctx, func(name string) api.Module {
				if place, err := strconv.Atoi(name); err == nil {
					return in.cores[s.sources[place]]
				}
				return nil
			}), s.part)
			if err != nil {
				panic(err)
			}
			in.cores = append(in.cores, core)
		}
	})
	if err != nil {
		in.Close()
		return nil, err
	}
	return in, nil
}

// Close ends the core instances. The host's objects that it had handles to are not dropped.
func (in *Instance) Close() {
	for _, core := range slices.Backward(in.cores) {
		_ = core.Close(context.Background()) // they hold no files
	}
}

// Call runs an export, with arguments that have its types.
func (in *Instance) Call(ctx context.Context, export *Export, args []any) (result any, err error) {
	err = in.guard(ctx, func() { in.callIn(nil, export.function, args, func(value any) { result = value }) })
	return result, err
}

func (in *Instance) guard(ctx context.Context, run func()) (err error) {
	if in.failed {
		return errors.New("the instance has failed before")
	}
	in.ctx = context.WithValue(ctx, instanceKey{}, in)
	defer func() { in.ctx, in.failed = nil, err != nil }()
	defer catch(&err)
	run()
	return nil
}

// callIn runs a function for a caller, which is nil for the host.
func (in *Instance) callIn(caller *frame, f *function, args []any, deliver func(result any)) {
	if f.host != nil {
		deliver(f.host(in.ctx, args))
		return
	}
	defer in.enter(caller, f.frame)()
	c, t := in.codec(f), f.typ
	stack := make([]uint64, 0, maxFlatParams)
	spillsParams, spillsResult := t.spills()
	if spillsParams {
		address := c.allocate(t.align, uint64(t.size))
		c.store(t, args, address)
		stack = append(stack, uint64(address))
	} else {
		stack = c.lower(t, args, stack)
	}
	stack = stack[:max(1, len(stack))]
	in.callCore(f.core, stack)
	var result any
	if flat := stack; spillsResult {
		result = c.load(t.Elem, c.check(uint32(stack[0]), t.Elem.align, uint64(t.Elem.size)))
	} else if t.Elem != nil {
		result = c.lift(t.Elem, &flat)
	}
	if c.borrowed > 0 {
		failf("it returned without dropping a handle that it had borrowed")
	}
	if deliver(result); f.options.postReturn != nil {
		in.callPinned(f.frame, f.options.postReturn, stack)
	}
}

// callOut serves a lowered function.
func (in *Instance) callOut(caller, callee *function, stack []uint64) {
	in.leave(caller.frame)
	c, t := in.codec(caller), caller.typ
	spillsParams, spillsResult := t.spills()
	var args any
	rest := stack
	if spillsParams {
		args = c.load(t, c.check(uint32(next(&rest)), t.align, uint64(t.size)))
	} else {
		args = c.lift(t, &rest)
	}
	in.callIn(caller.frame, callee, args.([]any), func(result any) {
		if spillsResult {
			c.store(t.Elem, result, c.check(uint32(rest[0]), t.Elem.align, uint64(t.Elem.size)))
		} else if t.Elem != nil {
			c.lower(t.Elem, result, stack[:0])
		}
	})
	for _, h := range c.lent {
		h.lent--
	}
}

// enter marks a frame, and those around it that the caller is not in.
func (in *Instance) enter(caller, callee *frame) (exit func()) {
	outside := callee
	for ; outside != nil && !caller.isWithin(outside); outside = outside.parent {
		if in.states[outside.index].entered {
			failf("it called into a component that is already running")
		}
		in.states[outside.index].entered = true
	}
	return func() {
		for f := callee; f != outside; f = f.parent {
			in.states[f.index].entered = false
		}
	}
}

func (f *frame) isWithin(outer *frame) bool {
	for f != nil && f != outer {
		f = f.parent
	}
	return f != nil
}

func (in *Instance) leave(f *frame) {
	if in.states[f.index].pinned {
		failf("it called an import from realloc or post-return")
	}
}

func (in *Instance) callPinned(f *frame, function *coreItem, stack []uint64) {
	in.states[f.index].pinned = true
	in.callCore(function, stack)
	in.states[f.index].pinned = false
}

func (in *Instance) callCore(item *coreItem, stack []uint64) {
	if in.depth++; in.depth > maxCallDepth {
		failf("its calls between components and destructors are nested more than %d deep", maxCallDepth)
	}
	defer func() { in.depth-- }()
	// The guest counts no call that Go makes, and one list can take millions of realloc's.
	if err := in.ctx.Err(); err != nil {
		panic(err)
	}
	if item.builtin != nil {
		item.builtin.run(in, stack)
		return
	}
	function := in.idle[*item]
	if delete(in.idle, *item); function == nil {
		function = in.cores[item.instance].ExportedFunction(item.name)
	}
	if err := function.CallWithStack(in.ctx, stack); err != nil {
		panic(err)
	}
	if len(in.idle) == maxIdleFunctions {
		clear(in.idle)
	}
	in.idle[*item] = function
}

func (in *Instance) codec(f *function) *codec {
	c := &codec{in: in, frame: f.frame, encoding: f.options.encoding, room: in.limits.Values}
	if f.options.memory != nil {
		c.memory = in.cores[f.options.memory.instance].Memory()
	}
	c.realloc = func(align, size uint32) uint32 {
		stack := []uint64{0, 0, uint64(align), uint64(size)}
		in.callPinned(f.frame, f.options.realloc, stack)
		return uint32(stack[0])
	}
	return c
}

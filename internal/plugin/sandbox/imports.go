package sandbox

import (
	"context"
	"fmt"
	"slices"

	extism "github.com/extism/go-sdk"
	"github.com/tetratelabs/wazero/api"

	"github.com/agenthost/agenthost/internal/plugin/sandbox/rewrite"
)

// The modules that a guest may import from.
const (
	KernelModule = "extism:host/env"
	UserModule   = "extism:host/user"
	WASIModule   = "wasi_snapshot_preview1"
	bulkModule   = "agenthost:host/v1"
)

// ownModule is where the rewrite points the imports that this package serves.
const ownModule = rewrite.TickModule

// hostFunction takes its arguments from stack, and leaves its result in stack[0].
type hostFunction struct {
	params, results string
	run             func(r *run, stack []uint64)
}

// Value types, which join into a signature.
const (
	i32 = string(rune(api.ValueTypeI32))
	i64 = string(rune(api.ValueTypeI64))
)

// ownFunction finds the function of this package that serves an import.
func ownFunction(module, name string) (f hostFunction) {
	switch module {
	case KernelModule:
		return kernelFunction(name)
	case bulkModule:
		return bulkFunction(name)
	case WASIModule:
		return wasiFunction(name)
	}
	return f
}

// checkImports keeps a guest from the runtime's other modules, among which are
// the other instances.
func checkImports(imports []rewrite.Import) error {
	for _, imp := range imports {
		own := ownFunction(imp.Module, imp.Name)
		switch {
		case imp.Module == "wasi_unstable":
			return fmt.Errorf("the module imports wasi_unstable, an early draft of WASI; build it for %s", WASIModule)
		case imp.Signature == nil, own.run == nil && imp.Module != WASIModule && imp.Module != UserModule:
			return fmt.Errorf("the module imports %.80q from %.80q, which this host does not have; it runs Extism plugins and WASI preview 1 programs", imp.Name, imp.Module)
		case own.run != nil && (own.params != string(imp.Signature.Params) || own.results != string(imp.Signature.Results)):
			return fmt.Errorf("the module imports %q from %q with the wrong type", imp.Name, imp.Module)
		}
	}
	return nil
}

func repoint(imp rewrite.Import) string {
	if ownFunction(imp.Module, imp.Name).run != nil {
		return ownModule
	}
	return imp.Module
}

// hostFunctions defines what a rewritten module imports, apart from wazero's WASI.
func hostFunctions(imports []rewrite.Import) []extism.HostFunction {
	var functions []extism.HostFunction
	for _, imp := range imports {
		var serve func(*run, []uint64)
		switch {
		case imp.Module == UserModule:
			serve = userFunction(imp)
		case imp.Module != ownModule:
			continue
		case imp.Name == rewrite.TickName:
			serve = tick
		default:
			for _, module := range []string{KernelModule, bulkModule, WASIModule} {
				if own := ownFunction(module, imp.Name); own.run != nil {
					serve = own.run
				}
			}
		}
		function := extism.NewHostFunctionWithStack(imp.Name, func(ctx context.Context, _ *extism.CurrentPlugin, stack []uint64) {
			serve(runOf(ctx), stack)
		}, imp.Signature.Params, imp.Signature.Results)
		function.SetNamespace(imp.Module)
		functions = append(functions, function)
	}
	return functions
}

func tick(r *run, stack []uint64) {
	r.check()
	stack[0] = rewrite.Countdown
}

// userFunction passes an import to Call.Host, if it takes and gives at most a
// handle. One that cannot be served fails only when it is called.
func userFunction(imp rewrite.Import) func(*run, []uint64) {
	name, params, results := imp.Name, string(imp.Signature.Params), string(imp.Signature.Results)
	servable := slices.Contains([]string{"", i64}, params) && slices.Contains([]string{"", i64}, results)
	return func(r *run, stack []uint64) {
		if !servable {
			r.fail(noHostFunction(name))
		}
		var input []byte
		if params != "" {
			input = r.blocks.take(stack[0])
		}
		if output := r.callHost(name, input); results != "" {
			stack[0] = r.give(output)
		}
	}
}

func noHostFunction(name string) *Error {
	return errorf(Crashed, "it called the host function %.80q, which this host does not have", name)
}

func (r *run) callHost(name string, input []byte) []byte {
	if r.call.Host == nil {
		r.fail(noHostFunction(name))
	}
	output, err := r.call.Host(r.ctx, name, input)
	r.check()
	if err != nil {
		r.fail(wrap(HostFailed, err))
	}
	return output
}

package sandbox

import (
	"context"
	"reflect"

	extism "github.com/extism/go-sdk"
	"github.com/tetratelabs/wazero/api"
)

// entry is the export that an instance ran last. For each call the SDK looks up
// seven functions, six of them in a kernel that we do not use, and wazero gives
// each a new stack: that was most of what a hook allocated.
type entry struct {
	name     string
	function api.Function
}

// enter runs the export. Input and output go through our kernel, not the SDK's.
func (r *run) enter() (status uint32, trap error) {
	if r.component != nil {
		return r.enterComponent()
	}
	in, name := r.instance, r.call.Export
	if in.last.name != name || in.last.function == nil {
		// The SDK's first call also starts the guest's runtime.
		if status, _, trap = in.plugin.CallWithContext(r.ctx, name, nil); trap == nil {
			in.last = entry{name, exportOf(in.plugin, name)}
		}
		return status, trap
	}
	var stack [1]uint64
	trap = in.last.function.CallWithStack(withPlugin(r.ctx, in.plugin), stack[:])
	return uint32(stack[0]), trap
}

// withPlugin adds what the SDK looks for before it serves a host call.
func withPlugin(ctx context.Context, plugin *extism.Plugin) context.Context {
	return context.WithValue(ctx, extism.PluginCtxKey("plugin"), plugin)
}

// exportOf reaches into the SDK's wrapper of the guest. If another version of the
// SDK has no such field, it returns nil, and every call goes through the SDK.
func exportOf(plugin *extism.Plugin, name string) api.Function {
	module, found := pointerTo[api.Module](field(reflect.ValueOf(plugin.Module()), "inner"))
	if !found {
		return nil
	}
	return (*module).ExportedFunction(name)
}

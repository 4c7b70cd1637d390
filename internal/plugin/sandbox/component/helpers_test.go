package component

import (
	"context"
	"testing"

	"github.com/tetratelabs/wazero"
	"github.com/tetratelabs/wazero/api"

	"github.com/agenthost/agenthost/internal/plugin/sandbox/rewrite"
)

func noHost(_, _, _ string, _ Wanted) HostFunc { return nil }

// running is an instance with its exports, by name.
type running struct {
	*Instance
	exports map[string]*Export
}

func run(t testing.TB, wasm []byte, host Host) (r running, err error) {
	c, err := Decode(wasm)
	if err != nil {
		return r, err
	}
	p, err := c.Link(host)
	if err != nil {
		return r, err
	}
	ctx := t.Context()
	runtime := wazero.NewRuntimeWithConfig(ctx, wazero.NewRuntimeConfig().WithCoreFeatures(Features))
	t.Cleanup(func() { runtime.Close(context.Background()) })
	_, err = runtime.NewHostModuleBuilder(rewrite.TickModule).NewFunctionBuilder().WithFunc(func() int32 { return rewrite.Countdown }).Export(rewrite.TickName).Instantiate(ctx)
	if err == nil {
		err = p.Bind(ctx, runtime)
	}
	if err != nil {
		t.Fatal(err)
	}
	r.exports = map[string]*Export{}
	for _, e := range p.Exports {
		r.exports[e.Path()] = e
	}
	r.Instance, err = p.Instantiate(ctx, Limits{Values: 1 << 20, Reserve: func(int64) {}}, func(ctx context.Context, i int) (api.Module, error) {
		module, err := rewrite.Parse(p.Parts[i].Wasm)
		if err != nil {
			return nil, err
		}
		output, err := module.RewritePart(rewrite.Part{Tables: p.Tables, Link: func(n int) (string, string, bool) {
			return p.Parts[i].Imports[n].Module, p.Parts[i].Imports[n].Name, false
		}})
		if err != nil {
			return nil, err
		}
		core, err := runtime.InstantiateWithConfig(ctx, output.Wasm, wazero.NewModuleConfig().WithName("").WithStartFunctions())
		if err == nil && output.Image.Bytes != nil {
			core.Memory().Write(output.Image.Offset, output.Image.Bytes)
		}
		return core, err
	})
	return r, err
}

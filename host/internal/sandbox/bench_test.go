package sandbox

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/tetratelabs/wazero"
	"github.com/tetratelabs/wazero/api"
	"github.com/tetratelabs/wazero/imports/wasi_snapshot_preview1"

	"github.com/agenthost/agenthost/host/internal/sandbox/sandboxtest"
)

const printerDir = "../../../plugins/printer"

var describe = Call{Export: "agenthost_describe", Input: []byte(`{"abi":1,"config":{}}`)}

// BenchmarkStart measures the way from nothing to the printer's first answer.
func BenchmarkStart(b *testing.B) {
	source := sourceOf(sandboxtest.Build(b, printerDir))
	start := func(b *testing.B) func(*Module, error) {
		return func(module *Module, err error) {
			if err != nil {
				b.Fatal(err)
			}
			defer module.Close()
			pool := module.NewPool(Policy{}, PoolOptions{})
			defer pool.Close()
			if output, err := pool.Call(b.Context(), describe); err != nil || len(output) == 0 {
				b.Fatal(string(output), err)
			}
		}
	}
	b.Run("cold", func(b *testing.B) {
		for b.Loop() {
			start(b)(NewEngine(b.TempDir()).Load(b.Context(), source))
		}
	})
	b.Run("interpreted", func(b *testing.B) {
		for b.Loop() {
			start(b)(NewEngine("").LoadBriefly(b.Context(), source))
		}
	})
	b.Run("warm", func(b *testing.B) {
		engine := NewEngine(sandboxtest.CacheDir())
		start(b)(engine.Load(b.Context(), source))
		for b.Loop() {
			start(b)(engine.Load(b.Context(), source))
		}
	})
}

func BenchmarkCall(b *testing.B) {
	pool := newPool(b, guest(b), Policy{}, PoolOptions{})
	for _, size := range []int{200, 85_000} {
		call := Call{Export: "do", Input: []byte("echo " + strings.Repeat("x", size))}
		b.Run(fmt.Sprint(size), func(b *testing.B) {
			for b.Loop() {
				if output, err := pool.Call(b.Context(), call); len(output) != size {
					b.Fatal(err)
				}
			}
		})
	}
}

// BenchmarkDeadline compares a guest with the same one on bare wazero. They take
// turns, and the best times count, so that other load on the machine cancels out.
func BenchmarkDeadline(b *testing.B) {
	ctx, wasm := b.Context(), guest(b)
	pool := newPool(b, wasm, Policy{}, PoolOptions{})
	bare := wazero.NewRuntime(ctx)
	defer bare.Close(ctx)
	wasi_snapshot_preview1.MustInstantiate(ctx, bare)
	compiled, err := bare.CompileModule(ctx, wasm)
	must(b, err)
	stubs := map[string]wazero.HostModuleBuilder{}
	for _, f := range compiled.ImportedFunctions() {
		if module, name, _ := f.Import(); module != WASIModule {
			stubs[module] = cmp.Or(stubs[module], bare.NewHostModuleBuilder(module)).NewFunctionBuilder().
				WithGoFunction(api.GoFunc(func(context.Context, []uint64) {}), f.ParamTypes(), f.ResultTypes()).Export(name)
		}
	}
	for _, stub := range stubs {
		_, err := stub.Instantiate(ctx)
		must(b, err)
	}
	plain, err := bare.InstantiateModule(ctx, compiled, wazero.NewModuleConfig().WithStartFunctions("_initialize").WithSysNanotime())
	must(b, err)

	best := func(sofar time.Duration, call func() error) time.Duration {
		start := time.Now()
		must(b, call())
		return min(sofar, time.Since(start))
	}
	with, without := time.Hour, time.Hour
	for b.Loop() {
		with = best(with, func() error { _, err := pool.Call(ctx, Call{Export: "plain"}); return err })
		without = best(without, func() error { _, err := plain.ExportedFunction("plain").Call(ctx); return err })
	}
	b.ReportMetric(float64(with)/float64(without), "x")
}

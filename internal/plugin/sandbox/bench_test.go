package sandbox

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tetratelabs/wabin/wasm"
	"github.com/tetratelabs/wazero"
	"github.com/tetratelabs/wazero/api"
	"github.com/tetratelabs/wazero/imports/wasi_snapshot_preview1"

	"github.com/agenthost/agenthost/test/checkout"
)

const printerDir = "../../../plugins/printer"

var describe = Call{Export: "agenthost_describe", Input: []byte(`{"abi":1,"config":{}}`)}

// BenchmarkStart measures the way from nothing to the printer's first answer.
func BenchmarkStart(b *testing.B) {
	source := sourceOf(checkout.Build(b, printerDir))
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
		engine := NewEngine(checkout.CacheDir())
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

// BenchmarkDeadline compares guests with the same ones on bare wazero. The two
// handmade ones do next to nothing between two counts, which is the worst case.
func BenchmarkDeadline(b *testing.B) {
	const get, set, tee = wasm.OpcodeLocalGet, wasm.OpcodeLocalSet, wasm.OpcodeLocalTee
	plain := func(m *wasm.Module) {
		m.ExportSection[0].Name, m.CodeSection[0].LocalTypes = "plain", []byte(i32+i32)
	}
	// for i := range 1 << 18 { hash = hash*31 + memory[i] }; memory[0] = hash
	hashing := slices.Concat([]byte{wasm.OpcodeLoop, 0x40, get, 1}, i32Const(31),
		[]byte{wasm.OpcodeI32Mul, get, 0, wasm.OpcodeI32Load8U, 0, 0, wasm.OpcodeI32Add, set, 1, get, 0}, i32Const(1),
		[]byte{wasm.OpcodeI32Add, tee, 0}, i32Const(1<<18), []byte{wasm.OpcodeI32LtU, wasm.OpcodeBrIf, 0, wasm.OpcodeEnd},
		i32Const(0), []byte{get, 1, wasm.OpcodeI32Store, 0, 0})
	b.Run("go", func(b *testing.B) { compareWithBare(b, guest(b)) })
	b.Run("loop", func(b *testing.B) { compareWithBare(b, handmade(plain, hashing)) })
	b.Run("calls", func(b *testing.B) { compareWithBare(b, handmade(plain, callTree(16)...)) })
}

// compareWithBare has the two take turns, and the best times count, so that other
// load on the machine cancels out.
func compareWithBare(b *testing.B, wasm []byte) {
	ctx := b.Context()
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

package sandbox

import (
	"testing"

	"github.com/agenthost/agenthost/host/internal/sandbox/sandboxtest"
)

const printerDir = "../../../plugins/printer"

var describe = Call{Export: "agenthost_describe", Input: []byte(`{"abi":1,"config":{}}`)}

func sourceOf(wasm []byte) Source {
	return Source{Digest: sandboxtest.Digest(wasm), Read: func() ([]byte, error) { return wasm, nil }}
}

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

//go:build components && unix

package sandbox

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
)

// wassette is that project's crates/component2json/testdata/filesystem.wasm, which Rust built.
func wassette(t testing.TB) string {
	file := os.Getenv("COMPONENT_WASSETTE")
	if file == "" {
		t.Fatal("set COMPONENT_WASSETTE to wassette's filesystem.wasm")
	}
	return file
}

func TestComponentsOfJco(t *testing.T) {
	for _, name := range []string{"javascript.wasm", "bare.wasm"} {
		compareWithWasmtime(t, installed(name), t.TempDir(), everyType())
	}
	url := echoServer(t)
	pool := newPool(t, readBytes(t, installed("javascript.wasm")), Policy{Hosts: []string{url}}, PoolOptions{})
	for body, method := range map[string]string{"": "GET", "née": "POST", strings.Repeat("x", 1<<20): "POST"} {
		got, err := pool.Call(t.Context(), Call{Export: "post", Input: fmt.Appendf(nil, `{"url":"%s/a?b","body":%q}`, url, body)})
		if want := "200 " + method + " /a?b [] " + body; string(got) != want || err != nil {
			t.Errorf("got %.100q, %v; want %.100q", got, err, want)
		}
	}
	_, err := pool.Call(t.Context(), Call{Export: "post", Input: []byte(`{"url":"nonsense","body":""}`)})
	wantError(t, err, Crashed, "nonsense is not a valid URL")
}

func TestComponentsOfWassette(t *testing.T) {
	folder := t.TempDir()
	writeFiles(t, folder, "sub/a.txt")
	compareWithWasmtime(t, wassette(t), folder, []step{
		{"read-file", `{"path":"/p/sub/a.txt"}`}, {"read-file", `{"path":"/p/none"}`}, {"read-file", `{"path":"/elsewhere"}`},
		{"list-directory", `{"path":"/p"}`}, {"search-file", `{"path":"/p","pattern":"a.t"}`},
	})
}

// loop also reports CPU time, as both runtimes compile on every core.
func loop(b *testing.B, run func()) {
	used := func() int64 {
		var usage syscall.Rusage
		must(b, syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
		return usage.Utime.Nano() + usage.Stime.Nano()
	}
	before := used()
	for b.Loop() {
		run()
	}
	b.ReportMetric(float64(used()-before)/float64(b.N), "cpu-ns/op")
}

// docs/internals/performance.md has the method.
func BenchmarkComponents(b *testing.B) {
	folder := b.TempDir()
	writeFiles(b, folder, "a.txt")
	echo := step{values + "echo-string", `{"v":"hello"}`}
	for _, c := range []struct {
		name, file string
		step
	}{
		{"rust", wassette(b), step{"read-file", `{"path":"/p/a.txt"}`}},
		{"jco", installed("javascript.wasm"), echo},
		{"python", installed("python.wasm"), echo},
	} {
		source, cache := sourceOf(readBytes(b, c.file)), b.TempDir()
		policy, call := Policy{Mounts: []Mount{{Guest: "/p", Host: folder}}}, Call{Export: c.step[0], Input: []byte(c.step[1])}
		loadFrom := func(b *testing.B, cache string) *Module {
			module, err := NewEngine(cache).Load(b.Context(), source)
			must(b, err)
			return module
		}
		calls := func(options PoolOptions) func(*testing.B) {
			return func(b *testing.B) {
				module := loadFrom(b, cache)
				defer module.Close()
				pool := module.NewPool(policy, options)
				defer pool.Close()
				loop(b, func() {
					_, err := pool.Call(b.Context(), call)
					must(b, err)
				})
			}
		}
		b.Run(c.name+"/compile", func(b *testing.B) {
			loop(b, func() {
				must(b, os.RemoveAll(filepath.Join(cache, "code")))
				loadFrom(b, cache).Close()
			})
		})
		b.Run(c.name+"/load", func(b *testing.B) {
			loop(b, func() { loadFrom(b, cache).Close() })
		})
		b.Run(c.name+"/instance", calls(PoolOptions{Fresh: true}))
		b.Run(c.name+"/call", calls(PoolOptions{}))
		b.Run(c.name+"/wasmtime", func(b *testing.B) {
			var times [4]float64
			for b.Loop() {
				_, err := fmt.Sscan(wasmtime(b, []step{c.step}, c.file, folder, "measure"), &times[0], &times[1], &times[2], &times[3])
				must(b, err)
			}
			for i, name := range []string{"compile", "load", "instance", "call"} {
				b.ReportMetric(times[i], name+"-cpu-ns")
			}
			b.ReportMetric(0, "ns/op")
		})
	}
}

package sandbox

import (
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/agenthost/agenthost/test/checkout"
)

// shared keeps each module loaded for all tests.
var shared = NewEngine(checkout.CacheDir())

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// guest is a variable, so that the tests that use it can be run on a component too.
var guest = func(t testing.TB) []byte { return checkout.Build(t, "testdata/guest") }

func sourceOf(wasm []byte) Source {
	return Source{Digest: checkout.Digest(wasm), Read: func() ([]byte, error) { return wasm, nil }}
}

func load(t testing.TB, wasm []byte) *Module {
	t.Helper()
	module, err := shared.Load(t.Context(), sourceOf(wasm))
	must(t, err)
	return module
}

func newPool(t testing.TB, wasm []byte, policy Policy, options PoolOptions) *Pool {
	t.Helper()
	pool := load(t, wasm).NewPool(policy, options)
	t.Cleanup(pool.Close)
	return pool
}

func guestPool(t testing.TB, policy Policy) *Pool { return newPool(t, guest(t), policy, PoolOptions{}) }

func inputFor(pool *Pool, action string) []byte {
	if pool.module.program.component == nil {
		return []byte(action)
	}
	input, _ := json.Marshal(map[string]string{"action": action})
	return input
}

func do(t testing.TB, pool *Pool, action string) (string, error) {
	output, err := pool.Call(t.Context(), Call{Export: "do", Input: inputFor(pool, action)})
	return string(output), err
}

func wantOutput(t testing.TB, pool *Pool, action, want string) {
	t.Helper()
	if got, err := do(t, pool, action); got != want || err != nil {
		t.Errorf("%s: got %.200q, %v; want %q", action, got, err, want)
	}
}

func wantError(t testing.TB, err error, kind ErrorKind, text string) {
	t.Helper()
	if got, ok := errors.AsType[*Error](err); !ok || got.Kind != kind || !strings.Contains(got.Message, text) {
		t.Errorf("got %#v, want a %s error with %q", err, kind, text)
	}
}

// writeFiles makes files under dir, each holding its own name.
func writeFiles(t testing.TB, dir string, names ...string) {
	t.Helper()
	for _, name := range names {
		must(t, os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o700))
		must(t, os.WriteFile(filepath.Join(dir, name), []byte(name), 0o600))
	}
}

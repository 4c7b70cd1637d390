package rewrite

import (
	"context"
	"os"
	"path/filepath"
	"testing"

	"github.com/tetratelabs/wazero"
	"github.com/tetratelabs/wazero/api"

	"github.com/agenthost/agenthost/test/checkout"
)

func specDir(t testing.TB) string {
	return checkout.Dependency(t, "github.com/tetratelabs/wazero", "internal/integration_test/spectest")
}

func rewritten(wasm []byte) (Output, error) {
	module, err := Parse(wasm)
	if err != nil {
		return Output{}, err
	}
	return module.Rewrite(func(imp Import) string { return imp.Module })
}

// world runs a spec script on modules as they are, or rewritten.
type world struct {
	wazero.Runtime
	rewrite bool
	modules map[string]api.Module // "" is the latest
}

func newWorld(t testing.TB, rewrite bool) *world {
	w := &world{wazero.NewRuntimeWithConfig(t.Context(), wazero.NewRuntimeConfigInterpreter()), rewrite, map[string]api.Module{}}
	t.Cleanup(func() { w.Close(context.Background()) })
	// A short countdown makes most functions tick.
	_, err := w.NewHostModuleBuilder(TickModule).NewFunctionBuilder().WithFunc(func() int32 { return 3 }).Export(TickName).Instantiate(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	return w
}

func specModules(t testing.TB, pattern string) (modules [][]byte) {
	names, _ := filepath.Glob(filepath.Join(specDir(t), pattern))
	for _, name := range names {
		wasm, err := os.ReadFile(name)
		if err != nil {
			t.Fatal(err)
		}
		modules = append(modules, wasm)
	}
	if len(modules) == 0 {
		t.Fatalf("no module matches %s", pattern)
	}
	return modules
}

func TestLaterProposalsAreRefusedByName(t *testing.T) {
	for pattern, feature := range map[string]string{
		"tail-call/testdata/return_call.0.wasm":    "tail calls",
		"exception-handling/testdata/throw.0.wasm": "exception handling or an unknown section",
		"threads/testdata/atomic.0.wasm":           "shared or 64-bit memory",
	} {
		want := "the module uses " + feature + ", which is beyond WebAssembly 2.0; build it without that feature"
		if _, err := rewritten(specModules(t, pattern)[0]); err == nil || err.Error() != want {
			t.Errorf("%s: got %v", pattern, err)
		}
	}
}

// Whatever the rewrite accepts must parse again and, if it is valid, have a
// valid skeleton.
func FuzzRewrite(f *testing.F) {
	for _, name := range []string{"call_indirect", "bulk", "elem", "data", "ref_func", "start", "global", "br_table", "simd_lane"} {
		for _, wasm := range specModules(f, "v2/testdata/"+name+".[0-5].wasm") {
			f.Add(wasm)
		}
	}
	f.Fuzz(func(t *testing.T, wasm []byte) {
		output, err := rewritten(wasm)
		if err != nil {
			return
		}
		module, err := Parse(output.Wasm)
		if err != nil {
			t.Fatal(err)
		}
		if int64(output.Image.Offset)+int64(len(output.Image.Bytes)) > module.MinMemory {
			t.Fatal("the image is outside the memory")
		}
		w := newWorld(t, true)
		if _, err := w.CompileModule(t.Context(), output.Wasm); err != nil {
			return
		}
		if _, err := w.CompileModule(t.Context(), output.Skeleton); err != nil {
			t.Fatalf("the skeleton of a valid module: %v", err)
		}
	})
}

package tighten

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/tetratelabs/wazero"
	"github.com/tetratelabs/wazero/imports/wasi_snapshot_preview1"

	"github.com/agenthost/agenthost/internal/plugin/sandbox/rewrite"
)

const printed = `0 200010000 7 111 49500
runtime error: invalid memory address or nil pointer dereference..
runtime error: index out of range [9] with length 1. inline
4 abab main.main
`

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestStacksStillMoveUnwindAndResume(t *testing.T) {
	file := filepath.Join(t.TempDir(), "stacks.wasm")
	build := exec.CommandContext(t.Context(), "go", "build", "-trimpath", "-buildvcs=false", "-o", file, "./testdata/stacks")
	build.Env = append(os.Environ(), "GOOS=wasip1", "GOARCH=wasm", "CGO_ENABLED=0")
	if output, err := build.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	wasm, err := os.ReadFile(file)
	must(t, err)
	wasm, err = Module(wasm)
	must(t, err)

	// A new Go may lay its functions out differently, which would quietly undo the gain.
	module, err := rewrite.Parse(wasm)
	must(t, err)
	untouched := 0
	_, err = module.MapFunctions(func(code []instruction) []byte {
		if reloadSP.starts(code) {
			untouched += len(code)
		}
		return nil
	})
	if must(t, err); untouched > 10_000 {
		t.Errorf("%d instructions are in functions that were left as they were", untouched)
	}

	runtime := wazero.NewRuntime(t.Context())
	defer runtime.Close(t.Context())
	wasi_snapshot_preview1.MustInstantiate(t.Context(), runtime)
	var output bytes.Buffer
	_, err = runtime.InstantiateWithConfig(t.Context(), wasm, wazero.NewModuleConfig().WithStdout(&output).WithStderr(&output).WithSysNanotime())
	if err != nil || output.String() != printed {
		t.Errorf("%v, and it printed:\n%s", err, &output)
	}
}

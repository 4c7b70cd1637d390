//go:build integration

package rewrite

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/tetratelabs/wazero"
	"github.com/tetratelabs/wazero/experimental"
)

type specCommand struct {
	Type, Name, Filename string
	Line                 int
	As                   string
	Action               struct {
		Type, Module, Field string
		Args                []specValue
	}
}

type specValue struct {
	LaneType string `json:"lane_type"`
	Value    any
}

// words encodes an argument as wazero takes it.
func (v specValue) words() []uint64 {
	lanes, vector := v.Value.([]any)
	if !vector {
		n, _ := strconv.ParseUint(v.Value.(string), 10, 64) // "null" is 0
		return []uint64{n}
	}
	words, width := make([]uint64, 2), 128/len(lanes)
	for i, lane := range lanes {
		n, _ := strconv.ParseUint(lane.(string), 10, 64)
		words[i*width/64] |= n << (i * width % 64)
	}
	return words
}

type heapMemory struct{ data []byte }

func (m *heapMemory) Reallocate(size uint64) []byte {
	m.data = append(m.data, make([]byte, int(size)-len(m.data))...)
	return m.data
}

func (*heapMemory) Free() {}

func withImage(ctx context.Context, image Image) context.Context {
	if image.Bytes == nil {
		return ctx
	}
	return experimental.WithMemoryAllocator(ctx, experimental.MemoryAllocatorFunc(func(initial, _ uint64) experimental.LinearMemory {
		m := &heapMemory{}
		copy(m.Reallocate(initial)[image.Offset:], image.Bytes)
		return m
	}))
}

func (w *world) instantiate(ctx context.Context, wasm []byte, name, as string) (err error) {
	output := Output{Wasm: wasm}
	if w.rewrite {
		if output, err = rewritten(wasm); err != nil {
			return err
		}
	}
	module, err := w.InstantiateWithConfig(withImage(ctx, output.Image), output.Wasm, wazero.NewModuleConfig().WithName(as))
	if err == nil {
		w.modules[""], w.modules[name] = module, module
	}
	return err
}

func (w *world) act(ctx context.Context, c specCommand) string {
	module := w.modules[c.Action.Module]
	if c.Action.Type == "get" {
		return fmt.Sprint(module.ExportedGlobal(c.Action.Field).Get())
	}
	var args []uint64
	for _, arg := range c.Action.Args {
		args = append(args, arg.words()...)
	}
	function := module.ExportedFunction(c.Action.Field)
	results, err := function.Call(ctx, args...)
	if err != nil {
		return strings.SplitN(err.Error(), "\n", 2)[0]
	}
	const funcref = 0x70
	for i, kind := range function.Definition().ResultTypes() {
		if kind == funcref { // an address
			results[i] = min(results[i], 1)
		}
	}
	return fmt.Sprint(results)
}

// wazero passes the WebAssembly 2.0 suite, so a rewritten module must do just
// what the original does, and be refused whenever that is.
func TestIntegrationSpecSuiteBehavesTheSameRewritten(t *testing.T) {
	dir := specDir(t)
	read := func(name string) []byte {
		data, err := os.ReadFile(name)
		if err != nil {
			t.Fatal(err)
		}
		return data
	}
	scripts, _ := filepath.Glob(filepath.Join(dir, "v2/testdata/*.json"))
	var modules, refusals, actions int
	for _, script := range scripts {
		t.Run(filepath.Base(script), func(t *testing.T) {
			var suite struct{ Commands []specCommand }
			if err := json.Unmarshal(read(script), &suite); err != nil {
				t.Fatal(err)
			}
			ctx, original, ours := t.Context(), newWorld(t, false), newWorld(t, true)
			both := func(wasm []byte, name, as string) (error, error) {
				return original.instantiate(ctx, wasm, name, as), ours.instantiate(ctx, wasm, name, as)
			}
			if want, got := both(read(filepath.Join(dir, "testdata/spectest.wasm")), "", "spectest"); want != nil || got != nil {
				t.Fatal(want, got)
			}
			for i, c := range suite.Commands {
				switch {
				case strings.HasSuffix(c.Filename, ".wasm"):
					var as string
					if i+1 < len(suite.Commands) {
						as = suite.Commands[i+1].As
					}
					want, got := both(read(filepath.Join(filepath.Dir(script), c.Filename)), c.Name, as)
					switch {
					case c.Type == "module" && got != nil:
						t.Fatalf("line %d: %v", c.Line, got)
					case c.Type == "module":
						modules++
					case want != nil && got == nil && c.Type != "assert_malformed": // custom sections are dropped unread
						t.Errorf("line %d: the rewrite hides %v", c.Line, want)
					default:
						refusals++
					}
				case c.Action.Type != "":
					actions++
					if want, got := original.act(ctx, c), ours.act(ctx, c); got != want {
						t.Errorf("line %d: got %s, want %s", c.Line, got, want)
					}
				}
			}
		})
	}
	if t.Logf("%d modules, %d refusals, %d actions", modules, refusals, actions); modules < 1500 || actions < 40_000 {
		t.Error("part of the suite is missing")
	}
}

package manage

import (
	"context"
	"fmt"
	"os"
	"path/filepath"

	"github.com/agenthost/agenthost/internal/base/atomicfile"
	"github.com/agenthost/agenthost/internal/config"
)

// Build compiles the Go package in dir to the file output. It leaves an earlier
// file alone unless the new module is a plugin.
func (b *Bench) Build(ctx context.Context, dir, output string) (Module, error) {
	if info, err := os.Stat(dir); err != nil || !info.IsDir() {
		return Module{}, fmt.Errorf("%s is not a folder; name that of a Go package, or start one with `agenthost plugin new`", dir)
	}
	entry, err := entryFor(dir, config.NewEntry{})
	if err != nil {
		return Module{}, err
	}
	module, err := b.Loader.Latest(ctx, entry.Source)
	if err != nil {
		return Module{}, Failure{Err: err}
	}
	found, err := b.examine(ctx, entry, module)
	if err != nil {
		return Module{}, Failure{Err: err}
	}
	wasm, err := module.Read()
	if err == nil {
		err = publish(output, wasm)
	}
	if err != nil {
		return Module{}, Failure{Err: fmt.Errorf("cannot write %s: %w", output, err)}
	}
	found.Source = output
	return found.Module, nil
}

// publish writes at once, as a running agent may be watching the file.
func publish(file string, wasm []byte) error {
	if err := os.MkdirAll(filepath.Dir(file), 0o777); err != nil {
		return err
	}
	return atomicfile.Replace(file, wasm, 0o644)
}

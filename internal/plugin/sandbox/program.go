package sandbox

import (
	"context"
	"fmt"
	"runtime"

	extism "github.com/extism/go-sdk"
	"github.com/tetratelabs/wazero"
	"github.com/tetratelabs/wazero/experimental"

	"github.com/agenthost/agenthost/internal/plugin/sandbox/rewrite"
)

// program is a rewritten module, linked to the host and ready to instantiate.
type program struct {
	plugin      *extism.CompiledPlugin
	component   *componentProgram       // in place of plugin
	cache       wazero.CompilationCache // nil if there is none
	entryPoints map[string]bool
	minMemory   int64
	image       image
}

// withWorkers compiles on every core. With one worker, wazero would ignore ctx.
func withWorkers(ctx context.Context) context.Context {
	return experimental.WithCompilationWorkers(ctx, max(2, runtime.GOMAXPROCS(0)))
}

// link hands a rewritten module to the SDK. The program owns cache.
func link(ctx context.Context, wasm []byte, initial rewrite.Image, config wazero.RuntimeConfig, cache wazero.CompilationCache) (*program, error) {
	module, err := rewrite.Parse(wasm)
	if err != nil {
		return nil, err
	}
	p := &program{cache: cache, entryPoints: map[string]bool{}, minMemory: module.MinMemory, image: image{Image: initial}}
	for _, export := range module.Exports {
		p.entryPoints[export.Name] = isEntryPoint(export.Signature)
	}
	if cache != nil {
		config = config.WithCompilationCache(cache)
	}
	p.plugin, err = extism.NewCompiledPlugin(ctx,
		extism.Manifest{Wasm: []extism.Wasm{extism.WasmData{Data: wasm}}},
		extism.PluginConfig{RuntimeConfig: config, EnableWasi: true},
		hostFunctions(module.Imports))
	switch {
	case err == nil:
		return p, nil
	case ctx.Err() != nil:
		return nil, ctx.Err()
	}
	return nil, fmt.Errorf("the module is invalid: %w", err)
}

func (p *program) close() {
	if p.component != nil {
		_ = p.component.runtime.Close(context.Background())
	} else {
		_ = p.plugin.Close(context.Background())
	}
	p.image.close()
	if p.cache != nil {
		_ = p.cache.Close(context.Background())
	}
}

package sandbox

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"

	"github.com/tetratelabs/wazero"
	"github.com/tetratelabs/wazero/api"

	"github.com/agenthost/agenthost/internal/plugin/sandbox/component"
	"github.com/agenthost/agenthost/internal/plugin/sandbox/component/wasi"
	"github.com/agenthost/agenthost/internal/plugin/sandbox/rewrite"
)

// componentProgram is a component whose core modules are compiled, in a runtime of their own.
type componentProgram struct {
	*component.Program
	exports map[string]*component.Export
	runtime wazero.Runtime
	parts   []compiledPart
}

type compiledPart struct {
	code      wazero.CompiledModule
	image     rewrite.Image
	minMemory int64
}

func componentConfig() wazero.RuntimeConfig {
	return wazero.NewRuntimeConfig().WithCoreFeatures(component.Features)
}

// linkComponent checks a component, and gives it the host's interfaces.
func linkComponent(wasm []byte) (*component.Program, error) {
	c, err := component.Decode(wasm)
	if err != nil {
		return nil, err
	}
	linked, err := c.Link(func(iface, version, name string, t component.Wanted) component.HostFunc {
		if iface == ironClawHost {
			return ironClawFunction(name, t)
		}
		return wasi.Host(iface, version, name, t)
	})
	if _, missing := errors.AsType[*component.MissingError](err); missing {
		err = fmt.Errorf("%w; it has WASI 0.2's io, cli, clocks, random, filesystem, http, config and sockets, and %s", err, ironClawHost)
	}
	return linked, err
}

func (e *Engine) loadComponent(ctx context.Context, source Source, wasm []byte) (*program, error) {
	linked, err := linkComponent(wasm)
	if err != nil {
		return nil, err
	}
	// The code depends on how the component was linked, too.
	sum := sha256.New()
	for _, part := range linked.Parts {
		fmt.Fprintf(sum, "%d %q %d\n", len(part.Wasm), part.Imports, linked.Tables)
	}
	key := fmt.Sprintf("%s %x", source.Digest, sum.Sum(nil))
	if p := e.cache.openComponent(ctx, key, linked); p != nil {
		return p, nil
	}
	done, err := e.claimCompile(ctx, wasm)
	if err != nil {
		return nil, err
	}
	defer done()
	if source.OnCompile != nil {
		defer source.OnCompile()()
	}
	if err := source.verify(wasm); err != nil {
		return nil, err
	}
	parts, err := rewriteParts(linked)
	if err != nil {
		return nil, err
	}
	uncached := e.cache.fill(ctx, key, func(ctx context.Context, dir string) error { return storeParts(ctx, dir, parts) })
	if uncached == nil {
		if p := e.cache.openComponent(ctx, key, linked); p != nil {
			return p, nil
		}
	}
	p, err := compileParts(withWorkers(ctx), linked, parts, nil)
	if err == nil && uncached != nil && source.OnUncached != nil {
		e.warned.Do(func() { source.OnUncached(uncached) })
	}
	return p, err
}

func rewriteParts(linked *component.Program) (parts []rewrite.Output, err error) {
	for i, part := range linked.Parts {
		module, err := rewrite.Parse(part.Wasm)
		if err != nil {
			return nil, err
		}
		output, err := module.RewritePart(rewrite.Part{Tables: linked.Tables, Link: func(i int) (string, string, bool) {
			imp := part.Imports[i]
			return imp.Module, imp.Name, imp.Module == component.BuiltinModule
		}})
		if err != nil {
			return nil, err
		}
		// wazero files code by a module's bytes, and two skeletons may be alike.
		label := fmt.Appendf(nil, "\x00\x09\x04part%04x", i)
		output.Wasm, output.Skeleton = append(output.Wasm, label...), append(output.Skeleton, label...)
		parts = append(parts, output)
	}
	return parts, nil
}

// compileParts returns a program that owns cache.
func compileParts(ctx context.Context, linked *component.Program, parts []rewrite.Output, cache wazero.CompilationCache) (_ *program, err error) {
	config := componentConfig()
	if cache != nil {
		config = config.WithCompilationCache(cache)
	}
	hostCtx := context.WithoutCancel(ctx)
	c := &componentProgram{Program: linked, exports: map[string]*component.Export{}, runtime: wazero.NewRuntimeWithConfig(hostCtx, config)}
	p := &program{component: c, cache: cache, entryPoints: map[string]bool{}}
	defer func() {
		if err != nil {
			p.close()
		}
	}()
	for _, export := range linked.Exports {
		name := callName(export)
		c.exports[name], p.entryPoints[name] = export, true
	}
	for _, part := range parts {
		module, err := rewrite.Parse(part.Wasm)
		if err != nil {
			return nil, err
		}
		compiled := compiledPart{image: part.Image}
		if module.DefinesMemory() {
			compiled.minMemory = module.MinMemory
		}
		if compiled.code, err = c.runtime.CompileModule(ctx, part.Wasm); ctx.Err() != nil && err != nil {
			return nil, ctx.Err()
		} else if err != nil {
			return nil, fmt.Errorf("a core module of the component is invalid: %w", err)
		}
		c.parts, p.minMemory = append(c.parts, compiled), p.minMemory+compiled.minMemory
	}
	// Each core instance counts down by itself, and together they must not outlast the deadline by much.
	countdown := uint64(rewrite.Countdown / (1 + linked.Cores()/8))
	tick := api.GoFunc(func(ctx context.Context, stack []uint64) {
		runOf(ctx).check()
		stack[0] = countdown
	})
	_, err = c.runtime.NewHostModuleBuilder(rewrite.TickModule).NewFunctionBuilder().
		WithGoFunction(tick, nil, []byte(i32)).Export(rewrite.TickName).Instantiate(hostCtx)
	return p, errors.Join(err, linked.Bind(hostCtx, c.runtime))
}

package sandbox

import (
	"context"
	"crypto/sha256"
	"fmt"
	"path/filepath"
	"sync"

	"github.com/tetratelabs/wazero"

	"github.com/agenthost/agenthost/internal/base/budget"
	"github.com/agenthost/agenthost/internal/base/lock"
	"github.com/agenthost/agenthost/internal/plugin/sandbox/component"
	"github.com/agenthost/agenthost/internal/plugin/sandbox/rewrite"
)

// Engine compiles modules, and shares them among those who load the same one.
type Engine struct {
	// Budget is what instances and compiles draw on. It may be replaced before the first load.
	Budget *budget.Budget
	pools  sync.Map // the open ones, as keys

	cache  diskCache
	warned sync.Once

	compilingLarge lock.Mutex

	mu    sync.Mutex
	slots map[string]*slot
}

// NewEngine returns an engine that keeps compiled code under cacheDir. With ""
// or a folder that cannot be written, it compiles every time.
func NewEngine(cacheDir string) *Engine {
	e := &Engine{Budget: budget.Shared(0), slots: map[string]*slot{}}
	if cacheDir != "" {
		e.cache.dir = filepath.Join(cacheDir, "code")
	}
	return e
}

// Source is a module to load.
type Source struct {
	Digest    string                 // its SHA-256, in hex
	Read      func() ([]byte, error) // not called if the module is cached
	OnCompile func() (end func())    // optional; called before a slow load
	// OnUncached is optional, and called once for an engine whose cache cannot be written.
	OnUncached func(error)
}

// Module is one holder's handle on a loaded module.
type Module struct {
	*slot
	closed sync.Once
}

// slot is the loaded module of one digest.
type slot struct {
	engine  *Engine
	key     string
	holders int // guarded by engine.mu
	loading lock.Mutex
	program *program
}

// Load returns the module as machine code.
func (e *Engine) Load(ctx context.Context, source Source) (*Module, error) {
	return e.load(ctx, source.Digest, func() (*program, error) {
		if p := e.cache.open(ctx, source.Digest); p != nil {
			return p, nil
		}
		wasm, err := source.Read()
		if err != nil {
			return nil, err
		} else if component.Is(wasm) {
			return e.loadComponent(ctx, source, wasm)
		}
		done, err := e.claimCompile(ctx, wasm)
		if err != nil {
			return nil, err
		}
		defer done()
		if source.OnCompile != nil {
			defer source.OnCompile()()
		}
		module, err := source.rewritten(wasm)
		if err != nil {
			return nil, err
		}
		uncached := e.cache.store(ctx, source.Digest, module)
		if uncached == nil {
			if p := e.cache.open(ctx, source.Digest); p != nil {
				return p, nil
			}
		}
		// The cache is unusable, or the module is invalid and fails here again.
		p, err := link(withWorkers(ctx), module.Wasm, module.Image, wazero.NewRuntimeConfig(), nil)
		if err == nil && uncached != nil && ctx.Err() == nil && source.OnUncached != nil {
			e.warned.Do(func() { source.OnUncached(uncached) })
		}
		return p, err
	})
}

// LoadBriefly is Load for one short call: a module that is not compiled yet is
// interpreted, which starts sooner. Policy.Memory does not bound the
// interpreter's stack, so this is for modules that are trusted not to abuse it.
func (e *Engine) LoadBriefly(ctx context.Context, source Source) (*Module, error) {
	if e.cache.has(source.Digest) {
		return e.Load(ctx, source)
	}
	return e.load(ctx, "interpreted "+source.Digest, func() (*program, error) {
		wasm, err := source.Read()
		if err != nil {
			return nil, err
		}
		done, err := e.claimCompile(ctx, wasm) // the interpreter's form takes as much room
		if err != nil {
			return nil, err
		}
		defer done()
		module, err := source.rewritten(wasm)
		if err != nil {
			return nil, err
		}
		return link(ctx, module.Wasm, module.Image, wazero.NewRuntimeConfigInterpreter(), nil)
	})
}

func (s Source) rewritten(wasm []byte) (rewrite.Output, error) {
	if err := s.verify(wasm); err != nil {
		return rewrite.Output{}, err
	}
	module, err := rewrite.Parse(wasm)
	if err != nil {
		return rewrite.Output{}, err
	}
	if err := checkImports(module.Imports); err != nil {
		return rewrite.Output{}, err
	}
	return module.Rewrite(repoint)
}

// verify keeps one module's code from being cached under another's name.
func (s Source) verify(wasm []byte) error {
	if digest := fmt.Sprintf("%x", sha256.Sum256(wasm)); digest != s.Digest {
		return fmt.Errorf("the module changed while it was being loaded: its SHA-256 is %s, not %s", digest, s.Digest)
	}
	return nil
}

func (e *Engine) load(ctx context.Context, key string, build func() (*program, error)) (*Module, error) {
	m := e.hold(key)
	err := m.loading.Do(ctx, func() (err error) {
		if m.program == nil {
			m.program, err = build()
		}
		return err
	})
	if err != nil {
		m.Close()
		return nil, err
	}
	return m, nil
}

func (e *Engine) hold(key string) *Module {
	e.mu.Lock()
	defer e.mu.Unlock()
	s := e.slots[key]
	if s == nil {
		s = &slot{engine: e, key: key}
		e.slots[key] = s
	}
	s.holders++
	return &Module{slot: s}
}

// Close gives up the handle. The code is freed with its last handle and pool.
func (m *Module) Close() {
	m.closed.Do(func() {
		e := m.engine
		e.mu.Lock()
		defer e.mu.Unlock()
		if m.holders--; m.holders > 0 {
			return
		}
		delete(e.slots, m.key)
		if m.program != nil {
			m.program.close()
		}
	})
}

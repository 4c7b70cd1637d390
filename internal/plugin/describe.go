package plugin

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/agenthost/agenthost/internal/base/atomicfile"
	"github.com/agenthost/agenthost/internal/base/egress"
	"github.com/agenthost/agenthost/internal/base/jsonline"
	"github.com/agenthost/agenthost/internal/config"
	"github.com/agenthost/agenthost/internal/plugin/builtin"
	"github.com/agenthost/agenthost/internal/plugin/openapi"
	"github.com/agenthost/agenthost/internal/plugin/sandbox"
	"github.com/agenthost/agenthost/internal/plugin/script"
	"github.com/agenthost/agenthost/internal/plugin/source"
	api "github.com/agenthost/agenthost/pluginapi"
)

const (
	// Raise this when a Description gains a field or is worked out differently.
	descriptionFormat = 5
	maxManifestBytes  = 1 << 20
	describeTimeout   = 30 * time.Second
)

// Description is what a module says of itself under one config. A config that
// it refuses is reported in Manifest.Error.
type Description struct {
	Kind     Kind         `json:"kind"`
	Manifest api.Manifest `json:"manifest"`
	// MayUse names the keys of allow that a foreign module has the imports for.
	// It is a hint: such a module declares no needs.
	MayUse []string `json:"may_use,omitempty"`
	// Exports are the functions of a plain Extism plugin that a tool can call.
	Exports []string `json:"exports,omitempty"`
	// Functions gives what each tool of a component calls.
	Functions map[string]string `json:"functions,omitempty"`
	// Starts says that the module can run as a command.
	Starts bool `json:"starts,omitempty"`
	// ChangesTools says that a hyper-mcp plugin or servlet can change its list.
	ChangesTools bool `json:"changes_tools,omitempty"`
	// Compiled is a script's bytecode, by path.
	Compiled map[string][]byte `json:"compiled,omitempty"`
	// Operations are how the tools of an OpenAPI document are called.
	Operations []openapi.Operation `json:"operations,omitempty"`
}

// Describe asks a module what it offers, with no grants. The answer is cached,
// so a plugin that a run does not call is never loaded.
func (l *Loader) Describe(ctx context.Context, entry config.Plugin, module source.Module) (Description, error) {
	return l.describe(ctx, entry, module, sandbox.Policy{})
}

// DescribeIn is Describe for an entry that a script's import may need the grants of.
func (l *Loader) DescribeIn(ctx context.Context, cfg *config.Config, entry config.Plugin, module source.Module) (Description, error) {
	return l.describe(ctx, entry, module, policyFor(entry, cfg, l.guarding(Guarded{}, cfg, module.Paths)))
}

func (l *Loader) describe(ctx context.Context, entry config.Plugin, module source.Module, policy sandbox.Policy) (description Description, _ error) {
	defer description.nameTool(entry.Name)
	name := DescriptionName(entry, module)
	file := filepath.Join(l.CacheDir, builtin.DescriptionsFolder, name)
	cached, err := builtin.Description(name)
	if err != nil {
		cached, err = os.ReadFile(file)
	}
	if err == nil && json.Unmarshal(cached, &description) == nil && description.Kind != "" {
		return description, nil
	}

	l.report(api.Event{Type: api.ProgressEvent, Text: "reading " + entry.Name}, false)
	// All users get this description, so it is not made with the secrets of the turn that asks first.
	if description, err = l.askModule(egress.WithSecrets(ctx, nil), entry, module, policy); err != nil || description.Manifest.Error != "" {
		return description, err
	}
	if data, err := jsonline.Marshal(description); err == nil {
		_ = atomicfile.Write(file, data) // without a cache, the next start asks again
	}
	return description, nil
}

// DescriptionName names a cached description after all that it depends on.
func DescriptionName(entry config.Plugin, module source.Module) string {
	parts := []any{descriptionFormat, module.Digest, module.Env, entry.Config, entry.Tools, FoldersOf(entry)}
	if module.Script != nil {
		parts = append(parts, module.Script.Main, script.LibraryDigest())
	} else if module.Format != "" {
		parts = append(parts, entry.Source, entry.Selection)
	}
	key, _ := json.Marshal(parts) // the loader has checked their JSON
	return fmt.Sprintf("%x.json", sha256.Sum256(key))
}

func (l *Loader) askModule(ctx context.Context, entry config.Plugin, module source.Module, policy sandbox.Policy) (_ Description, err error) {
	p := &probe{loader: l, entry: entry, module: module, policy: policy}
	kind := Kind(module.Format).row()
	if module.Format == "" {
		if kind, err = p.recognise(); err != nil {
			return Description{}, err
		}
	}
	d := Description{Kind: kind.name, Starts: exports(p.info, sandbox.StartExport)}
	if len(entry.Tools) > 0 && !d.Kind.NeedsTools() && d.Kind != Component {
		return Description{}, errors.New("the module describes its own tools, so remove [[plugin.tool]]")
	}
	err = kind.describe(ctx, p, &d)
	return d, err
}

func (p *probe) recognise() (moduleKind, error) {
	wasm, err := p.module.Read()
	if err != nil {
		return moduleKind{}, err
	}
	p.module.Read = func() ([]byte, error) { return wasm, nil }
	if p.info, err = sandbox.Inspect(wasm); err != nil {
		return moduleKind{}, err
	}
	return kindOf(p.info)
}

// A probe is a module that is being described.
type probe struct {
	loader *Loader
	entry  config.Plugin
	module source.Module
	info   sandbox.Info
	policy sandbox.Policy // the entry's
}

// call runs on a fresh instance that has the entry's limits and none of its grants.
func (p *probe) call(ctx context.Context, call sandbox.Call) ([]byte, error) {
	load := p.loader.Engine.Load
	if p.module.Builtin {
		load = p.loader.Engine.LoadBriefly
	}
	loaded, err := load(ctx, p.loader.sandboxSource(p.entry, p.module))
	if err != nil {
		return nil, err
	}
	defer loaded.Close()
	// The entry's timeout is meant for machine code, and this may be interpreted.
	pool := loaded.NewPool(sandbox.Policy{
		Timeout: max(p.entry.Timeout, describeTimeout), Memory: p.entry.Memory, MaxOutput: maxManifestBytes,
		Config: extismConfig(p.entry), Env: p.module.Env,
	}, sandbox.PoolOptions{MaxInstances: 1, Fresh: true})
	defer pool.Close()
	return pool.Call(ctx, call)
}

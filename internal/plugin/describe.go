package plugin

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/agenthost/agenthost/internal/base/atomicfile"
	"github.com/agenthost/agenthost/internal/base/contract"
	"github.com/agenthost/agenthost/internal/base/jsonline"
	"github.com/agenthost/agenthost/internal/base/schema"
	"github.com/agenthost/agenthost/internal/config"
	"github.com/agenthost/agenthost/internal/plugin/builtin"
	"github.com/agenthost/agenthost/internal/plugin/sandbox"
	"github.com/agenthost/agenthost/internal/plugin/source"
	api "github.com/agenthost/agenthost/pluginapi"
)

const (
	// Raise this when a Description gains a field or is worked out differently.
	descriptionFormat = 3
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
	// Starts says that the module can run as a command.
	Starts bool `json:"starts,omitempty"`
	// ChangesTools says that a hyper-mcp plugin or servlet can change its list.
	ChangesTools bool `json:"changes_tools,omitempty"`
}

// Describe asks a module what it offers, with no grants. The answer is cached,
// so a plugin that a run does not call is never loaded.
func (l *Loader) Describe(ctx context.Context, entry config.Plugin, module source.Module) (Description, error) {
	name := DescriptionName(entry, module)
	file := filepath.Join(l.CacheDir, builtin.DescriptionsFolder, name)
	cached, err := builtin.Description(name)
	if err != nil {
		cached, err = os.ReadFile(file)
	}
	var description Description
	if err == nil && json.Unmarshal(cached, &description) == nil && description.Kind != "" {
		return description, nil
	}

	l.Progress("reading " + entry.Name)
	if description, err = l.askModule(ctx, entry, module); err != nil || description.Manifest.Error != "" {
		return description, err
	}
	if data, err := jsonline.Marshal(description); err == nil {
		_ = atomicfile.Write(file, data) // without a cache, the next start asks again
	}
	return description, nil
}

// DescriptionName names a cached description after all that it depends on.
func DescriptionName(entry config.Plugin, module source.Module) string {
	key, _ := json.Marshal([]any{descriptionFormat, module.Digest, entry.Config, entry.Tools, FoldersOf(entry)}) // the loader has checked their JSON
	return fmt.Sprintf("%x.json", sha256.Sum256(key))
}

func (l *Loader) askModule(ctx context.Context, entry config.Plugin, module source.Module) (Description, error) {
	wasm, err := module.Read()
	if err != nil {
		return Description{}, err
	}
	module.Read = func() ([]byte, error) { return wasm, nil }
	info, err := sandbox.Inspect(wasm)
	if err != nil {
		return Description{}, err
	}
	d := Description{Starts: slices.Contains(info.EntryPoints, sandbox.StartExport)}
	if d.Kind, err = kindOf(info); err != nil {
		return Description{}, err
	}
	if len(entry.Tools) > 0 && !d.Kind.NeedsTools() {
		return Description{}, errors.New("the module describes its own tools, so remove [[plugin.tool]]")
	}
	switch d.Kind {
	case Native:
		d.Manifest, err = l.describeNative(ctx, entry, module)
		return d, err
	case HyperMCP, Servlet:
		d.ChangesTools = info.Imports(sandbox.UserModule, toolsChangedImport)
		host := &servletHost{policy: &sandbox.Policy{Config: extismConfig(entry)}}
		d.Manifest.Tools, err = dialectOf(d.Kind).listTools(func(call sandbox.Call) ([]byte, error) {
			call.Host = host.serve
			return l.callUngranted(ctx, entry, module, call)
		})
	case Extism:
		d.Exports = callable(info)
		fallthrough
	case Command:
		d.Manifest.Tools, err = d.plainTools(entry)
	}
	d.MayUse = mayUse(info)
	return d, err
}

// callUngranted makes one call on a fresh instance that has the entry's limits
// and none of its grants.
func (l *Loader) callUngranted(ctx context.Context, entry config.Plugin, module source.Module, call sandbox.Call) ([]byte, error) {
	load := l.Engine.Load
	if module.Builtin {
		load = l.Engine.LoadBriefly
	}
	loaded, err := load(ctx, l.sandboxSource(entry, module))
	if err != nil {
		return nil, err
	}
	defer loaded.Close()
	// The entry's timeout is meant for machine code, and this may be interpreted.
	policy := sandbox.Policy{Timeout: max(entry.Timeout, describeTimeout), Memory: entry.Memory, MaxOutput: maxManifestBytes, Config: extismConfig(entry)}
	pool := loaded.NewPool(policy, sandbox.PoolOptions{MaxInstances: 1, Fresh: true})
	defer pool.Close()
	return pool.Call(ctx, call)
}

func (l *Loader) describeNative(ctx context.Context, entry config.Plugin, module source.Module) (manifest api.Manifest, err error) {
	input, err := jsonline.Marshal(map[string]any{"abi": api.ABIVersion, "config": entry.Config, "folders": FoldersOf(entry)})
	if err != nil {
		return manifest, err
	}
	output, err := l.callUngranted(ctx, entry, module, sandbox.Call{Export: contract.DescribeExport, Input: input})
	if err != nil {
		return manifest, fmt.Errorf("describing itself: %w", err)
	}
	if err := json.Unmarshal(output, &manifest); err != nil {
		return manifest, fmt.Errorf("its description is not a valid manifest: %w", err)
	}
	if err := checkManifest(manifest); err != nil {
		return manifest, err
	}
	if manifest.ConfigSchema != nil {
		configSchema, err := schema.Compile(manifest.ConfigSchema)
		if err != nil {
			return manifest, fmt.Errorf("its config_schema: %w", err)
		}
		// The schema's complaint is clearer than that of a guest's JSON decoder.
		if err := configSchema.Validate(entry.Config); err != nil {
			manifest.Error = err.Error()
		}
	}
	return manifest, nil
}

func checkManifest(manifest api.Manifest) error {
	switch {
	case manifest.ABI < 1:
		return fmt.Errorf(`its manifest has no "abi"; this agenthost speaks version %d`, api.ABIVersion)
	case manifest.ABI > api.ABIVersion:
		return fmt.Errorf("it speaks version %d of the plugin contract, and this agenthost only %d: upgrade agenthost", manifest.ABI, api.ABIVersion)
	}
	for _, s := range manifest.Hooks {
		if !slices.Contains(api.Hooks(), s.Hook) {
			return fmt.Errorf("it subscribes to %.40q, which is not one of the hooks %q", s.Hook, api.Hooks())
		}
		if s.Modify && s.Hook == api.StreamEvent {
			return errors.New("stream_event can only be observed; after_model can change a reply")
		}
	}
	for _, tool := range manifest.Tools {
		if tool.Effect != "" && tool.Effect != api.Reads && tool.Effect != api.Changes {
			return fmt.Errorf("its tool %.80q has the effect %.40q, which is neither %q nor %q", tool.Name, tool.Effect, api.Reads, api.Changes)
		}
	}
	for _, service := range manifest.Needs.Services {
		if !slices.Contains(contract.Services(), service) {
			return fmt.Errorf("it needs %.40q, which is not one of the services %q", service, contract.Services())
		}
	}
	return nil
}

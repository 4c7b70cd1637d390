package manage

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/agenthost/agenthost/internal/config"
	"github.com/agenthost/agenthost/internal/plugin"
	"github.com/agenthost/agenthost/internal/plugin/source"
	api "github.com/agenthost/agenthost/pluginapi"
)

// Module is what a module offers and asks for.
type Module struct {
	Name        string             `json:"name"`
	Source      string             `json:"source"`
	SHA256      string             `json:"sha256"`
	Kind        string             `json:"kind"`
	Version     string             `json:"version,omitempty"`
	Description string             `json:"description,omitempty"`
	Tools       []api.ToolSpec     `json:"tools"`
	Hooks       []api.Subscription `json:"hooks"`
	Needs       api.Needs          `json:"needs"`
	// Allow is the line of TOML that grants all it asks for, if that is anything.
	Allow        string          `json:"allow,omitempty"`
	ConfigSchema json.RawMessage `json:"config_schema,omitempty"`
	// ConfigError is why the module refuses its config. It may then offer and
	// need more than is listed.
	ConfigError string `json:"config_error,omitempty"`
	// MayUse names the keys of allow that a module which declares no needs has
	// the imports for.
	MayUse []string `json:"may_use,omitempty"`
	// Undescribed says that only [[plugin.tool]] can describe its tools, so those
	// listed are stand-ins.
	Undescribed bool `json:"undescribed,omitempty"`
}

// examined is a module, with what it says of itself under an entry.
type examined struct {
	Module
	entry    config.Plugin
	manifest api.Manifest
}

// Inspect describes an entry of the config, or else a source.
func (b *Bench) Inspect(ctx context.Context, nameOrSource string, settings config.NewEntry) (Module, error) {
	cfg, err := b.loadConfig()
	if err == nil {
		if entry, found := entryNamed(cfg, nameOrSource); found {
			if settings.Config != nil {
				entry.Config = settings.Config
			}
			module, err := b.Loader.Resolve(ctx, entry.Source, entry.SHA256)
			if err != nil {
				return Module{}, asFailure(entry.Source, err)
			}
			found, err := b.examine(ctx, entry, module)
			return found.Module, err
		}
		if cfg.File != "" {
			err = b.noSuchPlugin(cfg, nameOrSource)
		}
	}
	entry, sourceErr := entryFor(nameOrSource, settings)
	switch {
	case sourceErr != nil:
		return Module{}, sourceErr
	case err != nil && !isSource(nameOrSource):
		return Module{}, err
	}
	found, err := b.examineLatest(ctx, entry)
	return found.Module, err
}

// examineLatest examines what the entry's source holds now, which must fit its pin.
func (b *Bench) examineLatest(ctx context.Context, entry config.Plugin) (examined, error) {
	module, cached := b.Loader.Downloaded(entry.Source, entry.SHA256)
	if !cached || !source.IsRemote(entry.Source) {
		var err error
		if module, err = b.Loader.Latest(ctx, entry.Source); err != nil {
			return examined{}, asFailure(entry.Source, err)
		}
	}
	if entry.SHA256 != "" && entry.SHA256 != module.Digest {
		return examined{}, Failure{Err: fmt.Errorf("the module's SHA-256 is %s, not the %s that --sha256 gives", module.Digest, entry.SHA256)}
	}
	return b.examine(ctx, entry, module)
}

func (b *Bench) examine(ctx context.Context, entry config.Plugin, module source.Module) (examined, error) {
	shown := source.Redacted(b.portable(entry.Source))
	cfg, err := b.loadConfig()
	if err != nil { // one that does not load is still hidden from a script
		file, _ := filepath.Abs(b.file())
		cfg = &config.Config{Dir: filepath.Dir(file), Files: []string{file}, Getenv: os.LookupEnv}
	}
	description, err := b.Loader.DescribeIn(ctx, cfg, entry, module)
	undescribed := err == nil && description.Kind.NeedsTools() && len(entry.Tools) == 0
	if undescribed {
		entry.Tools = starterTools(entry.Name, description)
		description, err = b.Loader.Describe(ctx, entry, module)
	}
	if err != nil {
		return examined{}, fmt.Errorf("%s: %w", shown, err)
	}
	manifest := description.Manifest
	found := examined{entry: entry, manifest: manifest, Module: Module{
		Name: entry.Name, Source: shown, SHA256: module.Digest, Kind: string(description.Kind),
		Version: manifest.Version, Description: manifest.Description,
		Tools: append([]api.ToolSpec{}, manifest.Tools...), Hooks: append([]api.Subscription{}, manifest.Hooks...),
		Needs: manifest.Needs, ConfigSchema: manifest.ConfigSchema, ConfigError: manifest.Error,
		MayUse: description.MayUse, Undescribed: undescribed,
	}}
	if needs := found.lacks(config.Allow{}); !needs.Empty() {
		found.Allow = needs.Line()
	}
	return found, nil
}

// lacks returns what the module needs beyond allow.
func (e examined) lacks(allow config.Allow) config.Allow {
	missing := plugin.Missing(allow, e.manifest)
	if strings.HasPrefix(e.entry.Source, "builtin:") {
		missing.Observe, missing.Modify, missing.Services = nil, nil, nil
	}
	return missing
}

func (e examined) refusal() error {
	return fmt.Errorf("%s refuses its config: %s; give it settings with --set KEY=VALUE", e.Name, e.ConfigError)
}

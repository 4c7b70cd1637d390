// Package manage does the work of `agenthost plugin`.
package manage

import (
	"cmp"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/agenthost/agenthost/internal/agent"
	"github.com/agenthost/agenthost/internal/config"
	"github.com/agenthost/agenthost/internal/plugin"
	"github.com/agenthost/agenthost/internal/plugin/builtin"
	"github.com/agenthost/agenthost/internal/plugin/source"
	"github.com/agenthost/agenthost/pluginapi"
)

// Bench finds out about, installs, builds and tries plugins.
type Bench struct {
	ConfigFile string
	Loader     *plugin.Loader
	onEvent    func(pluginapi.Event)
}

// Open returns a bench for a config. An empty file means ./agent.toml, which need not exist.
func Open(configFile string, maxMemory int64, onEvent func(pluginapi.Event)) (*Bench, error) {
	loader, err := agent.NewLoader("", maxMemory)
	if err != nil {
		return nil, err
	}
	return &Bench{configFile, loader.Reporting(func(event pluginapi.Event, _ bool) { onEvent(event) }), onEvent}, nil
}

// Builtins names the bundled plugins.
func (b *Bench) Builtins() []string { return builtin.Names() }

func (b *Bench) file() string { return cmp.Or(b.ConfigFile, "agent.toml") }

func (b *Bench) loadConfig() (*config.Config, error) {
	return config.Load(config.Options{File: b.ConfigFile, NoModel: true})
}

func entryNamed(cfg *config.Config, name string) (config.Plugin, bool) {
	if i := slices.IndexFunc(cfg.Plugins, func(p config.Plugin) bool { return p.Name == name }); i >= 0 {
		return cfg.Plugins[i], true
	}
	return config.Plugin{}, false
}

func (b *Bench) noSuchPlugin(cfg *config.Config, name string) error {
	var names []string
	for _, entry := range cfg.Plugins {
		names = append(names, entry.Name)
	}
	return config.NoSuchPlugin(b.file(), name, names)
}

// isSource tells a source from the name of an entry or a tool.
func isSource(word string) bool {
	_, err := os.Stat(word)
	return err == nil || strings.ContainsAny(word, `/\:`) || strings.HasSuffix(word, ".wasm") || config.Format(word) != ""
}

// entryFor checks a source and its settings as agent.toml would. Settings are the
// parts of an entry that flags give, so their paths start from the working folder.
func entryFor(src string, settings config.NewEntry) (config.Plugin, error) {
	if !isSource(src) && slices.Contains(builtin.Names(), src) {
		return config.Plugin{}, errors.New("for the bundled plugin, write builtin:" + src)
	}
	dir, err := os.Getwd()
	if err != nil {
		return config.Plugin{}, err
	}
	settings.Source = src
	return settings.Load(dir)
}

// portable returns an absolute path as agent.toml should have it: relative,
// unless it shares no folder with that file.
func (b *Bench) portable(path string) string {
	dir, err := filepath.Abs(filepath.Dir(b.file()))
	if err != nil || !filepath.IsAbs(path) {
		return path
	}
	relative, err := filepath.Rel(dir, path)
	relative = filepath.ToSlash(relative)
	switch up := strings.Count(relative+"/", "../"); {
	case err != nil || up >= strings.Count(filepath.ToSlash(dir), "/") && up > 0:
		return filepath.ToSlash(path)
	case up > 0 || relative == ".":
		return relative
	}
	return "./" + relative
}

// Failure is the error of a plugin that ran, or of a download or a build. Any
// other error is a fault in the arguments or the config.
type Failure struct{ Err error }

func (f Failure) Error() string { return f.Err.Error() }
func (f Failure) Unwrap() error { return f.Err }

// asFailure marks the error of a download or a build, which a retry or a change
// elsewhere than the command line may cure.
func asFailure(src string, err error) error {
	if info, statErr := os.Stat(src); err != nil && (source.IsRemote(src) || statErr == nil && info.IsDir()) {
		return Failure{Err: err}
	}
	return err
}

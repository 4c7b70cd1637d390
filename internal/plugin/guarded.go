package plugin

import (
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/agenthost/agenthost/internal/config"
	"github.com/agenthost/agenthost/internal/plugin/mcpclient"
)

// Guarded holds the paths through which a guest could widen its own powers.
type Guarded struct{ Hidden, ReadOnly []string }

// And returns the paths of both.
func (g Guarded) And(more Guarded) Guarded {
	return Guarded{union(g.Hidden, more.Hidden...), union(g.ReadOnly, more.ReadOnly...)}
}

// With adds the paths of one config.
func (g Guarded) With(cfg *config.Config) Guarded {
	add := func(list []string, paths ...string) []string {
		return union(list, slices.DeleteFunc(slices.Clone(paths), func(path string) bool { return !filepath.IsAbs(path) })...)
	}
	g.Hidden = add(g.Hidden, cfg.Files...)
	g.Hidden = add(g.Hidden, filepath.Join(cfg.Dir, "agent.toml"), cfg.Storage.Sessions, cfg.Storage.Artifacts)
	logins, _ := mcpclient.LoginFolder() // with no home, there are none
	g.Hidden = add(g.Hidden, logins)
	executable, _ := os.Executable() // where the system cannot tell, there is nothing to guard
	g.ReadOnly = add(g.ReadOnly, executable)
	if cfg.Model.Provider == "script" {
		g.ReadOnly = add(g.ReadOnly, cfg.Model.ID)
	}
	for _, entry := range cfg.Plugins {
		g.ReadOnly = add(g.ReadOnly, entry.Source, entry.Runtime)
		g.ReadOnly = add(g.ReadOnly, slices.Sorted(maps.Values(entry.Runtimes))...)
		g.ReadOnly = add(g.ReadOnly, goModuleFiles(entry.Source)...)
		for _, folders := range []map[string]string{entry.Allow.Read, entry.Allow.Write} {
			for _, folder := range slices.Sorted(maps.Values(folders)) {
				// This also holds the folder in place: a guest with a grant above it
				// could otherwise move a link there, and so redirect this entry's grant.
				g.Hidden = add(g.Hidden, filepath.Join(folder, ".env"), filepath.Join(folder, ".git"))
			}
		}
	}
	for _, server := range cfg.MCP {
		g.ReadOnly = add(g.ReadOnly, namedFiles(cfg.Dir, server.Command)...)
	}
	for _, command := range cfg.Commands {
		g.ReadOnly = add(g.ReadOnly, namedFiles(command.Dir, command.Argv)...)
	}
	return g
}

// guarding adds to a config's paths the cache, and those that its modules came from.
func (l *Loader) guarding(g Guarded, cfg *config.Config, sources []string) Guarded {
	g = g.With(cfg)
	return Guarded{union(g.Hidden, l.CacheDir), slices.Concat(g.ReadOnly, sources)}
}

// goModuleFiles lists what would redirect the build of a Go package if a guest
// created it: a nearer go.mod, or a vendor folder.
func goModuleFiles(source string) (paths []string) {
	if info, err := os.Stat(source); err != nil || !info.IsDir() {
		return nil
	}
	for dir := source; ; dir = filepath.Dir(dir) {
		module := filepath.Join(dir, "go.mod")
		paths = append(paths, module)
		if _, err := os.Stat(module); err == nil || dir == filepath.Dir(dir) {
			return append(paths, filepath.Join(dir, "go.sum"), filepath.Join(dir, "vendor"))
		}
	}
}

// namedFiles finds the files on a command line, such as a server's script: it
// runs outside the sandbox.
func namedFiles(dir string, command []string) (files []string) {
	for _, word := range command {
		if !filepath.IsAbs(word) {
			word = filepath.Join(dir, word)
		}
		if info, err := os.Stat(word); err == nil && info.Mode().IsRegular() {
			files = append(files, word)
		}
	}
	return files
}

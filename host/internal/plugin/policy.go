package plugin

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"

	"github.com/agenthost/agenthost/host/internal/config"
	"github.com/agenthost/agenthost/host/internal/sandbox"
)

// Guarded holds the paths through which a guest could widen its own powers.
type Guarded struct{ Hidden, ReadOnly []string }

// With adds the paths of one config.
func (g Guarded) With(cfg *config.Config) Guarded {
	add := func(list []string, paths ...string) []string {
		return union(slices.Clip(list), slices.DeleteFunc(paths, func(path string) bool { return !filepath.IsAbs(path) })...)
	}
	g.Hidden = add(g.Hidden, cfg.File, filepath.Join(cfg.Dir, "agent.toml"), cfg.Storage.Sessions, cfg.Storage.Artifacts)
	executable, _ := os.Executable() // where the system cannot tell, there is nothing to guard
	g.ReadOnly = add(g.ReadOnly, executable)
	if cfg.Model.Provider == "script" {
		g.ReadOnly = add(g.ReadOnly, cfg.Model.ID)
	}
	for _, entry := range cfg.Plugins {
		g.ReadOnly = add(g.ReadOnly, entry.Source)
	}
	// A server runs outside the sandbox, so its program and its script are sources too.
	for _, entry := range cfg.MCP {
		for _, word := range entry.Command {
			if !filepath.IsAbs(word) {
				word = filepath.Join(cfg.Dir, word)
			}
			if info, err := os.Stat(word); err == nil && info.Mode().IsRegular() {
				g.ReadOnly = add(g.ReadOnly, word)
			}
		}
	}
	return g
}

// policyFor gives the sandbox an entry's limits and grants, and the paths
// through which a guest could widen them.
func policyFor(entry config.Plugin, cfg *config.Config, guarded Guarded) sandbox.Policy {
	policy := sandbox.Policy{
		Timeout: entry.Timeout, Memory: entry.Memory, MaxOutput: entry.MaxOutput,
		Hosts: entry.Allow.Hosts, Env: map[string]string{}, Config: extismConfig(entry),
	}
	for guestPath, folder := range entry.Allow.Read {
		policy.Mounts = append(policy.Mounts, sandbox.Mount{Guest: guestPath, Host: folder})
	}
	for guestPath, folder := range entry.Allow.Write {
		policy.Mounts = append(policy.Mounts, sandbox.Mount{Guest: guestPath, Host: folder, Writable: true})
	}
	if len(policy.Mounts) > 0 {
		slices.SortFunc(policy.Mounts, func(a, b sandbox.Mount) int { return cmp.Compare(a.Guest, b.Guest) })
		policy.Hidden, policy.ReadOnly = guarded.Hidden, guarded.ReadOnly
	}
	for _, name := range entry.Allow.Env {
		if value, set := cfg.Getenv(name); set {
			policy.Env[name] = value
		}
	}
	for _, secret := range entry.Allow.Secrets {
		policy.Secrets = append(policy.Secrets, sandbox.Secret{Host: secret.Host, Header: secret.Header, Value: secret.Value})
	}
	return policy
}

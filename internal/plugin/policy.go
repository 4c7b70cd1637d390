package plugin

import (
	"cmp"
	"slices"

	"github.com/agenthost/agenthost/internal/config"
	"github.com/agenthost/agenthost/internal/plugin/sandbox"
)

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

package plugin

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/agenthost/agenthost/internal/base/egress"
	"github.com/agenthost/agenthost/internal/config"
	api "github.com/agenthost/agenthost/pluginapi"
)

// folderToChoose stands in a suggested grant for the folder on the host.
const folderToChoose = "./FOLDER"

// FoldersOf is what a plugin is told of its folder grants.
func FoldersOf(entry config.Plugin) api.Folders {
	return api.Folders{Read: slices.Sorted(maps.Keys(entry.Allow.Read)), Write: slices.Sorted(maps.Keys(entry.Allow.Write))}
}

// Missing gives what a manifest asks for beyond allow, in the form of grants.
func Missing(allow config.Allow, manifest api.Manifest) config.Allow {
	all := withNeeds(allow, manifest)
	newFolders := func(all, granted map[string]string) map[string]string {
		all = maps.Clone(all)
		maps.DeleteFunc(all, func(path, _ string) bool { return granted[path] != "" })
		return all
	}
	return config.Allow{
		Hosts: all.Hosts[len(allow.Hosts):], Env: all.Env[len(allow.Env):],
		Read: newFolders(all.Read, allow.Read), Write: newFolders(all.Write, allow.Write),
		Observe: all.Observe[len(allow.Observe):], Modify: all.Modify[len(allow.Modify):],
		Services: all.Services[len(allow.Services):],
	}
}

// withNeeds returns the grants with the manifest's needs added.
func withNeeds(allow config.Allow, manifest api.Manifest) config.Allow {
	allow = WithHooksAndServices(allow, manifest)
	for _, host := range manifest.Needs.Hosts {
		if !egress.Covers(allow.Hosts, host) {
			allow.Hosts = union(allow.Hosts, host)
		}
	}
	allow.Env = union(allow.Env, manifest.Needs.Env...)
	for _, path := range manifest.Needs.Write {
		if allow.Write[path] == "" {
			allow.Write = withFolder(allow.Write, path)
		}
	}
	for _, path := range manifest.Needs.Read {
		if allow.Read[path] == "" && allow.Write[path] == "" {
			allow.Read = withFolder(allow.Read, path)
		}
	}
	return allow
}

// WithHooksAndServices is all that a builtin gets unasked.
func WithHooksAndServices(allow config.Allow, manifest api.Manifest) config.Allow {
	for _, s := range manifest.Hooks {
		if s.Modify {
			allow.Modify = union(allow.Modify, string(s.Hook))
		}
	}
	for _, s := range manifest.Hooks {
		if !slices.Contains(allow.Modify, string(s.Hook)) {
			allow.Observe = union(allow.Observe, string(s.Hook))
		}
	}
	for _, service := range manifest.Needs.Services {
		allow.Services = union(allow.Services, string(service))
	}
	return allow
}

func union(list []string, items ...string) []string {
	for _, item := range items {
		if !slices.Contains(list, item) {
			list = append(slices.Clip(list), item)
		}
	}
	return list
}

func withFolder(folders map[string]string, guestPath string) map[string]string {
	more := map[string]string{guestPath: folderToChoose}
	maps.Copy(more, folders)
	return more
}

func checkGrants(allow config.Allow, manifest api.Manifest) error {
	if line := withNeeds(allow, manifest).Line(); line != allow.Line() {
		return fmt.Errorf("it needs more than its entry grants; if you trust it with this, give the entry the line\n  %s", line)
	}
	return nil
}

// GrantError is a call's use of something that its entry does not grant.
type GrantError struct {
	what   string
	needed config.Allow
}

func (e *GrantError) Error() string { return e.what + "; this line would grant it: " + e.needed.Line() }

// NotGranted is the error for a use of a service that the entry does not grant.
func (p *Plugin) NotGranted(service api.Service) error {
	allow := p.Entry.Allow
	allow.Services = union(allow.Services, string(service))
	return &GrantError{fmt.Sprintf("it used the %s service, which its entry does not grant", service), allow}
}

// withGrantLine makes a GrantError of a request that a host grant would allow.
func withGrantLine(err error, allow config.Allow) error {
	denial, ok := errors.AsType[*egress.DeniedError](err)
	if !ok || denial.Host == "" {
		return err
	}
	allow.Hosts = union(allow.Hosts, denial.Host)
	return &GrantError{denial.Error(), allow}
}

package manage

import (
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/agenthost/agenthost/internal/config"
)

// grantsToAdd returns the grants that flags give together with those that the
// module needs besides, and the latter as a line for the user to agree to.
func (b *Bench) grantsToAdd(found examined, held, given config.Allow) (more config.Allow, asked string, err error) {
	given.Hosts, given.Env = without(given.Hosts, held.Hosts), without(given.Env, held.Env)
	for _, guest := range slices.Sorted(maps.Keys(merged(given.Read, given.Write, nil))) {
		if held.Read[guest] != "" || held.Write[guest] != "" {
			return more, "", fmt.Errorf("%s has a folder at %s already; change that in %s", found.Name, guest, b.file())
		}
	}
	all := held
	all.Hosts, all.Env = slices.Concat(held.Hosts, given.Hosts), slices.Concat(held.Env, given.Env)
	all.Read, all.Write = merged(held.Read, given.Read, nil), merged(held.Write, given.Write, nil)
	more = found.lacks(all)
	// A module names only the path at which it wants a folder.
	if flags := flagsFor(config.Allow{Read: more.Read, Write: more.Write}); flags != "" {
		return more, "", fmt.Errorf("%s needs folders; if you trust it with them, choose them with %s", found.Name, flags)
	}
	if !more.Empty() {
		asked = more.Line()
	}
	more.Hosts, more.Env = slices.Concat(given.Hosts, more.Hosts), slices.Concat(given.Env, more.Env)
	more.Read, more.Write = merged(nil, given.Read, b.portable), merged(nil, given.Write, b.portable)
	// What a module asks for must not leave a file that cannot be loaded.
	if _, err := (config.NewEntry{Source: found.entry.Source, Name: found.Name, Allow: more}).Load(filepath.Dir(b.file())); err != nil {
		return more, "", fmt.Errorf("%s asks for what cannot be granted: %w", found.Name, err)
	}
	return more, asked, nil
}

// flagsFor returns the flags that would grant hosts, variables and folders.
func flagsFor(missing config.Allow) string {
	var flags []string
	for _, host := range missing.Hosts {
		flags = append(flags, "--host "+host)
	}
	for _, name := range missing.Env {
		flags = append(flags, "--env "+name)
	}
	for _, guest := range slices.Sorted(maps.Keys(missing.Read)) {
		flags = append(flags, "--read "+guest+"=FOLDER")
	}
	for _, guest := range slices.Sorted(maps.Keys(missing.Write)) {
		flags = append(flags, "--write "+guest+"=FOLDER")
	}
	return strings.Join(flags, " ")
}

func without(list, held []string) []string {
	return slices.DeleteFunc(slices.Clone(list), func(item string) bool { return slices.Contains(held, item) })
}

// merged returns the folders of both, with respell, if set, applied to more.
func merged(folders, more map[string]string, respell func(string) string) map[string]string {
	all := map[string]string{}
	maps.Copy(all, folders)
	for guest, folder := range more {
		if all[guest] = folder; respell != nil {
			all[guest] = respell(folder)
		}
	}
	return all
}

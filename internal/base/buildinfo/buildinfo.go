// Package buildinfo says which build of agenthost this is.
package buildinfo

import "runtime/debug"

// stamp is set by the Makefile.
var stamp string

// Version is the release, or the commit that was built.
func Version() string {
	if stamp != "" {
		return stamp
	}
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		return info.Main.Version
	}
	return "(devel)"
}

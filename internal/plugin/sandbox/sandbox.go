// Package sandbox runs untrusted Wasm modules within limits and grants.
// docs/internals/sandbox.md says how, and why the defaults are not enough.
package sandbox

import (
	"cmp"
	"context"
	"io/fs"
	"time"

	"github.com/agenthost/agenthost/internal/base/egress"
	"github.com/agenthost/agenthost/internal/plugin/sandbox/mount"
)

// The limits of a Policy that sets none.
const (
	defaultTimeout   = 30 * time.Second
	defaultMemory    = 256 << 20
	defaultMaxOutput = 32 << 20
)

// maxMemory keeps a memory's size within the 32 bits that the runtime gives it.
const maxMemory = 4<<30 - 64<<10

// Mount grants a folder.
type Mount = mount.Mount

// Secret is a header that the host adds to requests for one host.
type Secret = egress.Secret

// Policy is what a guest may use. The zero value grants nothing.
type Policy struct {
	Timeout   time.Duration // per call
	Memory    int64         // bytes, per instance
	MaxOutput int64         // bytes, of a reply and of an HTTP response

	Mounts []Mount
	// Hidden and ReadOnly are host paths that no mount shows, or lets change.
	Hidden, ReadOnly []string

	Env    map[string]string // WASI's environment
	Config map[string]string // Extism's config

	Hosts   []string
	Secrets []Secret
}

func (p Policy) withDefaults() Policy {
	p.Timeout = cmp.Or(p.Timeout, defaultTimeout)
	p.Memory = min(cmp.Or(p.Memory, defaultMemory), maxMemory)
	p.MaxOutput = cmp.Or(p.MaxOutput, defaultMaxOutput)
	return p
}

// Check finds the grants that every call would fail on, such as a missing folder.
func (p Policy) Check() error {
	if _, err := egress.NewClient(p.Hosts, p.Secrets); err != nil {
		return err
	}
	mounts, err := mount.Open(p.Mounts, p.Hidden, p.ReadOnly, nil)
	if err == nil {
		mounts.Close()
	}
	return err
}

// Call is one call of an export.
type Call struct {
	// Owner says whose data the call carries. An instance serves one owner.
	Owner  string
	Export string
	Input  []byte
	// Command, if set, runs the module as a program, with Input as its stdin.
	Command *Command
	// Folder, if set, is shown to a resident for the length of the call.
	Folder fs.FS
	// OnStart, if set, is given the context that Host will be.
	OnStart func(context.Context)
	// OnEffect, if set, is called if the guest sends a request or changes a file.
	OnEffect func()
	// Host serves the guest's imports from extism:host/user. An error ends the call.
	Host func(ctx context.Context, name string, input []byte) ([]byte, error)
	// Log gets the guest's log messages, and at level "debug" what it printed.
	Log func(level, message string)
}

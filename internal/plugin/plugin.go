// Package plugin loads the entries of agent.toml into a Set: it finds out what
// each module offers, checks that against the entry's grants, and runs calls.
package plugin

import (
	"context"
	"math"
	"slices"

	"github.com/agenthost/agenthost/internal/base/contract"
	"github.com/agenthost/agenthost/internal/config"
	api "github.com/agenthost/agenthost/pluginapi"
)

// Plugin is one loaded entry. Whatever its kind, the rest of the host sees a
// manifest, and a runner that answers calls.
type Plugin struct {
	// Entry.Allow holds the grants in force, a builtin's own included.
	Entry    config.Plugin
	Kind     Kind
	Digest   string
	Manifest api.Manifest
	// ChangesTools says that it has declared that its list may change.
	ChangesTools bool
	Runner
	carried *carried
}

// Name is the entry's name.
func (p *Plugin) Name() string { return p.Entry.Name }

// KeepsState reports whether a conversation's calls all go to one instance.
func (p *Plugin) KeepsState() bool { return p.Kind.row().keepsState }

// Granted reports whether the plugin may use a service.
func (p *Plugin) Granted(service api.Service) bool {
	return slices.Contains(p.Entry.Allow.Services, string(service))
}

// Offloads reports whether the plugin can store a result, and has asked to
// replace the large ones of this tool and no others.
func (p *Plugin) Offloads(use api.ToolCall) bool {
	takes := func(size int) bool {
		_, modify := contract.Wants(p.Manifest.Hooks, &api.Call{Hook: api.AfterTool, Tool: &use, Result: &api.Block{Tokens: size}})
		return modify
	}
	return p.Granted(api.ArtifactsService) && takes(math.MaxInt) && !takes(0)
}

// Runner runs one plugin's calls. It is safe for concurrent use.
type Runner interface {
	Run(ctx context.Context, call *api.Call, caller Caller) (api.Reply, error)
	// Prepare does now what the first Run would otherwise have to.
	Prepare(ctx context.Context) error
	// Release drops what is kept for a conversation that is over.
	Release(conversation string)
	Close()
}

// stateless is the rest of a Runner that has nothing to load or keep.
type stateless struct{}

func (stateless) Prepare(context.Context) error { return nil }
func (stateless) Release(string)                {}
func (stateless) Close()                        {}

// Caller is the host's side of one call.
type Caller interface {
	// Conversation names the session, or the run that has none.
	Conversation() string
	// Service serves a request. An error ends the call.
	Service(ctx context.Context, request api.ServiceRequest, body []byte) (api.ServiceResponse, []byte, error)
	Log(level, message string)
	// Acted says that the call has done what cannot be taken back.
	Acted()
	// Spend counts tokens that the call has used towards the turn's.
	Spend(usage api.Usage)
}

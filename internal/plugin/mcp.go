package plugin

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/agenthost/agenthost/internal/config"
	"github.com/agenthost/agenthost/internal/plugin/mcpclient"
	api "github.com/agenthost/agenthost/pluginapi"
)

// MCP is a server outside the sandbox.
const MCP Kind = "mcp"

// mcpRunner calls the tools of an MCP server.
type mcpRunner struct{ *mcpclient.Client }

func (r mcpRunner) Run(ctx context.Context, call *api.Call, _ Caller) (api.Reply, error) {
	return r.Call(ctx, call.Tool.Name, call.Tool.Input)
}

func (r mcpRunner) Prepare(context.Context) error { return nil } // it connected when it was loaded
func (r mcpRunner) Release(string)                {}

// connectServers adds the [[mcp]] entries to the set. A new one is connected at
// once, since only the server knows its tools. One that is carried over is left
// as it is: a server that is down must not hold up a swap.
func (l *Loader) connectServers(ctx context.Context, cfg *config.Config, set, previous *Set) error {
	failures := make([]error, len(cfg.MCP))
	var connecting sync.WaitGroup
	for i, entry := range cfg.MCP {
		p := &Plugin{Kind: MCP, Entry: config.Plugin{Where: entry.Where, Name: entry.Name, Source: mcpclient.Source(entry), MaxOutput: mcpclient.MaxMessage, Selection: entry.Selection}}
		entry.Where, entry.Selection = "", config.Selection{}
		previous.carryOver(p, entry, func() Runner {
			client := mcpclient.New(entry, cfg.Dir, l.warn)
			connecting.Go(func() {
				l.Progress("connecting to the MCP server " + entry.Name)
				if err := client.Connect(ctx); err != nil {
					failures[i] = fmt.Errorf("%s: MCP server %s: %w", p.Entry.Where, entry.Name, err)
				}
			})
			return mcpRunner{client}
		})
		set.Plugins = append(set.Plugins, p)
		set.servers = append(set.servers, &server{plugin: p, client: p.Runner.(mcpRunner).Client})
	}
	connecting.Wait()
	for _, s := range set.servers {
		s.plugin.Manifest.Tools, s.version = s.client.Tools()
	}
	return errors.Join(failures...)
}

// server is an MCP server, with the version of its tool list that a set has.
type server struct {
	plugin  *Plugin
	client  *mcpclient.Client
	version int
}

// Toolbox returns the tools that a new conversation is offered now. It returns
// the same value until an MCP server changes its list.
func (s *Set) Toolbox() *Toolbox {
	for _, server := range s.servers {
		specs, version := server.client.Tools()
		s.mu.Lock()
		if version > server.version {
			box, warnings := s.toolbox.With(server.plugin, specs, s.toolbox.Offers(server.plugin.Name()))
			server.version, s.toolbox, s.unreported = version, box, append(s.unreported, warnings...)
		}
		s.mu.Unlock()
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.toolbox
}

// Instructions returns what the MCP servers that have tools on offer want the model to know.
func (s *Set) Instructions() (all []string) {
	for _, server := range s.servers {
		if text := server.client.Instructions(); text != "" && len(s.Toolbox().Offers(server.plugin.Name())) > 0 {
			all = append(all, "The MCP server "+server.plugin.Name()+" says of its tools:\n"+text)
		}
	}
	return all
}

// TakeWarnings returns, once, what was wrong with the lists that servers changed.
func (s *Set) TakeWarnings() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	warnings := s.unreported
	s.unreported = nil
	return warnings
}

// Package mcpserver offers an agent's tools to an MCP client.
package mcpserver

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"reflect"
	"sync"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/propagation"

	"github.com/agenthost/agenthost/host"
	"github.com/agenthost/agenthost/internal/base/buildinfo"
	"github.com/agenthost/agenthost/pluginapi"
)

// Omit is for host.Options. It keeps the sandboxed tools and their hooks.
func Omit(entry host.PluginInfo) bool {
	return entry.Kind == "mcp" || entry.Kind == "command" || entry.Kind == "subagent"
}

// Server is an MCP server whose tools are an agent's.
type Server struct {
	sdk   *mcp.Server
	agent *host.Agent
	turn  host.Turn

	mu      sync.Mutex
	offered map[string]pluginapi.ToolSpec
}

// New makes a server whose calls have the session, user and OnEvent of turn.
// Calls run side by side, so OnEvent must be safe for concurrent use.
func New(agent *host.Agent, turn host.Turn) *Server {
	s := &Server{agent: agent, turn: turn, sdk: mcp.NewServer(
		&mcp.Implementation{Name: "agenthost", Version: buildinfo.Version()},
		// Said outright, as there may be no tools until a swap brings some.
		&mcp.ServerOptions{Capabilities: &mcp.ServerCapabilities{Tools: &mcp.ToolCapabilities{ListChanged: true}}},
	)}
	s.Refresh()
	return s
}

// Serve answers one client until it leaves, or ctx ends.
func (s *Server) Serve(ctx context.Context, in io.Reader, out io.Writer) error {
	// The SDK would wait for running calls, however long they take.
	s.sdk.AddReceivingMiddleware(func(next mcp.MethodHandler) mcp.MethodHandler {
		return func(call context.Context, method string, request mcp.Request) (mcp.Result, error) {
			call, cancel := context.WithCancel(call)
			defer cancel()
			defer context.AfterFunc(ctx, cancel)()
			return next(call, method, request)
		}
	})
	// The end of ctx is no failure: a signal is how clients end a server.
	if err := s.sdk.Run(ctx, &lines{in: in, out: out}); err != nil && ctx.Err() == nil {
		return fmt.Errorf("the connection to the MCP client: %w", err)
	}
	return nil
}

// Refresh offers the tools that the agent has now, and tells the client if that
// is a change.
func (s *Server) Refresh() {
	s.mu.Lock()
	defer s.mu.Unlock()
	now := map[string]pluginapi.ToolSpec{}
	for _, tool := range s.agent.Tools() {
		if now[tool.Name] = tool.ToolSpec; !reflect.DeepEqual(s.offered[tool.Name], tool.ToolSpec) {
			s.offer(tool.ToolSpec)
		}
	}
	for name := range s.offered {
		if _, stays := now[name]; !stays {
			s.sdk.RemoveTools(name)
		}
	}
	s.offered = now
}

func (s *Server) offer(spec pluginapi.ToolSpec) {
	// The SDK panics over some schemas, and this one may be a stranger's.
	defer func() {
		if fault := recover(); fault != nil {
			s.turn.OnEvent(pluginapi.Event{Type: pluginapi.WarningEvent, Text: fmt.Sprintf("the tool %s is offered without its schema: %v", spec.Name, fault)})
			s.sdk.AddTool(&mcp.Tool{Name: spec.Name, Description: spec.Description, InputSchema: json.RawMessage(`{"type":"object"}`)}, s.call)
		}
	}()
	tool := &mcp.Tool{Name: spec.Name, Description: spec.Description, InputSchema: spec.Schema}
	if spec.Effect == pluginapi.Reads && len(spec.ChangesWith) == 0 {
		tool.Annotations = &mcp.ToolAnnotations{ReadOnlyHint: true}
	}
	s.sdk.AddTool(tool, s.call)
}

func (s *Server) call(ctx context.Context, request *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
	parent := propagation.MapCarrier{}
	for key, value := range request.Params.Meta {
		parent[key], _ = value.(string)
	}
	ctx = otel.GetTextMapPropagator().Extract(ctx, parent)
	block, err := s.agent.CallTool(ctx, s.turn, request.Params.Name, request.Params.Arguments)
	s.Refresh() // a plugin can change its list in any call
	if err != nil {
		block = pluginapi.Block{IsError: true, Content: []pluginapi.Block{pluginapi.Text(err.Error())}}
	}
	return resultOf(block), nil
}

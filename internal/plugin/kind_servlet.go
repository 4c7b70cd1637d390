package plugin

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/agenthost/agenthost/internal/plugin/mcpcontent"
	"github.com/agenthost/agenthost/internal/plugin/sandbox"
	api "github.com/agenthost/agenthost/pluginapi"
)

// The kinds that speak MCP through Extism.
const (
	HyperMCP Kind = "hyper-mcp" // version 2: list_tools and call_tool
	Servlet  Kind = "servlet"   // mcp.run and hyper-mcp version 1: describe and call
)

// dialect is one way to put MCP's tools/list and tools/call into Extism exports.
type dialect struct {
	listExport, listInput string
	// callInput has a place for the tool's name and arguments.
	callExport, callInput string
}

// Real plugins refuse a request without all of this.
const hyperMCPContext = `"context":{"id":"1","_meta":{}}`

var (
	hyperMCP = dialect{"list_tools", "{" + hyperMCPContext + "}", "call_tool", `{"request":%s,` + hyperMCPContext + "}"}
	servlet  = dialect{"describe", "", "call", `{"method":"tools/call","params":%s}`}
)

func (d dialect) recognise(info sandbox.Info) (bool, error) {
	return exports(info, d.listExport) && exports(info, d.callExport), nil
}

func (d dialect) describe(ctx context.Context, p *probe, into *Description) (err error) {
	into.ChangesTools, into.MayUse = p.info.Imports(sandbox.UserModule, toolsChangedImport), mayUse(p.info)
	host := &servletHost{policy: &sandbox.Policy{Config: extismConfig(p.entry)}}
	into.Manifest.Tools, err = d.listTools(func(call sandbox.Call) ([]byte, error) {
		call.Host = host.serve
		return p.call(ctx, call)
	})
	return err
}

func (d dialect) runner(g *guest, description Description) Runner {
	return &servletRunner{g, d, description.ChangesTools}
}

// listTools asks for the module's tools, through call.
func (d dialect) listTools(call func(sandbox.Call) ([]byte, error)) ([]api.ToolSpec, error) {
	output, err := call(sandbox.Call{Export: d.listExport, Input: []byte(d.listInput)})
	if err != nil {
		return nil, fmt.Errorf("listing its tools: %w", err)
	}
	type tool struct {
		Name, Title, Description string
		InputSchema              json.RawMessage
		Annotations              struct{ ReadOnlyHint *bool }
	}
	var list struct {
		Tools []tool
		tool  // early servlets describe one bare tool
	}
	if err := decodeSaid(output, &list); err != nil {
		return nil, fmt.Errorf("its list of tools is malformed: %w", err)
	}
	if list.Tools == nil && list.Name != "" {
		list.Tools = []tool{list.tool}
	}
	specs := make([]api.ToolSpec, len(list.Tools))
	for i, t := range list.Tools {
		specs[i] = api.ToolSpec{Name: t.Name, Description: cmp.Or(t.Description, t.Title), Schema: t.InputSchema}
		if hint := t.Annotations.ReadOnlyHint; hint != nil {
			specs[i].Effect = map[bool]api.Effect{true: api.Reads, false: api.Changes}[*hint]
		}
	}
	return specs, nil
}

// servletRunner runs hyper-mcp plugins and servlets.
type servletRunner struct {
	*guest
	dialect
	changesTools bool
}

func (r *servletRunner) Run(ctx context.Context, call *api.Call, caller Caller) (api.Reply, error) {
	host := &servletHost{policy: &r.policy, caller: caller}
	run := func(c sandbox.Call) ([]byte, error) {
		c.Host = host.serve
		return r.call(ctx, caller, c)
	}
	name, _ := json.Marshal(call.Tool.Name) // a string cannot fail
	request := fmt.Sprintf(`{"name":%s,"arguments":%s}`, name, call.Tool.Input)

	var result mcpcontent.Result
	output, err := run(sandbox.Call{Export: r.callExport, Input: fmt.Appendf(nil, r.callInput, request)})
	failure, _ := errors.AsType[*sandbox.Error](err)
	switch {
	case failure != nil && failure.Kind == sandbox.Reported:
		result = mcpcontent.Result{IsError: true, Content: []mcpcontent.Item{{Type: "text", Text: failure.Message}}}
	case err != nil:
		return api.Reply{}, err
	case len(output) == 0:
		return api.Reply{}, errors.New("it returned without a reply")
	default:
		if err := decodeSaid(output, &result); err != nil {
			return api.Reply{}, fmt.Errorf("its reply is malformed: %w", err)
		}
	}

	reply := api.Reply{Decision: api.Continue, Content: result.Blocks(), IsError: &result.IsError}
	// After an error, the session's list may be that of an instance which is gone.
	if host.toolsChanged || result.IsError && r.changesTools {
		if reply.Tools, err = r.listTools(run); err != nil {
			caller.Log("warn", "its tools stay as they were: "+err.Error())
		}
	}
	return reply, nil
}

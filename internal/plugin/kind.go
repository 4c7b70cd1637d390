package plugin

import (
	"errors"
	"slices"
	"strings"

	"github.com/agenthost/agenthost/internal/base/contract"
	"github.com/agenthost/agenthost/internal/plugin/sandbox"
)

// Kind is how an entry is spoken to.
type Kind string

// The kinds of module.
const (
	Native   Kind = "agenthost" // implements the agenthost contract
	HyperMCP Kind = "hyper-mcp" // version 2: list_tools and call_tool
	Servlet  Kind = "servlet"   // mcp.run and hyper-mcp version 1: describe and call
	Extism   Kind = "extism"    // any export, bytes in and bytes out
	Command  Kind = "wasi"      // a program: arguments and stdin in, stdout out
)

// NeedsTools reports whether a module of this kind gets its tools from [[plugin.tool]].
func (k Kind) NeedsTools() bool { return k == Extism || k == Command }

// Only our own contract promises that nothing lasting lives in guest memory.
func (k Kind) keepsState() bool { return k == HyperMCP || k == Servlet || k == Extism }

// kindOf goes from the most telling evidence to the least: plugins of every
// kind may export _start.
func kindOf(info sandbox.Info) (Kind, error) {
	exports := func(name string) bool { return slices.Contains(info.EntryPoints, name) }
	switch {
	case exports(contract.DescribeExport) && exports(contract.CallExport):
		return Native, nil
	case exports(contract.DescribeExport) || exports(contract.CallExport):
		return "", errors.New("the module must export both " + contract.DescribeExport + " and " + contract.CallExport + ", with no arguments and an i32 result")
	case exports(servlet.listExport) && exports(servlet.callExport):
		return Servlet, nil
	case exports(hyperMCP.listExport) && exports(hyperMCP.callExport):
		return HyperMCP, nil
	case info.Imports(sandbox.KernelModule, "") && len(callable(info)) > 0:
		return Extism, nil
	case exports(sandbox.StartExport):
		return Command, nil
	}
	return "", errors.New("the module cannot be run as a tool: it is not an Extism plugin with a function to call, nor a WASI command, which exports _start")
}

// callable leaves out the entry points that belong to a language's runtime.
func callable(info sandbox.Info) []string {
	names := slices.DeleteFunc(slices.Clone(info.EntryPoints), func(name string) bool {
		return strings.HasPrefix(name, "_") || strings.HasPrefix(name, "asyncify_") ||
			slices.Contains([]string{"hs_exit", "go_scheduler", "resume"}, name)
	})
	if slices.Sort(names); len(names) == 0 && slices.Contains(info.EntryPoints, sandbox.StartExport) {
		return []string{sandbox.StartExport}
	}
	return names
}

// mayUse names the keys of allow that a module has the imports for.
func mayUse(info sandbox.Info) (keys []string) {
	if info.Imports(sandbox.KernelModule, "http_request") {
		keys = append(keys, "hosts")
	}
	if info.Imports(sandbox.WASIModule, "path_open") {
		keys = append(keys, "read", "write")
	}
	if info.Imports(sandbox.WASIModule, "environ_get") {
		keys = append(keys, "env")
	}
	return keys
}

package plugin

import (
	"context"
	"errors"
	"slices"

	"github.com/agenthost/agenthost/internal/plugin/sandbox"
)

// Kind is how an entry is spoken to.
type Kind string

// A moduleKind is all that the host knows of one kind of module.
type moduleKind struct {
	name Kind
	// recognise returns an error for a module that is meant to be of the kind, and is not.
	// It is nil for text, whose Format names its kind.
	recognise func(sandbox.Info) (bool, error)
	describe  func(context.Context, *probe, *Description) error
	runner    func(*guest, Description) Runner
	// build replaces runner where the source is not what the sandbox loads.
	build func(admitted) Runner
	// keepsState is false only where nothing lasting can live in guest memory.
	keepsState bool
	// exampleTool is set if the module's tools come from [[plugin.tool]].
	exampleTool func(Description) (what, keys string)
}

// moduleKinds goes from the most telling evidence to the least: modules of every
// kind may export _start. Each has a file of its own.
var moduleKinds = []moduleKind{
	{name: IronClaw, recognise: isIronClaw, describe: describeIronClaw, runner: newIronClaw},
	{name: Component, recognise: isComponent, describe: describeComponent, runner: newComponent, keepsState: true},
	{name: Native, recognise: isNative, describe: describeNative, runner: newNative},
	{name: Servlet, recognise: servlet.recognise, describe: servlet.describe, runner: servlet.runner, keepsState: true},
	{name: HyperMCP, recognise: hyperMCP.recognise, describe: hyperMCP.describe, runner: hyperMCP.runner, keepsState: true},
	{name: Extism, recognise: isExtism, describe: describeExtism, runner: newExtism, keepsState: true, exampleTool: extismExample},
	{name: Command, recognise: isCommand, describe: describeCommand, runner: newCommand, exampleTool: commandExample},
	{name: Python, describe: describeScript, build: newScript, keepsState: true},
	{name: JavaScript, describe: describeScript, build: newScript, keepsState: true},
	{name: Code, describe: describeCode, build: newCode},
	{name: OpenAPI, describe: describeOpenAPI, build: newOpenAPI},
}

// row is the zero value for an entry that is no module.
func (k Kind) row() (row moduleKind) {
	if i := slices.IndexFunc(moduleKinds, func(m moduleKind) bool { return m.name == k }); i >= 0 {
		row = moduleKinds[i]
	}
	return row
}

// NeedsTools reports whether a module of this kind gets its tools from [[plugin.tool]].
func (k Kind) NeedsTools() bool { return k.row().exampleTool != nil }

func kindOf(info sandbox.Info) (moduleKind, error) {
	for _, kind := range moduleKinds {
		if kind.recognise == nil {
			continue
		}
		if is, err := kind.recognise(info); is || err != nil {
			return kind, err
		}
	}
	return moduleKind{}, errors.New("the module cannot be run as a tool: it is not an Extism plugin with a function to call, nor a WASI command, which exports _start")
}

func exports(info sandbox.Info, name string) bool { return slices.Contains(info.EntryPoints, name) }

// mayUse names the keys of allow that a module has the imports for.
func mayUse(info sandbox.Info) (keys []string) {
	if info.Component != nil {
		return componentMayUse(info.Component.Imports)
	}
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

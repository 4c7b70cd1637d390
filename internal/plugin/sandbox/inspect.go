package sandbox

import (
	"slices"

	"github.com/tetratelabs/wazero/api"

	"github.com/agenthost/agenthost/internal/plugin/sandbox/component"
	"github.com/agenthost/agenthost/internal/plugin/sandbox/rewrite"
)

// Info is a module's interface.
type Info struct {
	// EntryPoints are the exports that have a type which a Call can run.
	EntryPoints []string
	// Component is nil for a core module. Its only entry point is that of wasi:cli/run.
	Component *component.Program
	imports   []rewrite.Import
}

// Imports reports whether the module imports name from module; with an empty
// name, whether it imports anything from there.
func (i Info) Imports(module, name string) bool {
	return slices.ContainsFunc(i.imports, func(imp rewrite.Import) bool {
		return imp.Module == module && (name == "" || imp.Name == name)
	})
}

// Inspect reads a module's interface, without compiling or running it. It
// refuses one that imports what the sandbox does not have.
func Inspect(wasm []byte) (Info, error) {
	if component.Is(wasm) {
		return inspectComponent(wasm)
	}
	module, err := rewrite.Parse(wasm)
	if err != nil {
		return Info{}, err
	}
	info := Info{imports: module.Imports}
	for _, export := range module.Exports {
		if isEntryPoint(export.Signature) {
			info.EntryPoints = append(info.EntryPoints, export.Name)
		}
	}
	return info, checkImports(module.Imports)
}

func isEntryPoint(s *rewrite.Signature) bool {
	return s != nil && len(s.Params) == 0 && (len(s.Results) == 0 || len(s.Results) == 1 && s.Results[0] == api.ValueTypeI32)
}

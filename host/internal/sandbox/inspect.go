package sandbox

import (
	"github.com/tetratelabs/wazero/api"

	"github.com/agenthost/agenthost/host/internal/sandbox/rewrite"
)

// ErrComponent reports a WASI 0.2 component, and says what to do instead.
var ErrComponent = rewrite.ErrComponent

// Info is a module's interface.
type Info struct {
	Imports   []Import
	Exports   []Export // functions only
	MinMemory int64    // bytes
}

// Import is something that a module imports.
type Import struct{ Module, Name string }

// Export is an exported function.
type Export struct {
	Name string
	// EntryPoint is whether it has a type that a Call can run.
	EntryPoint bool
}

// Inspect reads a module's interface, without compiling or running it.
func Inspect(wasm []byte) (Info, error) {
	module, err := rewrite.Parse(wasm)
	if err != nil {
		return Info{}, err
	}
	info := Info{MinMemory: module.MinMemory}
	for _, imp := range module.Imports {
		info.Imports = append(info.Imports, Import{imp.Module, imp.Name})
	}
	for _, export := range module.Exports {
		if export.Signature != nil {
			info.Exports = append(info.Exports, Export{export.Name, isEntryPoint(export.Signature)})
		}
	}
	return info, nil
}

func isEntryPoint(s *rewrite.Signature) bool {
	return s != nil && len(s.Params) == 0 && (len(s.Results) == 0 || len(s.Results) == 1 && s.Results[0] == api.ValueTypeI32)
}

package plugin

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/agenthost/agenthost/internal/config"
	"github.com/agenthost/agenthost/internal/plugin/sandbox"
	api "github.com/agenthost/agenthost/pluginapi"
)

// Extism has any export, with bytes in and bytes out.
const Extism Kind = "extism"

func isExtism(info sandbox.Info) (bool, error) {
	return info.Imports(sandbox.KernelModule, "") && len(callable(info)) > 0, nil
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

func extismExample(d Description) (what, keys string) {
	return "a plain Extism plugin (it exports " + strings.Join(d.Exports, ", ") + ")",
		exampleKeys(LegalName(strings.TrimPrefix(d.Exports[0], "_"))) + fmt.Sprintf("  export = %q\n", d.Exports[0]) + `  input = "{text}"`
}

func describeExtism(_ context.Context, p *probe, d *Description) error {
	d.Exports = callable(p.info)
	return d.takeTools(p, func(tool config.Tool) error {
		_, err := d.exportFor(tool)
		return err
	})
}

// exportFor returns the function that a tool calls, or "" if it runs the module
// as a command.
func (d Description) exportFor(tool config.Tool) (string, error) {
	switch {
	case tool.Args != nil && !d.Starts:
		return "", fmt.Errorf("the module is an Extism plugin, which takes export, not args; it exports %s", strings.Join(d.Exports, ", "))
	case tool.Args != nil:
		return "", nil
	case slices.Contains(d.Exports, tool.Export), tool.Export == sandbox.StartExport && d.Starts:
		return tool.Export, nil
	case tool.Export != "":
		return "", fmt.Errorf("the module has no function %q to call; it exports %s", tool.Export, strings.Join(d.Exports, ", "))
	case slices.Contains(d.Exports, tool.Name):
		return tool.Name, nil
	case len(d.Exports) == 1:
		return d.Exports[0], nil
	}
	return "", fmt.Errorf(`say which function it calls, with export = "…"; the module exports %s`, strings.Join(d.Exports, ", "))
}

func newExtism(g *guest, d Description) Runner {
	return &declaredRunner{g, func(ctx context.Context, caller Caller, tool config.Tool, values arguments, input []byte) (api.Reply, error) {
		export, _ := d.exportFor(tool) // checked when it was described
		if export == "" {
			return g.runCommand(ctx, caller, tool, values, input)
		}
		output, err := g.call(ctx, caller, sandbox.Call{Export: export, Input: input})
		return api.Reply{Decision: api.Continue, Content: []api.Block{outputBlock(output)}}, err
	}}
}

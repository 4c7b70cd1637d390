package plugin

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/agenthost/agenthost/internal/config"
	"github.com/agenthost/agenthost/internal/plugin/sandbox"
	"github.com/agenthost/agenthost/internal/plugin/sandbox/component"
	"github.com/agenthost/agenthost/internal/plugin/sandbox/component/witjson"
	api "github.com/agenthost/agenthost/pluginapi"
)

// Component is a WASI 0.2 component, each of whose functions is a tool.
const Component Kind = "component"

func isComponent(info sandbox.Info) (bool, error) {
	switch {
	case info.Component == nil:
		return false, nil
	case len(functionsOf(info)) == 0 && !exports(info, sandbox.StartExport):
		return false, errors.New("the component cannot be run as a tool: it exports no function of its own, nor wasi:cli/run")
	}
	return len(functionsOf(info)) > 0, nil
}

// functionsOf leaves out the exports that are meant for a host or for a toolchain.
func functionsOf(info sandbox.Info) []*component.Export {
	return slices.DeleteFunc(slices.Clone(info.Component.Exports), func(e *component.Export) bool {
		return strings.HasPrefix(e.Interface, "wasi:cli/") || strings.HasPrefix(e.Interface, "wasi:http/") || e.Path() == "exports#init" || e.Path() == "wizer-initialize"
	})
}

// componentMayUse is mayUse for a component.
func componentMayUse(imports []string) (keys []string) {
	for _, use := range [][2]string{
		{"hosts", "wasi:http/outgoing-handler#handle"}, {"hosts", "near:agent/host#http-request"},
		{"read", "wasi:filesystem/types#[method]descriptor.open-at"}, {"read", "near:agent/host#workspace-read"},
		{"write", "wasi:filesystem/types#[method]descriptor.open-at"},
		{"env", "wasi:cli/environment#get-environment"}, {"secrets", "near:agent/host#secret-exists"},
	} {
		if slices.Contains(imports, use[1]) {
			keys = union(keys, use[0])
		}
	}
	return keys
}

func readsConfig(info sandbox.Info) bool {
	return info.Component != nil && slices.ContainsFunc(info.Component.Imports, func(name string) bool { return strings.HasPrefix(name, "wasi:config/") })
}

// toolNames gives each function the shortest of its names that no other has.
func toolNames(functions []*component.Export) []string {
	forms, uses := make([][2]string, len(functions)), map[string]int{}
	for i, f := range functions {
		name := f.Name
		if role, member, ofResource := strings.Cut(name, "]"); role == "[constructor" {
			name = member + ".new"
		} else if ofResource {
			name = member
		}
		forms[i] = [2]string{LegalName(name), LegalName(strings.TrimPrefix(component.ShortName(f.Interface)+"_"+name, "_"))}
		uses[forms[i][0]]++
	}
	names, taken := make([]string, len(functions)), map[string]bool{}
	for i, form := range forms {
		base := form[min(uses[form[0]]-1, 1)]
		names[i] = base
		for n := 2; taken[names[i]]; n++ {
			names[i] = fmt.Sprintf("%.*s_%d", maxToolName-8, base, n)
		}
		taken[names[i]] = true
	}
	return names
}

func describeComponent(_ context.Context, p *probe, d *Description) error {
	const maxFunctions = 1000
	functions := functionsOf(p.info)
	if len(functions) > maxFunctions {
		return fmt.Errorf("the component exports more than %d functions", maxFunctions)
	}
	if len(extismConfig(p.entry)) > 0 && !readsConfig(p.info) {
		return errors.New("the component does not import wasi:config, so it cannot read config; use allow.env")
	}
	d.MayUse, d.Functions = mayUse(p.info), map[string]string{}
	names, tables := toolNames(functions), make([]config.Tool, len(functions))
	for _, tool := range p.entry.Tools {
		if tool.Args != nil && d.Starts {
			d.Manifest.Tools = append(d.Manifest.Tools, api.ToolSpec{Name: tool.Name, Description: tool.Description, Schema: tool.Schema, Effect: api.Effect(tool.Effect)})
			continue
		}
		wanted := cmp.Or(tool.Export, tool.Name)
		i := max(slices.Index(names, wanted), slices.IndexFunc(functions, func(f *component.Export) bool { return f.Path() == wanted }))
		switch {
		case tool.Args != nil || tool.Input != nil:
			return fmt.Errorf("tool %s: a component's function takes its own parameters, not args or input", tool.Name)
		case i < 0:
			return fmt.Errorf("tool %s: the component has no function %q; it has %s", tool.Name, wanted, strings.Join(names, ", "))
		case tables[i].Name != "":
			return fmt.Errorf("tool %s: the function %s is already the tool %s", tool.Name, names[i], tables[i].Name)
		}
		tables[i] = tool
	}
	size := 0
	for i, f := range functions {
		spec, err := functionSpec(f, names[i], tables[i])
		if err != nil {
			return fmt.Errorf("tool %s: %w", spec.Name, err)
		} else if slices.ContainsFunc(d.Manifest.Tools, func(other api.ToolSpec) bool { return other.Name == spec.Name }) {
			return fmt.Errorf("tool %s: two tools would have this name; rename one, with a [[plugin.tool]] that has export", spec.Name)
		} else if size += len(spec.Schema) + len(spec.Description); size > maxManifestBytes {
			return fmt.Errorf("the component's tools take more than %d bytes to describe", maxManifestBytes)
		}
		d.Manifest.Tools, d.Functions[spec.Name] = append(d.Manifest.Tools, spec), f.Path()
	}
	return nil
}

// functionSpec takes a function's types from the component, and its words from table first.
func functionSpec(f *component.Export, name string, table config.Tool) (spec api.ToolSpec, err error) {
	spec = api.ToolSpec{Name: cmp.Or(table.Name, name), Description: cmp.Or(table.Description, f.Docs), Effect: api.Effect(table.Effect)}
	docs, given := map[string]string{}, propertiesOf(table.Schema)
	for _, param := range slices.Sorted(maps.Keys(given)) {
		if _, found := f.Type.Field(param); !found {
			var params []string
			for _, field := range f.Type.Fields {
				params = append(params, field.Name)
			}
			return spec, fmt.Errorf("the function has no parameter %q; it has %q", param, params)
		}
		var property struct{ Description string }
		_ = json.Unmarshal(given[param], &property) // a schema may also be true or false
		docs[param] = property.Description
	}
	spec.Schema, err = witjson.Schema(f.Type, docs)
	return spec, err
}

type componentRunner struct {
	*declaredRunner // for the tools that run it as a command
	functions       map[string]string
}

func newComponent(g *guest, d Description) Runner {
	return &componentRunner{&declaredRunner{g, g.runCommand}, d.Functions}
}

func (r *componentRunner) Run(ctx context.Context, call *api.Call, caller Caller) (api.Reply, error) {
	export, isFunction := r.functions[call.Tool.Name]
	if !isFunction {
		return r.declaredRunner.Run(ctx, call, caller)
	}
	output, err := r.call(ctx, caller, sandbox.Call{Export: export, Input: call.Tool.Input})
	if failure, _ := errors.AsType[*sandbox.Error](err); failure != nil && failure.Kind == sandbox.Reported {
		return toolResult(api.Text(failure.Message), true), nil
	}
	return toolResult(outputBlock(output), false), err
}

func toolResult(content api.Block, failed bool) api.Reply {
	return api.Reply{Decision: api.Continue, Content: []api.Block{content}, IsError: &failed}
}

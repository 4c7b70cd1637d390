package plugin

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/agenthost/agenthost/internal/config"
	"github.com/agenthost/agenthost/internal/plugin/mcpcontent"
	"github.com/agenthost/agenthost/internal/plugin/sandbox"
	api "github.com/agenthost/agenthost/pluginapi"
)

// ExampleTool is a [[plugin.tool]] table to start from, for a kind that NeedsTools.
func (d Description) ExampleTool() string {
	const table = "  [[plugin.tool]]\n  name = %q\n  description = \"What it does, for the model.\"\n  params = { text = \"What to give it.\" }\n"
	if d.Kind == Command {
		return fmt.Sprintf(table+`  args = ["{text}"]`, "run")
	}
	return fmt.Sprintf(table+"  export = %q\n"+`  input = "{text}"`, LegalName(strings.TrimPrefix(d.Exports[0], "_")), d.Exports[0])
}

func (d Description) missingTools() error {
	what := "a WASI command"
	if d.Kind == Extism {
		what = "a plain Extism plugin (it exports " + strings.Join(d.Exports, ", ") + ")"
	}
	return fmt.Errorf("the module is %s, which does not describe itself; add a table like this below its entry:\n%s", what, d.ExampleTool())
}

// exportFor returns the function that a tool calls, or "" if it runs the module
// as a command.
func (d Description) exportFor(tool config.Tool) (string, error) {
	switch {
	case d.Kind == Command && tool.Export != "" && tool.Export != sandbox.StartExport:
		return "", errors.New("the module is a WASI command, which takes args, not export")
	case tool.Args != nil && !d.Starts:
		return "", fmt.Errorf("the module is an Extism plugin, which takes export, not args; it exports %s", strings.Join(d.Exports, ", "))
	case d.Kind == Command, tool.Args != nil:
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

func (d Description) plainTools(entry config.Plugin) (specs []api.ToolSpec, err error) {
	if d.Kind == Command && len(extismConfig(entry)) > 0 {
		return nil, errors.New("the module is a WASI command, which cannot read config; use args, or allow.env")
	}
	for _, tool := range entry.Tools {
		if _, err := d.exportFor(tool); err != nil {
			return nil, fmt.Errorf("tool %s: %w", tool.Name, err)
		}
		specs = append(specs, api.ToolSpec{Name: tool.Name, Description: tool.Description, Schema: tool.Schema, Effect: api.Effect(tool.Effect)})
	}
	return specs, nil
}

// plainRunner runs the modules that do not describe themselves.
type plainRunner struct {
	*guest
	description Description
}

func (r *plainRunner) Run(ctx context.Context, call *api.Call, caller Caller) (api.Reply, error) {
	at := slices.IndexFunc(r.entry.Tools, func(t config.Tool) bool { return t.Name == call.Tool.Name })
	if at < 0 {
		return api.Reply{}, fmt.Errorf("its entry has no tool %.80q", call.Tool.Name)
	}
	tool, input := r.entry.Tools[at], []byte(call.Tool.Input)
	var values arguments
	if err := json.Unmarshal(input, &values); err != nil {
		return api.Reply{}, err
	}
	if tool.Input != nil {
		input = []byte(values.input(*tool.Input))
	}
	export, _ := r.description.exportFor(tool) // checked when it was described
	if export == "" {
		return r.runCommand(ctx, sandbox.Command{Args: append([]string{r.entry.Name}, values.argv(tool.Args)...), Stdin: input})
	}
	output, err := r.call(ctx, caller, sandbox.Call{Export: export, Input: input})
	return api.Reply{Decision: api.Continue, Content: []api.Block{outputBlock(output)}}, err
}

func (r *plainRunner) runCommand(ctx context.Context, command sandbox.Command) (api.Reply, error) {
	if strings.ContainsRune(strings.Join(command.Args, ""), 0) {
		return api.Reply{}, errors.New("a command's argument cannot hold a NUL character")
	}
	if err := r.Prepare(ctx); err != nil {
		return api.Reply{}, err
	}
	result, err := r.pool.Load().RunCommand(ctx, command)
	if err != nil {
		return api.Reply{}, withGrantLine(err, r.entry.Allow)
	}
	failed := result.ExitCode != 0
	var content []api.Block
	if len(result.Stdout) > 0 || len(result.Stderr) == 0 && !failed {
		content = append(content, outputBlock(result.Stdout))
	}
	if len(result.Stderr) > 0 {
		content = append(content, api.Text("stderr: "+string(result.Stderr)))
	}
	if failed {
		content = append(content, api.Text(fmt.Sprintf("exit status %d", result.ExitCode)))
	}
	return api.Reply{Decision: api.Continue, Content: content, IsError: &failed}, nil
}

func outputBlock(output []byte) api.Block {
	if len(output) == 0 {
		return api.Text("(no output)")
	}
	return mcpcontent.FromBytes(output, "", "")
}

package plugin

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/agenthost/agenthost/internal/config"
	"github.com/agenthost/agenthost/internal/plugin/mcpcontent"
	api "github.com/agenthost/agenthost/pluginapi"
)

func exampleKeys(name string) string {
	return fmt.Sprintf("  name = %q\n  description = \"What it does, for the model.\"\n  params = { text = \"What to give it.\" }\n", name)
}

func (d Description) missingTools() error {
	what, keys := d.Kind.row().exampleTool(d)
	return fmt.Errorf("the module is %s, which does not describe itself; add a table like this below its entry:\n  [[plugin.tool]]\n%s", what, keys)
}

// takeTools describes a module by its entry's [[plugin.tool]] tables.
func (d *Description) takeTools(p *probe, check func(config.Tool) error) error {
	d.MayUse = mayUse(p.info)
	for _, tool := range p.entry.Tools {
		if err := check(tool); err != nil {
			return fmt.Errorf("tool %s: %w", tool.Name, err)
		}
		d.Manifest.Tools = append(d.Manifest.Tools, api.ToolSpec{Name: tool.Name, Description: tool.Description, Schema: tool.Schema, Effect: api.Effect(tool.Effect)})
	}
	return nil
}

// declaredRunner runs the modules that do not describe themselves.
type declaredRunner struct {
	*guest
	run func(ctx context.Context, caller Caller, tool config.Tool, values arguments, input []byte) (api.Reply, error)
}

func (r *declaredRunner) Run(ctx context.Context, call *api.Call, caller Caller) (api.Reply, error) {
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
	return r.run(ctx, caller, tool, values, input)
}

func outputBlock(output []byte) api.Block {
	if len(output) == 0 {
		return api.Text("(no output)")
	}
	return mcpcontent.FromBytes(output, "", "")
}

package manage

import (
	"encoding/json"
	"strings"

	"github.com/agenthost/agenthost/internal/config"
	"github.com/agenthost/agenthost/internal/plugin"
)

// starterTools are [[plugin.tool]] tables that reach all of a module which does
// not describe itself. They work as they are, and tell a model little.
func starterTools(name string, d plugin.Description) (tools []config.Tool) {
	input := "{input}"
	if d.Kind == plugin.Command {
		return []config.Tool{{
			Name: plugin.LegalName(name), Description: "Run the program " + name + ".", Args: []string{"{args}"}, Input: &input,
			Schema: json.RawMessage(`{"type":"object","properties":{"args":{"type":"array","items":{"type":"string"}},"input":{"type":"string","description":"Its stdin."}}}`),
		}}
	}
	taken := map[string]bool{}
	for _, export := range d.Exports {
		toolName := plugin.LegalName(export)
		if strings.HasPrefix(export, "_") {
			toolName = plugin.LegalName(name)
		}
		if !taken[toolName] {
			taken[toolName] = true
			tools = append(tools, config.Tool{
				Name: toolName, Description: "Call the function " + toolName + ".", Export: export, Input: &input,
				Schema: json.RawMessage(`{"type":"object","properties":{"input":{"type":"string"}}}`),
			})
		}
	}
	return tools
}

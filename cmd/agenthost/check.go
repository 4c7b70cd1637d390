package main

import (
	"cmp"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/agenthost/agenthost/host"
)

func checkCommand(common *common) *cobra.Command {
	var asJSON, asMermaid bool
	command := &cobra.Command{
		Use:   "check",
		Short: "Load the config and every plugin, and report; no model is called",
		Example: `  agenthost check
  agenthost check -c examples/animal/agent.toml`,
		Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			out := newDisplay(turnFlags{})
			defer out.clearProgress()
			agent, err := common.open(command.Context(), host.Options{NoWatch: true, OnEvent: out.show})
			if err != nil {
				return err
			}
			defer agent.Close()
			if err := agent.Check(command.Context()); err != nil {
				return usageError{err}
			}
			out.clearProgress()
			info := agent.Info()
			if asMermaid && len(info.Steps) == 0 {
				return usagef("--mermaid draws a workflow, and this file has no [[step]]")
			} else if asMermaid {
				return out.report(mermaid(info.Steps))
			}
			if asJSON {
				return printJSON(info)
			}
			fmt.Println(table([][]string{{"config", cmp.Or(info.ConfigFile, "none, so the default agent")}, {"model", describeModel(info)}}))
			if len(info.Plugins) > 0 {
				fmt.Printf("\n%s\n", pluginTable(info.Plugins))
			}
			_, err = fmt.Println("\nok")
			return err
		},
	}
	command.Flags().BoolVar(&asJSON, "json", false, "print the report as JSON")
	command.Flags().BoolVar(&asMermaid, "mermaid", false, "print a workflow's graph, as Mermaid")
	command.MarkFlagsMutuallyExclusive("json", "mermaid")
	return command
}

func describeModel(info host.Info) string {
	if info.Model == "" && len(info.Steps) > 0 {
		return "each step's own"
	}
	if info.Scripted {
		return info.Model + " (scripted: its replies come from that file)"
	}
	return info.Model
}

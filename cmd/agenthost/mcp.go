package main

import (
	"context"
	"fmt"
	"os"
	"sync"

	"github.com/spf13/cobra"

	"github.com/agenthost/agenthost/host"
	"github.com/agenthost/agenthost/internal/front/mcpserver"
	"github.com/agenthost/agenthost/pluginapi"
)

func mcpCommand(common *common) *cobra.Command {
	flags := turnFlags{quiet: true} // stdout carries the protocol
	command := &cobra.Command{
		Use:   "mcp",
		Short: "Offer the configured Wasm tools to an MCP client, on stdin and stdout",
		Long: `Offer the configured Wasm tools to an MCP client, on stdin and stdout.

Calls have the grants, limits, tool hooks and approval rules of agent.toml, and
results go to the client whole. No model is needed.`,
		Example: `  agenthost mcp -c /path/to/agent.toml    # as the command in a client's settings`,
		Args:    cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			return serveMCP(command.Context(), common, flags)
		},
	}
	command.Flags().StringVar(&flags.user, "user", "", "the `ID` of the user, for user: state and memory (default \"default\")")
	command.Flags().BoolVar(&flags.trace, "trace", false, "show each hook's decision, time and log, on stderr")
	command.AddCommand(mcpLoginCommand(common))
	return command
}

func serveMCP(ctx context.Context, common *common, flags turnFlags) error {
	out := newDisplay(flags)
	var showing sync.Mutex
	show := func(event pluginapi.Event) {
		showing.Lock()
		defer showing.Unlock()
		out.show(event)
	}
	swapped := make(chan struct{}, 1)
	agent, err := common.open(ctx, host.Options{NoModel: true, WholeResults: true, Omit: mcpserver.Omit, OnEvent: func(event pluginapi.Event) {
		if show(event); event.Type == pluginapi.SwapEvent && len(swapped) == 0 {
			swapped <- struct{}{}
		}
	}})
	out.clearProgress()
	if err != nil {
		return err
	}
	defer agent.Close()
	if isTerminal(os.Stdin) {
		out.note(fmt.Sprintf("Waiting for an MCP client on stdin, with %d tools. Ctrl-D ends it.", len(agent.Tools())))
	}

	server := mcpserver.New(agent, host.Turn{UserID: flags.user, OnEvent: show})
	ended := make(chan error, 1)
	go func() { ended <- server.Serve(ctx, os.Stdin, os.Stdout) }()
	for {
		select {
		case <-swapped:
			server.Refresh()
		case err := <-ended:
			return err
		}
	}
}

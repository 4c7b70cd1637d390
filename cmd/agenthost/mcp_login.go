package main

import (
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/agenthost/agenthost/internal/base/browser"
	"github.com/agenthost/agenthost/internal/config"
	"github.com/agenthost/agenthost/internal/plugin/mcpclient"
)

func mcpLoginCommand(common *common) *cobra.Command {
	return &cobra.Command{
		Use:   "login NAME",
		Short: "Log in to an [[mcp]] server with OAuth",
		Long: `Log in to an [[mcp]] server with OAuth, in a browser on this machine. The tokens are
stored for you alone, and renewed as needed. Delete their file to log out.`,
		Example: `  agenthost mcp login tickets`,
		Args:    needsArgs(1, 1),
		RunE: func(command *cobra.Command, args []string) error {
			cfg, err := config.Load(config.Options{File: common.config, NoModel: true})
			if err != nil {
				return usageError{err}
			}
			i := slices.IndexFunc(cfg.MCP, func(entry config.MCP) bool { return entry.Name == args[0] && entry.URL != "" })
			if i < 0 {
				return usagef("%s has no [[mcp]] entry named %q with a url", cfg.File, args[0])
			}
			out := newDisplay(turnFlags{})
			file, err := mcpclient.Login(command.Context(), cfg.MCP[i], func(address string) {
				out.note("Log in at this address:\n" + address)
				if isTerminal(os.Stderr) && (strings.HasPrefix(address, "https://") || strings.HasPrefix(address, "http://")) {
					go browser.Open(address) //nolint:errcheck // the address is on screen
				}
			})
			if err != nil {
				return fmt.Errorf("MCP server %s: %w", args[0], err)
			}
			_, err = fmt.Printf("Logged in to %s. The tokens are in %s.\n", args[0], file)
			return err
		},
	}
}

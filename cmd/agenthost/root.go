package main

import (
	"context"
	"fmt"
	"runtime"

	"github.com/spf13/cobra"

	"github.com/agenthost/agenthost/host"
	"github.com/agenthost/agenthost/internal/base/buildinfo"
	"github.com/agenthost/agenthost/internal/config"
	"github.com/agenthost/agenthost/pluginapi"
)

// common holds the flags that every command takes.
type common struct {
	config, model string
	maxMemory     memoryFlag
}

func rootCommand() *cobra.Command {
	flags := &common{}
	root := &cobra.Command{
		Use:   "agenthost",
		Short: "Run LLM agents whose tools and hooks are sandboxed WebAssembly plugins",
		Example: `  agenthost init                                 # write an agent.toml
  agenthost run "What can you do?"               # one turn
  agenthost run --model openai:gpt-6-luna "Hello"    # with no config file`,
		Version:       buildinfo.Version(),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.PersistentFlags().StringVarP(&flags.config, "config", "c", "", "the agent's `file` (default ./agent.toml)")
	root.PersistentFlags().StringVar(&flags.model, "model", "", "use this model, as `PROVIDER:ID`, instead of the file's")
	root.PersistentFlags().Var(&flags.maxMemory, "max-memory", "the `size` of memory that plugins, bodies and results share (default two thirds of the container's or machine's)")
	// These fail only for a flag that does not exist.
	_ = root.MarkPersistentFlagFilename("config", "toml")
	var prefixes []string
	for _, provider := range config.Providers() {
		prefixes = append(prefixes, provider+":")
	}
	_ = root.RegisterFlagCompletionFunc("model", cobra.FixedCompletions(prefixes, cobra.ShellCompDirectiveNoSpace|cobra.ShellCompDirectiveNoFileComp))
	root.AddCommand(
		runCommand(flags),
		resumeCommand(flags),
		chatCommand(flags),
		evalCommand(flags),
		serveCommand(flags),
		initCommand(flags),
		checkCommand(flags),
		sessionCommand(flags),
		pluginCommand(flags),
		mcpCommand(flags),
		versionCommand(),
	)
	return root
}

func versionCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "version",
		Short: "Print the version",
		Args:  cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			_, err := fmt.Printf("agenthost %s, plugin ABI %d, %s %s/%s\n", buildinfo.Version(), pluginapi.ABIVersion, runtime.Version(), runtime.GOOS, runtime.GOARCH)
			return err
		},
	}
}

// open loads the agent that the flags name.
func (c *common) open(ctx context.Context, options host.Options) (*host.Agent, error) {
	options.ConfigFile, options.Model, options.MaxMemory = c.config, c.model, c.maxMemory.apply()
	agent, err := host.Open(ctx, options)
	if err != nil {
		return nil, usageError{err}
	}
	return agent, nil
}

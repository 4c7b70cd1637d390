package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/agenthost/agenthost/host"
	"github.com/agenthost/agenthost/internal/agent/manage"
	"github.com/agenthost/agenthost/internal/base/jsonline"
	"github.com/agenthost/agenthost/internal/config"
)

func pluginCommand(common *common) *cobra.Command {
	command := &cobra.Command{
		Use:     "plugin",
		Aliases: []string{"plugins"},
		Short:   "Find out about, install, write and try plugins",
		Example: `  agenthost plugin inspect ./tool.wasm       # what it offers and asks for
  agenthost plugin add ./tool.wasm           # list it in agent.toml

  agenthost plugin new greet                 # write your own, in Go
  agenthost plugin build greet
  agenthost plugin call greet/greet.wasm '{"name": "world"}'`,
		// Without these two, a mistyped subcommand would print help and succeed.
		Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error { return command.Help() },
	}
	command.AddCommand(
		pluginListCommand(common), pluginInspectCommand(common), pluginAddCommand(common), pluginUpdateCommand(common),
		pluginNewCommand(), pluginBuildCommand(common), pluginCallCommand(common),
	)
	return command
}

// onBench does the work of a subcommand, and gives its error an exit status.
func (c *common) onBench(out *display, work func(*manage.Bench) error) error {
	defer out.clearProgress()
	bench, err := manage.Open(c.config, c.maxMemory.apply(), out.show)
	if err == nil {
		err = work(bench)
	}
	if err == nil || errors.Is(err, errReported) || errors.Is(err, host.ErrBusy) || errors.As(err, new(manage.Failure)) {
		return err
	}
	return usageError{err}
}

// needsArgs is cobra.RangeArgs, with a message that says what is wanted.
func needsArgs(least, most int) cobra.PositionalArgs {
	return func(command *cobra.Command, args []string) error {
		if len(args) < least || len(args) > most {
			return fmt.Errorf("the form is: %s %s", command.Parent().CommandPath(), command.Use)
		}
		return nil
	}
}

// entryFlags holds the flags that stand for the keys of a [[plugin]] entry.
type entryFlags struct {
	config.NewEntry
	set, read, write []string
}

func (f *entryFlags) registerSet(command *cobra.Command) {
	command.Flags().StringArrayVar(&f.set, "set", nil, "set `KEY=VALUE` in the plugin's config; a VALUE that is not JSON is a string")
}

func (f *entryFlags) registerGrants(command *cobra.Command) {
	flags := command.Flags()
	flags.StringArrayVar(&f.Allow.Hosts, "host", nil, "let it make requests to this `HOST`")
	flags.StringArrayVar(&f.Allow.Env, "env", nil, "let it read the environment variable of this `NAME`")
	flags.StringArrayVar(&f.read, "read", nil, "let it read a folder, as `/PATH=FOLDER`, where /PATH is what the plugin sees")
	flags.StringArrayVar(&f.write, "write", nil, "let it read and write a folder, as `/PATH=FOLDER`")
}

func (f *entryFlags) settings() (config.NewEntry, error) {
	settings := f.NewEntry
	set, setErr := pairs("--set", "KEY=VALUE", f.set)
	read, readErr := pairs("--read", "/PATH=FOLDER, such as /data=./data", f.read)
	write, writeErr := pairs("--write", "/PATH=FOLDER, such as /out=./out", f.write)
	settings.Allow.Read, settings.Allow.Write = read, write
	if err := errors.Join(setErr, readErr, writeErr); err != nil || len(set) == 0 {
		return settings, err
	}
	values := map[string]json.RawMessage{}
	for key, value := range set {
		if values[key] = jsonOrString(value); value == "null" {
			return settings, fmt.Errorf("--set %s: agent.toml has no null; leave the key out", key)
		}
	}
	var err error
	settings.Config, err = jsonline.Marshal(values)
	return settings, err
}

func pairs(flag, form string, values []string) (map[string]string, error) {
	all := map[string]string{}
	for _, pair := range values {
		key, value, found := strings.Cut(pair, "=")
		if !found || key == "" {
			return nil, fmt.Errorf("%s %s: write it as %s", flag, pair, form)
		}
		all[key] = value
	}
	return all, nil
}

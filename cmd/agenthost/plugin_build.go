package main

import (
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/agenthost/agenthost/internal/agent/manage"
	"github.com/agenthost/agenthost/internal/plugin/scaffold"
)

func pluginNewCommand() *cobra.Command {
	var hook bool
	command := &cobra.Command{
		Use:   "new FOLDER",
		Short: "Start a plugin in Go, with a test",
		Long: `Start a plugin in Go, with a test. The folder gives it its name, and gets a copy of
the SDK, so that it builds anywhere with Go alone.`,
		Example: `  agenthost plugin new greet
  agenthost plugin new plugins/brief --hook`,
		Args: needsArgs(1, 1),
		RunE: func(_ *cobra.Command, args []string) error {
			dir := filepath.Clean(args[0])
			if err := scaffold.Write(dir, hook); errors.Is(err, scaffold.ErrRefused) {
				return usageError{err}
			} else if err != nil {
				return err
			}
			input := ` '{"name": "world"}'`
			if hook {
				input = " before_model"
			}
			_, err := fmt.Printf(`Wrote %s, with a test beside it. Next:
  agenthost plugin build %s
  agenthost plugin call %s%s
To give it to your agent, which builds it again whenever you save:
  agenthost plugin add %[2]s
`, filepath.Join(dir, "main.go"), forShell(dir), forShell(moduleFile(dir)), input)
			return err
		},
	}
	command.Flags().BoolVar(&hook, "hook", false, "start from a hook instead of a tool")
	return command
}

func forShell(path string) string {
	if strings.ContainsAny(path, " &()'") {
		return `"` + path + `"`
	}
	return path
}

// moduleFile is where build puts the module of a folder.
func moduleFile(dir string) string {
	absolute, _ := filepath.Abs(dir) // if that fails, so does all that follows
	return filepath.Join(dir, filepath.Base(absolute)+".wasm")
}

func pluginBuildCommand(common *common) *cobra.Command {
	var output string
	var asJSON bool
	command := &cobra.Command{
		Use:   "build [FOLDER]",
		Short: "Compile a Go plugin to a .wasm file, and show what it offers",
		Example: `  agenthost plugin build greet               # writes greet/greet.wasm
  agenthost plugin build -o dist/greet.wasm  # the package in this folder`,
		Args: needsArgs(0, 1),
		RunE: func(command *cobra.Command, args []string) error {
			dir := append(args, ".")[0]
			if output == "" {
				output = moduleFile(dir)
			} else if !strings.HasSuffix(output, ".wasm") {
				return usagef("--output %s: name a file that ends in .wasm", output)
			}
			out := newDisplay(turnFlags{})
			return common.onBench(out, func(bench *manage.Bench) error {
				module, err := bench.Build(command.Context(), dir, output)
				if err != nil {
					return err
				}
				if err := printModule(out, module, asJSON); err != nil || asJSON {
					return err
				}
				_, err = fmt.Printf("\nWrote %s.\n", output)
				return err
			})
		},
	}
	command.Flags().StringVarP(&output, "output", "o", "", "write this `file` (default FOLDER/NAME.wasm)")
	command.Flags().BoolVar(&asJSON, "json", false, "print the report as JSON")
	return command
}

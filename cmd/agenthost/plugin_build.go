package main

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/agenthost/agenthost/internal/agent/manage"
	"github.com/agenthost/agenthost/internal/config"
	"github.com/agenthost/agenthost/internal/plugin/scaffold"
)

func pluginNewCommand() *cobra.Command {
	var hook bool
	var language string
	command := &cobra.Command{
		Use:   "new NAME",
		Short: "Start a plugin in Go, Python or JavaScript",
		Long: `Start a plugin. In Python or JavaScript it is one file. In Go it is a folder, with a
test and a copy of the SDK, so that it builds anywhere with Go alone.`,
		Example: `  agenthost plugin new greet --lang python
  agenthost plugin new plugins/brief --hook`,
		Args: needsArgs(1, 1),
		RunE: func(_ *cobra.Command, args []string) error {
			name, input := filepath.Clean(args[0]), ` '{"name": "world"}'`
			if hook {
				input = " before_model"
			}
			extension, known := map[string]string{"go": "", "python": ".py", "py": ".py", "js": ".js", "javascript": ".js"}[cmp.Or(language, config.Format(name), "go")]
			if !known {
				return usagef("--lang %s: the languages are go, python and js", language)
			}
			write, next := scaffold.Write, fmt.Sprintf(`Wrote %s, with a test beside it. Next:
  agenthost plugin build %s
  agenthost plugin call %s%s
To give it to your agent, which builds it again whenever you save:`, filepath.Join(name, "main.go"), shellWord(name), shellWord(moduleFile(name)), input)
			if extension != "" {
				if config.Format(name) != config.Format(extension) {
					name += extension
				}
				write, next = scaffold.WriteScript, fmt.Sprintf(`Wrote %s. Next:
  agenthost plugin call %s%s
To give it to your agent, which takes it up again whenever you save:`, name, shellWord(name), input)
			}
			if err := write(name, hook); errors.Is(err, scaffold.ErrRefused) {
				return usageError{err}
			} else if err != nil {
				return err
			}
			_, err := fmt.Printf("%s\n  agenthost plugin add %s\n", next, shellWord(name))
			return err
		},
	}
	command.Flags().BoolVar(&hook, "hook", false, "start from a hook instead of a tool")
	command.Flags().StringVar(&language, "lang", "", "write it in this `language`: go (the default), python or js")
	return command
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
